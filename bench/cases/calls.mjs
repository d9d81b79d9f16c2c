// What a call costs to record, beside Binaryen's --trace-calls with a tracer that logs.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { compile, runOk, tool, wasmscopeBin } from '../../tests/support/index.mjs';
import { binaryen, binaryenFeatures, wasmscope } from '../lib/commands.mjs';
import { timed } from '../lib/process.mjs';

/** @import {Case, Command, Observed, Table} from '../lib/commands.mjs' */

/**
 * The calls are spread evenly over the laps, so a program's start makes this a little low.
 * @param {Observed} run
 * @param {number} calls
 */
const nanosecondsEach = ({ laps, addedSeconds }, calls) => (addedSeconds * laps * 1e9) / calls;

/** With fewer calls in a lap, what they cost is lost in the noise. */
const FEWEST_CALLS = 100_000;

/** @type {NonNullable<Case['figures']>} */
function ourFigures(run) {
  const { calls } = run.box.report();
  if (calls < FEWEST_CALLS * run.laps) return /** @type {Record<string, number>} */ ({});
  const { size } = statSync(run.box.path('wasmscope.wscope'));
  const bytes = size / calls;
  return { 'ns a call': nanosecondsEach(run, calls), 'bytes a call, with the module': bytes };
}

/** Keeps the last million values in memory, which is the least that a logging tracer can do. */
const logger = `(() => {
  const log = new Array(1 << 20).fill('');
  let at = 0, calls = 0;
  process.on('exit', () => require('node:fs').writeFileSync('calls.txt', String(calls)));
  return (name) => function () {
    calls++;
    log[at++ & 0xfffff] = name;
    for (let i = 0; i < arguments.length; i++) log[at++ & 0xfffff] = arguments[i];
  };
})()`;

/** @type {Command} */
function traceEveryFunction(program, mode) {
  if (program.engine !== 'node') return undefined;
  const listing = [program.module(), ...binaryenFeatures, '--quiet', '--print-function-map'];
  const names = runOk(tool('wasm-opt'), listing).stdout.replace(/^\d+:/gm, '').split('\n');
  // It cannot be given a name with a colon.
  const list = names.filter((name) => !name.includes(':')).join();
  return binaryen([`--trace-calls=${list}`], logger)(program, mode);
}

/** @type {Case[]} */
export default [
  {
    name: 'calls --all --no-time',
    target: '8 ns a call',
    command: wasmscope('calls', '--all', '--no-time'),
    figures: ourFigures,
  },
  {
    name: 'calls --all',
    target: '40 ns a call',
    command: wasmscope('calls', '--all'),
    figures: ourFigures,
  },
  { name: 'calls', command: wasmscope('calls') },
  {
    name: 'Binaryen --trace-calls',
    peer: true,
    command: traceEveryFunction,
    figures(run) {
      const calls = Number(run.box.read('calls.txt'));
      if (calls < FEWEST_CALLS * run.laps) return /** @type {Record<string, number>} */ ({});
      return { 'ns a call': nanosecondsEach(run, calls) };
    },
  },
];

/** @type {Table[]} */
export const tables = [
  {
    name: 'Recording and reading a hundred million calls',
    async measure({ box, quick }) {
      const fib = compile(join(import.meta.dirname, '../workloads/fib.c'));
      const rows = [['Command', 'Seconds', 'Peak memory (MB)']];
      for (const args of [
        ['calls', '--all', '--no-time', '--quiet', fib, quick ? '1' : '11'],
        ['report'],
        ['query', 'calls', 'main'],
      ]) {
        const { wall } = await timed(box, [
          'time',
          '-f',
          '%M',
          '-o',
          'peak',
          wasmscopeBin,
          ...args,
        ]);
        const name = args.join(' ').replace(fib, 'fib.wasm');
        rows.push([`\`${name}\``, wall.toFixed(1), (Number(box.read('peak')) / 1000).toFixed(0)]);
      }
      const { calls } = box.report();
      return [...rows, [`${calls.toLocaleString('en')} calls in all`, '', '']];
    },
  },
];
