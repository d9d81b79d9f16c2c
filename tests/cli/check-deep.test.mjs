// `check --deep`: the faults that it finds, the correct code that it lets pass, and its reports.
import assert from 'node:assert/strict';
import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { Debugger } from '../support/debugger.mjs';
import { checkFault, faults, flagsFor } from '../support/deep-faults.mjs';
import {
  compile,
  compileText,
  corpus,
  duktape,
  needs,
  root,
  sandbox,
  stb,
} from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

const slow = Boolean(process.env.WASMSCOPE_SLOW);
const faulty = () => compile('deep/faults.c', { flags: flagsFor('deep/faults.c', 0) });
const kindsOf = (box) => box.report().findings.map(({ kind }) => kind);

/** The module has no trace of these: docs/deep.md says why. */
const beyondReach = {
  0: [],
  2: [
    'pointer_to_temporary',
    'stack_wide_store',
    'unset_local',
    'stack_constant_index',
    'stack_negative_constant_index',
    'global_constant_index',
    'array_of_const_length',
  ],
};

for (const level of [0, 2]) {
  test(`faults at -O${level} get their kind, line and variable`, needs('rustc-wasi'), (t) => {
    const box = sandbox(t);
    const chosen = faults.filter(
      ({ name }, i) => (slow || i % 4 === level) && !beyondReach[level].includes(name),
    );
    assert.ok(chosen.length > 12);
    for (const fault of chosen) {
      const { found, stderr } = checkFault(box, fault, level);
      assert.ok(found, `${fault.name}\n${stderr}`);
    }
  });
}

const features = ['-msimd128', '-mbulk-memory', '-mtail-call'];
const correct = [
  ['deep/correct.c', 0],
  ['deep/correct.c', 2],
  ['deep/correct.c', 3, ...features],
  ['deep/correct.cpp', 0],
  ['deep/correct.cpp', 2],
  ['deep/correct.rs', 0],
  ['deep/correct.rs', 3],
  ...(slow
    ? [
        ['deep/correct.c', 's'],
        ['deep/correct.cpp', 's'],
        ['deep/correct.rs', 1],
      ]
    : []),
];

for (const [source, level, ...more] of correct) {
  test(`${source} at -O${level} has no finding`, needs('rustc-wasi'), (t) => {
    const box = sandbox(t);
    const module = compile(source, { flags: [...flagsFor(source, level), ...more] });
    assert.match(box.ok(['check', '--deep', module]).stderr, /No findings/);
    const { unchecked, warnings } = box.report();
    const hidden = unchecked.map((text) => text.includes('that the optimiser has hidden'));
    assert.deepEqual([hidden, warnings], [level ? [true] : [], []], unchecked.join('\n'));
  });
}

test('Duktape and stb have no finding', (t) => {
  const box = sandbox(t);
  const script = 'print(JSON.stringify([1.5, "a".repeat(40).replace(/a+/, "b"), new Date(0)]))';
  assert.match(box.ok(['check', '--deep', duktape(), script]).stderr, /No findings/);
  assert.match(box.ok(['check', '--deep', stb(), '48']).stderr, /No findings/);
});

test('SQLite and libwebp, as published, have no finding', needs('corpus'), (t) => {
  const box = sandbox(t);
  for (const name of ['sqlite', 'webp']) {
    const driver = join(root, `bench/workloads/${name}.mjs`);
    box.ok(['check', '--deep', '--', process.execPath, driver, corpus('node_modules'), '1']);
    const { findings, heap_checked: whole, steps_checked: steps } = box.report();
    assert.deepEqual([findings, whole, steps > 1e8], [[], true, true]);
  }
});

test('a finding has its variable, and an uninitialised one its origin', (t) => {
  const box = sandbox(t);
  const { status, stderr } = box.run(['check', '--deep', faulty(), 'global_write_after']);
  assert.equal(status, 99);
  assert.match(stderr, /0 bytes after `limits` \(32 bytes, declared at faults.c:\d+\)/);
  const { file, line, ...variable } = box.report().findings[0].variable;
  assert.deepEqual(variable, { name: 'limits', bytes: 32, storage: 'static' });
  assert.match(readFileSync(file, 'utf8').split('\n')[line - 1], /^static int limits/);

  box.run(['check', '--deep', faulty(), 'unset_field']);
  const [{ use, allocated }] = box.report().findings;
  const origin = allocated.slice(0, 2).map((frame) => frame.function);
  assert.deepEqual([use, origin], ['branch', ['fresh', 'unset_field']]);
});

test('the debugger opens at a finding, and the trace answers questions', async (t) => {
  const box = sandbox(t);
  box.run(['check', '--deep', faulty(), 'stack_off_by_one_loop']);
  const [{ step, stack }] = box.report().findings;
  const [row] = box.query('steps', `${step}..${step + 1}`);
  assert.equal(row.offset, stack[0].offset);
  for (const launch of [{}, { startAt: step }]) {
    const client = new Debugger(box);
    const { line } = await client.begin(launch);
    const index = await client.value('i');
    await client.stop();
    assert.deepEqual([line, index], [stack[0].line, '10']);
  }
});

test('SARIF and suppressions have the new kinds', (t) => {
  const box = sandbox(t);
  const args = [faulty(), 'return_read'];
  const { stderr } = box.run(['check', '--deep', '--gen-suppressions', ...args]);
  const [result] = JSON.parse(box.ok(['export', '--format=sarif']).stdout).runs[0].results;
  assert.equal(result.ruleId, 'use-after-return');
  assert.equal(result.properties.step, box.report().findings[0].step);
  const rules = box.write('rules', /^use-after-return:\S.*$/m.exec(stderr)[0]);
  assert.match(
    box.ok(['check', '--deep', '--suppressions', rules, ...args]).stderr,
    /1 suppressed/,
  );
});

test('a trace is only analysed, also one that has every value', (t) => {
  const box = sandbox(t);
  for (const options of [[], ['--all-values']]) {
    box.ok(['trace', ...options, '-o', 'run.wscope', faulty(), 'unset_bit']);
    const { status, stdout } = box.run(['check', '--deep', 'run.wscope']);
    assert.deepEqual([status, stdout, kindsOf(box)], [99, '', ['uninitialised']]);
  }
  assert.equal(box.run(['check', '--deep', '-o', 'again.wscope', 'wasmscope.wscope']).status, 99);
  assert.deepEqual(box.report('again.wscope').findings, box.report().findings);
  assert.match(box.run(['check', 'run.wscope']).stderr, /add --deep/);
});

test('runs merge, but not with those of plain check', (t) => {
  const box = sandbox(t);
  for (const name of ['unset_bit', 'scope_block']) {
    box.run(['check', '--deep', '-o', `${name}.wscope`, faulty(), name]);
  }
  box.ok(['merge', 'unset_bit.wscope', 'scope_block.wscope', '-o', 'wasmscope.wscope']);
  assert.deepEqual(kindsOf(box), ['uninitialised', 'use-after-scope']);
  box.run(['check', faulty(), 'leak']);
  const { stderr } = box.run([
    'merge',
    'wasmscope.wscope',
    'unset_bit.wscope',
    '-o',
    'both.wscope',
  ]);
  assert.match(stderr, /only one of .* was recorded with --deep/);
});

test('the verdict says what was not checked', (t) => {
  const box = sandbox(t);
  const bare = box.write('bare.wasm', stripped(readFileSync(faulty())));
  const { stderr } = box.ok(['check', '--deep', bare, 'global_write_after']);
  assert.match(stderr, /Not checked: the stack and static variables of .*, which needs DWARF/);

  box.ok(['trace', '--max-size=1', '-o', 'short.wscope', stb(), '16']);
  box.run(['check', '--deep', 'short.wscope']);
  assert.equal(box.report().heap_checked, false);
  assert.match(box.report().unchecked.join('\n'), /the run of stb.wasm after step \d+/);

  box.ok(['check', '--deep', stb(), '16']);
  truncateSync(box.path('wasmscope.wscope'), readFileSync(box.path('wasmscope.wscope')).length - 8);
  assert.match(box.report().warnings.join('\n'), /stb.wasm was recorded and not checked/);
});

test('the verdict is no wider than the DWARF and the sources allow', needs('rustc-wasi'), (t) => {
  const box = sandbox(t);
  const verdict = (...args) => box.run(['check', '--deep', ...args]).stderr;
  const rust = compile('deep/correct.rs', { flags: flagsFor('deep/correct.rs', 0) });
  assert.match(
    verdict(rust),
    /stack variables of .*, for overflows of arrays and uses after return\n/,
  );

  const source = `__attribute__((nodebug)) int hidden(int n) { int row[2] = {0}; return row[n]; }
    int main(int argc, char **argv) { return hidden(argc); }`;
  const flags = ['-g', '-fdebug-prefix-map=/=/nowhere/'];
  const partial = verdict(compileText('partial.c', source, { flags }));
  assert.match(partial, /Not checked: the variables of .* built without -g/);
  assert.match(partial, /Not checked: the variables of .* that only the source shows/);
});

test('an uninitialised exit status is found where main returns it', (t) => {
  const box = sandbox(t);
  const source = 'int main(void) {\n int status;\n return status;\n}';
  box.run(['check', '--deep', compileText('status.c', source, { flags: ['-g', '-w'] })]);
  const [{ message, stack }, ...rest] = box.report().findings;
  assert.match(message, /^main returns an uninitialised value from `status`/);
  assert.deepEqual([stack[0].line, rest], [3, []]);
});

test('--halt ends the analysis at the first finding', (t) => {
  const box = sandbox(t);
  box.run(['check', '--deep', '--halt', faulty(), 'stack_strcpy']);
  assert.deepEqual(
    box.report().findings.map(({ count }) => count),
    [1],
  );
});

/** Runs a script under Node, with the exports of library.c as `lib` and its memory as `bytes()`. */
function underNode(t, script) {
  const box = sandbox(t);
  const module = compile('deep/library.c', {
    flags: ['-g', '-O1'],
    link: ['-mexec-model=reactor'],
  });
  box.write(
    'run.cjs',
    `const bytes = () => new Uint8Array(lib.memory.buffer);
     const env = { fill: (at, count) => bytes().fill(0, at, at + count), show() {} };
     const code = new WebAssembly.Module(require('fs').readFileSync(${JSON.stringify(module)}));
     const lib = new WebAssembly.Instance(code, { env }).exports;
     ${script}`,
  );
  const { stdout } = box.run(['check', '--deep', '--', process.execPath, 'run.cjs']);
  return { stdout, findings: box.report().findings };
}

test('what JavaScript has filled with the bytes that it held is initialised', (t) => {
  const { stdout, findings } = underNode(
    t,
    `const block = lib.reserve(16), reader = lib.open();
     env.fill(block, 16);
     lib.grow(reader);
     env.fill(new Uint32Array(lib.memory.buffer)[reader / 4 + 1], 24);
     console.log(lib.zeros(block, 16), lib.read(reader), lib.ask());`,
  );
  assert.deepEqual([stdout, findings], ['16 24 64\n', []]);
});

test('what JavaScript cannot reach stays uninitialised, and can be lost', (t) => {
  const { findings } = underNode(t, 'lib.begin(); lib.use(); lib.lose();');
  const leaked = findings.filter(({ kind }) => kind === 'leak').map(({ bytes }) => bytes);
  assert.deepEqual(leaked, [40]);
  assert.match(findings[0].message, /^show is given an uninitialised value/);
});

test("JavaScript's write past a block is found once the module reads it", (t) => {
  const overflowsOf = (script) =>
    underNode(t, script).findings.filter(({ kind }) => kind === 'heap-overflow');
  const stray = (size, written) => `const block = lib.reserve(${size});
    lib.reserve(8);
    bytes().fill(1, block, block + ${written});
    lib.zeros(block + ${size - 1}, 1);`;
  const [{ message, noticed, allocated }] = overflowsOf(stray(10, 12));
  assert.match(message, /^JavaScript wrote at least 2 bytes past the end of a block of 10 bytes/);
  assert.deepEqual([noticed, allocated[0].function], ['read', 'reserve']);

  // What it wrote to an earlier block shows only now, and is no fault. The next header is.
  const earlier =
    'const old = lib.reserve(12); lib.reserve(8); bytes().fill(2, old, old + 12); lib.release(old);';
  assert.deepEqual(overflowsOf(earlier + stray(9, 9)), []);
  assert.equal(overflowsOf(earlier + stray(9, 16)).length, 1);

  const restores = `lib.reserve(8);
    const image = bytes().slice(), first = lib.reserve(12), second = lib.reserve(40);
    bytes().set(image);
    lib.zeros(first + 11, 1), lib.zeros(second - 4, 4), lib.reserve(100);`;
  assert.deepEqual(
    overflowsOf(restores).filter(({ noticed }) => noticed),
    [],
  );
});

test('exceptions, tail calls and references take as many steps as in the trace', (t) => {
  const box = sandbox(t);
  for (const options of [[], ['--all-values']]) {
    box.ok(['trace', ...options, '-o', 'run.wscope', '--invoke=run', compile('deep/control.wat')]);
    box.ok(['check', '--deep', '--allow-unchecked', 'run.wscope']);
    const { steps_checked: steps, warnings } = box.report();
    assert.equal(steps, box.report('run.wscope').total);
    assert.doesNotMatch(warnings.join('\n'), /only in part/);
  }
});

test('a leaf that a recent compiler has not optimised is known for that', needs('emcc'), (t) => {
  const box = sandbox(t);
  const source = `int leaf(void) { char spare[8], name[8];
    name[8] = 0; return 0; }
    int main(void) { return leaf(); }`;
  const script = compileText('leaf.c', source, { target: 'emscripten', flags: ['-g', '-w'] });
  const { stderr } = box.run(['check', '--deep', '--', process.execPath, script]);
  assert.deepEqual(kindsOf(box), ['stack-buffer-overflow']);
  assert.doesNotMatch(stderr, /optimiser/);
});

test('an offset that is folded without optimisation is no overflow', needs('emcc'), (t) => {
  const box = sandbox(t);
  const source = `char before[100] = "b", sizes[8] = "s";
    #define SIZE(id) sizes[(id) - 21]
    void keep(char *text) {}
    int main(int argc, char **argv) {
      keep(before);
      unsigned short id = argc + 21;
      int size = SIZE(id);
      switch (size) { case 1: return 1; default: return 0; }
    }`;
  const script = compileText('folded.c', source, { target: 'emscripten', flags: ['-g', '-w'] });
  box.run(['check', '--deep', '--', process.execPath, script]);
  assert.deepEqual(kindsOf(box), []);
});

test('a vtable is no array, and an exception ends the calls that it leaves', needs('emcc'), (t) => {
  const source = `#include <cstdio>
    #include <functional>
    static int *volatile kept;
    void fail() { int local = 1; kept = &local; throw 2; }
    int main() {
      std::function<void()> call = fail;
      try { call(); } catch (int) { return *kept == 7; }
    }`;
  for (const kind of slow ? ['-fexceptions', '-fwasm-exceptions'] : ['-fexceptions']) {
    const box = sandbox(t);
    const script = compileText('throws.cpp', source, { target: 'emscripten', flags: ['-g', kind] });
    box.run(['check', '--deep', '--leaks=none', '--', process.execPath, script]);
    assert.deepEqual(kindsOf(box), ['use-after-return']);
  }
});
