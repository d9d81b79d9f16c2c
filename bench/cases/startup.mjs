// What our own start and finish add to a program that does next to nothing.
import { wasmscopeBin, wasmtimeRunner, wat } from '../../tests/support/index.mjs';
import { timed } from '../lib/process.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

const tools = ['profile', 'count', 'calls', 'check', 'heap', 'trace'];
const optionsOf = (/** @type {string} */ tool) => (tool === 'check' ? ['--allow-unchecked'] : []);

/**
 * For the plain command and then each tool, the milliseconds over the plain run just before.
 * @param {Sandbox} box
 * @param {string[]} plain
 * @param {string[]} target What follows the tool's name.
 * @param {number} rounds
 */
async function added(box, plain, target, rounds) {
  const commands = [
    plain,
    ...tools.map((tool) => [wasmscopeBin, tool, ...optionsOf(tool), ...target]),
  ];
  for (const command of commands) await timed(box, command); // fills the cache
  /** @type {number[][]} */
  const times = commands.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, command] of commands.entries()) {
      const before = await timed(box, plain);
      times[i].push(1000 * ((await timed(box, command)).wall - before.wall));
    }
  }
  return times.map((each) => each.toSorted((a, b) => a - b)).map(quartiles);
}

/** @param {number[]} sorted */
function quartiles(sorted) {
  const at = (/** @type {number} */ share) => sorted[Math.floor(share * sorted.length)].toFixed(0);
  return `${at(0.5)} (${at(0.25)} to ${at(0.75)})`;
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'Start and finish with a warm cache, in ms added: median and quartiles (target: 60)',
    async measure({ box, quick }) {
      const module = wat('(module (memory (export "memory") 1) (func (export "_start")))');
      box.write(
        'app.cjs',
        `const bytes = require('node:fs').readFileSync(${JSON.stringify(module)});
        new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports._start();`,
      );
      const node = [process.execPath, 'app.cjs'];
      const rounds = quick ? 5 : 15;
      return [
        ['Engine', 'control', ...tools],
        ['embedded', ...(await added(box, [wasmtimeRunner(), module], [module], rounds))],
        ['Node', ...(await added(box, node, ['--', ...node], rounds))],
      ];
    },
  },
];
