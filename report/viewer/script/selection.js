// The part of the profile that the chosen threads and time range leave.

import { events, profile, stacks } from './data.js';
import { derived, state } from './state.js';

/**
 * A weight on each side of a difference. For a single profile, `old` is 0.
 * @typedef {{now: number, old: number}} Amount
 *
 * @typedef {object} Selection
 * @property {Float64Array} weights by stack
 * @property {Uint32Array} members the stacks that have weight
 * @property {Amount} total
 */

/** By thread, whether it is chosen. */
export const chosenThreads = derived(
  () => [state.thread],
  () =>
    profile.threads.map(
      ({ pid, tid }) => ['', `${pid}`, `${pid}/${tid}`].includes(state.thread),
    ),
);

export function chosenRange() {
  const [fromUs, toUs] = state.time.split('-').map((seconds) => Math.round(Number(seconds) * 1e6));
  return events.count && fromUs < toUs ? { fromUs, toUs } : null;
}

function weighEvents() {
  const { fromUs, toUs } = chosenRange() ?? events;
  const chosen = chosenThreads();
  const weights = new Float64Array(stacks.count);
  for (let i = 0; i < events.count && events.timesUs[i] < toUs; i++)
    if (events.timesUs[i] >= fromUs && chosen[events.threads[i]])
      weights[events.stacks[i]] += events.weights[i];
  return weights;
}

/**
 * @param {Amount} amount
 * @param {number} stack
 * @param {number} weight
 */
export function addStack(amount, stack, weight) {
  if (stack < stacks.firstOld) amount.now += weight;
  else amount.old += weight;
}

/** @type {() => Selection} */
export const selection = derived(
  () => [state.thread, state.time],
  () => {
    const weights = events.count && (state.thread || state.time) ? weighEvents() : stacks.weights;
    const members = new Uint32Array(stacks.count);
    const total = { now: 0, old: 0 };
    let count = 0;
    for (let stack = 0; stack < stacks.count; stack++) {
      if (!(weights[stack] > 0)) continue;
      members[count++] = stack;
      addStack(total, stack, weights[stack]);
    }
    return { weights, members: members.subarray(0, count), total };
  },
);
