// Finding source frames in Ruby's 18 MB of DWARF, beside llvm-symbolizer on the same addresses.
import { needs, rubyModule, tool, wasmscopeBin } from '../../tests/support/index.mjs';
import { symbolize } from '../../tests/support/symbols.mjs';
import { timed } from '../lib/measure.mjs';
import { withSpread } from '../lib/stats.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

/**
 * The seconds and peak megabytes of a command that answers each line of `addresses` with a line.
 * @param {Sandbox} box
 * @param {string[]} command
 * @param {number} count Of addresses.
 */
async function cost(box, command, count) {
  const script = 'exec time -f %M -o peak "$@" < addresses > answers';
  const { wall } = await timed(box, ['sh', '-c', script, 'sh', ...command]);
  const answers = parseInt(box.exec('wc', ['-l', 'answers']).stdout);
  if (answers !== count) throw new Error(`${command[0]} gave ${answers} answers, not ${count}`);
  return { seconds: wall, megabytes: (parseInt(box.read('peak')) * 1024) / 1e6 };
}

/**
 * @param {Sandbox} box
 * @param {number} every Which instructions to look up.
 * @param {number} rounds
 */
async function row(box, every, rounds) {
  const args = ['--every', String(every), rubyModule];
  const addresses = symbolize(box, ...args).map((each) => each.address);
  box.write('addresses', addresses.join('\n') + '\n');
  const commands = [
    [wasmscopeBin, 'symbolize', '--addresses', 'addresses', rubyModule],
    [tool('llvm-symbolizer'), '--output-style=JSON', `--obj=${rubyModule}`],
  ];
  /** @type {{seconds: number, megabytes: number}[][]} */
  const costs = commands.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, command] of commands.entries())
      costs[i].push(await cost(box, command, addresses.length));
  }
  return [
    addresses.length.toLocaleString('en'),
    ...costs.flatMap((runs) => [
      withSpread(
        runs.map((run) => run.seconds),
        ' s',
      ),
      withSpread(
        runs.map((run) => run.megabytes),
        ' MB',
      ),
    ]),
  ];
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'Source frames in Ruby, for the whole command (target: faster than llvm-symbolizer, under 300 MB)',
    async measure({ box, quick }) {
      const rows = [['Addresses', 'wasmscope', 'Peak', 'llvm-symbolizer', 'Peak']];
      if (needs('corpus').skip)
        return [...rows, ['not measured: needs the corpus', '', '', '', '']];
      for (const every of quick ? [499] : [4999, 499, 11])
        rows.push(await row(box, every, quick ? 1 : 5));
      return rows;
    },
  },
];
