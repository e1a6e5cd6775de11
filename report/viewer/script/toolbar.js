// All that surrounds the graph: the header, the buttons, the legend and the theme.

import { isDark, swatchColour, systemDark } from './colours.js';
import { isDifference, profile, stacks } from './data.js';
import { find, make, makeSwatch } from './dom.js';
import { formatCount, formatMoment } from './format.js';
import { chosenRange } from './selection.js';
import { derived, notify, onChange, state, update } from './state.js';

/** What the buttons do, by their ids. Keys do the same. */
export const actions = {
  'top-down': () => update(state.view ? { view: '', zoom: '' } : {}),
  inverted: () => update(state.view ? {} : { view: 'inverted', zoom: '' }),
  'reset-zoom': () => update({ zoom: '' }),
  'clear-range': () => update({ time: '' }),
  'toggle-table': () => update({ table: state.table ? '' : 'hidden' }, 'replace'),
  'toggle-theme': () => update({ theme: isDark() ? 'light' : 'dark' }, 'replace'),
  'show-help': () => find('#help', HTMLDialogElement).showModal(),
};

function showHeader() {
  const heading = find('h1', HTMLElement);
  heading.title = heading.textContent;
  for (const { label, value, warning } of profile.facts) {
    const fact = make('div', warning ? 'warning' : '', make('dt', '', label), make('dd', '', value));
    find('#facts', HTMLElement).append(fact);
  }
  const notes = find('#notes', HTMLDetailsElement);
  notes.hidden = !profile.notes.length;
  notes.open = profile.notes.length <= 2;
  find('#notes summary', HTMLElement).textContent = formatCount(profile.notes.length, 'note');
  find('#notes ul', HTMLElement).append(...profile.notes.map((note) => make('li', '', note)));
}

const showLegend = derived(
  () => [isDark()],
  () => {
    const present = new Set(profile.frames.map(([, kind]) => kind));
    const swatches = isDifference ? profile.changes : profile.kinds.filter((_, i) => present.has(i));
    find('#legend', HTMLElement).replaceChildren(
      ...swatches.map((swatch) => make('li', '', makeSwatch(swatchColour(swatch)), swatch.label)),
    );
  },
);

function showRangeChip() {
  const chip = find('#clear-range', HTMLElement);
  const range = chosenRange();
  chip.hidden = !range;
  if (!range) return;
  const { fromUs, toUs } = range;
  chip.textContent = [fromUs, toUs].map((us) => formatMoment(us, (toUs - fromUs) / 20)).join(' – ');
}

function renderToolbar() {
  document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
  find('#top-down', HTMLElement).ariaPressed = String(state.view !== 'inverted');
  find('#inverted', HTMLElement).ariaPressed = String(state.view === 'inverted');
  find('#toggle-table', HTMLElement).ariaPressed = String(!state.table);
  find('#drawer', HTMLElement).hidden = Boolean(state.table) || !stacks.count;
  find('#reset-zoom', HTMLElement).hidden = !state.zoom;
  find('#widths', HTMLSelectElement).value = state.widths || 'both';
  showRangeChip();
  showLegend();
}

export function startToolbar() {
  showHeader();
  for (const [id, action] of Object.entries(actions))
    find(`#${id}`, HTMLElement).addEventListener('click', action);
  const widths = find('#widths', HTMLSelectElement);
  widths.hidden = !isDifference;
  widths.addEventListener('change', () => update({ widths: widths.value.replace('both', '') }));
  systemDark.addEventListener('change', notify);
  onChange(renderToolbar);
}
