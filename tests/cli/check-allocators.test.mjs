// Allocators as optimisers, older toolchains and hosts leave them: no false alarm, and true totals.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import test from 'node:test';
import { compile, compileText, needs, sandbox, tool, wat } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

const { resolve } = createRequire(import.meta.url);
const kinds = (box) => box.report().findings.map(({ kind }) => kind);
const outcome = (box, ...args) => [box.run(['check', ...args]).status, ...kinds(box)];
const warnings = (box) => box.report().warnings.join('\n');
const node = (...args) => ['--', process.execPath, ...args];
const rustLibrary = (name) =>
  compile(`check/${name}.rs`, { target: 'bare', flags: ['-O', '-Clto', '-Ccodegen-units=1'] });

function optimise(box, module, ...flags) {
  const args = ['--all-features', '--strip-debug', ...flags, module, '-o', 'app.wasm'];
  assert.equal(box.exec(tool('wasm-opt'), args).status, 0);
  return 'app.wasm';
}

/** An inlined realloc that moves its block counts as an allocation and a free. */
function requests(box) {
  const { allocations, resizes, live_bytes } = box.report().heap;
  return { calls: allocations + resizes, live_bytes };
}

const smallSteps = {
  C: () => [
    compileText(
      'steps.c',
      `#include <stdlib.h>
       void *volatile neighbour;
       volatile int most = 100;
       __attribute__((export_name("grow"))) void grow(int last) {
         volatile char *text = malloc(1);
         for (int size = 2; size <= most; size++) {
           text = realloc((void *)text, size);
           text[size - 1] = 1;
           if (size % 30 == 0) neighbour = malloc(200);
         }
         text[last] = 1;
         free((void *)text);
       }`,
      { link: ['-mexec-model=reactor'] },
    ),
    '-O2',
  ],
  Rust: () => [rustLibrary('resizes'), '-O3', '--asyncify'],
};
for (const [language, build] of Object.entries(smallSteps)) {
  test(`an inlined realloc that stays within its chunk is seen: ${language}`, (t) => {
    const box = sandbox(t);
    const [plain, ...flags] = build();
    const inlined = optimise(box, plain, ...flags);
    for (const name of ['heap', 'check']) {
      const [expected, actual] = [plain, inlined].map((module) => {
        box.ok([name, '--invoke', 'grow', module, '99']);
        return requests(box);
      });
      assert.deepEqual(expected, { calls: 103, live_bytes: 600 });
      assert.deepEqual(actual, expected);
    }
    assert.match(box.report().unchecked.join(), /next to inlined allocator code/);
    assert.deepEqual(outcome(box, '--invoke', 'grow', inlined, '100'), [99, 'heap-overflow']);
  });
}

test("a red zone passes Rust's own check of sizes, however that panics", (t) => {
  const box = sandbox(t);
  const text = box.exec(tool('wasm-tools'), ['print', rustLibrary('library')]).stdout;
  // As panic=immediate-abort leaves it.
  const trapping = text.replace(/call \S+\n\s*unreachable/g, 'unreachable');
  const module = box.write('lib.wasm', stripped(readFileSync(wat(trapping))));
  assert.equal(box.ok(['check', '--invoke', 'churn', module, '50']).stdout, '1225\n');
  assert.deepEqual(outcome(box, '--invoke', 'past', module, '5'), [99, 'heap-overflow']);
});

test('a realloc that copies its alignment to a local still gets aligned blocks', (t) => {
  const box = sandbox(t);
  const text = box.exec(tool('wasm-tools'), ['print', rustLibrary('library')]).stdout;
  const copying = text.replace(
    /(\(func \S*rust_realloc.*?\(local .*?\))(.*?)local\.get 2(\s+i32\.const 9\n)/s,
    '$1 (local $$copy i32) (local.set $$copy (local.get 2)) $2 local.get $$copy $3',
  );
  assert.ok(copying.includes('$copy'));
  const module = box.write('lib.wasm', stripped(readFileSync(wat(copying))));
  assert.equal(box.ok(['check', '--invoke', 'misaligned', module, '100']).stdout, '0\n');
});

// Stripped builds whose dlmalloc calls a function for each step on a chunk.
const outlined = {
  'older Rust': {
    work: `const brotli = require(${JSON.stringify(resolve('brotli-wasm'))});
      console.log(brotli.decompress(brotli.compress(Buffer.from('text '.repeat(999)))).length);`,
    alloc: '__wbindgen_malloc(24)',
    free: '__wbindgen_free(block, 24)',
  },
  'Rust built for size': {
    work: `const { parseAst } = require(${JSON.stringify(resolve('@rollup/wasm-node/parseAst'))});
      console.log(parseAst('f([1, 2, { a: 3 }]);'.repeat(99)).body.length);`,
    alloc: '__wbindgen_export2(24, 4)',
    free: '__wbindgen_export(block, 24, 4)',
  },
};
for (const [name, { work, alloc, free }] of Object.entries(outlined)) {
  test(`dlmalloc is known by its shape in a published package: ${name}`, (t) => {
    const box = sandbox(t);
    box.write(
      'run.cjs',
      `let wasm;
       WebAssembly.Instance = class extends WebAssembly.Instance {
         constructor(...args) { super(...args); wasm = this.exports; }
       };
       ${work}
       const block = wasm.${alloc};
       for (let i = 0; i < process.argv[2]; i++) wasm.${free};`,
    );
    const plain = box.exec(process.execPath, ['run.cjs', '1']).stdout;
    assert.equal(box.ok(['check', ...node('run.cjs', '1')]).stdout, plain);
    const { allocators, heap, heap_checked } = box.report();
    assert.deepEqual([allocators, heap_checked], [['dlmalloc, known by its shape'], true]);
    assert.ok(heap.allocations > 10 && heap.live_blocks < 10, JSON.stringify(heap));
    assert.doesNotMatch(warnings(box), /inlined|partly|again|no known call/);
    assert.deepEqual(outcome(box, ...node('run.cjs', '2')), [99, 'double-free']);
  });
}

for (const flags of [['-g'], ['-g', '-O']]) {
  test(`Rust's own allocator is kept apart from libc's: ${flags}`, needs('rustc-wasi'), (t) => {
    const box = sandbox(t);
    const module = compile('check/own_allocator.rs', { flags });
    assert.equal(box.ok(['check', '--quarantine=1000', module]).stdout, '784000\n');
    const { allocators, heap } = box.report();
    assert.deepEqual(allocators, ["dlmalloc and Rust's global allocator"]);
    assert.ok(heap.allocations >= 2000 + 1960, `${heap.allocations}`);
    assert.deepEqual(outcome(box, module, 'past'), [99, 'heap-overflow']);
  });
}

test("a function of the static that lies before malloc's state is the program's", (t) => {
  const box = sandbox(t);
  const source = `#include <stdlib.h>
    struct stats { int hits, misses; } stats;
    __attribute__((noinline)) void bump(volatile struct stats *s) { s->hits++; }
    int main(void) {
      bump(&stats);
      volatile char *volatile text = malloc(3);
      text[3] = 1;
      free((void *)text);
    }`;
  for (const level of ['-O0', '-O2']) {
    const built = compileText('stats.c', source, { flags: ['-g', level] });
    assert.deepEqual(outcome(box, built), [99, 'heap-overflow']);
  }
});

test('a program that takes memory for itself is warned of', (t) => {
  const box = sandbox(t);
  const module = compileText(
    'grows.c',
    `#include <stdlib.h>
     void *volatile block;
     int main(int argc, char **argv) {
       free(block = malloc(1 << 20));
       __builtin_wasm_memory_grow(0, argc - 1);
     }`,
  );
  box.ok(['check', module]);
  assert.equal(warnings(box), '');
  box.ok(['check', module, 'more']);
  assert.match(warnings(box), /also took memory without the allocator/);
});

test('a block that an unseen call allocated again is no double free', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1)
    (func $inner (result i32) (i32.const 2048))
    (func $take (export "__wbindgen_malloc") (param i32) (result i32) (call $inner))
    (func $give (export "__wbindgen_free") (param i32 i32))
    (func (export "run")
      (call $give (call $take (i32.const 8)) (i32.const 8))
      (call $give (call $inner) (i32.const 8))))`);
  assert.deepEqual(outcome(box, '--invoke', 'run', module), [0]);
  assert.match(warnings(box), /only partly known/);
  assert.match(box.ok(['check', '--quiet', '--invoke', 'run', module]).stderr, /Not checked: /);
});

test('an allocator that is never called gives no clean bill', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1)
    (func (export "malloc") (param i32) (result i32) (i32.const 2048))
    (func (export "free") (param i32))
    (func (export "run") (param i32) (if (local.get 0) (then (drop (call 0 (i32.const 1)))))))`);
  assert.match(box.ok(['check', '--invoke', 'run', module, '0']).stderr, /was never called/);
  assert.doesNotMatch(box.ok(['check', '--invoke', 'run', module, '1']).stderr, /was never called/);
});

test("older wasm-bindgen's results at address 8 are no null access", (t) => {
  const box = sandbox(t);
  const module = (params) =>
    wat(`(module (memory 17) (global $__stack_pointer (mut i32) (i32.const 1048576))
      (func (export "__wbindgen_malloc") (param ${params}) (result i32) (i32.const 1050000))
      (func (export "run") (param i32) (i64.store (local.get 0) (i64.const 1))))`);
  const store = (params, address) => outcome(box, '--invoke', 'run', module(params), address);
  assert.deepEqual(store('i32', '8'), [0]);
  assert.deepEqual(store('i32', '0'), [99, 'null-access']);
  assert.deepEqual(store('i32 i32', '8'), [99, 'null-access']);
});

const ownNew = (kind) =>
  compile('check/own_new.cpp', { flags: ['-g', '-O2', '-fsized-deallocation', `-D${kind}`] });
for (const [kind, allocators, status] of [
  ['HOOKED', 'dlmalloc', 99],
  ['STATIC', 'dlmalloc and operator new', 99],
  ['CARVED', 'dlmalloc', 0], // its objects lie in one block
]) {
  test(`a replaced operator new works as it did: ${kind}`, (t) => {
    const box = sandbox(t);
    assert.equal(box.ok(['check', '--quarantine=1000', ownNew(kind)]).stdout, 'done\n');
    assert.deepEqual(box.report().allocators, [allocators]);
    assert.equal(box.run(['check', '--quarantine=1000', ownNew(kind), 'past']).status, status);
  });
}

test('a second heap that gives way to --allocator is warned of', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1)
    (func (export "malloc") (param i32) (result i32) (i32.const 2048))
    (func (export "_Znwm") (param i32) (result i32) (i32.const 4096))
    (func (export "get") (param i32) (result i32) (i32.const 8192))
    (func (export "_start")))`);
  box.ok(['check', '--allocator=alloc=get', module]);
  assert.match(warnings(box), /operator new has a heap of its own, which was not watched/);
  box.ok(['check', '--allocator=alloc=_Znwm', module]);
  assert.doesNotMatch(warnings(box), /a heap of its own/);
});

test('a host may put back an image from before the heap began', (t) => {
  const box = sandbox(t);
  box.write(
    'run.cjs',
    `const wasm = new WebAssembly.Instance(new WebAssembly.Module(require('fs').readFileSync(process.argv[2]))).exports;
     const image = new Uint8Array(wasm.memory.buffer).slice();
     for (let round = 0; round < 9; round++) {
       console.log(wasm.churn(500));
       new Uint8Array(wasm.memory.buffer).set(image);
     }`,
  );
  const command = node('run.cjs', rustLibrary('library'));
  assert.equal(box.ok(['check', '--quarantine=20000', ...command]).stdout, '12250\n'.repeat(9));
  assert.match(warnings(box), /put the module's memory back/);
});

test('a host may put the memory back, and faults are still found afterwards', (t) => {
  const box = sandbox(t);
  const library = compileText(
    'lists.c',
    `#include <stdlib.h>
     #define EXPORT(name) __attribute__((export_name(#name))) name
     static char *volatile early;
     void EXPORT(prepare)(void) { early = calloc(50, 1); }
     int EXPORT(work)(int seed, int past) {
       int sum = early[49];
       free(early);
       for (int i = 0; i < 3000; i++) {
         int size = 1 + (i * seed) % 700;
         volatile char *block = early = malloc(size);
         for (int at = 0; at < size + (past && i == 9); at++) block[at] = 1;
         sum += block[size - 1];
         if (i % 3) free((void *)block);
       }
       return sum;
     }
     void EXPORT(poke)(int by) { for (int i = 8; i < by; i++) early[-i] = 1; }
     int EXPORT(peek)(volatile int *at) { return *at; }`,
    { link: ['-mexec-model=reactor'] },
  );
  box.write(
    'run.cjs',
    `const [, , file, fault] = process.argv;
     const wasm = new WebAssembly.Instance(new WebAssembly.Module(require('fs').readFileSync(file))).exports;
     const bytes = () => new Uint8Array(wasm.memory.buffer);
     wasm.prepare();
     if (fault === 'poke') return wasm.poke(256), wasm.prepare();
     if (fault === 'peek') return console.log(wasm.peek(64)), wasm.prepare();
     if (fault === 'input') {
       bytes().fill(7, 0, 100);
       wasm.prepare();
       return console.log(bytes()[64], wasm.peek(64).toString(16));
     }
     const image = bytes().slice();
     for (const seed of [7, 11, 13]) {
       console.log(wasm.work(seed, fault === 'past' && seed === 13));
       bytes().set(image);
     }`,
  );
  const run = (fault) => ['--quarantine=20000', ...node('run.cjs', library, fault)];
  assert.equal(box.ok(['check', ...run('none')]).stdout, '3000\n'.repeat(3));
  assert.match(warnings(box), /put the module's memory back/);
  assert.deepEqual(outcome(box, ...run('past')), [99, 'heap-overflow']);

  // A stray access to where check keeps its count is a finding, and nothing else.
  assert.equal(box.run(['check', ...run('peek')]).stdout, '0\n');
  assert.deepEqual(kinds(box), ['null-access']);
  assert.deepEqual(outcome(box, ...run('poke')), [99, 'heap-overflow']);
  assert.doesNotMatch(warnings(box), /memory back/);

  // What the host itself puts there stays.
  assert.equal(box.run(['check', ...run('input')]).stdout, '7 7070707\n');
  assert.doesNotMatch(warnings(box), /memory back/);

  box.ok(['heap', ...node('run.cjs', library, 'none')]);
  assert.match(warnings(box), /allocated again without being freed/);
});
