// A page that allocates for a long time.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import { serverLibrary } from '../support/ledger.mjs';
import { CHROMIUM, site, watch } from './fixtures.mjs';

test('ten times the requests take no more room, across a navigation', CHROMIUM, async (t) => {
  const sizes = [];
  for (const requests of [20_000, 200_000]) {
    const box = site(
      t,
      `const { instance } = await WebAssembly.instantiateStreaming(fetch('server.wasm'));
      instance.exports.serve(${requests});
      location = 'last.html';`,
      { 'last.html': 'window.close();' },
    );
    box.write('server.wasm', readFileSync(serverLibrary()));
    await watch(box, ['check']);
    const { heap } = box.report();
    assert.deepEqual(
      [heap.allocations, heap.resizes, heap.live_blocks],
      [20 * requests, requests, 500],
    );
    sizes.push(statSync(box.path('wasmscope.wscope')).size);
  }
  assert.ok(sizes[1] < 1.2 * sizes[0], `${sizes}`);
});
