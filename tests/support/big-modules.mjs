// Modules that are extreme in one way each, written as bytes because no assembler is quick enough.
import { sized } from './symbols.mjs';

/** @typedef {Uint8Array | number[]} Bytes */

/**
 * @param {number} n
 * @returns {number[]} It reads the same as a signed number.
 */
export const leb = (n) => (n < 64 ? [n] : [(n % 128) | 128, ...leb(Math.floor(n / 128))]);

/** @param {Bytes[]} parts */
export const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

/**
 * @param {number} n
 * @param {Bytes | ((i: number) => Bytes)} item
 */
export function times(n, item) {
  if (typeof item !== 'function') return Buffer.alloc(n * item.length, Buffer.from(item));
  return Buffer.concat(Array.from({ length: n }, (_, i) => Buffer.from(item(i))));
}

/** @type {typeof times} */
export const vector = (n, item) => bytes(leb(n), times(n, item));

/** @param {Bytes} code Without its last `end`. */
export const body = (code, locals = 1) => sized(bytes([1], leb(locals), [0x7f], code, [0x0b]));

const NO_PARAMS = [0x60, 0, 0];
const exportStart = bytes(sized('_start'), [0, 0]);
const exportMemory = bytes(sized('memory'), [2, 0]);

/**
 * A WASI command with a memory. Its first function is `_start`, and is empty by default.
 * @param {Record<string, Bytes>} sections Payloads, which replace the usual ones.
 */
export function command(sections) {
  /** @type {[number, Bytes | undefined][]} */
  const all = [
    [1, sections.types ?? vector(1, NO_PARAMS)],
    [3, sections.functions ?? [1, 0]],
    [5, sections.memories ?? [1, 0, 1]],
    [6, sections.globals],
    [7, sections.exports ?? bytes([2], exportStart, exportMemory)],
    [10, sections.code ?? vector(1, body([]))],
    [11, sections.data],
  ];
  const present = all.flatMap(([id, payload]) => (payload ? [[id], sized(bytes(payload))] : []));
  return bytes([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0], ...present);
}

/** @param {Bytes[]} code */
const start = (...code) => command({ code: vector(1, body(bytes(...code))) });
const end = [0x0b];
const local = [0x20, 0];
const load = [...local, 0x28, 2, 0];

/**
 * Each makes a valid command with `n` of something, which runs all of its code once.
 * @type {Record<string, (n: number) => Buffer>}
 */
export const shapes = {
  'nested blocks': (n) => start(times(n, [0x02, 0x40]), load, [0x1a], times(n, end)),
  'nested blocks that branch outwards': (n) =>
    start(
      times(n, (i) => [0x02, 0x40, ...local, 0x0d, ...leb(i)]),
      times(n, end),
    ),
  'nested loops': (n) => start(times(n, [0x03, 0x40]), times(n, [...local, 0x0d, 0, ...end])),
  'nested ifs': (n) => start(times(n, [...local, 0x45, 0x04, 0x40]), times(n, end)),
  'cases in a switch': (n) =>
    start(
      times(n, [0x02, 0x40]),
      local,
      [0x0e],
      vector(n, leb),
      [0],
      times(n, [...end, ...local, 0x1a]),
    ),
  'loads in a row': (n) => start(times(n, [...load, 0x21, 0])),
  'operands on the stack': (n) => start(times(n, local), times(n, [0x1a])),
  // A tree of calls, so that the stack stays shallow.
  functions: (n) =>
    command({
      functions: vector(n, [0]),
      code: vector(n, (i) =>
        body([2 * i + 1, 2 * i + 2].flatMap((f) => (f < n ? [0x10, ...leb(f)] : []))),
      ),
    }),
  types: (n) =>
    command({ types: vector(n, (i) => (i ? [0x5e, 0x63, ...leb(i - 1), 0] : NO_PARAMS)) }),
  globals: (n) => command({ globals: vector(n, [0x7f, 1, 0x41, 0, ...end]) }),
  exports: (n) =>
    command({
      exports: bytes(
        leb(n + 2),
        exportStart,
        exportMemory,
        times(n, (i) => bytes(sized(`e${i}`), [0, 0])),
      ),
    }),
  'data segments': (n) =>
    command({ data: vector(n, (i) => [0, 0x41, ...leb(i % 60000), ...end, 1, 7]) }),
};

/** Two functions that call each other until the stack runs out. */
export const runaway = () =>
  command({
    functions: vector(2, [0]),
    code: vector(2, (i) => body([0x10, 1 - i, ...load, 0x1a])),
  });

/** The tools that rewrite these modules, each with its options. */
export const passes = [
  ['count'],
  ['count', '--stacks'],
  ['calls', '--all'],
  ['check'],
  ['heap'],
  ['trace'],
];
