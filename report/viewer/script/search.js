// Search, and the share that it matches.

import { frameNames, isDifference, stacks } from './data.js';
import { find } from './dom.js';
import { formatAmount, formatShare } from './format.js';
import { weighStacks } from './functions.js';
import { derived, onChange, state, update } from './state.js';
import { tree, zoomedNode } from './tree.js';

/** @import { TreeNode } from './tree.js' */

export const searchInput = find('#search', HTMLInputElement);

/**
 * Names are full of brackets and stars, so a query is plain text if any name holds it, and only
 * otherwise a regular expression. Case matters once the query has a capital.
 * @param {string} query
 */
function matchFrames(query) {
  const flags = query === query.toLowerCase() ? 'i' : '';
  const plain = query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const matchAll = (/** @type {RegExp} */ pattern) => frameNames.map((name) => pattern.test(name));
  const found = matchAll(new RegExp(plain, flags));
  if (plain === query || found.includes(true)) return found;
  try {
    return matchAll(new RegExp(query, flags));
  } catch {
    return found; // It may be half typed.
  }
}

/**
 * Without a query, null. `frames` says which frames match. By stack, `reach` is the last row of the
 * graph that has a match, or 0.
 */
export const matches = derived(
  () => [state.search, state.view],
  () => {
    if (!state.search) return null;
    const frames = matchFrames(state.search);
    const reach = new Uint32Array(stacks.count);
    const inverted = state.view === 'inverted';
    for (let stack = 0; stack < stacks.count; stack++) {
      const start = stacks.starts[stack];
      const length = stacks.starts[stack + 1] - start;
      let row = length;
      while (row && !frames[stacks.frames[start + (inverted ? length - row : row - 1)]]) row--;
      reach[stack] = row;
    }
    return { frames, reach };
  },
);

const matchedText = derived(
  () => [matches(), zoomedNode()],
  () => {
    const found = matches();
    if (!found) return '';
    const weigh = (/** @type {TreeNode} */ node) =>
      weighStacks(tree().stacksOf(node), (stack) => found.reach[stack] > 0);
    const { root } = tree();
    const { now, old } = weigh(root);
    if (!now && !old) return 'No match';
    if (isDifference) return `${formatAmount(old)} → ${formatAmount(now)} matched`;
    const zoomed = zoomedNode();
    const text = `${formatShare(now, root.now)} matched · ${formatAmount(now)}`;
    return zoomed.now < root.now
      ? `${text} · ${formatShare(weigh(zoomed).now, zoomed.now)} of the zoom`
      : text;
  },
);

export function startSearch() {
  searchInput.addEventListener('input', () => update({ search: searchInput.value }, 'replace'));
  onChange(() => {
    if (searchInput.value !== state.search) searchInput.value = state.search;
    find('#matched', HTMLElement).textContent = matchedText();
  });
}
