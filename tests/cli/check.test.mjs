// What `check` does around its findings: options, endings, hosts and other allocators.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import test from 'node:test';
import { compile, compileText, needs, program, sandbox, tool, wat } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

const kinds = (box) => box.report().findings.map(({ kind }) => kind);
const outcome = (box, ...args) => [box.run(['check', ...args]).status, ...kinds(box)];
const exits = (level = '-O2') => compile('check/exits.c', { flags: ['-g', level] });

test('the program goes on after a finding, unless --halt is given', (t) => {
  const box = sandbox(t);
  const going = box.run(['check', exits(), 'overflow']);
  assert.deepEqual([going.status, going.stdout], [99, 'after\n']);
  assert.match(going.stderr, /write of 1 byte at 0x\w+, .* a block of 10 bytes/);
  const halted = box.run(['check', '--halt', exits(), 'overflow']);
  assert.deepEqual([halted.status, halted.stdout, kinds(box)], [99, '', ['heap-overflow']]);
});

test('a finding survives a later trap', (t) => {
  assert.deepEqual(outcome(sandbox(t), exits(), 'overflow-and-trap'), [99, 'heap-overflow']);
});

test('a finding survives kill -9', async (t) => {
  const box = sandbox(t);
  const child = box.spawn(['check', exits(), 'overflow-and-spin']);
  await once(child.stdout, 'data');
  const saved = () => /heap-overflow/.test(box.run(['report']).stdout);
  while (!saved()) await new Promise((resolve) => setTimeout(resolve, 50));
  child.kill('SIGKILL');
  await once(child, 'close');
  assert.deepEqual([box.report().complete, kinds(box)], [false, ['heap-overflow']]);
});

for (const level of ['-O0', '-O2']) {
  test(`at ${level}, a block in a caller's local is no leak at exit, and a lost one is`, (t) => {
    const box = sandbox(t);
    assert.deepEqual(outcome(box, exits(level), 'local'), [3]);
    assert.deepEqual(outcome(box, exits(level), 'lose-and-exit'), [99, 'leak']);
    assert.deepEqual(outcome(box, exits(level), 'lose-and-fail'), [99, 'leak']);
    assert.deepEqual(outcome(box, '--leaks=none', exits(level), 'lose-and-fail'), [2]);
  });
}

test('a buffer that is too short for a WASI call is an overflow', (t) => {
  assert.deepEqual(outcome(sandbox(t), exits(), 'short-buffer'), [99, 'heap-overflow']);
});

test('generated suppressions silence their finding and no other', (t) => {
  const box = sandbox(t);
  const { stderr } = box.run(['check', '--gen-suppressions', exits(), 'overflow']);
  const [rule] = /^heap-overflow:overflow.*$/m.exec(stderr);
  box.write('known.txt', `# known\r\n${rule}\r\n`);
  assert.deepEqual(box.report('--suppressions', 'known.txt').findings, []);
  assert.deepEqual(outcome(box, '--suppressions', 'known.txt', exits(), 'overflow'), [0]);
  assert.equal(box.report().suppressed, 1);
  assert.deepEqual(outcome(box, '--suppressions', 'known.txt', exits(), 'lose-and-exit'), [
    99,
    'leak',
  ]);
  const halting = box.run(['check', '--halt', '--suppressions', 'known.txt', exits(), 'overflow']);
  assert.deepEqual([halting.status, halting.stdout], [0, 'after\n']);

  box.write('bad.txt', '\nleek:main\n');
  const bad = box.run(['check', '--suppressions', 'bad.txt', exits()]);
  assert.equal(bad.status, 125);
  assert.match(bad.stderr, /bad\.txt: line 2: 'leek' is no kind/);
});

for (const target of ['wasi', 'emscripten']) {
  const options = needs(target === 'wasi' ? 'clang' : 'emcc');
  test(
    `faults inside the toolchain's headers are at the program's lines: ${target}`,
    options,
    (t) => {
      const module = compileText(
        'headers.cpp',
        `#include <numeric>
       #include <vector>
       #include <wasm_simd128.h>
       volatile int sum, past = 1;
       int main(int argc, char **) {
         std::vector<int> v(argc + 2);
         sum = std::accumulate(v.begin(), v.end() + past, 0);
         sum = std::accumulate(v.begin(), v.end() + past, 1);
         sum = wasm_v128_any_true(wasm_v128_load(v.data() + past));
       }`,
        { target, flags: ['-g', '-O1', '-msimd128'] },
      );
      const box = sandbox(t);
      const command = target === 'wasi' ? [module] : ['--', process.execPath, module];
      assert.equal(box.run(['check', ...command]).status, 99);
      const { results } = JSON.parse(box.ok(['export', '--format=sarif']).stdout).runs[0];
      const places = results.map(({ locations: [{ physicalLocation: at }] }) =>
        [basename(at.artifactLocation.uri), at.region.startLine].join(':'),
      );
      assert.deepEqual(places, ['headers.cpp:7', 'headers.cpp:8', 'headers.cpp:9']);
      const rules = box.ok(['report', '--gen-suppressions']).stdout.match(/^heap-overflow:\S.*/gm);
      assert.deepEqual(
        rules.filter((rule) => rule.endsWith(':main')),
        ['heap-overflow:main'],
      );
      box.ok(['heap', ...command]);
      assert.match(box.ok(['report']).stdout, /12 B .* main .*headers\.cpp:6\n/);
    },
  );
}

test('--allocator describes a custom allocator', (t) => {
  const box = sandbox(t);
  const pool = compile('check/pool.c');
  const option = '--allocator=alloc=pool_get(_,size),free=pool_put(_,ptr)';
  assert.deepEqual(outcome(box, pool, 'overflow'), [0]);
  assert.deepEqual(outcome(box, option, pool), [0]);
  assert.deepEqual(outcome(box, option, pool, 'overflow'), [99, 'heap-overflow']);
  assert.deepEqual(outcome(box, option, pool, 'stale'), [99, 'use-after-free']);
  assert.match(box.run(['check', '--allocator=alloc=pool_get', pool]).stderr, /does not fit/);
  assert.match(
    box.run(['check', '--allocator=alloc=nothing', pool]).stderr,
    /no function 'nothing'/,
  );
  assert.equal(box.run(['check', '--allocator=get', pool]).status, 2);
});

test('a module instrumented for WASI finds the same under Node', (t) => {
  const box = sandbox(t);
  box.ok(['instrument', '--tool', 'check', '--host', 'wasi', exits(), '-o', 'out.wasm']);
  box.write(
    'run.mjs',
    `import { readFileSync } from 'node:fs';
     import { WASI } from 'node:wasi';
     const wasi = new WASI({ version: 'preview1', args: ['x', 'overflow'], preopens: { '.': '.' } });
     wasi.start((await WebAssembly.instantiate(readFileSync('out.wasm'), wasi.getImportObject())).instance);`,
  );
  assert.equal(box.exec(process.execPath, ['run.mjs']).stdout, 'after\n');
  assert.deepEqual(kinds(box), ['heap-overflow']);
});

const rustBuilds = { '-O0': ['-g'], '-O2': ['-O'], LTO: ['-O', '-Clto', '-Ccodegen-units=1'] };
for (const [name, flags] of Object.entries(rustBuilds)) {
  test(`Rust's dlmalloc is checked at ${name}, with names and without`, (t) => {
    const box = sandbox(t);
    const named = readFileSync(compile('check/library.rs', { target: 'bare', flags }));
    const totals = [named, stripped(named)].map((bytes) => {
      const invoke = (...[func, arg]) =>
        outcome(box, '--invoke', func, box.write('lib.wasm', bytes), arg);
      assert.deepEqual(invoke('past', '5'), [99, 'heap-overflow']);
      assert.deepEqual(invoke('stale', '0'), [99, 'use-after-free']);
      assert.deepEqual(invoke('churn', '500'), [0]);
      const { allocations, frees, resizes, peak_bytes } = box.report().heap;
      return { allocations, frees, resizes, peak_bytes };
    });
    assert.deepEqual(totals[1], totals[0]);
  });
}

const emscriptenBuilds = {
  'dlmalloc at -O0': ['-g', '-O0'],
  'dlmalloc at -O3, stripped': ['-O3'],
  emmalloc: ['-g', '-O2', '-sMALLOC=emmalloc'],
  mimalloc: ['-g', '-O2', '-sMALLOC=mimalloc'],
};
for (const [name, flags] of Object.entries(emscriptenBuilds)) {
  test(`Emscripten's ${name} is checked under Node`, needs('emcc'), (t) => {
    const box = sandbox(t);
    const build = (source) =>
      compile(source, { target: 'emscripten', flags: [...flags, '-sALLOW_MEMORY_GROWTH'] });
    const underNode = (...args) => outcome(box, '--', process.execPath, ...args);
    assert.deepEqual(underNode(build('check/correct.c')), [0]);
    const faults = build('check/faults.c');
    assert.deepEqual(underNode(faults, 'one_past'), [99, 'heap-overflow']);
    assert.deepEqual(underNode(faults, 'stale_write'), [99, 'use-after-free']);
    assert.deepEqual(underNode(faults, 'twice'), [99, 'double-free']);
    // With its exports minified, a program looks like a library. mimalloc's own records point to
    // the first block of each page.
    if (flags.includes('-g') && name !== 'mimalloc')
      assert.deepEqual(underNode(faults, 'lost'), [99, 'leak']);
  });
}

test('faults in a side module are found on blocks of either module', needs('emcc'), (t) => {
  const box = sandbox(t);
  const build = (source, link) =>
    compile(source, { target: 'emscripten', flags: ['-g', '-O1', '-fPIC'], link });
  const side = build('check/plugin.c', ['-sSIDE_MODULE']);
  // Emscripten builds each library that it links at first use.
  const lean = ['-nostdlib++', '-sAUTO_NATIVE_LIBRARIES=0'];
  const main = build('check/plugin-host.c', [...lean, '-sMAIN_MODULE=2', side]);
  for (const built of [side, main]) cpSync(dirname(built), box.dir, { recursive: true });

  const markOf = (frames) =>
    frames
      .filter(({ file }) => /plugin(-host)?\.c$/.test(file))
      .map(({ file, line }) => /@(\w+)/.exec(readFileSync(file, 'utf8').split('\n')[line - 1])?.[1])
      .join('<');
  const found = (fault) => {
    box.run(['check', '--', process.execPath, 'plugin-host.js', fault]);
    const { findings, heap_checked, leaks_checked, warnings } = box.report();
    assert.ok(heap_checked && leaks_checked);
    assert.deepEqual(warnings, []);
    return findings.map(({ kind, stack, allocated }) =>
      [kind, ...[stack, allocated].filter((frames) => frames.length).map(markOf)].join(' '),
    );
  };
  assert.deepEqual(found('none'), []);
  assert.deepEqual(found('overflow'), ['heap-overflow fill<first ours']);
  assert.deepEqual(found('stale'), ['use-after-free fill<again ours']);
  assert.deepEqual(found('twice'), ['double-free drop<twice ours']);
  assert.deepEqual(found('past'), ['heap-overflow past make<theirs']);
  assert.deepEqual(found('lost'), ['leak make<theirs']);
});

test('threads share one heap', needs('emcc'), (t) => {
  const box = sandbox(t);
  const flags = ['-g', '-O2', '-pthread', '-sPTHREAD_POOL_SIZE=2', '-sEXIT_RUNTIME'];
  const threads = compile('check/threads.c', { target: 'emscripten', flags });
  assert.deepEqual(outcome(box, '--', process.execPath, threads), [0]);
  const { allocations, live_blocks } = box.report().heap;
  assert.ok(allocations >= 10000 && live_blocks < 20, `${allocations} ${live_blocks}`);
  assert.deepEqual(outcome(box, '--', process.execPath, threads, 'late'), [99, 'use-after-free']);
  const source = readFileSync(program('check/threads.c'), 'utf8').split('\n');
  assert.match(source[box.report().findings[0].stack[0].line - 1], /@late/);
});

test('accesses of each width are checked to the byte, at any alignment and offset', (t) => {
  const widths = {
    'i32.load8_u': 1,
    'i32.load16_u': 2,
    'i32.load': 4,
    'f64.load': 8,
    'v128.load': 16,
  };
  const size = 37;
  // Two loads from one base share a test. Each function is called with its last valid address,
  // and then with the three after it.
  const cases = Object.entries(widths).flatMap(([op, bytes]) =>
    [0, 3, 8, 13].map((offset) => ({ op, bytes, offset })),
  );
  const module = wat(`(module (memory 1)
    (global $next (mut i32) (i32.const 2048))
    (func (export "malloc") (param i32) (result i32)
      (global.get $next) (global.set $next (i32.add (global.get $next) (i32.const 256))))
    (func (export "free") (param i32))
    ${cases
      .map(
        ({ op, offset }, i) => `(func $f${i} (param i32)
          (drop (i32.load8_u (local.get 0))) (drop (${op} offset=${offset} (local.get 0))))`,
      )
      .join('\n')}
    (func (export "run") (local $block i32) (local $past i32)
      (local.set $block (call 0 (i32.const ${size})))
      (loop $again
        ${cases
          .map(
            ({ bytes, offset }, i) => `(call $f${i} (i32.add (local.get $block)
              (i32.add (local.get $past) (i32.const ${size - bytes - offset}))))`,
          )
          .join('\n')}
        (local.tee $past (i32.add (local.get $past) (i32.const 1)))
        (br_if $again (i32.lt_u (i32.const 4))))))`);
  const box = sandbox(t);
  assert.equal(box.run(['check', '--invoke', 'run', module]).status, 99);
  const found = box.report().findings.map(({ stack, address, bytes, count }) => ({
    name: stack[0].function,
    end: address + bytes,
    count,
  }));
  // The first load is itself out of bounds once its address passes the block's end.
  const expected = cases.map(({ bytes, offset }, i) => ({
    name: `f${i}`,
    end: 2048 + size + 1,
    count: 3 + Math.max(0, 4 - bytes - offset) - (bytes === 1 && offset === 0 ? 3 : 0),
  }));
  assert.deepEqual(found, expected);
});

test('a body too large for inline checks is checked out of line', (t) => {
  const load = '(drop (i32.load (local.tee 0 (i32.xor (local.get 0) (local.get 1)))))';
  const module = wat(`(module (memory 1)
    (func (export "malloc") (param i32) (result i32) (i32.const 2048))
    (func (export "free") (param i32))
    (func (export "run") (local i32 i32)
      (local.set 0 (call 0 (i32.const 4))) ${load.repeat(190000)}
      (i32.store8 offset=4 (local.get 0) (i32.const 1)) (call 1 (local.get 0))))`);
  const box = sandbox(t);
  box.write(
    'run.cjs',
    `const bytes = require('fs').readFileSync(process.argv[2]);
     new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.run();`,
  );
  assert.deepEqual(outcome(box, '--', process.execPath, 'run.cjs', module), [99, 'heap-overflow']);
});

test('an inlined realloc and memalign are followed, and the report says so', (t) => {
  const box = sandbox(t);
  box.exec(tool('wasm-opt'), [
    '-O2',
    '--strip-debug',
    compile('check/resizes.c'),
    '-o',
    'app.wasm',
  ]);
  assert.deepEqual(outcome(box, 'app.wasm'), [0]);
  const { unchecked, red_zones, heap } = box.report();
  assert.ok(red_zones);
  assert.match(unchecked.join(), /next to inlined allocator code/);
  assert.equal(heap.live_blocks, 2, "only libc's arguments");
  assert.deepEqual(outcome(box, 'app.wasm', 'past'), [99, 'heap-overflow']);
});

test('a 64-bit memory is checked', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory i64 1)
    (func (export "malloc") (param i64) (result i64) (i64.const 2048))
    (func (export "free") (param i64))
    (func (export "run") (param i64) (memory.fill (call 0 (i64.const 9)) (i32.const 0) (local.get 0))
      (drop (i64.load offset=1 (i64.add (i64.const 2039) (local.get 0))))))`);
  assert.deepEqual(outcome(box, '--invoke', 'run', module, '9'), [0]);
  assert.deepEqual(outcome(box, '--invoke', 'run', module, '10'), [99, 'heap-overflow']);
  assert.equal(box.report().findings[0].count, 2);
});

test('the quarantine does not exhaust a memory that cannot grow', needs('emcc'), (t) => {
  const churn = compileText(
    'churn.c',
    `#include <stdlib.h>
     void *volatile seen;
     int main(void) { for (int i = 0; i < 4000; i++) free(seen = malloc(i % 100 ? 30000 : 12 << 20)); }`,
    { target: 'emscripten', flags: ['-g'] },
  );
  assert.deepEqual(outcome(sandbox(t), '--', process.execPath, churn), [0]);
});

test("libc's list of exit handlers is no leak, with names and without", (t) => {
  const box = sandbox(t);
  const module = compileText(
    'handlers.c',
    `#include <stdlib.h>
     volatile int calls;
     static void handler(void) { calls++; }
     int main(void) { for (int i = 0; i < 100; i++) atexit(handler); }`,
  );
  for (const path of [module, box.write('stripped.wasm', stripped(readFileSync(module)))]) {
    assert.deepEqual(outcome(box, path), [0]);
    assert.equal(box.report().heap.live_bytes, 3 * 260);
  }
});

test('waking a futex in a freed block is no access, and loading it is', (t) => {
  const source = `#include <stdlib.h>
    int main(int argc, char **argv) {
      int *volatile word = malloc(sizeof *word);
      free(word);
      if (argc > 1) __atomic_load_n(word, __ATOMIC_SEQ_CST);
      else __builtin_wasm_memory_atomic_notify(word, 1);
    }`;
  const box = sandbox(t);
  const module = compileText('wake.c', source, {
    flags: ['-g', '-O1', '-matomics', '-mbulk-memory'],
  });
  assert.deepEqual(outcome(box, module), [0]);
  assert.deepEqual(outcome(box, module, 'load'), [99, 'use-after-free']);
});
