// Modules with the legacy form of exceptions in the embedded engine, which has only the new form.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sandbox, wat } from '../support/index.mjs';
import { assertRepeatsLikeLive } from '../support/repeat.mjs';

/** `_start` calls `work`, which catches an exception, spins in the handler, and then divides. */
const module = (divisor, rounds = 10) =>
  wat(`(module (tag $e (param i32)) (memory 1)
    (func $thrower (throw $e (i32.const ${rounds})))
    (func $delegator try (call $thrower) delegate 0)
    (func $rethrower try (call $delegator) catch_all (rethrow 0) end)
    (func $work (local $n i32)
      try (call $rethrower)
      catch $e (local.set $n)
        (loop (i32.store (i32.const 0) (local.get $n))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (i32.store (i32.const 4) (i32.div_u (i32.const 1) (i32.const ${divisor})))
      end)
    (func $start (export "_start") try (call $work) catch_all end))`);

const underNode = (path) => [
  process.execPath,
  '-e',
  `new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[1]))).exports._start()`,
  path,
];
const places = ({ traps }) => traps[0].stack.map((frame) => [frame.function, frame.offset]);

test('a trap is at the same offsets, and counts the same, as under Node', (t) => {
  const box = sandbox(t);
  box.run(['count', '-o', 'node.wscope', '--', ...underNode(module(0))]);
  const expected = box.report('node.wscope');
  assert.deepEqual(
    places(expected).map(([name]) => name),
    ['work', 'start'],
  );
  for (const tool of ['profile', 'calls', 'count']) {
    assert.equal(box.run([tool, module(0)]).status, 134, tool);
    assert.deepEqual(places(box.report()), places(expected), tool);
  }
  assert.equal(box.report().total, expected.total);
});

test('profile gives the time of a handler to its function', (t) => {
  const box = sandbox(t);
  box.ok(['profile', module(1, 2e8)]);
  assert.equal(box.report().functions[0].name, 'work');
});

test('other tools run on a trace from Node', (t) => {
  const box = sandbox(t);
  const command = underNode(module(1));
  box.ok(['trace', '--', ...command]);
  assertRepeatsLikeLive(box, command);
});
