// What a call for file I/O costs in the embedded engine.
import { join } from 'node:path';
import { compile, wasmscopeBin, wasmtimeRunner } from '../../tests/support/index.mjs';
import { timed } from '../lib/process.mjs';
import { withSpread } from '../lib/stats.mjs';

const ROUNDS = 10_000;
const CALLS = 4 * ROUNDS;

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'File I/O, in microseconds a call',
    async measure({ box, quick }) {
      const source = join(import.meta.dirname, '../workloads/files.c');
      const guest = ['--dir', '.', compile(source)];
      const commands = Object.entries({
        '`count`': [wasmscopeBin, 'count', '--quiet', ...guest],
        '`profile`': [wasmscopeBin, 'profile', '--quiet', ...guest],
        "*Wasmtime's C API as it comes*": [wasmtimeRunner(), '--cache', ...guest],
        '*native*': [compile(source, { target: 'native' })],
      });
      /** @type {number[][]} */
      const costs = commands.map(() => []);
      for (const [, command] of commands) await timed(box, [...command, '0']); // fills the cache
      for (let round = 0; round < (quick ? 3 : 7); round++) {
        for (const [i, [, command]] of commands.entries()) {
          const idle = await timed(box, [...command, '0']);
          const busy = await timed(box, [...command, `${ROUNDS}`]);
          costs[i].push((1e6 * (busy.wall - idle.wall)) / CALLS);
        }
      }
      return [['Under', 'A call'], ...commands.map(([name], i) => [name, withSpread(costs[i])])];
    },
  },
];
