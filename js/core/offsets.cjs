// From a place in an instrumented module back to the original, for the application's stack traces.
// src/wasm/offset_map.c reads the same map.
'use strict';

const { Cursor } = require('./binary.cjs');

/** @param {Cursor} cursor */
function sleb(cursor) {
  const start = cursor.at;
  const value = cursor.uleb();
  const negative = cursor.bytes[cursor.at - 1] & 0x40;
  return negative ? value - 128 ** (cursor.at - start) : value;
}

/**
 * @param {Uint8Array} points
 * @param {number} offset Of the original function.
 * @param {number} at Counts from the rewritten function's first instruction.
 */
function offsetInFunction(points, offset, at) {
  const cursor = new Cursor(points);
  let pointAt = 0;
  let copied = false;
  while (cursor.at < points.length) {
    const step = cursor.uleb();
    if (pointAt + (step >>> 1) > at) break;
    pointAt += step >>> 1;
    copied = Boolean(step & 1);
    offset += sleb(cursor);
  }
  return offset + (copied ? at - pointAt : 0);
}

/**
 * Where an offset was in the original, and in which of the functions that it defines, from 0.
 * Undefined in a function that the rewriter added.
 * @param {Uint8Array} map
 * @param {number} rewritten
 */
function originalPlace(map, rewritten) {
  const cursor = new Cursor(map);
  for (let body = 0; cursor.at < map.length; body++) {
    const start = cursor.uleb();
    const instructions = start + cursor.uleb();
    const end = instructions + cursor.uleb();
    const original = cursor.uleb();
    const points = cursor.sized();
    if (rewritten < start) break;
    if (rewritten < instructions) return { body, offset: original };
    if (rewritten < end) {
      return { body, offset: offsetInFunction(points, original, rewritten - instructions) };
    }
  }
  return undefined;
}

module.exports = { originalPlace };
