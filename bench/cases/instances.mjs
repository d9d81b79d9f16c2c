// `check` should take time in proportion to the number of instances.
import assert from 'node:assert/strict';
import { wasmscopeBin } from '../../tests/support/index.mjs';
import { serverLibrary } from '../../tests/support/ledger.mjs';
import { timed } from '../lib/process.mjs';

/** Each instance reserves address space, which lasts for about 6,000 at a time. */
const shapes = /** @type {const} */ ([
  ['one after another', 10_000, false],
  ['all alive at the end', 5_000, true],
]);

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: '`check` on many instances under Node: seconds for the whole command, and for `report`',
    async measure({ box, quick }) {
      box.write(
        'app.cjs',
        `const bytes = require('node:fs').readFileSync(${JSON.stringify(serverLibrary())});
        const [module_, kept] = [new WebAssembly.Module(bytes), []];
        for (let i = 0; i < process.argv[2]; i++) {
          const instance = new WebAssembly.Instance(module_);
          instance.exports.serve(5);
          if (process.argv[3] === 'true') kept.push(instance);
        }`,
      );
      const seconds = async (/** @type {string[]} */ ...argv) => (await timed(box, argv)).wall;
      const app = (/** @type {unknown[]} */ ...args) => [
        process.execPath,
        'app.cjs',
        ...args.map(String),
      ];
      await seconds(wasmscopeBin, 'check', '--', ...app(1));
      const rows = [['instances', 'plain', 'check', 'ms an instance', 'report']];
      for (const [shape, most, keep] of shapes) {
        for (const count of quick ? [most / 100, most / 10] : [most / 10, most]) {
          const plain = await seconds(...app(count, keep));
          const whole = await seconds(wasmscopeBin, 'check', '--', ...app(count, keep));
          const report = await seconds(wasmscopeBin, 'report');
          assert.equal(box.report().heap.resizes, 5 * count);
          const figures = [plain, whole, (1000 * whole) / count, report].map((x) => x.toFixed(2));
          rows.push([`${count.toLocaleString('en')}, ${shape}`, ...figures]);
        }
      }
      return rows;
    },
  },
];
