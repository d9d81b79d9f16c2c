// Other tools on a trace, and the module that repeats it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { callTotals } from '../support/calls.mjs';
import { compileText, sandbox, wat } from '../support/index.mjs';
import { assertRepeats } from '../support/repeat.mjs';

const WORDS = `
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static volatile unsigned sink;
__attribute__((noinline)) static void stir(const char *word) {
  for (int i = 0; i < 20000000; i++) sink = sink * 31 + word[0];
}
int main(int argc, char **argv) {
  char line[64];
  while (fgets(line, sizeof line, stdin)) {
    char *copy = strdup(line);
    if (argc > 2) stir(copy);
    if (copy[0] != 'k') free(copy);
    fputs(line, stdout);
  }
  if (!strcmp(argv[1], "trap")) __builtin_trap();
  exit(atoi(argv[1]));
}`;
const words = () => compileText('words.c', WORDS, { flags: ['-O1', '-g'] });
const input = 'one\nkept\nthree\n';

const FIGURES = {
  count: ({ total, functions, lines }) => ({ total, functions, lines }),
  calls: callTotals,
  heap: ({ heap, functions }) => [heap.allocations, heap.frees, functions],
};

for (const ending of ['0', '3', 'trap']) {
  test(`each tool gives on a trace what it gives on the run, ending with ${ending}`, (t) => {
    const box = sandbox(t);
    const { status } = box.run(['trace', '-o', 'run.wscope', words(), ending], { input });
    assert.equal(status, { 0: 0, 3: 3, trap: 134 }[ending]);
    for (const [tool, ...flags] of [
      ['count'],
      ['count', '--stacks'],
      ['calls', '--all'],
      ['heap'],
    ]) {
      box.run([tool, ...flags, '-o', 'live.wscope', words(), ending], { input });
      const again = box.run([tool, ...flags, '-o', 'again.wscope', 'run.wscope']);
      assert.deepEqual(
        [again.status, again.stdout],
        [ending === 'trap' ? 134 : 0, ''],
        again.stderr,
      );
      const [live, repeated] = ['live', 'again'].map((name) => box.report(`${name}.wscope`));
      assert.deepEqual(FIGURES[tool](repeated), FIGURES[tool](live), tool);
      assert.deepEqual(repeated.warnings, live.warnings);
      assert.deepEqual([repeated.status, repeated.complete], [status, true]);
    }
    if (ending !== 'trap') assertRepeats(box, 'run.wscope');
  });
}

test('profile on a trace has the lines of the original, and says what it lacks', (t) => {
  const box = sandbox(t);
  box.ok(['trace', '-q', '-o', 'run.wscope', words(), '0', 'slowly'], { input });
  assert.match(box.ok(['profile', 'run.wscope']).stderr, /the host's time is not in it/);
  const [hottest] = box.report().lines;
  assert.match(hottest.file, /words\.c$/);
  assert.match(WORDS.split('\n')[hottest.line - 1], /sink \* 31/);
});

/** Traces a script in which `load(imports)` gives the module's exports. */
function traceScript(t, module, script) {
  const box = sandbox(t);
  box.write(
    'app.cjs',
    `const compiled = new WebAssembly.Module(require('fs').readFileSync(${JSON.stringify(module)}));
     const load = (env) => new WebAssembly.Instance(compiled, { env }).exports;
     ${script}`,
  );
  return { box, ...box.ok(['trace', '-q', '--', process.execPath, 'app.cjs']) };
}

test('imported memories, tables and globals, callbacks and exceptions are repeated', (t) => {
  const module = wat(`(module
    (import "env" "memory" (memory 1)) (import "env" "table" (table 1 funcref))
    (import "env" "base" (global $base i32)) (import "env" "g" (global $g (mut i64)))
    (import "env" "back" (func $back (param i32) (result f64)))
    (import "env" "fail" (func $fail))
    (data (global.get $base) "\\07")
    (func $start (i32.store (i32.const 0) (i32.const 77))) (start $start)
    (func (export "triple") (param i32) (result i32) (i32.mul (local.get 0) (i32.const 3)))
    (func (export "doomed") (i32.store (i32.const 4) (i32.const 1)) (call $fail)
      (i32.store (i32.const 4) (i32.const 2)))
    (func (export "keep") (param $at i32) (param $object externref)
      (i32.store8 (i32.const 300) (i32.const 9))
      (i64.store (i32.const 8) (i64.add (i64.load (i32.const 296)) (global.get $g)))
      (f64.store (i32.const 16) (call $back (i32.load (local.get $at))))
      (i32.store (i32.const 24) (ref.is_null (local.get $object)))
      (i32.store (i32.const 28) (call_indirect (param i32) (result i32) (i32.const 5) (i32.const 2)))
      (i32.store (i32.const 32) (call_indirect (param i32) (result i32) (i32.const 6) (i32.const 3)))))`);
  const other = wat(`(module (func (export "negate") (param i32) (result i32)
    (i32.sub (i32.const 0) (local.get 0))))`);
  const { box, stdout } = traceScript(
    t,
    module,
    `const memory = new WebAssembly.Memory({ initial: 2 });
     const table = new WebAssembly.Table({ initial: 2, element: 'anyfunc' });
     const g = new WebAssembly.Global({ value: 'i64', mutable: true }, 10n);
     const back = (n) => { try { app.doomed(); } catch { return app.triple(n) / 2; } };
     const app = load({ memory, table, base: 100, g, back, fail() { throw new Error(); } });
     const other = new WebAssembly.Module(require('fs').readFileSync(${JSON.stringify(other)}));
     table.grow(2), table.set(2, app.triple);
     table.set(3, new WebAssembly.Instance(other).exports.negate);
     memory.grow(1), g.value = 1n << 40n;
     new Uint8Array(memory.buffer).set([1, 2, 0, 4], 150000);
     new Uint8Array(memory.buffer).set([5, 6], 296);
     app.keep(150000, {});
     let hash = 0n;
     for (const word of new BigUint64Array(memory.buffer))
       hash = BigInt.asUintN(64, ((hash << 23n) | (hash >> 41n)) * 9n + word);
     console.log(String(BigInt.asIntN(64, hash)));`,
  );
  assert.equal(assertRepeats(box), BigInt(stdout));
});

test("Emscripten's exceptions and longjmp, which pass through JavaScript, are repeated", (t) => {
  const box = sandbox(t);
  const script = compileText(
    'jumps.cpp',
    `#include <csetjmp>
     #include <cstdio>
     #include <stdexcept>
     static jmp_buf back;
     __attribute__((noinline)) void leave(int n) { if (n) longjmp(back, n); }
     __attribute__((noinline)) void fail(int n) { if (n) throw std::runtime_error("no"); }
     int main(int argc, char **) {
       try { fail(argc); } catch (const std::exception &e) { puts(e.what()); }
       if (!setjmp(back)) leave(argc);
       puts("back");
     }`,
    { target: 'emscripten', flags: ['-O1', '-fexceptions'] },
  );
  assert.equal(box.ok(['trace', '-q', '--', process.execPath, script]).stdout, 'no\nback\n');
  assertRepeats(box);
});

const TICKER = `(module (import "env" "tick" (func $tick (result i32))) (memory 1)
  (func (export "run") (param $n i32)
    (loop (i32.store (i32.const 0) (call $tick))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
  (func (export "trap") unreachable))`;

test('a trace that is cut short is repeated as far as it goes, and says so', (t) => {
  const { box } = traceScript(
    t,
    wat(TICKER),
    'load({ tick: () => Math.random() * 1e9 }).run(5e5);',
  );
  box.ok(['trace', '-q', '--max-size', '100K', '--', process.execPath, 'app.cjs']);
  const { stderr } = box.ok(['count', '-o', 'again.wscope', 'wasmscope.wscope']);
  assert.match(stderr, /cut short, so the run is repeated up to/);
  const [recorded, repeated] = ['wasmscope', 'again'].map(
    (name) => box.report(`${name}.wscope`).total,
  );
  assert.ok(recorded > 1000 && Math.abs(recorded - repeated) < 10, `${recorded}, ${repeated}`);

  box.ok(['count', '-o', 'whole.wscope', '--', process.execPath, 'app.cjs']);
  const gate = box.run(['diff', '--fail-above=2%', 'whole.wscope', 'again.wscope']);
  assert.equal(gate.status, 1);
  assert.match(gate.stderr, /again.wscope is incomplete/);
});

test('--module on a trace matches from any slash of a path', (t) => {
  const module = wat(TICKER);
  const { box } = traceScript(t, module, 'load({ tick: () => 1 }).run(2);');
  const tail = module.split('/').slice(-2).join('/');
  box.ok(['count', '--module', tail, '-o', 'again.wscope', 'wasmscope.wscope']);
  assert.equal(box.report('again.wscope').total, box.report().total);
});

test('a trap that the host caught ends the repeat, which says so', (t) => {
  const { box } = traceScript(
    t,
    wat(TICKER),
    'const app = load({ tick: () => 1 }); try { app.trap(); } catch {} app.run(2);',
  );
  const { stderr } = box.ok(['count', '-o', 'again.wscope', 'wasmscope.wscope']);
  assert.match(stderr, /the host caught a trap .* only the first 1 of \d+ steps/);
});

test('what cannot be repeated is refused, and no file is lost', (t) => {
  const { box } = traceScript(
    t,
    wat('(module (memory 1 1 shared) (func (export "f")))'),
    'load({}).f();',
  );
  const refused = (args, pattern) => {
    const { status, stderr } = box.run(args);
    assert.notEqual(status, 0);
    assert.match(stderr, pattern);
  };
  refused(['count', '-o', 'new.wscope', 'wasmscope.wscope'], /order of its threads/);
  refused(['check', '-o', 'new.wscope', 'wasmscope.wscope'], /check cannot run on one/);
  refused(['count', 'wasmscope.wscope'], /would replace the trace/);
  box.write('app.wasm', readFileSync(words()));
  box.ok(['trace', '-q', 'app.wasm', '0']);
  refused(['export', '--format', 'wasm', '-o', 'app.wasm'], /app\.wasm/);
  assert.deepEqual(readFileSync(box.path('app.wasm')), readFileSync(words()));
  for (let i = 0; i < 2; i++) box.ok(['export', '--format', 'wasm', '-o', 'again.wasm']);
});
