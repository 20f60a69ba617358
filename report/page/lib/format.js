// Formats numbers for display. null means unknown: arithmetic on null gives null, which is shown as a dash.

const UNKNOWN = "–";
const WHOLE_NUMBER = new Intl.NumberFormat("en-US");

/** @typedef {[unit: string, size: number][]} Units Smallest first. */

/** @type {Units} */
const TIME_UNITS = [["ns", 1e-3], ["µs", 1], ["ms", 1e3], ["s", 1e6], ["min", 6e7], ["h", 3.6e9]];
/** @type {Units} */
const SIZE_UNITS = [["B", 1], ["kB", 1e3], ["MB", 1e6], ["GB", 1e9], ["TB", 1e12]];

/**
 * Gives three significant digits, in the smallest unit in which the value is below 1000.
 * @param {Stat} value
 * @param {Units} units
 */
function formatInUnits(value, units) {
  if (value === null) return UNKNOWN;
  if (value === 0) return "0";
  const [unit, size] = units.find(([, each]) => value / each < 999.5) || units[units.length - 1];
  const scaled = value / size;
  const whole = unit === units[0][0] || scaled >= 99.95;
  return `${scaled.toFixed(whole ? 0 : scaled >= 9.995 ? 1 : 2)} ${unit}`;
}

/** @param {Stat} microseconds */
function formatTime(microseconds) {
  return formatInUnits(microseconds, TIME_UNITS);
}

/** @param {Stat} bytes */
function formatBytes(bytes) {
  return formatInUnits(bytes, SIZE_UNITS);
}

/**
 * @param {Stat} rate
 * @param {Units} units
 */
function formatPerSecond(rate, units) {
  return rate === null ? UNKNOWN : `${formatInUnits(rate, units)}/s`;
}

/** @param {Stat} count */
function formatCount(count) {
  return count === null ? UNKNOWN : WHOLE_NUMBER.format(count);
}

/**
 * Never rounds a small fraction down to 0%, or a large fraction up to 100%.
 * @param {Stat} fraction
 */
function formatPercent(fraction) {
  if (fraction === null) return UNKNOWN;
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  if (fraction > 0.999 && fraction < 1) return ">99.9%";
  return `${(100 * fraction).toFixed(1)}%`;
}

/**
 * @param {Stat} count
 * @param {string} one
 * @param {string} many
 */
function counted(count, one, many = one + "s") {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/**
 * @param {Stat} part
 * @param {Stat} whole
 * @returns {Stat}
 */
function ratio(part, whole) {
  return part === null || !whole ? null : part / whole;
}

/**
 * @param {Stat[]} stats
 * @returns {Stat}
 */
function sum(stats) {
  return stats.reduce((total, each) => (total === null || each === null ? null : total + each), 0);
}

/**
 * A comparison for sort() that puts unknown values last, in both directions.
 * @param {Stat} a
 * @param {Stat} b
 */
function compareStats(a, b, descending = true) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return descending ? b - a : a - b;
}

/**
 * GPU times are per step if the rank has steps, so that start-up is left out. Otherwise they are totals.
 * @param {string} title
 * @param {RankRow} rank
 */
function gpuTitle(title, rank) {
  return rank.typical_gpu_steps ? `${title}, per step` : title;
}
