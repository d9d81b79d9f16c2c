// `instrument`, and modules that write their own recording.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  compile,
  compileText,
  needs,
  program,
  sandbox,
  tool,
  wasmtimeFuel,
  wat,
} from '../support/index.mjs';

const guest = () => compile('engine/guest.c');
const NODE = ['--no-warnings', program('engine/wasi.mjs')];
const underNode = (box, args, options) => box.exec(process.execPath, [...NODE, ...args], options);

/** Writes guest.wasm, so that the guest has the same name on every engine. */
function selfRecording(box, options = [], module = guest()) {
  box.ok(['instrument', '--tool=count', '--host=wasi', ...options, module, '-o', 'guest.wasm']);
}

function counts(box, ...path) {
  const { total, complete, functions, lines } = box.report(...path);
  assert.ok(complete && total > 0);
  return { total, lines, functions: functions.map(({ name, self, calls }) => [name, self, calls]) };
}

test('--deterministic counts a large pread alike on each engine', (t) => {
  const source = `#include <fcntl.h>
    #include <stdio.h>
    #include <unistd.h>
    static char data[400000];
    int main(void) {
      int fd = open("data", O_RDWR);
      long total = 0, got;
      while ((got = pread(fd, data + total, sizeof data - total, total + 1)) > 0) total += got;
      printf("%ld %.3s ", total, data + total - 3);
      printf("%zd %zd %zd\\n", read(fd, data, 200000), pwrite(fd, data, 200000, 0), write(fd, data, 100000));
    }`;
  const app = compileText('pread.c', source);
  const box = sandbox(t);
  const runs = [
    ['--dir', '.', app],
    ['--', process.execPath, ...NODE, app],
  ].map((command) => {
    box.write('data', `${'x'.repeat(300000)}end`);
    return [box.ok(['count', '--deterministic', ...command]).stdout, counts(box)];
  });
  assert.equal(runs[0][0], '300002 end 200000 200000 100000\n');
  assert.deepEqual(runs[1], runs[0]);
});

test('wrong usage and bad input are refused, and nothing is written', (t) => {
  const box = sandbox(t);
  copyFileSync(guest(), box.path('in.wasm'));
  box.ok(['instrument', '--tool', 'count', 'in.wasm', '-o', 'once.wasm']);
  for (const [words, status, message] of [
    ['--tool profile in.wasm -o out.wasm', 2, /--tool count/],
    ['--tool cont in.wasm -o out.wasm', 2, /not 'cont'/],
    ['in.wasm -o out.wasm', 2, /--tool/],
    ['--tool count in.wasm', 2, /-o out.wasm/],
    ['--tool count in.wasm -o ./in.wasm', 2, /replace the original/],
    ['--tool count --host deno in.wasm -o out.wasm', 2, /js, wasi or exports/],
    ['--tool count once.wasm -o out.wasm', 1, /once.wasm: .*instrumented already/],
    ['--tool count absent.wasm -o out.wasm', 1, /absent.wasm/],
  ]) {
    const result = box.run(['instrument', ...words.split(' ')]);
    assert.match(result.stderr, message);
    assert.equal(result.status, status);
  }
  assert.ok(!existsSync(box.path('out.wasm')));
});

for (const memory of [[], ['--single-memory']]) {
  const name = ['--host wasi', ...memory].join(' ');

  test(`${name} imports only WASI, and counts as the other hosts do`, (t) => {
    const box = sandbox(t);
    selfRecording(box, ['--deterministic', ...memory]);
    const module = new WebAssembly.Module(readFileSync(box.path('guest.wasm')));
    assert.ok(WebAssembly.Module.imports(module).every((i) => i.module.startsWith('wasi_')));
    for (const args of [['chance'], ['exit', '7']]) {
      const embedded = box.run(['count', '--deterministic', '--dir', '.', guest(), ...args]);
      const expected = counts(box);
      box.run(['count', '--deterministic', '--', process.execPath, ...NODE, guest(), ...args]);
      assert.deepEqual(counts(box), expected);
      const result = underNode(box, ['guest.wasm', ...args]);
      assert.deepEqual(result, { ...embedded, stderr: '' });
      assert.deepEqual(counts(box), expected);
      assert.deepEqual(counts(box, 'wasmscope.wscope.old'), expected);
    }
  });

  test(`${name} leaves the guest's descriptors as they were`, (t) => {
    const box = sandbox(t);
    box.write('a', '');
    selfRecording(box, memory);
    assert.equal(underNode(box, ['guest.wasm', 'open', 'a']).stdout, '4\n5\n6\n');
  });

  test(`${name} keeps what it saved before a trap, marked incomplete`, (t) => {
    const box = sandbox(t);
    selfRecording(box, memory);
    assert.match(underNode(box, ['guest.wasm', 'trap', '3']).stderr, /unreachable/);
    const { complete, functions } = box.report();
    assert.equal(complete, false);
    assert.equal(functions.find((f) => f.name === 'descend').calls, 4);
    assert.match(underNode(box, ['guest.wasm', 'descend', '2000000000']).stderr, /call stack/);
    assert.equal(box.report().functions.find((f) => f.name === 'work').calls, 1);
  });
}

test('--host wasi says so once if it has no directory, and the guest runs on', (t) => {
  const box = sandbox(t);
  selfRecording(box);
  const result = underNode(box, ['guest.wasm', 'args'], { env: { NO_DIRECTORY: '1' } });
  assert.deepEqual([result.status, result.stdout], [0, 'guest.wasm\nargs\n']);
  assert.match(result.stderr, /^wasmscope: cannot create wasmscope.wscope, .*--dir \..*\n$/);
});

test('--host wasi records a module with no memory, where --record-to says', (t) => {
  const box = sandbox(t);
  const module = wat('(module (func (export "_start") (drop (i32.const 1))))');
  selfRecording(box, ['--record-to', 'bare.wscope'], module);
  assert.equal(underNode(box, ['guest.wasm']).status, 0);
  assert.equal(counts(box, 'bare.wscope').total, 2);
});

test('Wasmer counts as the embedded engine does, however it is mounted', needs('wasmer'), (t) => {
  const box = sandbox(t);
  const wasmer = (...options) =>
    box.exec(tool('wasmer'), ['run', ...options, 'guest.wasm', '--', 'chance'], {
      env: { WASMER_DIR: box.tmp, WASMER_CACHE_DIR: box.tmp },
    });
  // The guest's libc reads the names of the preopened directories, so they must be Wasmer's.
  const dirs = ['.::/', '.::.', '.::/'].flatMap((dir) => ['--dir', dir]);
  const { stdout } = box.ok(['count', '--deterministic', ...dirs, guest(), 'chance']);
  const expected = counts(box);
  mkdirSync(box.path('empty'));
  selfRecording(box, ['--deterministic', '--single-memory']);
  for (const [volume, recording] of [
    ['.:/work', 'wasmscope.wscope'],
    [box.dir, 'wasmscope.wscope'],
    ['empty:/deep/down', 'empty/wasmscope.wscope'],
  ]) {
    box.write(recording, 'stale');
    assert.equal(wasmer('--volume', volume).stdout, stdout);
    assert.deepEqual(counts(box, recording), expected);
  }
  assert.match(wasmer().stderr, /this run is not recorded/);
  assert.match(wasmer('--volume', '.').stderr, /this run is not recorded/);
  selfRecording(box, ['--deterministic', '--single-memory', '--record-to', '/out/r.wscope']);
  wasmer('--volume', '.:/in', '--volume', 'empty:/out');
  assert.deepEqual(counts(box, 'empty/r.wscope'), expected);
});

for (const name of ['count', 'trace']) {
  test(`${name} with --host wasi records on a plain Wasmtime`, (t) => {
    const box = sandbox(t);
    box.ok([name, '--dir', '.', guest(), 'descend', '50']);
    const { total } = box.report();
    box.ok(['instrument', '--tool', name, '--host', 'wasi', guest(), '-o', 'guest.wasm']);
    wasmtimeFuel('guest.wasm', ['descend', '50'], { dirs: ['.'], cwd: box.dir });
    assert.equal(box.report('wasmscope.wscope.old').total, total);
    assert.deepEqual([box.report().complete, box.report().total], [true, total]);
  });
}

// The module writes chunks of 8 KiB, which end in the middle of events and of long strings.
const longRuns = {
  calls: [
    ['--all', '--max-bytes=64K'],
    (box) =>
      box
        .query('calls')
        .map((row) => [row.function, row.depth, row.outcome, row.results, row.decoded?.[0]]),
  ],
  heap: [
    [],
    (box) => box.query('heap').map(({ event, address, bytes }) => [event, address, bytes]),
  ],
  trace: [['--all-values'], (box) => box.query('steps', '--last=2000')],
};
for (const [name, [options, read]] of Object.entries(longRuns)) {
  test(`${name} with --host wasi loses nothing of a run that fills many chunks`, (t) => {
    const module = compileText(
      'long.c',
      `#include <stdlib.h>
       #include <string.h>
       __attribute__((noinline)) size_t measure(const char *text) { return strlen(text); }
       int main(void) {
         size_t sum = 0;
         for (int i = 0; i < 600; i++) {
           size_t size = i % 50 ? i % 61 : 30000;
           char *volatile text = calloc(size + 1, 1);
           sum += measure(memset(text, 'a' + i % 26, size));
           free(text);
         }
         return !sum;
       }`,
    );
    const box = sandbox(t);
    box.ok([name, ...options, module]);
    const expected = read(box);
    box.ok([
      'instrument',
      '--tool',
      name,
      ...options,
      '--host',
      'wasi',
      module,
      '-o',
      'guest.wasm',
    ]);
    wasmtimeFuel('guest.wasm', [], { dirs: ['.'], cwd: box.dir });
    const { complete, warnings } = box.report();
    assert.deepEqual([complete, warnings], [true, []]);
    assert.ok(expected.length > 1000);
    assert.deepEqual(read(box), expected);
  });
}
