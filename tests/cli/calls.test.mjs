// `calls` in the embedded engine, and what reads its recordings.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { callTotals, outline, untilStderr } from '../support/calls.mjs';
import { compile, compileText, duktape, sandbox, wasmscopeBin, wat } from '../support/index.mjs';
import { chunksOf } from '../support/recording.mjs';

const files = () => compile('calls/files.c', { flags: ['-O0', '-g'] });
const routes = () => compile('calls/routes.wat');

const chunksOfRegion = (bytes, region) =>
  chunksOf(bytes)
    .filter(({ type, head }) => type === 'DATA' && head.readUInt32LE(36) === region)
    .sort((a, b) => Number(a.head.readBigUInt64LE(48) - b.head.readBigUInt64LE(48)));

/** Runs an export of routes.wat. */
function invoke(box, options, name, ...args) {
  const result = box.run(['calls', ...options, '--invoke', name, routes(), ...args]);
  return { ...result, rows: box.query('calls') };
}

test('random bytes are counted, and stay out of the recording', (t) => {
  const box = sandbox(t);
  const key = wat(`(module
    (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "_start") (drop (call $random (i32.const 64) (i32.const 32)))))`);
  box.ok(['calls', key]);
  assert.match(box.ok(['query', 'calls']).stdout, /^random_get\(buf_len=32\) = (0|OK)\b[^"]*$/);
  assert.deepEqual(box.query('calls')[0].decoded?.filter(Boolean) ?? [], []);
});

test('a missing file shows as path_open, its path and ENOENT', (t) => {
  const box = sandbox(t);
  const { stdout, stderr } = box.ok(['calls', '--dir', '.', files()]);
  assert.equal(stdout, 'no database\n');
  const line = /path_open\(fd=3, .*path="missing\.txt".*\) = ENOENT/;
  assert.match(stderr, line);
  assert.match(box.ok(['query', 'calls']).stdout, line);
  const [open] = box.query('calls', 'path_open');
  assert.deepEqual([open.decoded[2], open.errno, open.results], ['missing.txt', 'ENOENT', [44]]);
  assert.ok(box.report().functions.every(({ kind }) => kind === 'host'));

  assert.match(box.ok(['calls', '--all', '--dir', '.', files()]).stderr, line);
  assert.deepEqual(
    box.query('calls', '--failed').map(({ errno }) => errno),
    ['EBADF', 'ENOENT'],
  );
});

test('buffers are shown as they were written and as they were read', (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--max-bytes=6', files(), 'read'], { input: 'a\x1b[2J' });
  const log = box.ok(['query', 'calls']).stdout;
  assert.match(log, /fd_write\(fd=1, iovs="no dat"\.\.\.\) = 0, nwritten=\d+/);
  assert.match(log, /fd_read\(fd=0.*\) = 0, iovs="a\\x1b\[2J", nread=5/);
});

test('DWARF gives names, kinds, strings and the calling line', (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--only', 'open_db,parse_*', files()]);
  const log = box.ok(['query', 'calls']).stdout.replace(/ +[\d.]+ [num]?s$/gm, '');
  assert.deepEqual(log.trimEnd().split('\n'), [
    'open_db(path="missing.txt", flags=2147483648, create=false) = 0x0  from main (files.c:31)',
    'parse_line(text="a \\"b\\"\\n") = 5  from main (files.c:37)',
    '  parse_word(text="a \\"b\\"\\n", limit=9007199254740993) = " \\"b\\"\\n"  from parse_line (files.c:21)',
  ]);
  const word = box.query('calls').at(-1);
  assert.deepEqual([word.names, word.args[1]], [['text', 'limit'], '9007199254740993']);
});

test('functions are chosen by name, glob or index, and a miss suggests near names', (t) => {
  const box = sandbox(t);
  const chosen = (...options) => {
    box.ok(['calls', ...options, files()]);
    return [...new Set(box.query('calls').map((row) => row.function))].sort();
  };
  assert.deepEqual(chosen('--only=parse_*,,open_db', '--skip=parse_w*'), ['open_db', 'parse_line']);
  const { index } = box.query('calls')[0];
  assert.deepEqual(chosen(`--only=${index}`), ['open_db']);
  assert.deepEqual(chosen(`--only=func[${index}]`), ['open_db']);
  assert.deepEqual(chosen('--only=wasi_snapshot_preview1.fd_w*'), ['fd_write']);
  assert.ok(chosen('--only=main', '--imports').includes('fd_write'));
  assert.deepEqual(chosen('--only=mallco'), []);
  assert.match(box.report().warnings[0], /no function matches `mallco`; did you mean malloc/);
  const { stderr } = box.ok([
    'instrument',
    '--tool=calls',
    '--only=mallco',
    files(),
    '-o',
    'out.wasm',
  ]);
  assert.match(stderr, /warning: .*did you mean malloc/);
});

test('C++ functions are chosen by demangled name, with or without parameters', (t) => {
  const box = sandbox(t);
  const source = `namespace ns { int add(int a, int b) { return a + b; } int add(int a) { return a; } }
    int main() { return ns::add(1, 2) - ns::add(3); }`;
  const module = compileText('add.cpp', source, { flags: ['-O0', '-g'] });
  box.ok(['calls', '--only', 'ns::add', module]);
  assert.deepEqual(outline(box.query('calls')), [
    'ns::add(int, int)(1,2) = 3',
    'ns::add(int)(3) = 3',
  ]);
  box.ok(['calls', '--only', 'ns::add(int, int)', '--arg', 'ns::add(int, int):hex,bool', module]);
  assert.match(box.ok(['query', 'calls']).stdout, /^ns::add\(a=0x1, b=2\) = 3 .*\n$/);
});

test('direct, indirect, reference, tail and host calls are all seen, with their callers', (t) => {
  const { rows, stdout } = invoke(sandbox(t), ['--all'], 'routes');
  assert.equal(stdout, '16\n');
  assert.deepEqual(outline(rows), [
    'routes() tail-call',
    '  double(1) = 2',
    '  double(2) = 4',
    '  double(4) = 8',
    'double(8) = 16',
  ]);
  assert.deepEqual(
    rows.map(({ caller }) => caller),
    [null, 'routes', 'routes', 'routes', 'routes'],
  );
});

test('values of every type are exact', (t) => {
  const [{ args, results }] = invoke(sandbox(t), ['--only=swap'], 'values').rows;
  const vector = '0x00000004000000030000000200000001';
  assert.deepEqual(args, ['-9007199254740995', '-nan:0x1234', 0.1, vector, 'ref', null]);
  assert.deepEqual(results, [0.1, '-9007199254740994', 'ref']);
});

test('tail calls run in constant stack', (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--all', '--stack-size=16K', '--invoke', 'spin', routes(), '1000000']);
  assert.equal(box.report().outcomes['tail-call'], 1_000_000);
  assert.deepEqual(outline(box.query('calls', '--last=2')), ['spin(1) tail-call', 'spin(0) = 7']);
});

test('an exception ends the calls that it passes, and no others', (t) => {
  const box = sandbox(t);
  assert.deepEqual(outline(invoke(box, ['--all'], 'catcher').rows), [
    'catcher() = 10',
    '  passer(5) exception',
    '    thrower(5) exception',
    '  double(5) = 10',
  ]);
  assert.deepEqual(outline(invoke(box, ['--only=passer,double'], 'catcher').rows), [
    'passer(5) exception',
    'double(5) = 10',
  ]);
});

test('a trap and an exit end the open calls', (t) => {
  const box = sandbox(t);
  const { status, rows, stderr } = invoke(box, ['--all'], 'crash');
  assert.equal(status, 134);
  assert.match(stderr, /#0 +divide.*\n.*#1 +crash.*\n(?!.*#2)/);
  assert.deepEqual(outline(rows), ['crash() trap', '  divide(1) = 1', '  divide(0) trap']);
  assert.equal(box.run(['calls', '--only=give_up', files(), 'exit']).status, 3);
  assert.deepEqual(outline(box.query('calls')), ['give_up(3) exit']);
});

test('--arg reads strings and buffers, and no pointer can trap the guest', (t) => {
  const box = sandbox(t);
  const { status } = invoke(box, ['--no-time', '--arg', 'show:str,buf,u32=str'], 'pointers');
  assert.equal(status, 0);
  assert.deepEqual(box.ok(['query', 'calls']).stdout.split('  from pointers\n'), [
    'show("name", "na", 2) = "name"',
    'show(0x0, 0xffff, 4294967295) = 0x0',
    'show(0xffffffff, 0xffffffff, 0) = 0xffffffff',
    'show("end"..., "end", 3) = "end"...',
    '',
  ]);
});

test('a bad pointer given to WASI fails as it does without probes', (t) => {
  const box = sandbox(t);
  const module = wat(`(module
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1) (data (i32.const 0) "\\f0\\ff\\ff\\ff\\40\\00\\00\\00")
    (func (export "write") (param i32 i32) (result i32)
      (call $write (i32.const 1) (local.get 0) (local.get 1) (i32.const 8))))`);
  for (const args of [
    ['0', '1'],
    ['-8', '2'],
    ['0', '-1'],
  ]) {
    const run = (name) => box.run([name, '-q', '--invoke', 'write', module, ...args]);
    const [plain, traced] = [run('count'), run('calls')];
    assert.deepEqual([traced.status, traced.stdout], [plain.status, plain.stdout]);
    assert.equal(box.query('calls').length, 1);
  }
});

test('--depth keeps the outer levels', (t) => {
  const { rows } = invoke(sandbox(t), ['--all', '--depth=2'], 'fib', '10');
  assert.deepEqual(outline(rows), ['fib(10) = 55', '  fib(9) = 34', '  fib(8) = 21']);
});

test('long calls come in order of entry with their results, and times nest', (t) => {
  const box = sandbox(t);
  const { rows } = invoke(box, ['--all'], 'fib', '22');
  const expected = [];
  const fib = (n, depth) => {
    const at = expected.push('') - 1;
    const result = n < 2 ? n : fib(n - 1, depth + 1) + fib(n - 2, depth + 1);
    expected[at] = `${'  '.repeat(depth)}fib(${n}) = ${result}`;
    return result;
  };
  fib(22, 0);
  assert.deepEqual(outline(rows), expected);

  const ends = [];
  for (const { depth, start_ns: start, duration_ns: duration } of rows) {
    assert.ok(start >= (ends[depth] ?? 0) && start + duration <= (ends[depth - 1] ?? Infinity));
    ends[depth] = start + duration;
  }
  const { unit, functions } = box.report();
  const { calls, self, total } = functions[0];
  const whole = rows[0].duration_ns;
  assert.deepEqual([unit, calls, self, total], ['nanoseconds', rows.length, whole, whole]);
});

test("a function's self time is its duration less that of its traced callees", (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--only=parse_*', files()]);
  const [line, word] = box.query('calls').map((row) => row.duration_ns);
  const { self, total } = box.report().functions.find(({ name }) => name === 'parse_line');
  assert.deepEqual([self, total], [line - word, line]);
  assert.match(box.ok(['export', '--format=folded']).stdout, /^parse_line;parse_word \d+$/m);
});

test("call totals equal count's on an interpreter", (t) => {
  const box = sandbox(t);
  const guest = ['--deterministic', duktape(), 'print([3, 1, 2].sort(), /b+/.exec("abbc"))'];
  const plain = box.ok(['count', '-o', 'count.wscope', ...guest]);
  assert.equal(box.ok(['calls', '--all', '--no-time', ...guest]).stdout, plain.stdout);
  const totals = callTotals(box.report());
  assert.ok(Object.keys(totals).length > 100);
  assert.deepEqual(totals, callTotals(box.report('count.wscope')));
});

test('the chrome export has a nested event for each call, with or without times', (t) => {
  const box = sandbox(t);
  for (const options of [[], ['--no-time']]) {
    const { rows } = invoke(box, ['--all', ...options], 'catcher');
    box.ok(['export', '--format=chrome', '-o', 'trace.json']);
    const events = JSON.parse(box.read('trace.json')).traceEvents.filter(({ ph }) => ph === 'X');
    assert.deepEqual(
      events.map(({ name }) => name),
      rows.map((row) => row.function),
    );
    const [catcher, passer, thrower, double] = events.map(({ ts, dur }) => [
      Math.round(ts * 1000),
      Math.round((ts + dur) * 1000),
    ]);
    const times = [catcher[0], passer[0], ...thrower, passer[1], ...double, catcher[1]];
    assert.deepEqual(
      times,
      times.toSorted((a, b) => a - b),
    );
    assert.ok(catcher[1] > catcher[0]);
    assert.deepEqual(events[3].args, { args: '5', results: '10', caller: 'catcher' });
  }
});

test('--live prints a call that blocks, and then how it ended', async (t) => {
  const child = sandbox(t).spawn(['calls', '--live', files(), 'read']);
  assert.match(
    await untilStderr(child, /fd_read\(fd=0.*\) \.\.\.\n/),
    /fd_write\(fd=1, iovs="no d/,
  );
  const resumed = untilStderr(child, /\.\.\. fd_read = 0, iovs="hi", nread=2/);
  child.stdin.end('hi');
  await resumed;
});

test('a run that is interrupted keeps its calls, and marks the open ones', async (t) => {
  const box = sandbox(t);
  const child = box.spawn(['calls', '--live', '--only=main,fd_read', files(), 'read']);
  await untilStderr(child, /fd_read\(/);
  child.kill('SIGINT');
  await once(child, 'close');
  assert.deepEqual(
    box.query('calls').map((row) => `${row.function} ${row.depth} ${row.outcome}`),
    ['main 0 unfinished', 'fd_read 1 unfinished'],
  );
});

test('with --host wasi the module records its own calls', (t) => {
  const box = sandbox(t);
  box.ok([
    'instrument',
    '--tool=calls',
    '--host=wasi',
    '--only=path_open,give_up',
    files(),
    '-o',
    'out.wasm',
  ]);
  const script = `
    const wasi = new (require('node:wasi').WASI)({ version: 'preview1', args: ['files', 'exit'], preopens: { '.': '.' } });
    const module = new WebAssembly.Module(require('node:fs').readFileSync('out.wasm'));
    process.exitCode = wasi.start(new WebAssembly.Instance(module, wasi.getImportObject()));`;
  assert.equal(box.exec(process.execPath, ['-e', script]).status, 3);
  const [open, exit, ...rest] = box.query('calls');
  assert.deepEqual(
    [open.decoded[2], open.errno, exit.outcome, rest],
    ['missing.txt', 'ENOENT', 'exit', []],
  );
  assert.ok(open.duration_ns > 0);
});

/** Reads with 48 MiB, mapped files apart. Holding each call would take several times as much. */
const limited = (box, ...args) =>
  box.exec('prlimit', [`--data=${48 << 20}`, wasmscopeBin, ...args, '--json']);

test('millions of calls are recorded and read in bounded memory', (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--all', '--no-time', '-q', '--invoke', 'fib', routes(), '32']);
  if (/Sanitizer/.test(limited(box, 'report').stderr)) return t.skip('a sanitizer maps far more');
  assert.equal(JSON.parse(limited(box, 'report').stdout).total, 7_049_155);
  assert.deepEqual(JSON.parse(limited(box, 'query', 'calls', '--last=1').stdout).args, [0]);
});

test('in deep recursion too, where most calls are long', (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--all', '--no-time', '-q', '--invoke', 'dives', routes(), '12', '60000']);
  const lines = box.ok(['query', 'calls', 'descend'], { maxBuffer: 1 << 27 }).stdout.split('\n');
  const whole = lines.filter((line) => /^descend\((\d+)\) = \1 /.test(line));
  assert.equal(whole.length, 12 * 60_001);
  const { stdout, stderr } = limited(box, 'query', 'calls', 'dives');
  if (!/Sanitizer/.test(stderr)) assert.equal(JSON.parse(stdout).outcome, 'return');
});

test('damaged streams are read without a crash', (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--all', '--invoke', 'fib', routes(), '24']);
  const bytes = readFileSync(box.path('wasmscope.wscope'));
  // Chunks reach the file as they are compressed, so the stream's first may follow later ones.
  const [first, , ...later] = chunksOfRegion(bytes, 0);
  const { start, end } = later.find((chunk) => chunk.start > first.start);
  const middle = (start + end) >> 1;
  box.write('cut.wscope', bytes.subarray(0, middle));
  box.write('holed.wscope', Buffer.from(bytes).fill(0xff, middle, middle + 8));
  for (const name of ['cut.wscope', 'holed.wscope']) {
    const rows = box.query(name, 'calls');
    assert.deepEqual([rows[0].args, rows[0].outcome], [[24], 'unfinished']);
    const { complete, calls } = box.report(name);
    assert.deepEqual([complete, calls], [false, rows.length]);
  }
});

test('a hole among the times costs no call, and the clock goes on after it', (t) => {
  const box = sandbox(t);
  const { rows: whole } = invoke(box, ['--all'], 'fib', '22');
  const bytes = readFileSync(box.path('wasmscope.wscope'));
  const { start, end } = chunksOfRegion(bytes, 1)[1];
  box.write('holed.wscope', Buffer.from(bytes).fill(0xff, (start + end) >> 1, end));
  const rows = box.query('holed.wscope', 'calls');
  assert.deepEqual(outline(rows), outline(whole));
  assert.deepEqual([rows[0], rows.at(-1)], [whole[0], whole.at(-1)]);
  assert.notDeepEqual(rows, whole);
  assert.equal(box.report('holed.wscope').complete, false);
});

test("the times of dense calls agree with the guest's own clock", (t) => {
  const box = sandbox(t);
  const timer = wat(`(module
    (import "wasi_snapshot_preview1" "clock_time_get" (func $time (param i32 i64 i32) (result i32)))
    (memory (export "memory") 1)
    (func $idle)
    (func $read (result i64)
      (drop (call $time (i32.const 1) (i64.const 1) (i32.const 0)))
      (i64.load (i32.const 0)))
    (func (export "_start") (local $n i32)
      (loop $again
        (call $idle)
        (if (i32.eqz (i32.and (local.get $n) (i32.const 0x3fff))) (then (drop (call $read))))
        (br_if $again
          (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 0x80000))))))`);
  box.ok(['calls', '--all', timer]);
  const reads = box
    .query('calls', 'read')
    .map(({ results, start_ns: start, duration_ns: took }) => {
      const offset = start - Number(results[0]);
      return [offset, offset + took];
    });
  assert.equal(reads.length, 32);
  // Each reading lies within its call, so one offset between the clocks must suit them all.
  const least = Math.max(...reads.map(([low]) => low));
  const most = Math.min(...reads.map(([, high]) => high));
  assert.ok(least <= most + 10_000, `the clocks part by ${least - most} ns`);
});

test('malformed options are refused before anything runs', (t) => {
  const box = sandbox(t);
  for (const [option, message] of [
    ['--arg=open_db', /FUNCTION:KINDS/],
    ['--arg=open_db:text', /`text` is no kind/],
    ['--depth=0', /at least 1/],
    ['--max-bytes=1M', /0 to 65536/],
  ]) {
    const { status, stdout, stderr } = box.run(['calls', option, files()]);
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, message);
  }
});
