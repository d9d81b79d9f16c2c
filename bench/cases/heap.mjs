import { native, under, wasmscope } from '../lib/commands.mjs';

/** @type {import('../lib/commands.mjs').Case[]} */
export default [
  { name: 'heap', target: '1.3x', command: wasmscope('heap') },
  {
    name: 'heaptrack, native',
    peer: true,
    baseline: native,
    command: under(['heaptrack'], native),
  },
];
