// `merge` should take time in proportion to its runs, and no more memory for more of them.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, statSync } from 'node:fs';
import { stb } from '../../tests/support/index.mjs';
import { cell, cost } from '../lib/cost.mjs';

const DISTINCT_RUNS = 10;

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: '`merge` of runs of `count` on stb: CPU time and memory',
    async measure({ box, quick }) {
      for (let i = 0; i < DISTINCT_RUNS; i++)
        box.ok(['count', '-o', `${i}.wscope`, stb(), `${16 + i}`]);
      const totals = Array.from(
        { length: DISTINCT_RUNS },
        (_, i) => box.report(`${i}.wscope`).total,
      );
      const whole = totals.reduce((sum, total) => sum + total);
      const rows = (quick ? [10, 100] : [10, 100, 1000]).map((runs) => {
        mkdirSync(box.path(`runs${runs}`));
        for (let i = 0; i < runs; i++)
          copyFileSync(
            box.path(`${i % DISTINCT_RUNS}.wscope`),
            box.path(`runs${runs}/${i}.wscope`),
          );
        const spent = cost(box, ['merge', `runs${runs}`, '-o', 'all.wscope']);
        assert.equal(box.report('all.wscope').total, (whole * runs) / DISTINCT_RUNS);
        const kilobytes = statSync(box.path('all.wscope')).size / 1024;
        return [runs.toLocaleString('en'), cell(spent), `${kilobytes.toFixed(0)} KB`];
      });
      return [['runs', 'merge', 'result'], ...rows];
    },
  },
];
