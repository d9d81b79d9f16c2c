// Sorting and searching columns.

/**
 * The position of the first value that is at least `wanted`.
 * @param {ArrayLike<number>} sorted
 * @param {number} wanted
 */
export function lowerBound(sorted, wanted) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

const DIGIT_BITS = 11;
const RADIX = 1 << DIGIT_BITS;
const FEW = 128;

/**
 * Sorts ids by their weights, heaviest first, and keeps the order of equal ones. Sorting many with
 * a comparison function would take most of the time of a new selection, so those go by radix.
 * @param {Int32Array} ids May be reused for the result.
 * @param {Float64Array} weights By id; whole numbers, and none negative.
 */
export function heaviestFirst(ids, weights) {
  if (ids.length <= FEW) return ids.sort((a, b) => weights[b] - weights[a]);
  const digits = new Uint16Array(ids.length);
  /** @type {Int32Array} */
  let spare = new Int32Array(ids.length);
  let most = 0;
  for (let i = 0; i < ids.length; i++) if (weights[ids[i]] > most) most = weights[ids[i]];
  for (let scale = 1; scale <= most; scale *= RADIX) {
    takeDigits(ids, weights, 1 / scale, digits);
    distribute(ids, digits, spare);
    [ids, spare] = [spare, ids];
  }
  return ids;
}

/** @type {(ids: Int32Array, weights: Float64Array, factor: number, digits: Uint16Array) => void} */
function takeDigits(ids, weights, factor, digits) {
  for (let i = 0; i < ids.length; i++) digits[i] = ~(weights[ids[i]] * factor) & (RADIX - 1);
}

/** @type {(ids: Int32Array, digits: Uint16Array, sorted: Int32Array) => void} */
function distribute(ids, digits, sorted) {
  const starts = new Int32Array(RADIX + 1);
  for (let i = 0; i < ids.length; i++) starts[digits[i] + 1]++;
  for (let digit = 1; digit < RADIX; digit++) starts[digit] += starts[digit - 1];
  for (let i = 0; i < ids.length; i++) sorted[starts[digits[i]]++] = ids[i];
}
