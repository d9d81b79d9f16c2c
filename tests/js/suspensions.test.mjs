// Under JSPI each suspended call has a stack of its own.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { outline } from '../support/calls.mjs';
import { sandbox, wat } from '../support/index.mjs';

const MODULE = `(module
  (import "env" "wait" (func $wait (param i32) (result i32)))
  (memory (export "memory") 1)
  (global $next (mut i32) (i32.const 4096))
  (func $malloc (export "malloc") (param i32) (result i32)
    (global.get $next)
    (global.set $next (i32.add (global.get $next) (i32.const 256))))
  (func $free (export "free") (param i32))
  (func $nap (param i32) (result i32)
    (drop (call $wait (local.get 0)))
    (drop (call $malloc (local.get 0)))
    (call $wait (local.get 0)))
  (func $left (export "left") (param i32) (result i32) (i32.eqz (call $nap (local.get 0))))
  (func $inner (param i32) (result i32) (i32.clz (call $nap (local.get 0))))
  (func $right (export "right") (param i32) (result i32) (i32.eqz (call $inner (local.get 0))))
  (func $plain (export "plain") (param i32) (result i32) (i32.div_u (i32.const 8) (local.get 0))))`;

// The two calls take turns, the first to start resumes first, and plain calls come between.
const APP = `
  const wait = new WebAssembly.Suspending(async (n) => {
    queueMicrotask(() => x.plain(n));
    return n;
  });
  const compiled = new WebAssembly.Module(require('fs').readFileSync('m.wasm'));
  const x = new WebAssembly.Instance(compiled, { env: { wait } }).exports;
  const calls = [WebAssembly.promising(x.left)(1), WebAssembly.promising(x.right)(2)];
  Promise.all(calls).then(() => WebAssembly.promising(x.plain)(0)).catch(() => x.plain(4));`;

function record(t, args) {
  const box = sandbox(t);
  box.write('m.wasm', readFileSync(wat(MODULE)));
  box.write('app.cjs', APP);
  box.ok([...args, '-q', '--', process.execPath, '--experimental-wasm-jspi', 'app.cjs']);
  return box;
}

const stacks = (box, ...more) =>
  box
    .ok(['export', 'wasmscope.wscope', '--format', 'folded', '-o', '-', ...more])
    .stdout.trim()
    .split('\n')
    .sort();

for (const args of [['count', '--stacks'], ['trace']]) {
  test(`${args.join(' ')} keeps suspended calls apart`, (t) => {
    const box = record(t, args);
    assert.deepEqual(box.report().warnings, []);
    assert.deepEqual(stacks(box), [
      'left 3',
      'left;nap 8',
      'left;nap;malloc 5',
      'plain 18',
      'right 3',
      'right;inner 3',
      'right;inner;nap 8',
      'right;inner;nap;malloc 5',
    ]);
  });
}

test('calls keeps suspended calls apart', (t) => {
  const box = record(t, ['calls', '--all', '--skip', 'malloc']);
  assert.deepEqual(box.report().warnings, []);
  assert.deepEqual(outline(box.query('calls')), [
    'left(1) = 0',
    '  nap(1) = 1',
    '    wait(1) = 1',
    'right(2) = 0',
    '  inner(2) = 30',
    '    nap(2) = 2',
    '      wait(2) = 2',
    'plain(1) = 8',
    '    wait(1) = 1',
    'plain(2) = 4',
    '      wait(2) = 2',
    'plain(1) = 8',
    'plain(2) = 4',
    'plain(0) trap',
    'plain(4) = 2',
  ]);
  assert.deepEqual(stacks(box, '--metric', 'calls'), [
    'left 1',
    'left;nap 1',
    'left;nap;wait 2',
    'plain 6',
    'right 1',
    'right;inner 1',
    'right;inner;nap 1',
    'right;inner;nap;wait 2',
  ]);
});

test('heap keeps suspended calls apart', (t) => {
  const lines = stacks(record(t, ['heap']));
  assert.deepEqual(
    lines.map((line) => line.replace(';malloc', '')),
    ['left;nap 1', 'right;inner;nap 2'],
  );
});
