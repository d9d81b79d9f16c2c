// A large module starts on baseline code. WASMSCOPE_BASELINE=0 makes every module count as large.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readdirSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  compile,
  duktape,
  isRunning,
  needs,
  sandbox,
  stb,
  wasmscopeBin,
  wat,
} from '../support/index.mjs';

const quick = { env: { WASMSCOPE_BASELINE: '0' } };
const never = { env: { WASMSCOPE_BASELINE: 'never' } };
const announcement = /process (\d+) goes on optimising \S+ for later runs/;
const tools = ['count', 'count --stacks', 'calls --all --no-time', 'heap', 'check', 'trace'];
const longRun = () => compile('long_run.c', { flags: ['-g', '-O1'] });

async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 6000, `never happened: ${condition}`);
    await sleep(10);
  }
}

/** Empties the cache, and waits for the optimiser that this ends. */
async function forget(box, stderr) {
  const id = Number(announcement.exec(stderr)?.[1]);
  rmSync(join(box.cache, 'wasmscope/locks'), { recursive: true, force: true });
  await until(() => !isRunning(id));
  rmSync(join(box.cache, 'wasmscope/compiled'), { recursive: true, force: true });
}

/** The report, without what differs between any two runs. */
const results = (box, ...recording) =>
  JSON.parse(box.ok(['report', ...recording, '--json']).stdout, (key, value) =>
    /^(run|process|started|.*(time|duration).*|.*_ns)$/.test(key) ? undefined : value,
  );

/** Processes come and go. */
function readOr(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

const childrenOf = (parent) =>
  readdirSync('/proc').filter((id) => readOr(`/proc/${id}/status`).includes(`PPid:\t${parent}\n`));

/** Feeds long_run a round at a time. */
function drive(box, args) {
  const child = box.spawn(args, quick);
  const run = { child, stdout: '', stderr: '', rounds: 0 };
  child.stdout.on('data', (text) => (run.stdout += text));
  child.stderr.on('data', (text) => (run.stderr += text));
  run.round = async () => {
    child.stdin.write('.');
    const line = `round ${run.rounds++}\n`;
    await until(() => run.stdout.endsWith(line));
  };
  // New baseline code lies in no file, so what it maps from the cache is the optimised code.
  run.untilOptimised = () =>
    until(async () => {
      await run.round();
      return readFileSync(`/proc/${child.pid}/maps`, 'utf8').includes('/wasmscope/compiled/');
    });
  return run;
}

const lines = (rounds) => Array.from({ length: rounds }, (_, i) => `round ${i}\n`).join('');

for (const tool of tools) {
  test(`${tool} gives the same on baseline code`, needs('clang'), async (t) => {
    const box = sandbox(t);
    for (const guest of [
      [stb(), '16'],
      [compile('manual/avg.c'), '10'],
    ]) {
      const args = [...tool.split(' '), '--deterministic', '--quiet', ...guest];
      const first = box.run(args, quick);
      const baseline = results(box);
      await forget(box, first.stderr);
      const second = box.run(args, never);
      assert.deepEqual([first.status, first.stdout], [second.status, second.stdout]);
      assert.deepEqual(baseline, results(box));
    }
  });
}

for (const tool of [...tools.slice(1), 'calls']) {
  test(`${tool} moves a long run to optimised code`, needs('clang'), async (t) => {
    const box = sandbox(t);
    const args = [...tool.split(' '), '-o', '../out.wscope', '--dir', '.', longRun()];
    const run = drive(box, args);
    await run.untilOptimised();
    for (let i = 0; i < 3; i++) await run.round();
    run.child.stdin.end();
    assert.deepEqual(await once(run.child, 'close'), [7, null], run.stderr);
    assert.equal(run.stdout, `${lines(run.rounds)}${run.rounds} rounds, 1 levels, 0 lost\n`);
    assert.doesNotMatch(run.stderr, announcement);
    const moved = results(box, '../out.wscope');
    assert.deepEqual(moved.warnings, []);

    rmSync(box.path('log'));
    const input = '.'.repeat(run.rounds);
    box.run(args, { ...never, input });
    const direct = results(box, '../out.wscope');
    // The input came a byte at a time, so only what does not read it is the same.
    const row = ({ functions }) =>
      functions.find(({ name }) => /^(round_trip|.*random_get)$/.test(name));
    assert.ok(row(moved), JSON.stringify(moved).slice(0, 2000));
    if (tool === 'calls') assert.equal(row(moved).calls, run.rounds);
    else assert.deepEqual(row(moved), row(direct));
  });
}

test('Ctrl-C after the move keeps the whole count', needs('clang'), async (t) => {
  const box = sandbox(t);
  const run = drive(box, ['count', '--dir', '.', longRun()]);
  await run.untilOptimised();
  await run.round();
  await run.round();
  run.child.kill('SIGINT');
  assert.deepEqual(await once(run.child, 'close'), [null, 'SIGINT']);
  assert.equal(box.report().functions.find(({ name }) => name === 'round_trip').calls, run.rounds);
});

test('the stack is as deep as on optimised code', needs('clang'), async (t) => {
  const box = sandbox(t);
  const depthOf = (options) => {
    rmSync(box.path('log'), { force: true });
    const args = ['count', '--stack-size', '64K', '--dir', '.', longRun(), '100000000'];
    const { status, stdout, stderr } = box.run(args, { ...options, input: '...' });
    assert.deepEqual([status, stdout], [134, lines(3)]);
    assert.match(stderr, /call stack exhausted/);
    return box.report().functions.find(({ name }) => name === 'descend').calls;
  };
  assert.equal(depthOf(quick), depthOf(never));
});

test('a loop that never calls the host moves too, and a trap there has its stack', async (t) => {
  const box = sandbox(t);
  const module = wat(`(module
    (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
    (memory (export "memory") 1)
    (func $fall (param $n i32)
      (if (local.get $n) (then (call $fall (i32.sub (local.get $n) (i32.const 1)))))
      unreachable)
    (func (export "_start") (local $i i32)
      (drop (call $clock (i32.const 0) (i64.const 0) (i32.const 0)))
      (loop (br_if 0 (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1)))
                             (i32.const 1000000000))))
      (call $fall (i32.const 30))))`);
  const first = box.run(['count', module], quick);
  const moved = results(box);
  assert.equal(first.status, 134);
  assert.equal(moved.traps[0].stack.length, 32);
  box.run(['count', module], never);
  assert.deepEqual(moved, results(box));
});

test('a run whose successor would differ stays on baseline code', (t) => {
  const box = sandbox(t);
  // It prints the sign of a NaN, which Cranelift changes by dropping both negations. Then it runs
  // out of stack, which calls for a successor.
  const module = wat(`(module
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1)
    (data (i32.const 0) "\\10\\00\\00\\00\\01\\00\\00\\00" "\\00\\00\\c0\\7f\\00\\00\\80\\3f")
    (func $forever (call $forever))
    (func (export "_start")
      (i32.store8 (i32.const 16) (i32.add (i32.const 48) (i32.shr_u
        (i32.reinterpret_f32
          (f32.mul (f32.neg (f32.load (i32.const 8))) (f32.neg (f32.load (i32.const 12)))))
        (i32.const 31))))
      (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 32)))
      (call $forever)))`);
  const depth = () => box.report().functions.find(({ name }) => name === 'forever').calls;
  const first = box.run(['count', module], quick);
  const firstDepth = depth();
  const second = box.run(['count', module], never);
  assert.deepEqual([first.status, second.status], [134, 134]);
  assert.match(first.stdout, /^[01]$/);
  assert.equal(firstDepth === depth(), first.stdout === second.stdout);
});

test(
  'the process that is left behind is announced, and fills the cache',
  needs('clang'),
  async (t) => {
    const box = sandbox(t);
    const args = ['count', '--quiet', duktape(), 'print(6 * 7)'];
    const first = box.ok(args, quick);
    assert.equal(first.stdout, '42\n');
    const id = Number(announcement.exec(first.stderr)[1]);
    await until(() => !isRunning(id));
    const second = box.ok(args, quick);
    assert.deepEqual([second.stdout, second.stderr], ['42\n', '']);
  },
);

test('no process outlives a run that is killed', needs('clang'), async (t) => {
  const box = sandbox(t);
  const child = box.spawn(['count', duktape(), 'for (;;);'], quick);
  const isOptimiser = (id) => readOr(`/proc/${id}/cmdline`).includes('optimise');
  let optimiser;
  await until(() => (optimiser = childrenOf(child.pid).find(isOptimiser)));
  child.kill('SIGKILL');
  await until(() => !isRunning(optimiser));
  assert.ok(readdirSync(join(box.cache, 'wasmscope/compiled')).length < 2);
});

test('whatever times the guest runs optimised code', needs('clang'), (t) => {
  for (const tool of ['profile', 'calls --all', 'calls --only main']) {
    const box = sandbox(t);
    box.ok([...tool.split(' '), stb(), '16'], quick);
    assert.ok(!existsSync(join(box.cache, 'wasmscope/locks')), tool);
  }
});

test('what the baseline compiler refuses is optimised at once', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (func $f (result i32) (i32.const 42))
    (func (export "f") (result i32) (return_call $f)))`);
  const { stdout, stderr } = box.ok(['count', '--quiet', '--invoke', 'f', module], quick);
  assert.deepEqual([stdout, stderr], ['42\n', '']);
  const wrong = box.run(['count', '--invoke', 'f', module], { env: { WASMSCOPE_BASELINE: 'x' } });
  assert.equal(wrong.status, 2);
  assert.match(wrong.stderr, /WASMSCOPE_BASELINE takes a size/);
});

test('a limit on address space that one instance fits is enough', needs('clang'), (t) => {
  const command = `ulimit -v ${10 << 20}; exec "$0" count --quiet "$1" 16`;
  const { status, stderr } = sandbox(t).exec('bash', ['-c', command, wasmscopeBin, stb()], quick);
  assert.deepEqual([status, stderr], [0, '']);
});

test('no optimiser is left where the cache cannot keep its code', needs('clang'), (t) => {
  const box = sandbox(t);
  mkdirSync(join(box.cache, 'wasmscope'), { recursive: true, mode: 0o700 });
  writeFileSync(join(box.cache, 'wasmscope/compiled'), '');
  assert.equal(box.ok(['count', '--quiet', stb(), '16'], quick).stderr, '');
});
