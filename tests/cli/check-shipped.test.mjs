// `check` on modules as they are shipped: it does no harm, and it hides nothing.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import test from 'node:test';
import { rustOn, shipped } from '../support/allocators.mjs';
import { compile, compileText, needs, sandbox } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

const kinds = (box) => [...new Set(box.report().findings.map(({ kind }) => kind))];
const outcome = (box, ...args) => [box.run(['check', ...args]).status, ...kinds(box)];
const node = (...args) => ['--', process.execPath, ...args];
const emscripten = (source, ...flags) => compile(source, { target: 'emscripten', flags });

for (const allocator of ['dlmalloc', 'emmalloc']) {
  test(`correct programs end as they do without check: ${allocator}`, needs('emcc'), (t) => {
    const box = sandbox(t);
    const program = emscripten('check/harmless.c', '-g', '-O1', `-sMALLOC=${allocator}`);
    const cases = ['alignments', 'resize_to_nothing', 'keep_the_end', 'copy_onto_itself'];
    // Only dlmalloc's blocks are small enough for that one.
    for (const name of [...cases, ...(allocator === 'dlmalloc' ? ['nearly_full'] : [])]) {
      const plain = box.exec(process.execPath, [program, name]);
      assert.equal(plain.status, 0, name);
      assert.equal(box.ok(['check', ...node(program, name)]).stdout, plain.stdout, name);
      assert.equal(box.report().red_zones, name !== 'nearly_full');
    }
  });
}

test('an address that the code names in the first page is no null access', (t) => {
  assert.equal(
    sandbox(t).ok(['check', compile('check/harmless.c'), 'fixed_low_address']).stdout,
    '5\n',
  );
});

test("check writes only to blocks of its own, and a host's input may lie low", (t) => {
  const box = sandbox(t);
  const library = compileText(
    'low.c',
    `#include <stdlib.h>
     void *volatile block;
     __attribute__((export_name("read"))) int read(char *at) { free(block = malloc(9)); return *at; }`,
    { link: ['-mexec-model=reactor'] },
  );
  box.write(
    'run.cjs',
    `const code = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
     const { read, memory } = new WebAssembly.Instance(code).exports;
     const low = new Uint8Array(memory.buffer, 0, 1024);
     for (let i = 0; i < 50; i++) read(2000);
     console.log(low.some(Boolean), low.fill(3, 0, 100) && read(4));`,
  );
  assert.equal(box.ok(['check', ...node('run.cjs', library)]).stdout, 'false 3\n');
});

for (const crate of ['', 'talc', 'wee_alloc', 'lol_alloc']) {
  test(`each request to ${crate || "Rust's dlmalloc"} counts once, with names and without`, (t) => {
    const box = sandbox(t);
    const named = readFileSync(rustOn(crate, 'release'));
    for (const bytes of [named, stripped(named)]) {
      const { stdout } = box.ok([
        'check',
        '--invoke',
        'vectors',
        box.write('lib.wasm', bytes),
        '70',
      ]);
      const { allocations, resizes, frees } = box.report().heap;
      assert.deepEqual([stdout, allocations, resizes, frees], ['7000\n', 70, 280, 70]);
    }
  });
}

for (const flags of [[], ['-DFIXED']]) {
  test(`an allocator that nobody has seen is found by trial ${flags}`, needs('wasm-opt'), (t) => {
    const box = sandbox(t);
    const named = compile('check/novel.c', { target: 'bare', flags: ['-O2', ...flags] });
    const module = box.write('app.wasm', stripped(readFileSync(named)));
    assert.equal(box.ok(['check', '--invoke', 'sum', module, '300', '0']).stdout, '600\n');
    const { allocator_entries: entries, red_zones, heap } = box.report();
    assert.deepEqual(
      entries.map(({ role, found_by }) => `${role} ${found_by}`),
      ['alloc trial', 'free trial'],
    );
    assert.deepEqual([red_zones, heap.allocations, heap.frees], [true, 300, 300]);
    assert.deepEqual(outcome(box, '--invoke', 'sum', module, '16', '1'), [99, 'heap-overflow']);
    assert.deepEqual(outcome(box, '--invoke', 'stale', module, '16'), [99, 'use-after-free']);

    // The optimiser inlines its free.
    assert.equal(box.ok(['check', '--invoke', 'sum', shipped(named), '300', '0']).stdout, '600\n');
    assert.deepEqual([box.report().heap_checked, box.report().heap.frees], [true, 300]);
  });
}

test("an inlined realloc may read the size in an unknown allocator's header", (t) => {
  const box = sandbox(t);
  const named = compile('check/novel.c', { target: 'bare', flags: ['-O2', '-DRESIZES'] });
  const module = box.write('app.wasm', stripped(readFileSync(named)));
  assert.equal(box.ok(['check', '--invoke', 'grow', module, '900']).stdout, '3\n');
  assert.deepEqual(outcome(box, '--invoke', 'sum', module, '16', '1'), [99, 'heap-overflow']);
});

const misuses = {
  array: ['mismatched-free', /allocated with new\[\] and released with delete$/],
  malloc: ['mismatched-free', /allocated with malloc and released with delete$/],
  free: ['mismatched-free', /allocated with new and released with free/],
  base: ['mismatched-free', /56 bytes .* released with a size of 4 bytes/],
  alignment: ['mismatched-free', /alignment of 64 and released with the default/],
  memcpy: ['overlapping-copy', /copy of 8 bytes/],
  strcpy: ['overlapping-copy', /copy of 14 bytes/],
  literal: ['write-to-constant', /write of 1 byte/],
  'literal-fill': ['write-to-constant', /write of 4 bytes/],
  'large-leak': ['leak', /4,194,304 bytes in 1 block/],
};
for (const level of ['-O0', '-O2']) {
  test(`misuses of new, delete and libc are found at ${level}`, (t) => {
    const box = sandbox(t);
    const flags = ['-g', level, '-fsized-deallocation', '-std=c++17'];
    const module = compile('check/misuse.cpp', { flags });
    assert.deepEqual(outcome(box, module), [0]);
    for (const [name, [kind, message]] of Object.entries(misuses)) {
      assert.deepEqual(outcome(box, module, name), [99, kind], name);
      assert.match(box.report().findings[0].message, message);
    }
  });
}

test('a finding at a static variable names it', (t) => {
  const box = sandbox(t);
  const source = `#include <stdlib.h>
    static const int limits[4] = {1, 2, 3, 4};
    static char spare[32];
    int main(void) {
      free(malloc(1));
      ((volatile int *)limits)[2] = 0;
      char *volatile pointer = spare + 16;
      free(pointer);
    }`;
  box.run(['check', compileText('statics.c', source, { flags: ['-g', '-O0'] })]);
  const { findings } = box.report();
  assert.deepEqual(
    findings.map(({ kind, variable: { name, bytes, line } }) => [kind, name, bytes, line]),
    [
      ['write-to-constant', 'limits', 16, 2],
      ['invalid-free', 'spare', 32, 3],
    ],
  );
  assert.match(findings[0].message, /in `limits` \(16 bytes, declared at statics\.c:2\)/);
});

test('an optimiser that merges the forms of delete causes no mismatch', needs('emcc'), (t) => {
  const program = emscripten('check/misuse.cpp', '-Os', '--profiling-funcs', '-std=c++17');
  assert.deepEqual(outcome(sandbox(t), ...node(program)), [0]);
});

test('a program whose main was renamed is searched for leaks', needs('emcc'), (t) => {
  const box = sandbox(t);
  const program = emscripten('check/misuse.cpp', '-O3', '-std=c++17');
  assert.deepEqual(outcome(box, ...node(program)), [0]);
  assert.ok(box.report().leaks_checked);
  assert.deepEqual(outcome(box, ...node(program, 'large-leak')), [99, 'leak']);
});

const deep = `#include <pthread.h>
  #include <string.h>
  __attribute__((noinline)) static void *fill(void *size) {
    char *volatile room = __builtin_alloca((size_t)size);
    return memset(room, 1, 64) ? NULL : size;
  }
  int main(int argc, char **argv) {
    void *size = (void *)(argc > 1 ? 100000L : 30000L);
  #ifdef __EMSCRIPTEN_PTHREADS__
    pthread_t thread;
    pthread_create(&thread, NULL, fill, size);
    pthread_join(thread, NULL);
  #else
    fill(size);
  #endif
  }`;
const stacks = {
  "a thread's": [/runs into the heap/, '-pthread', '-sPTHREAD_POOL_SIZE=1', '-sEXIT_RUNTIME'],
  "a position-independent module's": [
    /runs into static data/,
    ...['-fPIC', '-sMAIN_MODULE=2', '-nostdlib++', '-sAUTO_NATIVE_LIBRARIES=0'],
  ],
};
for (const [name, [message, ...flags]] of Object.entries(stacks)) {
  test(`${name} stack of 64 KiB has no room for 100,000 bytes`, needs('emcc'), (t) => {
    const box = sandbox(t);
    const built = compileText('deep.c', deep, {
      target: 'emscripten',
      flags: ['-g', '-O1', ...flags],
    });
    cpSync(dirname(built), box.dir, { recursive: true });
    assert.deepEqual(outcome(box, '--allow-unchecked', ...node('deep.js')), [0]);
    assert.deepEqual(outcome(box, ...node('deep.js', 'more')), [99, 'stack-overflow']);
    assert.match(box.report().findings[0].message, message);
  });
}

test('an unpinned object is still known as freed after its size is allocated again', (t) => {
  const box = sandbox(t);
  const module = compileText(
    'reuse.ts',
    `class Point { x: i32 = 1; }
     function unpinned(): usize { return changetype<usize>(new Point()); }
     export function read(): i32 {
       const address = unpinned();
       __collect();
       for (let i = 0; i < 20; i++) __pin(unpinned());
       return load<i32>(address);
     }`,
  );
  assert.deepEqual(outcome(box, '--invoke', 'read', module), [99, 'use-after-free']);
  assert.deepEqual(outcome(box, '--quarantine=0', '--invoke', 'read', module), [0]);
});
