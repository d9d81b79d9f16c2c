// `report` on a run of Ruby, with its 18 MB of DWARF, beside llvm-symbolizer.
import { corpus, needs, rubyModule, tool, wasmscopeBin } from '../../tests/support/index.mjs';
import { symbolize } from '../../tests/support/symbols.mjs';
import { timed } from '../lib/process.mjs';
import { withSpread } from '../lib/stats.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

/**
 * The seconds and peak megabytes of a command that reads `addresses` and writes `answers`.
 * @param {Sandbox} box
 * @param {string[]} command
 */
async function cost(box, command) {
  const script = 'exec time -f %M -o peak "$@" < addresses > answers';
  const { wall } = await timed(box, ['sh', '-c', script, 'sh', ...command]);
  return { seconds: wall, megabytes: (parseInt(box.read('peak')) * 1024) / 1e6 };
}

/**
 * An address on most of the report's lines. The report itself looks up every instruction that ran,
 * so this leaves llvm-symbolizer less to do.
 * @param {Sandbox} box
 * @param {{file: string, line: number}[]} lines
 */
function addressesOn(box, lines) {
  const wanted = new Set(lines.map(({ file, line }) => `${file}:${line}`));
  return symbolize(box, '--every', '11', rubyModule)
    .filter(({ frames: [{ file, line }] }) => wanted.delete(`${file}:${line}`))
    .map(({ address }) => address);
}

/**
 * @param {Sandbox} box
 * @param {number} rounds
 */
async function measure(box, rounds) {
  await timed(box, [wasmscopeBin, 'count', '--quiet', '--', process.execPath, corpus('ruby.mjs')]);
  const { lines } = box.report();
  const addresses = addressesOn(box, lines);
  box.write('addresses', addresses.join('\n') + '\n');
  const count = (/** @type {string} */ text) => text.trimEnd().split('\n').length;
  /** @type {[string, string[], (answers: string) => number, number][]} */
  const rows = [
    [
      '`report --json` on a `count` recording',
      [wasmscopeBin, 'report', '--json'],
      (answers) => JSON.parse(answers).lines.length,
      lines.length,
    ],
    [
      '`symbolize`',
      [wasmscopeBin, 'symbolize', '--addresses', 'addresses', rubyModule],
      count,
      addresses.length,
    ],
    [
      'llvm-symbolizer',
      [tool('llvm-symbolizer'), '--output-style=JSON', `--obj=${rubyModule}`],
      count,
      addresses.length,
    ],
  ];
  /** @type {{seconds: number, megabytes: number}[][]} */
  const costs = rows.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, [name, command, answered, expected]] of rows.entries()) {
      costs[i].push(await cost(box, command));
      if (answered(box.read('answers')) !== expected) throw new Error(`${name} left lines out`);
    }
  }
  const column = (/** @type {number} */ i, /** @type {'seconds' | 'megabytes'} */ key) =>
    withSpread(costs[i].map((run) => run[key]));
  return rows.map(([name, , , expected], i) => [
    name,
    expected.toLocaleString('en'),
    column(i, 'seconds'),
    column(i, 'megabytes'),
  ]);
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'Source lines of Ruby (target: faster than llvm-symbolizer, under 300 MB)',
    measure: async ({ box, quick }) => [
      ['Whole command', 'Lines', 'Seconds', 'Peak MB'],
      ...(needs('corpus').skip
        ? [['not measured: needs the corpus', '', '', '']]
        : await measure(box, quick ? 1 : 5)),
    ],
  },
];
