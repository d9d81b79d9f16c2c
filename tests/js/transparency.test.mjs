// The application cannot tell that its module was replaced: Node on its own is the oracle.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { needs, program, sandbox, tool, wat } from '../support/index.mjs';

const SEEN = `(module
  (import "env" "log" (func $log))
  (import "env" "base" (global i32))
  (export "log" (func $log))
  (memory (export "memory") 1 2)
  (table (export "table") 1 funcref)
  (elem (i32.const 0) $f)
  (func $f (export "g") (export "f") (param i32 i32) (result i32)
    (i32.add (local.get 0) (local.get 1)))
  (func $inner (if (global.get 0) (then (drop (i32.load (i32.const -1))))))
  (func $fail (export "fail") (call $log) (call $inner))
  (func $start (call $log))
  (start $start)
  (@custom "note" "kept")
  (@custom ".debug_info" "dropped"))`;

function seesTheSame(t, args, node = process.execPath) {
  const box = sandbox(t);
  box.write('seen.wasm', readFileSync(wat(SEEN)));
  const plain = box.exec(node, [program('js/observer.cjs')]);
  assert.match(plain.stdout, /^child /m);

  const watched = box.ok([...args, '--quiet', '--', node, program('js/observer.cjs')]);
  // Node 20 settles `instantiate(module)` later than we do, which docs/node.md lists as a limit.
  const lines = ({ stdout }) =>
    stdout.split('\n').filter((line) => node === process.execPath || !line.startsWith('order'));
  assert.deepEqual(lines(watched), lines(plain));
  assert.equal(watched.stderr, plain.stderr);
  assert.deepEqual(
    box.report().modules.map(({ name }) => name),
    ['seen.wasm'],
  );
}

for (const args of [['count'], ['count', '--stacks'], ['trace']]) {
  test(`an application sees the same under ${args.join(' ')}`, (t) => seesTheSame(t, args));
}

// The module then gains an imported function, exports and a deferred start.
test('an application sees the same with counters in globals', needs('old-node'), (t) =>
  seesTheSame(t, ['count'], tool('old-node')),
);
