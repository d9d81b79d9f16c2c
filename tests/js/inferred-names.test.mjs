// Names for stripped code, from its glue and from what it registers.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { namesInGlue } from '../../js/node/glue-names.cjs';
import { compile, compileText, corpus, needs, sandbox, wat } from '../support/index.mjs';

/** The inferred names of the functions that ran, each with the name in the linker's own map. */
function namePairs(t, tool, source, link, script) {
  const box = sandbox(t);
  const options = { target: 'emscripten', flags: ['-O3'], name: 'lib' };
  const built = compile(source, {
    ...options,
    link: [...link, '-sMODULARIZE', '--emit-symbol-map'],
  });
  cpSync(dirname(built), box.dir, { recursive: true });
  box.write('app.cjs', `require('./lib.js')().then((lib) => { ${script} });`);
  box.ok([tool, '--', process.execPath, 'app.cjs']);
  const lines = box.read('lib.js.symbols').trim().split('\n');
  const linked = new Map(lines.map((line) => [parseInt(line), line.replace(/^\d+:/, '')]));
  const inferred = box.report().functions.filter((row) => row.inferred);
  return { box, pairs: new Map(inferred.map(({ name, index }) => [name, linked.get(index)])) };
}

test("minified exports have the glue's names, marked as inferred", needs('emcc'), (t) => {
  const link = ['-nostdlib++', '-sAUTO_NATIVE_LIBRARIES=0'];
  const script = 'lib._lose_scratch(4); lib._read_thing(lib._make_thing(4));';
  const { box, pairs } = namePairs(t, 'count', 'js/boundary.c', link, script);
  for (const name of ['lose_scratch', 'read_thing', 'make_thing']) {
    assert.equal(pairs.get(name), name);
  }
  assert.match(box.ok(['report']).stdout, /lose_scratch \(inferred\)/);
  box.ok(['merge', 'wasmscope.wscope', 'wasmscope.wscope', '-o', 'both.wscope']);
  assert.ok(box.report('both.wscope').functions.some(({ name }) => name === 'lose_scratch'));
});

test('methods have the names that embind is given', needs('emcc'), (t) => {
  const script = `const counter = new lib.Counter();
    counter.add(1), counter.scaled(2), counter.describe(), lib.Counter.limit(), lib.twice(3);`;
  const { pairs } = namePairs(t, 'count', 'js/bound.cpp', ['-lembind'], script);
  const plain = (name) => pairs.get(name)?.replace(/\\28.*|\(.*/, '');
  assert.deepEqual(['Counter.add', 'Counter.scaled', 'Counter.limit', 'twice'].map(plain), [
    'Counter::add',
    'Counter::scaled',
    'Counter::limit',
    'twice',
  ]);
  assert.match(pairs.get('Counter.constructor'), /operator_new<Counter>/);
  assert.ok(!pairs.has('Counter.describe'), 'a virtual method has no one function');
});

test('N-API names a callback, unless several names share it', (t) => {
  const box = sandbox(t);
  const module = wat(`(module
    (import "napi" "napi_create_function" (func (param i32 i32 i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1) (data (i32.const 16) "parse\\00left\\00right\\00")
    (table 3 funcref) (elem (i32.const 1) 1 2)
    (func (param i32 i32) (result i32) (i32.const 1))
    (func (param i32 i32) (result i32) (i32.const 2))
    (func (param i32 i32)
      (drop (call 0 (i32.const 0) (local.get 0) (i32.const -1) (local.get 1) (i32.const 0) (i32.const 0)))
      (drop (call_indirect (param i32 i32) (result i32) (i32.const 0) (i32.const 0) (local.get 1))))
    (export "register" (func 3)))`);
  box.write('addon.wasm', readFileSync(module));
  const script = `const { register } = new WebAssembly.Instance(
    new WebAssembly.Module(fs.readFileSync('addon.wasm')), { napi: { napi_create_function: () => 0 } }).exports;
    register(16, 1), register(22, 2), register(27, 2);`;
  box.ok(['count', '--', process.execPath, '-e', script]);
  const { functions } = box.report();
  const nameOf = (index) => functions.find((row) => row.index === index).name;
  assert.deepEqual([1, 2].map(nameOf), ['parse', 'func[2]']);
});

test('glue is read in each of its forms, and never when it is in doubt', () => {
  const glue = `_malloc=Module["_malloc"]=wasmExports["a"];f._free=n=>(f._free=wasmExports.b)(n);
    this._size=wasmExports.c;`;
  assert.deepEqual(namesInGlue(glue, ['a', 'b', 'c']), { a: 'malloc', b: 'free' });
  assert.deepEqual(namesInGlue('(m._open = m.asm.a).apply()', ['a']), { a: 'open' });
  const wrapped = 'm._open=function(){return m.asm.a.apply(null,arguments)};';
  assert.deepEqual(namesInGlue(wrapped, ['a']), { a: 'open' });
  assert.equal(namesInGlue(`${glue} _other=wasmExports["a"];`, ['a', 'b', 'c']), undefined);
  assert.equal(namesInGlue(`${glue} _one=second.a;_two=second.b;`, ['a', 'b']), undefined);
  assert.equal(namesInGlue(glue, ['a', 'x']), undefined);
});

test(
  'an assertion names its function only where it cannot have been inlined',
  needs('clang'),
  (t) => {
    const source = `#include <assert.h>
    volatile int seen;
    static inline __attribute__((always_inline)) void positive(int n) { assert(n > 0); }
    static void once(int n) { assert(n != 7); seen = n; }
    __attribute__((noinline)) void outer(int n) { once(n); }
    __attribute__((noinline)) void left(int n) { positive(n); }
    __attribute__((noinline)) void right(int n) { positive(n + 1); assert(n < 9); }
    int main(int argc, char **argv) { outer(argc), left(argc), right(argc); }`;
    const box = sandbox(t);
    const inferred = (level) => {
      const named = compileText('asserts.c', source, { flags: [level] });
      box.exec('wasm-tools', ['strip', '--all', named, '-o', 'stripped.wasm']);
      box.ok(['count', named]);
      const names = new Map(box.report().functions.map(({ index, name }) => [index, name]));
      box.ok(['count', 'stripped.wasm']);
      const rows = box.report().functions.filter((row) => row.inferred);
      return rows.map(({ index, name }) => [name, names.get(index)]);
    };
    assert.deepEqual([inferred('-O0'), inferred('-O2')], [[['once', 'once']], []]);
  },
);

test("a guess lists exports by the glue's names", needs('corpus'), (t) => {
  const box = sandbox(t);
  const script = `require(${JSON.stringify(corpus('node_modules/sql.js'))})().then(
    ({ Database }) => new Database().exec('SELECT 1'))`;
  box.ok(['count', '--', process.execPath, '-e', script]);
  const hints = box.report().functions.map(({ hint }) => hint);
  assert.match(hints.join('\n'), /reached from exports? .*sqlite3_prepare_v2/);
});
