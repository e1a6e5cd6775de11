// The process and thread picker. The heaviest come first.

import { events, profile } from './data.js';
import { find } from './dom.js';
import { formatCount, formatShare } from './format.js';
import { onChange, state, update } from './state.js';

/** @typedef {{label: string, weight: number, threads: Map<string, Choice>}} Choice */

/** A build starts thousands of processes, and a list of them all would serve nobody. */
const MAX_CHOICES = 1000;

/**
 * A task that changed its name, as by exec, is one choice under its last name.
 * @param {Map<string, Choice>} choices
 * @param {string} value
 * @param {string} label
 * @param {number} weight
 */
function addChoice(choices, value, label, weight) {
  const choice = choices.get(value) ?? { label, weight: 0, threads: new Map() };
  choices.set(value, Object.assign(choice, { label, weight: choice.weight + weight }));
  return choice;
}

function weighProcesses() {
  const weights = new Float64Array(profile.threads.length);
  for (let i = 0; i < events.count; i++) weights[events.threads[i]] += events.weights[i];
  /** @type {Map<string, Choice>} */
  const processes = new Map();
  profile.threads.forEach(({ pid, tid, process, name }, i) => {
    if (!weights[i]) return;
    const { threads } = addChoice(processes, `${pid}`, `${process} (${pid})`, weights[i]);
    addChoice(threads, `${pid}/${tid}`, `${name} (${tid})`, weights[i]);
  });
  return { processes, total: weights.reduce((sum, weight) => sum + weight, 0) };
}

/** @param {Map<string, Choice>} choices */
function heaviestChoices(choices) {
  return [...choices].sort(([, a], [, b]) => b.weight - a.weight).slice(0, MAX_CHOICES);
}

export function startPicker() {
  const { processes, total } = weighProcesses();
  const threadCount = [...processes.values()].reduce((sum, { threads }) => sum + threads.size, 0);
  if (!threadCount) return;
  const select = find('#threads', HTMLSelectElement);
  /** @type {(choice: [string, Choice], indent: string) => void} */
  const addOption = ([value, { label, weight }], indent) =>
    select.add(new Option(`${indent}${label} · ${formatShare(weight, total)}`, value));

  const several = processes.size > 1;
  const all = several ? `${processes.size} processes` : formatCount(threadCount, 'thread');
  select.add(new Option(threadCount > 1 ? `All ${all}` : 'All threads', ''));
  for (const process of heaviestChoices(processes)) {
    const { threads } = process[1];
    if (several) addOption(process, '');
    if (!several || threads.size > 1)
      for (const thread of heaviestChoices(threads)) addOption(thread, several ? '\u2003' : '');
  }
  select.hidden = false;
  select.addEventListener('change', () => update({ thread: select.value }));
  onChange(() => {
    select.value = state.thread;
  });
}
