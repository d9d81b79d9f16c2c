// `count` is exact after a trap that the application catches and never looks at.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { sandbox, wat } from '../support/index.mjs';

/** `boom(0)` runs 3 instructions, `deep(0)` 4 more, and `relay()` 2 around its import. */
const MODULE = `(module
  (import "env" "host" (func $host (result i32)))
  (table (export "table") 2 funcref)
  (elem (i32.const 0) $hidden)
  (func $boom (export "boom") (param i32) (result i32)
    (i32.add (i32.add (i32.div_u (i32.const 1) (local.get 0)) (i32.const 1)) (i32.const 1)))
  (func $middle (param i32) (result i32) (i32.eqz (call $boom (local.get 0))))
  (func $deep (export "deep") (param i32) (result i32) (i32.eqz (call $middle (local.get 0))))
  (func $hidden (param i32) (result i32)
    (i32.add (i32.div_u (i32.const 1) (local.get 0)) (i32.const 1)))
  (func $relay (export "relay") (result i32) (i32.eqz (call $host))))`;

const REFERENCES = `(module
  (import "env" "pick" (func $pick (param funcref) (result funcref)))
  (func (export "pass") (param funcref) (result funcref) (call $pick (local.get 0))))`;

function count(t, script, options = []) {
  const box = sandbox(t);
  box.write('m.wasm', readFileSync(wat(MODULE)));
  box.write('references.wasm', readFileSync(wat(REFERENCES)));
  box.write(
    'app.cjs',
    `const assert = require('assert');
    const load = (name, env) => new WebAssembly.Instance(
      new WebAssembly.Module(require('fs').readFileSync(name)), { env }).exports;
    const drop = (f) => { try { f(0); } catch {} return 0; };
    let host;
    const x = load('m.wasm', { host: () => host() });
    ${script}`,
  );
  box.ok(['count', '-q', ...options, '--', process.execPath, 'app.cjs']);
  return box;
}

for (const [name, call, each] of [
  ['an export', 'drop(x.boom)', 3],
  ['a callee', 'drop(x.deep)', 7],
  ['a function from a table', 'drop(x.table.get(0))', 3],
  ['a call from an import', 'host = () => drop(x.deep); x.relay()', 9],
  ['a program that keeps no stacks', 'Error.stackTraceLimit = 0; drop(x.deep)', 7],
]) {
  test(`counts are exact after unread traps in ${name}`, (t) => {
    for (const options of [[], ['--stacks']]) {
      const box = count(t, `for (let i = 0; i < 100; i++) { ${call}; }`, options);
      const { total, warnings } = box.report();
      assert.deepEqual({ total, warnings }, { total: 100 * each, warnings: [] });
    }
  });
}

test('the call after a caught trap is not shown inside the one that trapped', (t) => {
  const box = count(t, 'drop(x.deep); x.boom(1); x.deep(1);', ['--stacks']);
  const { stdout } = box.ok(['export', 'wasmscope.wscope', '--format', 'folded', '-o', '-']);
  assert.deepEqual(stdout.trim().split('\n').sort(), [
    'boom 7',
    'deep 5',
    'deep;middle 5',
    'deep;middle;boom 10',
  ]);
});

test('a block that is allocated after a caught trap has its own stack', (t) => {
  const box = sandbox(t);
  const allocating = wat(`(module (memory (export "memory") 1)
    (global $next (mut i32) (i32.const 4096))
    (func $malloc (export "malloc") (param i32) (result i32)
      (global.get $next)
      (global.set $next (i32.add (global.get $next) (i32.const 256))))
    (func $free (export "free") (param i32))
    (func $fail (export "fail") (drop (call $malloc (i32.const 1))) unreachable)
    (func $good (export "good") (drop (call $malloc (i32.const 8)))))`);
  const script = `const { fail, good } = new WebAssembly.Instance(
      new WebAssembly.Module(fs.readFileSync(process.argv[1]))).exports;
    try { fail(); } catch {}
    good();`;
  box.ok(['heap', '-q', '--', process.execPath, '-e', script, allocating]);
  const { stdout } = box.ok(['export', 'wasmscope.wscope', '--format', 'folded', '-o', '-']);
  const stacks = stdout.replaceAll('(anonymous);', '').trim().split('\n');
  assert.deepEqual(stacks.sort(), ['fail 1', 'good 8']);
});

test('the engine still takes an export wherever it wants a wasm function', (t) => {
  const script = `
    x.table.set(1, x.boom);
    assert.equal(x.table.get(1), x.boom);
    assert.equal(x.table.get(0), x.table.get(0));
    assert.equal(new WebAssembly.Table({ element: 'anyfunc', initial: 1 }, x.boom).get(0), x.boom);
    assert.equal(new WebAssembly.Global({ value: 'anyfunc' }, x.boom).value, x.boom);
    assert.throws(() => load('m.wasm', { host: x.boom }), WebAssembly.LinkError);
    const pick = (given) => (assert.equal(given, x.boom), x.deep);
    assert.equal(load('references.wasm', { pick }).pass(x.boom), x.deep);
    assert.throws(() => new x.boom(1), TypeError);`;
  count(t, script);
});

test('a module that is not watched imports the function itself', (t) => {
  const script = `assert.throws(() => load('references.wasm', { pick: x.boom }), WebAssembly.LinkError);`;
  count(t, script, ['--module', 'm.wasm']);
});
