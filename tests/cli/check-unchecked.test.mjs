// Heaps that `check` and `heap` cannot follow: they say so, and give no figures or clean bill.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { compileText, sandbox, tool, wat } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

/** Runs `check` on a command that prints `output`. `reason` is to be in its warnings. */
function assertUnchecked(box, command, output, reason) {
  const checked = box.run(['check', ...command]);
  assert.deepEqual([checked.status, checked.stdout], [98, output]);
  assert.match(checked.stderr, /The heap was not checked\./);
  assert.doesNotMatch(checked.stderr, /No findings/);
  const { findings, heap_checked, leaks_checked, heap, warnings } = box.report();
  assert.deepEqual([findings, heap_checked, leaks_checked, heap], [[], false, false, undefined]);
  assert.match(warnings.join(), reason);
}

/** The same for both tools. */
function assertUnwatched(box, command, output, reason) {
  assertUnchecked(box, command, output, reason);
  const profiled = box.ok(['heap', ...command]);
  assert.equal(profiled.stdout, output);
  assert.match(profiled.stderr, /^Memory: /m);
  assert.doesNotMatch(profiled.stderr, /^Heap: |^wasmscope heap .*: \d|Live at|self +%/m);
  assert.match(box.report().warnings.join(), reason);
  const { total, metrics, timeline } = box.report();
  assert.deepEqual([box.report().heap, total], [undefined, undefined]);
  assert.deepEqual(
    metrics.flatMap((each) => ('total' in each ? each.name : [])),
    ['growth'],
  );
  assert.ok(timeline.every((point) => !('live_bytes' in point)));
}

test('TinyGo has a collector, though its modules export malloc and free', (t) => {
  const box = sandbox(t);
  box.write(
    'format.mjs',
    `import { print } from '${import.meta.resolve('sh-syntax')}';
     process.stdout.write(await print('if true;then echo   hi;fi'));`,
  );
  const command = ['--', process.execPath, 'format.mjs'];
  const output = 'if true; then echo hi; fi\n';
  assertUnchecked(box, command, output, /TinyGo has a collector/);
  assert.equal(box.ok(['heap', ...command]).stdout, output);
  const { heap, functions, warnings } = box.report();
  assert.ok(heap.allocations > 100 && !('live_bytes' in heap));
  assert.ok(functions.some(({ name, self }) => name.includes('syntax.Parser') && self));
  assert.match(warnings.join(), /shows neither frees nor types/);
});

test('a stripped TinyGo module is known by its messages', (t) => {
  const module = wat(`(module (memory 1) (func (export "_start"))
    (data (i32.const 1024) "nil pointer dereferencepanic: runtime error: ")
    (func (export "malloc") (param i32) (result i32) (i32.const 2048))
    (func (export "free") (param i32)))`);
  assertUnwatched(sandbox(t), [module], '', /TinyGo has a collector/);
});

test('Go has a collector', (t) => {
  const module = wat(`(module (@custom "go:buildid" "") (memory 1) (func (export "_start"))
    (func (export "malloc") (param i32) (result i32) (i32.const 2048))
    (func (export "free") (param i32)))`);
  assertUnwatched(sandbox(t), [module], '', /: Go has a collector/);
});

test('what has the shape of dlmalloc but not its headers is left alone', (t) => {
  const box = sandbox(t);
  const named = compileText(
    'shifted.c',
    `#include <stdio.h>
     #include <stdlib.h>
     int main(void) {
       char *volatile first = malloc(100), *volatile second = malloc(100);
       first[0] = second[0] = 1;
       printf("%td\\n", second - first);
     }`,
  );
  const strip = (module) => box.write('app.wasm', stripped(readFileSync(module)));
  assert.equal(box.run(['check', strip(named)]).status, 99);
  assert.match(box.report().allocators.join(), /dlmalloc, known by its shape/);

  // The same code, but each block starts 16 bytes after its header.
  const text = box.exec(tool('wasm-tools'), ['print', named]).stdout;
  const shifted = text.replace(/\(func \$dlmalloc .*?(?=\n {2}\))/s, '$& i32.const 16 i32.add');
  const module = strip(wat(shifted, 'shifted'));
  assertUnwatched(box, [module], box.ok(['count', module]).stdout, /no allocator was found/);
});

test('a module with no allocator gets no clean bill, and may use address 0', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1)
    (func (export "_start") (i32.store (i32.const 0) (i32.const 1))))`);
  const { status, stderr } = box.run(['check', module]);
  assert.equal(status, 98);
  assert.match(stderr, /heap was not checked/);
  assert.doesNotMatch(stderr, /No findings/);
  assert.equal(box.report().heap, undefined);
});

test('a free with no malloc beside it is no allocator', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1)
    (func (export "free") (param i32)) (func (export "_start") (call 0 (i32.const 2048))))`);
  assert.match(box.run(['check', module]).stderr, /The heap was not checked/);
});

const ALLOCATOR = `(func (export "malloc") (param i32) (result i32) (i32.const 2048))
  (func (export "free") (param i32))`;
const starting = (body, more = '') =>
  wat(`(module (memory 1) ${more} (func (export "_start") ${body}))`);
const underNode = (...modules) => [
  '--',
  process.execPath,
  '-e',
  `for (const path of process.argv.slice(1))
     new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(path))).exports._start()`,
  ...modules,
];
const clean = () => starting('(call 1 (call 0 (i32.const 8)))', ALLOCATOR);

test('with no heap checked, even a quiet run says why, and exits with 98', (t) => {
  const box = sandbox(t);
  for (const [command, reason] of [
    [[starting('')], /no allocator was found/],
    [underNode(), /ran no WebAssembly module/],
    [['--module', 'typo', ...underNode(clean())], /no WebAssembly module that matches --module/],
    [[starting('(drop (memory.grow (i32.const 1)))', ALLOCATOR)], /memory grew.*never called/],
  ]) {
    const { status, stderr } = box.run(['check', '-q', ...command]);
    assert.equal(status, 98);
    assert.match(stderr, /The heap was not checked/);
    assert.match(stderr, reason);
    assert.deepEqual([box.report().heap_checked, box.report().checked], [false, []]);
    assert.equal(box.ok(['check', '-q', '--allow-unchecked', ...command]).stderr, stderr);
  }
  assert.equal(box.run(['check', '-q', '--', process.execPath, '-e', 'process.exit(3)']).status, 3);
});

test('the verdict lists what was checked, and what was not', (t) => {
  const box = sandbox(t);
  assert.equal(box.ok(['check', '-q', clean()]).stderr, '');
  assert.match(
    box.ok(['check', '--leaks=none', clean()]).stderr,
    /No findings.\nChecked: the heap of module.wasm, for overflows, uses after free and bad frees\nNot checked: the heap of module.wasm, for leaks\n/,
  );
  const other = box.write('other.wasm', readFileSync(starting('')));
  const { stderr } = box.ok(['check', '-q', ...underNode(clean(), other)]);
  assert.match(
    stderr,
    /part of the heap was not checked.\nChecked: .*module.wasm.*\nNot checked: the heap of other.wasm\n/,
  );
  assert.deepEqual(box.report().unchecked, ['the heap of other.wasm']);
});
