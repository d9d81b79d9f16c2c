// Numbers and names as people read them.

export const TIME = 'nanoseconds';
export const BYTES = 'bytes';

const grouping = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/** @param {number} value */
export function grouped(value) {
  return grouping.format(value);
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const size = Math.abs(value);
  return `${value.toFixed(!unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/**
 * "1,234", "1.23 ms" or "1.18 MiB".
 * @param {number} value
 * @param {string} [unit]
 */
export function amount(value, unit) {
  if (unit === TIME) return scaled(value, 1000, ['ns', 'µs', 'ms', 's']);
  if (unit === BYTES) return scaled(value, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
  return grouped(value);
}

/**
 * As `amount`, with a plain unit named: "1 call", "12 calls".
 * @param {number} value
 * @param {string} unit
 */
export function quantity(value, unit) {
  if (unit === TIME || unit === BYTES) return amount(value, unit);
  return `${grouped(value)} ${value === 1 && unit !== 'gas' ? unit.replace(/s$/, '') : unit}`;
}

/**
 * Only the whole is "100.0%", and only nothing is "0.0%".
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (share > 0 && share < 0.05) return '<0.1%';
  return `${(part < whole ? Math.min(share, 99.9) : share).toFixed(1)}%`;
}

/**
 * @param {number} change
 * @param {string} unit
 */
export function signed(change, unit) {
  return change ? (change < 0 ? '−' : '+') + amount(Math.abs(change), unit) : '0';
}

/**
 * A moment, with enough digits to tell it from one that is `precision` away.
 * @param {number} time
 * @param {number} precision
 */
export function moment(time, precision) {
  const size = Math.max(time, precision);
  const [scale, unit] =
    size >= 1e9 ? [1e9, 's'] : size >= 1e6 ? [1e6, 'ms'] : size >= 1e3 ? [1e3, 'µs'] : [1, 'ns'];
  const digits = Math.ceil(Math.log10(scale / Math.max(precision, 1)) - 1e-9);
  return time ? `${(time / scale).toFixed(Math.max(digits, 0))} ${unit}` : '0';
}

/** @param {number | bigint} value */
export function hex(value) {
  return `0x${value.toString(16)}`;
}

/**
 * Spells out control characters, and those that would reorder the text round them.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(
    /(?![\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

/**
 * A name that is too long loses its parameters and template arguments, and then its namespaces.
 * @param {string} name
 * @param {number} letters
 */
export function shortName(name, letters) {
  if (name.length <= letters || !/::|\//.test(name)) return name;
  let short = name.slice(0, 1000);
  for (let round = 0; round < 8; round++)
    short = short.replace(/(?<=[\w>])(<[^<>]*>|\([^()]*\))/g, '');
  const parts = short.split(/(?<=::|\/)/);
  while (parts.length > 1 && parts.join('').length > letters) parts.shift();
  return parts.join('');
}
