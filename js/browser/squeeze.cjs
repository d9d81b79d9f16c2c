// A quick LZ77 for recording data. The browser spends far longer on each byte that it passes to us
// than this does, and its own compressors are asynchronous, so a running module could not use them.
//
// The output is a run of steps: a count of bytes, those bytes, then a length and a distance to copy
// from. The numbers are LEB128, and the last step ends after its bytes. The reader is in
// src/run/hosts/browser/requests.c.
'use strict';

const HASH_BITS = 13;
const SHORTEST_MATCH = 4;
/** The search takes longer strides after each so many misses in a row. */
const MISSES_SHIFT = 5;
const LONGEST_NUMBERS = 15;

const latest = new Int32Array(1 << HASH_BITS);

/** @type {(out: Uint8Array, at: number, value: number) => number} */
function putNumber(out, at, value) {
  for (; value >= 128; value >>>= 7) out[at++] = value | 128;
  out[at] = value;
  return at + 1;
}

/**
 * Undefined unless the result is smaller by a quarter. One call may interrupt another, since each
 * guess from the table is checked.
 * @param {Uint8Array} bytes
 */
function squeeze(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const out = new Uint8Array(bytes.length - (bytes.length >> 2));
  const last = bytes.length - SHORTEST_MATCH;
  let [written, done] = [0, 0];
  for (let at = 0, misses = 0; at <= last;) {
    const word = view.getInt32(at, true);
    const slot = Math.imul(word, 0x9e3779b1) >>> (32 - HASH_BITS);
    const distance = at - latest[slot];
    latest[slot] = at;
    if (distance <= 0 || view.getInt32(at - distance, true) !== word) {
      at += 1 + (misses++ >> MISSES_SHIFT);
      continue;
    }
    let end = at + SHORTEST_MATCH;
    while (end <= last && view.getInt32(end, true) === view.getInt32(end - distance, true))
      end += 4;
    while (end < bytes.length && bytes[end] === bytes[end - distance]) end++;
    if (written + at - done + LONGEST_NUMBERS > out.length) return undefined;
    written = putNumber(out, written, at - done);
    while (done < at) out[written++] = bytes[done++];
    written = putNumber(out, putNumber(out, written, end - at), distance);
    done = at = end;
    misses = 0;
  }
  if (written + bytes.length - done + LONGEST_NUMBERS > out.length) return undefined;
  written = putNumber(out, written, bytes.length - done);
  out.set(bytes.subarray(done), written);
  return out.subarray(0, written + bytes.length - done);
}

module.exports = { squeeze };
