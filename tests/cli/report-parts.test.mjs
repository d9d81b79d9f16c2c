// `report --module`, and the weight of a line with what was inlined at it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compileText, sandbox, wat } from '../support/index.mjs';

test('a line has the weight of what was inlined at it', (t) => {
  const box = sandbox(t);
  const built = compileText(
    'lines.c',
    `static volatile int sink;
     static inline __attribute__((always_inline)) void spin(int n) { while (n--) sink += n; }
     int main(void) {
       spin(1000);
       spin(3000);
     }`,
  );
  box.ok(['count', built]);
  const lines = box.report().lines.filter(({ file }) => file.endsWith('lines.c'));
  const [inner, light, heavy] = [2, 4, 5].map((n) => lines.find(({ line }) => line === n));
  const main = box.report().functions.find(({ name }) => /main$/.test(name));
  assert.ok(inner.self > main.self / 2 && heavy.self < main.self / 100);
  const share = (light.with_inlined + heavy.with_inlined) / main.self;
  assert.ok(share > 0.9 && share <= 1, `${share}`);
  assert.equal(Math.round(heavy.with_inlined / light.with_inlined), 3);
  assert.match(box.ok(['report']).stdout, /with inlined/);
});

test("--module leaves out another module's caught traps", (t) => {
  const box = sandbox(t);
  for (const [name, body] of Object.entries({ calm: 'nop', wild: 'unreachable' }))
    box.write(`${name}.wasm`, readFileSync(wat(`(module (func (export "f") ${body}))`)));
  const script = `for (const name of ['calm.wasm', 'wild.wasm'])
    try { new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(name))).exports.f(); } catch {}`;
  box.ok(['count', '--', process.execPath, '-e', script]);
  const traps = (name) => box.report(`--module=${name}.wasm`).traps.length;
  assert.deepEqual([traps('calm'), traps('wild')], [0, 1]);
});

test('--module selects one module, and says how it was recognised', (t) => {
  const box = sandbox(t);
  for (const [name, bytes] of Object.entries({ first: 10, second: 200 })) {
    const source = `#include <stdlib.h>
      __attribute__((export_name("make"))) void *${name}(void) { return malloc(${bytes}); }`;
    const built = compileText(`${name}.c`, source, { link: ['-mexec-model=reactor'] });
    box.write(`${name}.wasm`, readFileSync(built));
  }
  const script = `for (const name of ['first.wasm', 'second.wasm'])
    new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(name))).exports.make();`;
  box.ok(['heap', '--', process.execPath, '-e', script]);
  assert.equal(box.report('--module=sec*').heap.live_bytes, 200);
  assert.match(
    box.ok(['report', '--module=first.wasm']).stdout,
    /is its alloc, found by (name|trial)/,
  );
  assert.match(box.run(['report', '--module=third']).stderr, /has: first.wasm, second.wasm/);

  box.ok(['count', '--', process.execPath, '-e', script]);
  const [first, second] = ['first*', 'second*'].map((glob) => box.report(`--module=${glob}`));
  assert.equal(first.total + second.total, box.report().total);
  assert.deepEqual([...new Set(second.functions.map(({ module }) => module))], ['second.wasm']);
  assert.equal(second.functions.find(({ name }) => name === 'second').calls, 1);
  assert.ok(second.lines.length > 0 && second.modules[0].names.debug > 0);
});
