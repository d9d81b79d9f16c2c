// `heap` where only allocations can be seen: wasm GC, and TinyGo.
import assert from 'node:assert/strict';
import test from 'node:test';
import { needs, sandbox, tool, wat } from '../support/index.mjs';
import { assertSameWhenCut } from '../support/ledger.mjs';

const rows = (report) =>
  Object.fromEntries(report.classes.map((c) => [c.name, [c.allocations, c.bytes]]));
const stacks = (box) =>
  box.ok(['export', '--format=folded', '--metric=allocations']).stdout.trim().split('\n').sort();

test('every way to make a struct or an array is counted, by stack and type', (t) => {
  const box = sandbox(t);
  const module = wat(`(module
    (type $pair (struct (field i8) (field f64) (field anyref)))
    (type $text (array (mut i16)))
    (type $funcs (array funcref))
    (data $word "abcdef") (elem $list func $leaf)
    (tag $stop)
    (func $leaf (drop (struct.new_default $pair)))
    (func $tail (return_call $leaf))
    (func $throws (call $leaf) (throw $stop))
    (func $main (export "_start")
      (drop (struct.new $pair (i32.const 1) (f64.const 2) (ref.null any)))
      (drop (array.new $text (i32.const 7) (i32.const 101)))
      (drop (array.new_default $text (i32.const 0)))
      (drop (array.new_fixed $text 2 (i32.const 1) (i32.const 2)))
      (drop (array.new_data $text $word (i32.const 0) (i32.const 3)))
      (drop (array.new_elem $funcs $list (i32.const 0) (i32.const 1)))
      (block $caught (try_table (catch $stop $caught) (call $throws)))
      (call $tail)))`);
  const { stderr } = box.ok(['heap', module]);
  assert.match(stderr, /8 allocations of 352 B/);
  assert.match(stderr, /frees cannot be seen/);
  assert.doesNotMatch(stderr, /live at the end|peak/i);
  const report = box.report();
  assert.deepEqual(rows(report), {
    pair: [3, 3 * 24],
    text: [4, 216 + 12 + 16 + 20],
    funcs: [1, 16],
  });
  assert.ok(!('live_bytes' in report.heap) && !('total' in box.report('--metric=live')));
  assert.deepEqual(stacks(box), ['main 6', 'main;leaf 1', 'main;throws;leaf 1']);
  assertSameWhenCut(box, ['heap', module], [0, 3]);
});

test("Dart's objects have its classes and its lines", needs('dart'), (t) => {
  const box = sandbox(t);
  box.write(
    'orders.dart',
    `class Order {
       final int id; final String name; final Order? previous;
       Order(this.id, this.name, this.previous);
     }
     Order? latest;
     @pragma('wasm:never-inline')
     void place(int id, String name) { latest = Order(id, name, latest); }
     void main(List<String> names) {
       for (var id = 0; id < 500; id++) place(id, names[id % names.length]);
       var sum = 0;
       for (var order = latest; order != null; order = order.previous) sum += order.id + order.name.length;
       print(sum);
     }`,
  );
  const built = box.exec(tool('dart'), ['compile', 'wasm', '--no-strip-wasm', 'orders.dart'], {
    env: { HOME: box.tmp },
  });
  assert.equal(built.status, 0, built.stderr);
  box.write(
    'run.mjs',
    `import { readFileSync } from 'node:fs';
     import { compile } from './orders.mjs';
     (await (await compile(readFileSync('orders.wasm'))).instantiate({})).invokeMain('a', 'bc');`,
  );
  assert.equal(box.ok(['heap', '--', 'node', 'run.mjs']).stdout, '125500\n');
  const report = box.report('--metric=allocations');
  assert.equal(report.classes.find(({ name }) => /^Order(_\d+)?$/.test(name)).allocations, 500);
  const [site] = report.sites.filter(({ stack }) => stack[0].function.startsWith('place'));
  assert.ok(site.stack.length > 1 && site.stack[0].file.endsWith('orders.dart'));
  assert.equal(report.functions.find(({ name }) => name.startsWith('place')).self, 500);
});

test("calls of TinyGo's allocator are counted by stack", (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory (export "memory") 1)
    (func $runtime.alloc (param i32 i32 i32) (result i32) (drop (memory.grow (i32.const 1))) (i32.const 64))
    (func $small (drop (call $runtime.alloc (i32.const 16) (i32.const 0) (i32.const 0))))
    (func $large (drop (call $runtime.alloc (i32.const 48) (i32.const 0) (i32.const 0))))
    (func $main (export "_start") (call $large) (call $small) (call $large) (call $small)))`);
  assert.match(box.ok(['heap', module]).stderr, /4 allocations of 128 B.*\(TinyGo\)/);
  assert.deepEqual(stacks(box), ['main;large 2', 'main;small 2']);
  const [large, small] = box.report('--metric=growth').functions;
  assert.deepEqual([large.name, large.self], ['large', 3 * small.self]);
});
