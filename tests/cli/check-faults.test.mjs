// `check` on faulty and on correct programs. Native ASan judges the same sources.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import test from 'node:test';
import {
  compile,
  compileText,
  duktape,
  needs,
  program,
  run,
  sandbox,
  stb,
  tool,
  wasmtimeFuel,
} from '../support/index.mjs';
import { adapted } from '../support/components.mjs';
import { stripped } from '../support/symbols.mjs';

/** The cases that a source marks: {name: {kind, line, allocated, freed}}. */
function casesOf(source) {
  const cases = {};
  readFileSync(program(source), 'utf8')
    .split('\n')
    .forEach((text, i) => {
      const [, name, mark] = /[/*] @([a-z_]+) ([a-z-]+)/.exec(text) ?? [];
      const found =
        mark === 'allocated' || mark === 'freed' ? { [mark]: i + 1 } : { kind: mark, line: i + 1 };
      if (name) cases[name] = { ...cases[name], ...found };
    });
  return Object.entries(cases);
}

const lineIn = (source, frames) =>
  frames?.find(({ file, line }) => line && file?.endsWith(basename(source)))?.line;

const asanKinds = [
  [/heap-buffer-overflow|unknown-crash/, 'heap-overflow'], // the second is an unaligned one
  [/heap-use-after-free/, 'use-after-free'],
  [/attempting double-free/, 'double-free'],
  [/which was not malloc/, 'invalid-free'],
  [/address points to the zero page/, 'null-access'],
  [/detected memory leaks/, 'leak'],
];

const withAsan = (source) =>
  source.endsWith('.rs')
    ? compile('check/faults.rs', {
        target: 'native',
        flags: ['-g', '-Cpanic=abort', '-Cforce-frame-pointers=yes', '-Zsanitizer=address'],
        env: { RUSTC_BOOTSTRAP: '1' },
      })
    : compile(source, { target: 'native', flags: ['-g', '-O0', '-fsanitize=address'] });

const sources = [
  [
    'check/faults.c',
    {},
    { '-O0': ['-g', '-O0'], '-O2': ['-g', '-O2', '-msimd128', '-mbulk-memory'] },
  ],
  ['check/faults.cpp', {}, { '-O0': ['-g', '-O0'], '-O2': ['-g', '-O2'] }],
  ['check/faults.rs', needs('rustc-wasi'), { '-O0': ['-g'], '-O2': ['-g', '-O'] }],
];

for (const [source, options, builds] of sources) {
  test(`native ASan finds what ${source} marks`, options, (t) => {
    const native = withAsan(source);
    for (const [name, { kind, line }] of casesOf(source)) {
      const { stderr } = run(native, [name], {
        env: { ASAN_SYMBOLIZER_PATH: tool('llvm-symbolizer') },
      });
      if (/LeakSanitizer has encountered a fatal error/.test(stderr)) {
        t.diagnostic(`${name}: LeakSanitizer cannot run here`);
        continue;
      }
      const found = asanKinds.find(([pattern]) => pattern.test(stderr))?.[1];
      const at = Number(new RegExp(`#\\d+ .*${basename(source)}:(\\d+)`).exec(stderr)?.[1]);
      assert.deepEqual({ name, kind: found, line: at }, { name, kind, line });
    }
  });

  const variants = Object.entries(builds).map(([level, flags]) => [
    level,
    () => compile(source, { flags }),
    options,
  ]);
  variants.push([
    '-O2, as a component',
    () => adapted(compile(source, { flags: builds['-O2'] })),
    options.skip ? options : needs('jco'),
  ]);
  for (const [level, build, needed] of variants) {
    test(
      `check finds the kind and lines of each fault in ${source} at ${level}`,
      needed,
      async (t) => {
        const box = sandbox(t);
        const module = build();
        assert.equal(box.run(['check', module]).status, 0, 'with no fault');
        for (const [name, expected] of casesOf(source)) {
          await t.test(name, () => {
            const { status, stderr } = box.run(['check', module, name]);
            assert.equal(status, 99, stderr);
            const { findings } = box.report();
            assert.deepEqual([...new Set(findings.map(({ kind }) => kind))], [expected.kind]);
            const [{ kind, stack, allocated, freed }] = findings;
            const found = {
              kind,
              line: lineIn(source, kind === 'leak' ? allocated : stack),
              allocated: lineIn(source, allocated),
              freed: lineIn(source, freed),
            };
            assert.deepEqual(found, { ...found, ...expected });
          });
        }
      },
    );
  }
}

const correct = {
  'string functions at -O0': () => [compile('check/correct.c', { flags: ['-g', '-O0'] })],
  'string functions at -O2': () => [compile('check/correct.c', { flags: ['-O2', '-fno-builtin'] })],
  'C++ containers': () => [compile('check/correct.cpp')],
  'a program that only calls open': () => [
    compileText(
      'open.c',
      '#include <fcntl.h>\nint main(void) { open("missing", O_RDONLY); return 0; }',
    ),
  ],
  localtime: () => [
    compileText('time.c', '#include <time.h>\nint main(void) { return !localtime(&(time_t){0}); }'),
  ],
  stb: () => [stb(), '48'],
  Duktape: () => [
    duktape(),
    'var s = ""; for (var i = 0; i < 2000; i++) s += JSON.stringify({ i: i }); print(s.length)',
  ],
};
for (const [name, command] of Object.entries(correct)) {
  test(`check is silent on ${name}, with names and without`, (t) => {
    const box = sandbox(t);
    const [module, ...args] = command();
    const { stdout } = wasmtimeFuel(module, args);
    for (const path of [module, box.write('stripped.wasm', stripped(readFileSync(module)))]) {
      const checked = box.run(['check', path, ...args]);
      const status = name === 'localtime' ? 98 : 0; // it links no allocator
      assert.deepEqual([checked.status, checked.stdout], [status, stdout], checked.stderr);
      assert.deepEqual(box.report().findings, []);
    }
  });
}

test('a stripped copy has the same heap totals, and the same findings', (t) => {
  const box = sandbox(t);
  for (const source of ['check/correct.c', 'check/correct.cpp']) {
    const module = compile(source);
    const [named, bare] = [readFileSync(module), stripped(readFileSync(module))].map((bytes) => {
      box.ok(['heap', box.write('app.wasm', bytes)]);
      const { allocations, frees, resizes, peak_bytes, live_blocks, live_bytes } =
        box.report().heap;
      return { allocations, frees, resizes, peak_bytes, live_blocks, live_bytes };
    });
    assert.ok(named.allocations > 100);
    assert.deepEqual(bare, named, source);
  }
  box.write('app.wasm', stripped(readFileSync(compile('check/faults.c'))));
  for (const [name, kind] of [
    ['one_past', 'heap-overflow'],
    ['stale_write', 'use-after-free'],
    ['twice', 'double-free'],
    ['lost', 'leak'],
  ]) {
    assert.equal(box.run(['check', 'app.wasm', name]).status, 99, name);
    assert.equal(box.report().findings[0].kind, kind);
  }
});

for (const layout of [[], ['-Wl,--stack-first']]) {
  test(`a 512 KiB array overflows a 256 KiB stack ${layout.length ? 'below' : 'above'} the data`, (t) => {
    const source = `static volatile char data[400 << 10] = {1};
      __attribute__((noinline)) static int big(int n) {
        volatile char array[512 << 10];
        for (int i = 0; i < n; i++) array[i] = 7;
        return array[0];
      }
      int main(int argc, char **argv) { return big(argc * 16) + data[argc] == 0; }`;
    const box = sandbox(t);
    const module = compileText('big.c', source, { link: ['-Wl,-z,stack-size=262144', ...layout] });
    assert.equal(box.run(['check', module]).status, 99);
    const [{ kind, stack }] = box.report().findings;
    assert.deepEqual([kind, stack[0].function], ['stack-overflow', 'big']);
  });
}

test('a run that leaks until memory runs out names that site first', (t) => {
  const source = `#include <stdlib.h>
    static void *volatile seen;
    __attribute__((noinline)) static void small(void) { seen = malloc(100); }
    __attribute__((noinline)) static void hog(void) { if (!(seen = malloc(1 << 20))) abort(); }
    int main(void) { for (;;) { small(); hog(); } }`;
  const box = sandbox(t);
  const module = compileText('hog.c', source, { link: ['-Wl,--max-memory=67108864'] });
  const { status, stderr } = box.run(['heap', module]);
  assert.equal(status, 134);
  assert.match(stderr, /hog/);
  const { heap, lines } = box.report();
  assert.ok(heap.live_bytes > 60 << 20);
  assert.equal(lines[0].line, 4);
});
