import { binaryen, native, under, wasmscope, wasmtime } from '../lib/commands.mjs';

/** @type {import('../lib/commands.mjs').Case[]} */
export default [
  { name: 'count', target: '1.2x, and no more than fuel', command: wasmscope('count') },
  { name: 'Wasmtime fuel', peer: true, command: wasmtime('--fuel') },
  {
    name: 'Binaryen --log-execution',
    peer: true,
    command: binaryen(
      ['--log-execution'],
      '() => { const counts = new Float64Array(1 << 20); return (id) => { counts[id]++; }; }',
    ),
  },
  { name: 'count --stacks', target: '1.6x', command: wasmscope('count', '--stacks') },
  {
    name: 'callgrind, native',
    peer: true,
    slow: true,
    baseline: native,
    command: under(['valgrind', '--quiet', '--tool=callgrind'], native),
  },
];
