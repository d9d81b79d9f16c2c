// How long Yosys takes with an empty cache, beside a plain compile with Cranelift.
import { mkdirSync, rmSync } from 'node:fs';
import { wasmscopeBin, wasmtimeRunner } from '../../tests/support/index.mjs';
import { Run, timed } from '../lib/process.mjs';
import { programs } from '../lib/programs.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

const [yosys] = programs.filter(({ name }) => name === 'yosys');
const tools = [
  'count',
  'count --stacks',
  'calls',
  'calls --all --no-time',
  'trace',
  'heap',
  'check',
];
const LONG_RUN_LAPS = 100;

/**
 * The seconds of a whole command. Emptying the cache ends the process that it leaves behind.
 * @param {Sandbox} box
 * @param {string} tool
 * @param {number} laps
 */
async function cold(box, tool, laps) {
  yosys.prepare?.(box);
  rmSync(box.path('wasmscope.wscope'), { force: true });
  const start = performance.now();
  const guest = ['--dir', '.', yosys.module(), ...yosys.args(laps)];
  const run = new Run(box, [wasmscopeBin, ...tool.split(' '), ...guest]);
  await run.finish();
  const seconds = (performance.now() - start) / 1000;
  rmSync(box.cache, { recursive: true });
  await run.settle();
  mkdirSync(box.cache, { mode: 0o700, recursive: true });
  if (run.marks !== laps + 1) throw new Error(`${tool} did not run ${laps} laps`);
  return seconds;
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'The first answer on Yosys',
    async measure({ box, quick }) {
      if (quick || yosys.skip) return [['Left out'], [yosys.skip || '--quick']];
      const compile = async () => (await timed(box, [wasmtimeRunner(), yosys.module(), '-V'])).wall;
      const before = await compile();
      const times = [];
      for (const tool of tools) times.push(await cold(box, tool, 1));
      const after = await compile();
      const share = (/** @type {number} */ time) => ((2 * time) / (before + after)).toFixed(2);
      return [
        ['Command', 'Seconds', 'Of a plain compile (target: 0.33)'],
        ['*Cranelift, before and after*', `${before.toFixed(1)}, ${after.toFixed(1)}`, ''],
        ...times.map((time, i) => [`\`${tools[i]}\``, time.toFixed(1), share(time)]),
      ];
    },
  },
  {
    name: 'A long first run of Yosys',
    async measure({ box, quick }) {
      if (quick || yosys.skip) return [['Left out'], [yosys.skip || '--quick']];
      const usual = await cold(box, 'count', LONG_RUN_LAPS);
      box.env.WASMSCOPE_BASELINE = 'never';
      const optimised = await cold(box, 'count', LONG_RUN_LAPS);
      return [
        [`\`count\`, ${LONG_RUN_LAPS} laps`, 'Seconds'],
        ['starting on baseline code', usual.toFixed(1)],
        ['compiling optimised code first', optimised.toFixed(1)],
      ];
    },
  },
];
