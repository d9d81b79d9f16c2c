// `instrument --trace-calls`, against the Binaryen pass that it stands in for.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compile, duktape, needs, runOk, sandbox, tool, wat } from '../support/index.mjs';

/** Instantiates a module with imports that log their calls. */
function load(path) {
  const module = new WebAssembly.Module(readFileSync(path));
  const log = [];
  const env = new Proxy(
    {},
    {
      get:
        (_, name) =>
        (...args) =>
          void log.push(`${name}(${args})`),
    },
  );
  const imports = WebAssembly.Module.imports(module).map(({ name }) => name);
  return {
    log,
    imports: imports.sort(),
    exports: new WebAssembly.Instance(module, { env }).exports,
  };
}

function ours(box, module, list, ...options) {
  box.ok(['instrument', `--trace-calls=${list}`, ...options, module, '-o', 'ours.wasm']);
  return box.path('ours.wasm');
}

function binaryens(box, module, list) {
  const features = [
    '--enable-bulk-memory',
    '--enable-nontrapping-float-to-int',
    '--enable-sign-ext',
  ];
  runOk(tool('wasm-opt'), [
    module,
    ...features,
    `--trace-calls=${list}`,
    '-o',
    box.path('theirs.wasm'),
  ]);
  return box.path('theirs.wasm');
}

const sample = () =>
  wat(`(module
    (import "env" "note" (func $note (param i32)))
    (import "env" "trace_free" (func $trace_free (param i32)))
    (table funcref (elem $malloc))
    (func $malloc (export "malloc") (param i32) (result i32)
      (local.tee 0 (i32.add (local.get 0) (i32.const 100))))
    (func $free (param i32) (call $note (local.get 0)))
    (func $mix (@name "mix(long, float)") (param i64 f32 f64) (result f64) (local.get 2))
    (func (result i32) (i32.const 9))
    (func (export "run")
      (call $free (call $malloc (call $malloc (call 5))))
      (drop (call_indirect (param i32) (result i32) (i32.const 2) (i32.const 0)))
      (drop (call $mix (i64.const -9007199254740993) (f32.const 1.5) (f64.const 0.1)))))`);

test("the tracers are Binaryen's, and get the same calls", needs('wasm-opt'), (t) => {
  const box = sandbox(t);
  for (const list of [
    'malloc:trace_alloc,free',
    ',malloc:first,,malloc:last,nothing,',
    'note,free:,3',
    'mix\\28long\\2c\\20float\\29',
  ]) {
    const [mine, theirs] = [ours, binaryens].map((make) => load(make(box, sample(), list)));
    for (const { exports } of [mine, theirs]) exports.run(exports.malloc(1));
    assert.ok(mine.log.length > 1);
    assert.deepEqual([mine.imports, mine.log], [theirs.imports, theirs.log]);
  }
});

test("an interpreter's allocations are traced as Binaryen traces them", needs('wasm-opt'), (t) => {
  const box = sandbox(t);
  const script = `
    const wasi = new (require('node:wasi').WASI)({ version: 'preview1', args: ['duk', 'print(1 + 1)'] });
    const log = [];
    const env = new Proxy({}, { get: (_, name) => (...args) => void log.push([name, ...args]) });
    const module = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[1]));
    wasi.start(new WebAssembly.Instance(module, { ...wasi.getImportObject(), env }));
    console.log(log.join(';'));`;
  const [mine, theirs] = [ours, binaryens].map(
    (make) =>
      runOk(process.execPath, [
        '-e',
        script,
        make(box, duktape(), 'malloc:trace_alloc,free,realloc'),
      ]).stdout,
  );
  assert.ok(mine.split('trace_alloc').length > 500);
  assert.deepEqual(mine.split(';'), theirs.split(';'));
});

test('--all-routes adds indirect calls and those of the host', (t) => {
  const { log, exports } = load(ours(sandbox(t), sample(), 'malloc:m', '--all-routes'));
  exports.run(exports.malloc(1));
  assert.deepEqual(log, ['m(101,1)', 'm(109,9)', 'm(209,109)', 'note(209)', 'm(102,2)']);
});

test('several results and tail calls are traced, with no memory', (t) => {
  const module = wat(`(module
    (func $pair (param i32) (result i32 i64) (local.get 0) (i64.const 2))
    (func (export "run") (result i32 i64) (return_call $pair (i32.const 1)) (unreachable)))`);
  const path = ours(sandbox(t), module, 'pair');
  const { log, exports } = load(path);
  assert.deepEqual([exports.run(), log], [[1, 2n], ['trace_pair(1,2,1)']]);
  assert.doesNotMatch(runOk(tool('wasm-tools'), ['print', path]).stdout, /\(memory/);
});

test('a call that throws is not traced', (t) => {
  const { log, exports } = load(ours(sandbox(t), compile('calls/routes.wat'), 'passer,double'));
  assert.deepEqual([exports.catcher(), log], [10, ['trace_double(10,5)']]);
});

test('an unknown function is a warning; a malformed entry or a clash is refused', (t) => {
  const box = sandbox(t);
  const run = (...options) => box.run(['instrument', ...options, sample(), '-o', 'out.wasm']);
  for (const [options, status, message] of [
    [['--trace-calls=a:b:c'], 2, /FUNCTION:TRACER, not 'a:b:c'/],
    [['--trace-calls=malloc:note'], 1, /env\.note is in use with another type/],
    [['--trace-calls=malloc:t,free:t'], 1, /env\.t is in use with another type/],
    [['--trace-calls=free', '--tool=count'], 2, /does not go with --tool/],
    [['--all-routes'], 2, /needs --trace-calls/],
    [['--trace-calls=nothing'], 0, /warning: .*'nothing' not found/],
  ]) {
    const result = run(...options);
    assert.deepEqual([result.status, existsSync(box.path('out.wasm'))], [status, status === 0]);
    assert.match(result.stderr, message);
  }
});
