// `heap`: its totals, its account of growth, and marks.
import assert from 'node:assert/strict';
import test from 'node:test';
import { compile, compileText, sandbox } from '../support/index.mjs';

const growth = () => compile('check/growth.c');
const inFunction = (name) => (item) => item.stack?.[0]?.function === name;

test('totals and the event log are those of the source', (t) => {
  const box = sandbox(t);
  box.ok(['heap', growth(), 'known']);
  const sites = box.report().sites.filter(inFunction('known'));
  const sum = (key) => sites.reduce((total, site) => total + site[key], 0);
  assert.deepEqual(['bytes', 'allocations', 'peak_bytes', 'live_bytes'].map(sum), [
    70 + 100 + 128 + 90 + 5000,
    14,
    5128,
    128,
  ]);
  assert.equal(sum('short_lived'), 11);
  const events = box.query('wasmscope.wscope', 'heap').filter(inFunction('known'));
  assert.deepEqual(
    events.slice(20).map(({ event, bytes }) => `${event} ${bytes}`),
    ['alloc 100', 'alloc 128', 'resize 90', 'move 5000', 'free 5000'],
  );
});

for (const cause of ['live', 'peak', 'waste']) {
  test(`growth is put down to: ${cause}`, (t) => {
    const box = sandbox(t);
    box.ok(['heap', growth(), cause]);
    const { heap, growth: steps, timeline } = box.report();
    assert.equal(heap.growth_cause, cause);
    assert.equal(steps.at(-1).stack[0].function, cause === 'waste' ? 'main' : 'fill');
    assert.equal(steps.at(-1).to_bytes, heap.memory_bytes);
    assert.deepEqual(timeline.at(-1).live_bytes, heap.live_bytes);
  });
}

test('heap changes no address', (t) => {
  const box = sandbox(t);
  const module = compileText(
    'addresses.c',
    `#include <stdio.h>
     #include <stdlib.h>
     int main(void) { for (int i = 0; i < 9; i++) { void *p = malloc(i * 9); printf("%p\\n", p); if (i & 1) free(p); } }`,
  );
  assert.equal(box.ok(['heap', module]).stdout, box.ok(['count', module]).stdout);
});

test('rows of one line are told apart by the library function that allocated', (t) => {
  const module = compileText(
    'copies.c',
    `#include <string.h>
     #include <wchar.h>
     void *volatile a, *volatile b;
     int main(void) { a = strdup("narrow"), b = wcsdup(L"wide"); }`,
    { flags: ['-g', '-O0'] },
  );
  const { stderr } = sandbox(t).ok(['heap', module]);
  assert.match(stderr, /20 B .*copies\.c:4\n +through wcsdup; < /);
  assert.match(stderr, /7 B .*copies\.c:4\n +through (__)?strdup; < /);
});

test('marks show what was allocated between them and is still live', (t) => {
  const box = sandbox(t);
  const library = compileText(
    'library.c',
    `#include <stdlib.h>
     __attribute__((export_name("keep"))) void *keep(int bytes) { return malloc(bytes); }
     __attribute__((export_name("drop"))) void drop(void *block) { free(block); }`,
    { link: ['-mexec-model=reactor'] },
  );
  box.write(
    'run.cjs',
    `const module_ = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
     const { keep, drop } = new WebAssembly.Instance(module_).exports;
     keep(1); wasmscope.mark('a');
     keep(20); const later = keep(300); wasmscope.mark('b');
     keep(4000); drop(later); wasmscope.mark('c');
     keep(50000);`,
  );
  const between = (...options) =>
    box.report(...options).between.sites.map(({ live_bytes }) => live_bytes);
  box.ok(['heap', '--', process.execPath, 'run.cjs', library]);
  assert.deepEqual(
    [between('--marks=a,b'), between(), between('--marks=c')],
    [[20], [4000, 20], [50000]],
  );
  assert.match(box.run(['report', '--marks=z']).stderr, /no mark 'z'/);

  assert.equal(box.run(['check', '--', process.execPath, 'run.cjs', library]).status, 0);
  assert.equal(
    box.run(['check', '--leaks=live', '--', process.execPath, 'run.cjs', library]).status,
    99,
  );
  assert.deepEqual(
    box.report().findings.map(({ kind, bytes }) => [kind, bytes]),
    [50000, 4000, 20, 1].map((bytes) => ['leak', bytes]),
  );
});
