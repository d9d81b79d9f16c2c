// What JavaScript's frames add to `heap` where they cost most: many short calls that each allocate.
import { compileText, wasmscopeBin } from '../../tests/support/index.mjs';
import { timed } from '../lib/process.mjs';

const LIBRARY = `#include <stdlib.h>
  __attribute__((export_name("make"))) void *make(int bytes) { return malloc(bytes); }
  __attribute__((export_name("drop"))) void drop(void *block) { free(block); }`;

/** @param {number[]} numbers */
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: '`heap` on a million calls that allocate, with and without JavaScript frames (target: 1.15x)',
    async measure({ box, quick }) {
      const module = compileText('library.c', LIBRARY, { link: ['-mexec-model=reactor'] });
      box.write(
        'app.cjs',
        `const bytes = require('node:fs').readFileSync(${JSON.stringify(module)});
        const { make, drop } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
        for (let i = 0; i < 1e6; i++) drop(make(16 + (i % 64)));`,
      );
      const seconds = async (/** @type {string[]} */ ...options) =>
        (await timed(box, [wasmscopeBin, 'heap', ...options, '--', process.execPath, 'app.cjs']))
          .wall;
      /** @type {number[][]} */
      const pairs = [];
      // The first pair fills the cache.
      for (let round = 0; round <= (quick ? 5 : 15); round++) {
        pairs.push([await seconds('--js-stacks=0'), await seconds()]);
      }
      pairs.shift();
      const times = [0, 1].map((side) => `${median(pairs.map((p) => p[side])).toFixed(2)} s`);
      const ratio = median(pairs.map(([without, framed]) => framed / without));
      return [
        ['without', 'with', 'ratio'],
        [...times, `${ratio.toFixed(2)}x`],
      ];
    },
  },
];
