// The limits of docs/limits.md. Every command here runs under a cap on CPU time and memory.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, truncateSync } from 'node:fs';
import { test } from 'node:test';
import {
  body,
  bytes,
  command,
  leb,
  runaway,
  shapes,
  times,
  vector,
  passes,
} from '../support/big-modules.mjs';
import { sandbox, tool, wasmscopeBin } from '../support/index.mjs';

/** Only what is written to counts as data, so a mapped file and a guest's guard pages are free. */
function capped(box, { seconds, megabytes }, ...args) {
  const script = `ulimit -t ${seconds} -d ${megabytes * 1024}; exec "$0" "$@"`;
  return box.exec('bash', ['--norc', '-c', script, wasmscopeBin, ...args], {
    env: { WASMSCOPE_JOBS: '2' },
  });
}

const instrument = (box, cap, pass) =>
  capped(box, cap, 'instrument', '--tool', ...pass, 'big.wasm', '-o', 'out.wasm');

const i32s = (n) => vector(n, [0x7f]);
const types = (...all) =>
  command({ types: vector(all.length + 1, (i) => all[i - 1] ?? [0x60, 0, 0]) });
const subtypes = (depth) =>
  Array.from({ length: depth + 1 }, (_, i) => [0x50, ...(i ? [1, ...leb(i)] : [0]), 0x5f, 0]);
const code = (...args) => command({ code: vector(1, body(...args)) });

/** For each limit: its value, a module with that many, and what the refusal says. */
const limits = {
  parameters: [1000, (n) => types(bytes([0x60], i32s(n), [0])), /limit of 1,?000/],
  results: [1000, (n) => types(bytes([0x60, 0], i32s(n))), /limit of 1,?000/],
  fields: [10_000, (n) => types(bytes([0x5f], vector(n, [0x7f, 0]))), /limit of 10,000/],
  supertypes: [63, (n) => types(...subtypes(n)), /limit of 63/],
};

for (const [name, [limit, make, message]] of Object.entries(limits)) {
  test(`${limit} ${name} are read, and one more is refused`, (t) => {
    const box = sandbox(t);
    const cap = { seconds: 5, megabytes: 200 };
    box.write('big.wasm', make(limit));
    assert.equal(instrument(box, cap, ['count']).status, 0);
    box.write('big.wasm', make(limit + 1));
    const { status, stderr } = instrument(box, cap, ['count']);
    assert.match(stderr, message);
    assert.equal(status, 1);
  });
}

const manyOperands = () =>
  command({
    types: bytes([2, 0x60, 0, 0, 0x60], i32s(1000), i32s(1000)),
    code: vector(1, body(bytes([0x00], times(50_000, [0x02, 1, 0x0b]), [0x00]))),
  });

const refusals = {
  'too many types': [
    () => command({ types: vector(1_000_001, [0x60, 0, 0]) }),
    /limit of 1,000,000/,
  ],
  'too many locals': [() => code([], 100_001), /limit of 100,000/],
  'four billion locals': [() => code([], 2 ** 32 - 1), /limit of 100,000/],
  'too many items': [() => command({ functions: vector(10_000_001, [0]) }), /limit of 10,000,000/],
  'a count that the file cannot hold': [() => command({ globals: leb(9_000_000) }), /offset 0x/],
  'too big a function': [() => code(times(32 << 20, [0x01])), /limit of 32 MiB/],
  'too many operands': [manyOperands, /limit/, 600],
  'more locals than engines load': [() => code([], 50_001), /engines load at most 50000/],
  'as many memories as engines load': [
    () => command({ memories: vector(100, [0, 0]) }),
    /101 memories.*at most 100/,
  ],
  'as many types as engines load': [
    () => command({ types: vector(1_000_000, [0x60, 0, 0]) }),
    /types, and engines load at most 1000000/,
    300,
    'trace',
  ],
  'as many functions as engines load': [
    () => shapes.functions(1_000_000),
    /functions, and engines load at most 1000000/,
    1000,
    'trace',
  ],
  'a function that probes make too big': [
    () => shapes['loads in a row'](1_000_000),
    /function 0 would take \d+ bytes/,
    1000,
    'check',
  ],
};

for (const [name, [make, message, megabytes = 300, pass = 'count']] of Object.entries(refusals)) {
  test(`a module with ${name} is refused, with the reason`, (t) => {
    const box = sandbox(t);
    box.write('big.wasm', make());
    const { status, stderr } = instrument(box, { seconds: 20, megabytes }, [pass]);
    assert.match(stderr, /^wasmscope: big\.wasm: /);
    assert.match(stderr, message);
    assert.equal(status, 1);
    assert.ok(!existsSync(box.path('out.wasm')));
  });
}

test('under Node, a module that probes would take past a limit runs unwatched', (t) => {
  const box = sandbox(t);
  box.write('big.wasm', command({ memories: vector(100, [0, 0]) }));
  const script = `const module = new WebAssembly.Module(fs.readFileSync('big.wasm'));
    new WebAssembly.Instance(module).exports._start(); console.log('ran')`;
  const { stdout, stderr } = box.run(['count', '--', process.execPath, '-e', script]);
  assert.equal(stdout, 'ran\n');
  assert.match(stderr, /101 memories/);
});

test('a file of 2 GiB is refused unread', (t) => {
  const box = sandbox(t);
  truncateSync(box.write('big.wasm', command({})), 2 ** 31);
  const { status, stderr } = capped(box, { seconds: 2, megabytes: 100 }, 'count', 'big.wasm');
  assert.match(stderr, /big\.wasm: .*limit of 2 GiB/);
  assert.equal(status, 125);
});

// Anything quadratic would take minutes at this size.
for (const [name, make] of Object.entries(shapes)) {
  test(`every pass takes 100,000 ${name}`, (t) => {
    const box = sandbox(t);
    box.write('big.wasm', make(100_000));
    for (const pass of passes) {
      const { status, stderr } = instrument(box, { seconds: 5, megabytes: 400 }, pass);
      assert.equal(status, 0, `${pass.join(' ')}: ${stderr}`);
      // wasm-tools takes too long over a long chain of types.
      if (name === 'types') continue;
      const validated = box.exec(tool('wasm-tools'), ['validate', '--features=all', 'out.wasm']);
      assert.equal(validated.stderr, '');
    }
  });
}

for (const words of [['profile'], ...passes]) {
  const cap = { seconds: 30, megabytes: 2000 };

  test(`${words.join(' ')} runs and shows 100,000 nested blocks`, (t) => {
    const box = sandbox(t);
    box.write('big.wasm', shapes['nested blocks'](100_000));
    // The module has no heap to check.
    assert.equal(capped(box, cap, ...words, 'big.wasm').status, words[0] === 'check' ? 98 : 0);
    assert.equal(box.report().complete, true);
    assert.equal(capped(box, cap, 'view', '-o', 'page.html').status, 0);
    assert.ok(readFileSync(box.path('page.html')).length < 20e6);
  });

  test(`${words.join(' ')} records a guest that runs out of stack, and every reader copes`, (t) => {
    const box = sandbox(t);
    box.write('big.wasm', runaway());
    const { status, stderr } = capped(box, cap, ...words, 'big.wasm');
    assert.match(stderr, /call stack exhausted/);
    assert.equal(status, 134);
    const folding = box.report().warnings.filter((text) => /recursion more than/.test(text));
    assert.equal(folding.length, /--stacks|calls|trace/.test(words.join(' ')) ? 1 : 0);
    const readers = [
      ['report'],
      ['report', '--json'],
      ['view', '-o', 'page.html'],
      ['diff', 'wasmscope.wscope', 'wasmscope.wscope'],
      ...['top-down', 'bottom-up'].map((kind) => ['report', '--tree', kind]),
      ...['pprof', 'speedscope', 'folded', 'cpuprofile', 'callgrind'].map((format) => [
        'export',
        '--format',
        format,
        '-o',
        'out',
      ]),
    ];
    for (const reader of readers) {
      const { status, signal, stdout, stderr } = capped(box, cap, ...reader);
      // A tool that keeps no stacks, or no profile, says so.
      const explained = status === 1 && /record|stacks|did not measure/.test(stderr);
      assert.ok(status === 0 || explained, `${reader.join(' ')}: ${status ?? signal} ${stderr}`);
      assert.ok(stdout.length < 20e6, reader.join(' '));
    }
  });
}
