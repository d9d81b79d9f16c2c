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
const FEW = 128;

/**
 * Sorts ids by their weights, heaviest first, and keeps the order of equal ones. Sorting many with
 * a comparison function would take most of the time of a new selection, so those go by radix.
 * @param {Int32Array} ids May be reused for the result.
 * @param {Float64Array} weights By id; whole numbers, and none negative.
 */
export function heaviestFirst(ids, weights) {
  if (ids.length <= FEW) return ids.sort((a, b) => weights[b] - weights[a]);
  const radix = 1 << DIGIT_BITS;
  const digits = new Uint16Array(ids.length);
  const starts = new Int32Array(radix + 1);
  /** @type {Int32Array} */
  let spare = new Int32Array(ids.length);
  let most = 0;
  for (let i = 0; i < ids.length; i++) most = Math.max(most, weights[ids[i]]);
  for (let scale = 1; scale <= most; scale *= radix) {
    starts.fill(0);
    for (let i = 0; i < ids.length; i++) {
      digits[i] = ~(weights[ids[i]] / scale) & (radix - 1);
      starts[digits[i] + 1]++;
    }
    for (let digit = 1; digit < radix; digit++) starts[digit] += starts[digit - 1];
    for (let i = 0; i < ids.length; i++) spare[starts[digits[i]]++] = ids[i];
    [ids, spare] = [spare, ids];
  }
  return ids;
}
