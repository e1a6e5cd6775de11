// Figures and names as people read them.

import { profile } from './data.js';

const countFormat = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });

/**
 * Where a name could start if its outer qualifiers were left out: "a.b.C.f" gives 0, 2, 4 and 6.
 * @param {string} name
 */
export function qualifierEnds(name) {
  const qualifiers = name.matchAll(/[\w$@-]+(::|[./])(?=[A-Za-z_$~<(])/gy);
  return [0, ...Array.from(qualifiers, (match) => match.index + match[0].length)];
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  const units = ['ns', 'µs', 'ms', 's'];
  let value = nanoseconds;
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  const decimals = value >= 99.95 || !unit ? 0 : value >= 9.995 ? 1 : 2;
  return value ? `${value.toFixed(decimals)} ${units[unit]}` : '0';
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  let value = bytes;
  let unit = 0;
  for (; value >= 1024 && unit + 1 < units.length; unit++) value /= 1024;
  return `${value.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${countFormat.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * A weight in the profile's own unit: "1.25 s", "3.0 MiB", "1,204 calls" or a share.
 * @param {number} weight
 */
export function formatAmount(weight) {
  const { noun, unitNs, inShares } = profile.measure;
  if (inShares) return formatShare(weight, 100);
  if (unitNs) return formatDuration(weight * unitNs);
  return noun === 'byte' ? formatBytes(weight) : formatCount(weight, noun);
}

/**
 * The samples behind an amount of time, which tell how far to trust it; or "".
 * @param {number} weight
 */
export function formatSamples(weight) {
  const { noun, unitNs } = profile.measure;
  return unitNs && noun ? formatCount(weight, noun) : '';
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.005) return '<0.01%';
  return `${percent.toFixed(percent > 0 && percent < 0.995 ? 2 : 1)}%`;
}

/** @param {number} change */
export function formatChange(change) {
  const size = Math.abs(change) < 1e-9 ? 0 : Math.abs(change);
  const text = profile.measure.inShares ? `${size.toFixed(size < 0.1 ? 2 : 1)} pt` : formatAmount(size);
  return size ? `${change < 0 ? '−' : '+'}${text}` : '0';
}

/**
 * @param {number} timeUs
 * @param {number} stepUs the least difference that must show
 */
export function formatMoment(timeUs, stepUs) {
  const decimals = Math.min(6, Math.max(0, Math.ceil(6 - Math.log10(stepUs) - 1e-9)));
  return `${(timeUs / 1e6).toFixed(decimals)} s`;
}
