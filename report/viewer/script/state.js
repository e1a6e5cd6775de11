// What the user has chosen. It is kept in the address's fragment, and all else follows from it.
// Frames are kept by name, so that a link still works when the file is made anew.

/** Every value is text, and "" is the default. */
const defaultState = {
  /** "inverted" */
  view: '',
  /** the names from the root to the zoomed frame, each followed by ";", which no name holds */
  zoom: '',
  search: '',
  /** "PID" or "PID/TID" */
  thread: '',
  /** "FROM-TO", in seconds since the start */
  time: '',
  /** the function whose callers and callees are shown */
  function: '',
  /** a column's key, with "-" before it for the reverse of its usual order */
  sort: '',
  /** "hidden" */
  table: '',
  /** "dark" or "light" */
  theme: '',
  /** in a difference: "old" or "new" */
  widths: '',
};

/** @typedef {typeof defaultState} State */

const stateKeys = /** @type {(keyof State)[]} */ (Object.keys(defaultState));

export const state = { ...defaultState };

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

export function notify() {
  for (const listener of listeners) listener();
}

export function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const key of stateKeys) state[key] = parameters.get(key) ?? '';
  notify();
}

/** @param {'push' | 'replace'} step */
function writeAddress(step) {
  const pairs = stateKeys.filter((key) => state[key]).map((key) => [key, state[key]]);
  const text = new URLSearchParams(pairs).toString().replace(/%(3B|3A|2F)/g, decodeURIComponent);
  if (text === location.hash.slice(1)) return;
  try {
    history[step === 'push' ? 'pushState' : 'replaceState'](null, '', `#${text}`);
  } catch {
    // A sandboxed frame has no history. The view works without it.
  }
}

/**
 * @param {Partial<State>} changes
 * @param {'push' | 'replace' | 'none'} step what the browser's history gets
 */
export function update(changes, step = 'push') {
  Object.assign(state, changes);
  if (step !== 'none') writeAddress(step);
  notify();
}

/**
 * Wraps `compute` so that it runs again only when one of its inputs has changed.
 * @template T
 * @param {() => unknown[]} inputs
 * @param {() => T} compute
 * @returns {() => T}
 */
export function derived(inputs, compute) {
  /** @type {{inputs: unknown[], value: T} | undefined} */
  let last;
  return () => {
    const current = inputs();
    if (!last || last.inputs.some((input, i) => input !== current[i]))
      last = { inputs: current, value: compute() };
    return last.value;
  };
}
