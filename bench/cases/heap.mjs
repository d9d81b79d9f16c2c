import { native, under, wasmscope } from '../lib/commands.mjs';

/** @type {import('../lib/commands.mjs').Case[]} */
export default [
  {
    name: 'heap',
    target: '1.3x',
    command: wasmscope('heap'),
    figures({ box, laps }) {
      const { allocations = 0 } = box.report().heap ?? {};
      return { 'thousand allocations a lap': allocations / laps / 1000 };
    },
  },
  {
    name: 'heaptrack, native',
    peer: true,
    baseline: native,
    command: under(['heaptrack'], native),
  },
];
