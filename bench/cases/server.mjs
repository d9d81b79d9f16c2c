// What `heap` and `check` keep of a server should not grow with its requests.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { compile, wasmscopeBin } from '../../tests/support/index.mjs';
import { serverLibrary } from '../../tests/support/ledger.mjs';
import { timed } from '../lib/process.mjs';

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'A server: MB of recording / MB of peak resident memory, by requests',
    async measure({ box, quick }) {
      box.write(
        'app.cjs',
        `const bytes = require('node:fs').readFileSync(${JSON.stringify(serverLibrary())});
        const { serve } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
        for (let i = 0; i < process.argv[2]; i++) serve(1);`,
      );
      const hosts = {
        embedded: [compile('check/server.c')],
        Node: ['--', process.execPath, 'app.cjs'],
      };
      const counts = quick ? [10_000, 100_000] : [10_000, 100_000, 1_000_000];
      const rows = [['tool', 'host', ...counts.map((count) => count.toLocaleString('en'))]];
      for (const tool of ['heap', 'check']) {
        for (const [host, command] of Object.entries(hosts)) {
          const row = [tool, host];
          // The first run only fills the cache.
          for (const count of [0, ...counts]) {
            const time = ['/usr/bin/time', '-q', '-f%M', '-opeak'];
            await timed(box, [...time, wasmscopeBin, tool, ...command, `${count}`], [0, 99]);
            if (!count) continue;
            assert.equal(box.report().heap.resizes, count);
            const recording = statSync(box.path('wasmscope.wscope')).size / 2 ** 20;
            row.push(`${recording.toFixed(2)} / ${(Number(box.read('peak')) / 1024).toFixed(0)}`);
          }
          rows.push(row);
        }
      }
      return rows;
    },
  },
];
