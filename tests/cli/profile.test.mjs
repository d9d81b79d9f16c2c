import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { compile, sandbox, wat } from '../support/index.mjs';
import {
  MS,
  SPLIT,
  assertNear,
  assertSplit,
  forbidden,
  interrupt,
  named,
  timeOn,
} from '../support/profile.mjs';
import { stripped } from '../support/symbols.mjs';

test('a known split is found, where perf_event_open is forbidden', (t) => {
  const box = sandbox(t);
  const args = ['profile', ...SPLIT.options, compile('profile/split.c'), SPLIT.rounds];
  const { status, stdout, stderr } = forbidden(box, args);
  assert.deepEqual([status, stdout], [0, 'done\n'], stderr);
  assertSplit(box.report());
  const deepest = timeOn(box, /^_start.*;both(;twenty){4};churn[^;]*$/);
  assertNear((100 * deepest) / timeOn(box, /./), 5, 2, 'the deepest call');
});

test('with names only, and stripped, every frame has a label', (t) => {
  const box = sandbox(t);
  const module = compile('profile/split.c', { flags: ['-O2'] });
  box.ok(['profile', module, '1500']);
  const [hottest] = box.report().functions;
  assert.equal(hottest.name, 'seventy');
  box.write('bare.wasm', stripped(readFileSync(module)));
  box.ok(['profile', 'bare.wasm', '1500']);
  const { functions } = box.report();
  assert.equal(functions[0].name, `func[${hottest.index}]`);
  assert.ok(functions.every(({ name }) => name && name !== '[unknown]'));
});

test('host calls go under their import, and waiting is apart from working', async (t) => {
  const box = sandbox(t);
  const child = box.spawn(['profile', '--quiet', compile('profile/waits.c')]);
  const [output, ended] = [text(child.stdout), once(child, 'exit')];
  await once(child.stderr, 'data');
  await sleep(400);
  child.stdin.end('heard');
  assert.deepEqual(await ended, [0, null], 'no call was cut short');
  const [heard, seconds] = (await output).split(' ');
  assert.equal(heard, 'heard');

  const report = box.report();
  const perUnit = report.total / timeOn(box, /./);
  const time = (pattern) => timeOn(box, pattern) * perUnit;
  assert.ok(time(/;nap;.*poll_oneoff;\[waiting\]$/) > 250 * MS);
  assert.ok(time(/;listen;.*fd_read;\[waiting\]$/) > 200 * MS);
  assert.match(box.ok(['report']).stdout, /\[waiting\]\n +in (poll_oneoff|fd_read) [\d.]+%, /);
  assert.ok(time(/;draw;.*random_get$/) > 0);
  assert.equal(time(/;work;.*\[waiting\]$/), 0);
  assert.ok(named(report, 'work').self > 5 * MS, 'work between naps is not lost to them');
  assert.ok(report.total < seconds * 1e9 + 50 * MS);
});

test("a sample in a prologue keeps its caller, and the engine's helpers are named", (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 256)
    (func $tiny (param i32) (result i32) (i32.sub (local.get 0) (i32.const 1)))
    (func $caller (local $n i32) (local.set $n (i32.const 50000000))
      (loop (br_if 0 (local.tee $n (call $tiny (local.get $n))))))
    (func $filler (param $n i32)
      (loop (memory.fill (i32.const 0) (local.get $n) (i32.shl (memory.size) (i32.const 16)))
        (br_if 0 (local.tee $n (call $tiny (local.get $n))))))
    (func (export "_start") (call $caller) (call $filler (i32.const 100))))`);
  box.ok(['profile', '--rate', '10000', module]);
  assert.ok(timeOn(box, /tiny$/) > 0);
  assert.equal(timeOn(box, /^_start;(caller|filler);tiny$/), timeOn(box, /tiny$/));
  assert.ok(timeOn(box, /^_start;filler;\[engine: memory_fill\]$/) > 0);
});

test('a very deep stack keeps both its ends', (t) => {
  const box = sandbox(t);
  box.ok(['profile', compile('profile/deep.c'), '10000', '50']);
  assert.match(box.report().warnings.join(), /too deep/);
  assert.ok(timeOn(box, /bottom$/) > 0);
  assert.equal(timeOn(box, /^_start.*;\[truncated\];descend;.*;bottom$/), timeOn(box, /bottom$/));
});

test('a run too short to sample says so', (t) => {
  const box = sandbox(t);
  const { stderr } = box.ok(['profile', '--rate', '1', wat('(module (func (export "_start")))')]);
  assert.match(stderr, /no samples.*--rate/);
});

test('a trap keeps the samples before it', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (func $down (local $n i32) (local.set $n (i32.const 1000))
    (loop (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))) (call $down))
    (func (export "_start") (call $down)))`);
  assert.equal(box.run(['profile', module]).status, 134);
  assert.ok(named(box.report(), 'down').self > 0);
});

for (const signal of ['SIGINT', 'SIGKILL']) {
  test(`${signal} leaves a recording with lines`, async (t) => {
    const box = sandbox(t);
    await interrupt(box, ['profile', compile('profile/split.c'), '99999999'], 'seventy', signal);
    assert.match(box.report().lines[0].file, /split\.c$/);
  });
}
