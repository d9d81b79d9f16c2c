// How fast modules are rewritten, beside wasm-opt reading and writing them with no pass.
import { readFileSync, rmSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { corpus, duktape, needs, tool, wasmscopeBin, yosys } from '../../tests/support/index.mjs';
import { binaryenFeatures } from '../lib/commands.mjs';
import { timed } from '../lib/process.mjs';
import { withSpread } from '../lib/stats.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

const oneCore = ['taskset', '-c', '0'];

/**
 * @param {Sandbox} box
 * @param {string} module
 * @param {number} rounds
 */
async function row(box, module, rounds) {
  const ours = [wasmscopeBin, 'instrument', '--tool', 'count', module, '-o', 'out.wasm'];
  const theirs = [tool('wasm-opt'), '--quiet', module, ...binaryenFeatures, '-o', 'out.wasm'];
  const commands = [
    [...oneCore, ...ours],
    [...oneCore, 'env', 'BINARYEN_CORES=1', ...theirs],
    ours,
    theirs,
  ];
  const megabytes = statSync(module).size / 1e6;
  /** @type {number[][]} */
  const speeds = commands.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, command] of commands.entries()) {
      rmSync(box.path('out.wasm'), { force: true });
      rmSync(box.cache, { recursive: true, force: true });
      speeds[i].push(megabytes / (await timed(box, command)).wall);
      if (!WebAssembly.validate(readFileSync(box.path('out.wasm')))) {
        throw new Error(`${command.join(' ')} wrote an invalid module`);
      }
    }
  }
  const ratios = speeds[0].map((speed, round) => speed / speeds[1][round]);
  return [
    `${basename(module)} (${megabytes.toFixed(1)} MB)`,
    ...speeds.map((each) => withSpread(each)),
    withSpread(ratios, 'x'),
  ];
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'Rewriting, in MB/s for the whole command',
    async measure({ box, quick }) {
      const modules = [duktape({ flags: ['-O2'], link: ['-Wl,--strip-all'] })];
      if (!needs('corpus').skip) {
        modules.push(corpus('node_modules/@resvg/resvg-wasm/index_bg.wasm'));
        if (!quick) modules.push(yosys.module);
      }
      const rows = [
        [
          'Module',
          'count, one core',
          'wasm-opt, one core',
          'count, all cores',
          'wasm-opt, all cores',
          'Per core (target: 10x)',
        ],
      ];
      for (const module of modules) rows.push(await row(box, module, quick ? 3 : 5));
      return rows;
    },
  },
];
