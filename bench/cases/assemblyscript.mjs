// One allocation-heavy AssemblyScript program, under the real Rtrace and under `check`.
import { DEBUG, assemblyScript } from '../../tests/support/assemblyscript.mjs';
import { program, wasmscopeBin } from '../../tests/support/index.mjs';
import { timed } from '../lib/process.mjs';
import { withSpread } from '../lib/stats.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

/**
 * @param {Sandbox} box
 * @param {string[]} flags
 * @param {boolean} quick
 */
async function row(box, flags, quick) {
  const module = assemblyScript('workloads', ...flags, '--use', 'ASC_RTRACE=1');
  const host = [process.execPath, program('assemblyscript/host.mjs')];
  const work = ['all', quick ? '20' : '500'];
  const commands = [
    [...host, assemblyScript('workloads', ...flags), ...work],
    [...host, module, ...work, import.meta.resolve('@assemblyscript/rtrace')],
    [wasmscopeBin, 'check', '--', ...host, module, ...work],
  ];
  await timed(box, commands[2]); // fills the cache
  /** @type {number[][]} */
  const times = commands.map(() => []);
  const outputs = new Set();
  for (let round = 0; round < (quick ? 1 : 3); round++) {
    for (const [i, command] of commands.entries()) {
      const { wall, stdout } = await timed(box, command);
      times[i].push(wall);
      outputs.add(stdout.match(/^result .*/m)?.[0]);
    }
  }
  if (outputs.size > 1) throw new Error(`the results differ: ${[...outputs].join(', ')}`);
  const ratios = times[1].map((time, round) => time / times[2][round]);
  return [flags[0], ...times.map((each) => withSpread(each)), withSpread(ratios, 'x')];
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'AssemblyScript under Node, in seconds for the whole command',
    measure: async ({ box, quick }) => [
      ['Build', 'plain', 'Rtrace', 'check', 'As fast as Rtrace (target: 20x)'],
      await row(box, DEBUG, quick),
      await row(box, ['-O'], quick),
    ],
  },
];
