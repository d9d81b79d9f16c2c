// Summaries of samples, and how they are written.

/**
 * @param {number[]} values
 * @param {number} fraction
 */
function quantile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * fraction;
  const below = sorted[Math.floor(at)];
  return below + (sorted[Math.ceil(at)] - below) * (at % 1);
}

/** @param {number[]} values */
export const median = (values) => quantile(values, 0.5);

/** @param {number[]} values */
export const geometricMean = (values) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

/**
 * Three significant digits, but never an exponent or a rounded integer.
 * @param {number} value
 */
export const rounded = (value) =>
  Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3);

/**
 * The median and its spread: half the interquartile range or, of under five samples, half the range.
 * @param {number[]} values
 */
export function withSpread(values, unit = '') {
  const text = rounded(median(values)) + unit;
  if (values.length < 2) return text;
  const tail = values.length < 5 ? 0 : 0.25;
  const spread = (quantile(values, 1 - tail) - quantile(values, tail)) / 2;
  return `${text} ±${((100 * spread) / median(values)).toFixed(0)}%`;
}
