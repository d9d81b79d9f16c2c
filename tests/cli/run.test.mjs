// The embedded engine and the run driver, through `count`.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  compile,
  compileText,
  duktape,
  program,
  sandbox,
  tool,
  wasmscopeBin,
  wat,
} from '../support/index.mjs';

const guest = () => compile('engine/guest.c');
const count = (box, ...args) => box.run(['count', '--quiet', ...args]);
const calls = (report, name) => report.functions.find((f) => f.name === name)?.calls;

async function started(box, verb) {
  const child = box.spawn(['count', guest(), verb]);
  await once(child.stdout, 'data');
  return child;
}

test('the guest gets its name and everything after it, options included', (t) => {
  const { stdout } = count(sandbox(t), guest(), 'args', '--help', 'é b', '--', '-o');
  assert.equal(stdout, 'guest.wasm\nargs\n--help\né b\n--\n-o\n');
});

test('the guest sees only the variables that it is given', (t) => {
  const env = ['A=1', 'OURS', 'UNSET_HERE', 'A=x=y'].flatMap((v) => ['--env', v]);
  const { stdout } = sandbox(t).ok(['count', ...env, guest(), 'env'], { env: { OURS: 'too' } });
  assert.equal(stdout, 'A=x=y\nOURS=too\n');
});

test('the guest reads standard input and the directories that it is given, and no others', (t) => {
  const box = sandbox(t);
  box.write('shown/a.txt', 'inside');
  box.write('b.txt', 'outside');
  assert.equal(box.ok(['count', guest(), 'cat'], { input: 'piped' }).stdout, 'piped');
  assert.equal(count(box, '--dir', 'shown::/in', guest(), 'cat', '/in/a.txt').stdout, 'inside');
  assert.equal(count(box, '--dir', 'shown::/in', guest(), 'cat', '/in/../b.txt').status, 1);
  assert.equal(count(box, guest(), 'cat', 'b.txt').status, 1);
});

test('every exit status passes through', (t) => {
  const box = sandbox(t);
  for (const status of [0, 1, 125, 126, 134, 255]) {
    const result = count(box, guest(), 'exit', String(status));
    assert.deepEqual([result.status, result.stderr], [status, '']);
    assert.equal(box.report().complete, true);
  }
});

test('--invoke initialises a reactor, passes numbers and prints the results', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (global $g (mut i32) (i32.const 0))
    (func (export "_initialize") (global.set $g (i32.const 100)))
    (func (export "f") (param i32 i64 f32 f64) (result i32 i64 f32 f64 v128 funcref)
      (i32.add (local.get 0) (global.get $g)) (local.get 1) (local.get 2) (local.get 3)
      (v128.const i64x2 0 1) (ref.null func)))`);
  const { stdout } = count(box, '--invoke', 'f', module, '-1', '9007199254740993', '0.1', '1e21');
  const results = ['99', '9007199254740993', '0.1', `1${'0'.repeat(21)}`, `${2n ** 64n}`];
  assert.deepEqual(stdout.split('\n'), [...results, '<null funcref>', '']);
  for (const [args, message] of [
    [[module], /no _start.*--invoke \(it has: f\)/],
    [['--invoke', 'g', module], /no function "g"; it has: f/],
    [['--invoke', 'f', module, '1'], /takes \(i32, i64, f32, f64\), but 1 argument was given/],
    [['--invoke', 'f', module, '4294967296', '1', '1', '1'], /"4294967296" does not fit/],
  ]) {
    const { status, stderr } = count(box, ...args);
    assert.match(stderr, message);
    assert.equal(status, 125);
  }
});

test('a trap gives its cause and its whole stack, with lines', (t) => {
  const { status, stderr } = count(sandbox(t), guest(), 'trap', '100');
  const source = readFileSync(program('engine/guest.c'), 'utf8').split('\n');
  const line = source.findIndex((text) => text.includes('the trap')) + 1;
  assert.equal(status, 134);
  assert.match(stderr, /unreachable/);
  assert.match(stderr, new RegExp(`#0 +descend +\\S*guest.c:${line}\\n`));
  assert.match(stderr, /#101 +main /);
});

test('a trap in the start function and an uncaught exception are recorded as traps', (t) => {
  const box = sandbox(t);
  for (const [text, cause] of [
    ['(func $f (drop (i32.div_u (i32.const 1) (i32.const 0)))) (start $f)', /divide by zero/],
    ['(tag $e) (func $f (export "_start") (throw $e))', /uncaught exception/],
  ]) {
    const { status, stderr } = count(box, wat(`(module ${text})`));
    assert.match(stderr, cause);
    assert.equal(status, 134);
    assert.equal(calls(box.report(), 'f'), 1);
  }
});

test('deep recursion runs, and runaway recursion traps with a stack that is said to be cut', (t) => {
  const box = sandbox(t);
  assert.equal(count(box, '--stacks', guest(), 'descend', '100000').status, 0);
  assert.equal(count(box, '--stack-size', '16K', guest(), 'descend', '100000').status, 134);
  const { status, stderr } = count(box, guest(), 'descend', '2000000000');
  assert.equal(status, 134);
  assert.match(stderr, /call stack exhausted/);
  assert.match(box.report().warnings.join(), /stack is cut/);
});

test('shared memories, GC, wide arithmetic and 64-bit memories run', (t) => {
  const module = wat(`(module (import "env" "memory" (memory 1 1 shared)) (memory $wide i64 1)
    (type $box (struct (field i64)))
    (func (export "f") (result i64 i64)
      (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))
      (i64.store $wide (i64.const 8) (i64.const -1))
      (i64.mul_wide_u (i64.load $wide (i64.const 8))
                      (struct.get $box 0 (struct.new $box (i64.const 2))))))`);
  assert.equal(count(sandbox(t), '--invoke', 'f', module).stdout, '-2\n1\n');
});

test("AssemblyScript's messages are printed, and its abort is a trap", (t) => {
  const module = compileText(
    'says.ts',
    `export function f(): void {
      trace("né 😀", 2, 1.5, Math.floor(Math.random()));
      console.log("logged");
      assert(Math.random() > 2, "too\\u001blow");
    }`,
  );
  const { status, stdout, stderr } = count(sandbox(t), '--invoke', 'f', module);
  assert.deepEqual([status, stdout], [134, 'logged\n']);
  assert.match(stderr, /^trace: né 😀 1\.5, 0\n/);
  assert.match(stderr, /abort: too\\x1blow in \S*says\.ts\(4:7\)/i);
});

test('what cannot run is called what it is, and the earlier recording stays', (t) => {
  const box = sandbox(t);
  box.write('wasmscope.wscope', 'earlier');
  box.write('x.c', 'int n; int f(void) { return n; }');
  box.exec(tool('clang'), ['--target=wasm32', '-c', 'x.c']);
  const start = '(func (export "_start"))';
  for (const [args, message] of [
    [[wat(`(module (import "a" "b" (func)) ${start})`)], /imports a\.b.*Emscripten.*-- node/],
    [[wat(`(module (func (export "_start") try catch_all end))`)], /legacy form of exceptions/],
    [[box.write('c.wasm', Buffer.from('0061736d0d000100', 'hex'))], /component/],
    [[box.write('t.wat', '(module)')], /text/],
    [['x.o'], /object file/],
    [['node', 'app.js'], /wasmscope count -- node/],
    [['--dir', 'absent', guest()], /--dir absent: No such file/],
    [['-o', 'absent/r.wscope', guest()], /absent\/r\.wscope/],
  ]) {
    const { status, stderr } = count(box, ...args);
    assert.match(stderr, message);
    assert.equal(status, 125);
  }
  assert.equal(box.read('wasmscope.wscope'), 'earlier');
  assert.equal(count(box).status, 2);
  assert.equal(count(box, '--stack-size', 'big', guest()).status, 2);
});

test('without Wasmtime a run says how to get it, and other commands work', (t) => {
  const box = sandbox(t);
  count(box, guest(), 'args');
  copyFileSync(wasmscopeBin, box.path('alone'));
  assert.equal(box.exec('./alone', ['report']).status, 0);
  for (const env of [{}, { WASMSCOPE_WASMTIME: 'libm.so.6' }, { WASMSCOPE_WASMTIME: './none' }]) {
    const { status, stderr } = box.exec('./alone', ['count', guest()], { env });
    assert.match(stderr, /set WASMSCOPE_WASMTIME/);
    assert.equal(status, 125);
  }
});

for (const [signal, verb] of [
  ['SIGINT', 'spin'],
  ['SIGTERM', 'wait'],
]) {
  test(`${signal} saves a guest that is told to ${verb}, and then ends us`, async (t) => {
    const box = sandbox(t);
    const child = await started(box, verb);
    child.kill(signal);
    assert.deepEqual(await once(child, 'exit'), [null, signal]);
    assert.ok(calls(box.report(), 'work') >= 1);
    for (const { name, calls } of box.report().functions) assert.ok(calls >= 1, name);
  });
}

test('a guest that is stopped inside an import does not run on when that returns', async (t) => {
  const box = sandbox(t);
  box.exec('mkfifo', ['pipe']); // wasmscope stays until someone reads it
  const child = box.spawn(['count', '-o', 'pipe', guest(), 'prompt']);
  let stdout = '';
  child.stdout.on('data', (text) => (stdout += text));
  await once(child.stdout, 'data');
  await sleep(100);
  child.kill('SIGTERM');
  await once(child.stderr, 'data');
  child.stdin.write('more');
  await sleep(200);
  const closed = once(child, 'close');
  box.shell('cat pipe >wasmscope.wscope');
  assert.deepEqual(await closed, [null, 'SIGTERM']);
  assert.equal(stdout, 'ready\n');
  assert.equal(box.report().complete, true);
});

test('after kill -9, the recording has the last save and is marked incomplete', async (t) => {
  const box = sandbox(t);
  const child = await started(box, 'spin');
  const saved = () => box.run(['report', '--json']).stdout.includes('"name":"work"');
  while (!saved()) await sleep(200);
  child.kill('SIGKILL');
  await once(child, 'exit');
  const report = box.report();
  assert.equal(report.complete, false);
  assert.ok(calls(report, 'work') >= 1);
});

for (const name of ['count', 'profile', 'calls', 'check', 'heap', 'trace']) {
  test(`${name}: a guest that ignores a closed pipe is stopped and saved`, (t) => {
    const box = sandbox(t);
    const script = '"$0" "$1" "$2" yes | head -1; echo ${PIPESTATUS[0]}';
    assert.equal(box.shell(script, name, guest()).stdout, 'y\n141\n');
    const { complete, warnings } = box.report();
    assert.match(warnings.join(), /closed pipe/);
    assert.equal(complete, name !== 'trace'); // whose last steps are not certain
  });
}

test('with the standard streams closed, the output does not land in the recording', (t) => {
  const box = sandbox(t);
  assert.equal(box.shell('"$0" count "$1" args <&- >&- 2>&-', guest()).status, 0);
  assert.equal(box.report().complete, true);
});

test('a stream that is saved in the background reads back whole', (t) => {
  const box = sandbox(t);
  box.ok(['trace', '--all-values', guest(), 'descend', '100000']);
  const traced = box.report();
  count(box, guest(), 'descend', '100000');
  assert.deepEqual([traced.complete, traced.total], [true, box.report().total]);
});

test('when the recording cannot grow, the guest runs on and the failure is reported', (t) => {
  const result = sandbox(t).shell('ulimit -f 1; "$0" count "$1" args', guest());
  assert.deepEqual([result.status, result.stdout], [125, 'guest.wasm\nargs\n']);
  assert.match(result.stderr, /wasmscope\.wscope.*too large/);
});

test('the cache is private, is used again, and survives damage', (t) => {
  const box = sandbox(t);
  const entries = () =>
    ['rewritten', 'compiled'].flatMap((shelf) => {
      const dir = join(box.cache, 'wasmscope', shelf);
      return readdirSync(dir).map((name) => join(dir, name));
    });
  const run = () => assert.equal(count(box, duktape(), 'print(6 * 7)').stdout, '42\n');
  const inodes = () => entries().map((path) => statSync(path).ino);
  run();
  const first = inodes();
  assert.deepEqual(
    entries().map((path) => statSync(path).mode & 0o777),
    [0o600, 0o600],
  );
  run();
  assert.deepEqual(inodes(), first);
  const whole = entries().map((path) => readFileSync(path));
  entries().forEach((path, i) => writeFileSync(path, Buffer.from(whole[i]).fill(0xcc, 9e3, 2e5)));
  run();
  assert.ok(entries().every((path, i) => readFileSync(path).equals(whole[i])));
});

test('the cache keeps within its size, and a run needs none', (t) => {
  const box = sandbox(t);
  for (const tool of ['count', 'profile']) {
    box.ok([tool, guest(), 'args'], { env: { WASMSCOPE_CACHE_SIZE: '1K' } });
  }
  assert.equal(readdirSync(join(box.cache, 'wasmscope/compiled')).length, 1);
  box.ok(['count', guest(), 'args'], { env: { WASMSCOPE_CACHE: box.write('file', '') } });
  assert.ok(existsSync(box.path('wasmscope.wscope')));
});

test('--deterministic fixes clocks and random bytes, and sleeps advance the clock', (t) => {
  const box = sandbox(t);
  const output = (...options) => count(box, ...options, guest(), 'chance').stdout;
  assert.notEqual(output(), output());
  // SplitMix64 from 0 gives ...af, ...f4, ...4f, ...ec, ...9b. Each reading takes a millisecond.
  assert.equal(output('--deterministic'), '946684800001000000 aff49b\n21000000\n1000000\n');
});

test("every function of wasi-libc's own header is one that the engine supplies", (t) => {
  const box = sandbox(t);
  box.write('api.c', '#include <wasi/api.h>');
  const header = box.exec(tool('clang'), ['--target=wasm32-wasi', '-E', 'api.c']).stdout;
  const names = [...header.matchAll(/ (__wasi_\w+)\(/g)].map((match) => match[1]);
  assert.ok(names.length >= 44);
  const source = `#include <wasi/api.h>
    void *volatile all[] = {${names}};
    int main(void) { return !all[0]; }`;
  assert.equal(count(box, '--deterministic', compileText('all.c', source)).status, 0);
});

test('file I/O stays on the thread of the guest', (t) => {
  const box = sandbox(t);
  const module = compile(join(import.meta.dirname, '../../bench/workloads/files.c'));
  const script = 'command time -f %w "$0" count --quiet --dir . "$1" 10000';
  const { stdout, stderr } = box.shell(script, module);
  assert.equal(stdout, '4999\n');
  // To hand each of the 40,000 calls to another thread takes more waits than there are calls.
  assert.ok(Number(stderr) < 4000, stderr);
});
