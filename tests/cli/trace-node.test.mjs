// Traces under JavaScript, which may change what the module sees, and call back into it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { compile, root, sandbox, tool, wat } from '../support/index.mjs';

/** Traces a script in which `load(imports)` gives the module's exports. It must decode. */
function traced(t, text, script) {
  const box = sandbox(t);
  box.write(
    'app.cjs',
    `const compiled = new WebAssembly.Module(require('fs').readFileSync(${JSON.stringify(wat(text))}));
     const load = (env) => new WebAssembly.Instance(compiled, { env }).exports;
     ${script}`,
  );
  const plain = box.exec(process.execPath, ['app.cjs']).stdout;
  assert.equal(box.ok(['trace', '--', process.execPath, 'app.cjs']).stdout, plain);
  const report = box.report();
  assert.deepEqual(report.warnings, []);
  assert.ok(report.sequences.some(({ final_state_checked }) => final_state_checked));
  return box;
}

const hostEffects = (rows) => rows.flatMap(({ effects }) => effects.filter(({ host }) => host));
const calls = (rows) =>
  rows
    .map((row) => `${row.function} ${row.call_id} ${row.depth}`)
    .filter((text, i, all) => text !== all[i - 1]);

test('what JavaScript changes appears as a host write once it is seen', (t) => {
  const box = traced(
    t,
    `(module (import "env" "g" (global $g (mut i32))) (memory (export "memory") 1)
      (data (i32.const 8) "\\07")
      (func (export "get") (param i32) (result i32) (i32.add (i32.load8_u (local.get 0)) (global.get $g)))
      (func (export "copy") (memory.copy (i32.const 300) (i32.const 200) (i32.const 3))))`,
    `const g = new WebAssembly.Global({ value: 'i32', mutable: true }, 10);
     const { memory, get, copy } = load({ g });
     const bytes = () => new Uint8Array(memory.buffer);
     console.log(get(8));
     bytes()[8] = 0, g.value = 20;
     console.log(get(8), get(8));
     memory.grow(1), bytes()[70000] = 5;
     console.log(get(70000));
     bytes().set([1, 2, 3, 4], 200), copy();
     console.log(get(302));`,
  );
  const rows = box.query('steps');
  assert.deepEqual(
    rows.filter(({ opcode }) => opcode === 'i32.add').map(({ outputs }) => outputs[0]),
    [17, 20, 20, 25, 23],
  );
  const write = { kind: 'write', memory: 0, host: true };
  assert.deepEqual(hostEffects(rows), [
    { ...write, address: 8, size: 1, old: '07', new: '00' },
    { kind: 'global_write', global: 0, old: 10, new: 20, host: true },
    { kind: 'memory_grow', memory: 0, old: 1, new: 2, host: true },
    { ...write, address: 70000, size: 1, old: '00', new: '05' },
    { ...write, address: 200, size: 3, old: '000000', new: '010203' },
  ]);
  assert.deepEqual(
    ['8', '201', '301'].map((address) => box.query('writes', address).map(({ opcode }) => opcode)),
    [['i32.load8_u'], ['memory.copy'], ['memory.copy']],
  );
  assert.equal(box.query('verify')[0].ok, true);
});

test('nested entries have their own call_id, through traps and exceptions', (t) => {
  const box = traced(
    t,
    `(module (import "env" "host" (func $host (param i32) (result i32)))
      (func $outer (export "outer") (param i32) (result i32) (i32.add (call $host (local.get 0)) (i32.const 1)))
      (func $inner (export "inner") (param i32) (result i32) (i32.div_u (i32.const 6) (local.get 0))))`,
    `const attempt = (f) => { try { return f(); } catch { return -5; } };
     const { outer, inner } = load({ host(mode) {
       if (mode === 2) throw new Error();
       return mode ? attempt(() => inner(0)) + inner(3) : 9;
     } });
     console.log(outer(0), outer(1), attempt(() => outer(2)), inner(1));`,
  );
  const rows = box.query('steps');
  assert.deepEqual(calls(rows), [
    ...['outer 0 0', 'outer 1 0', 'inner 2 1', 'inner 3 1', 'outer 1 0'],
    ...['outer 4 0', 'inner 5 0'],
  ]);
  assert.deepEqual(rows[1].outputs, [9]);
  assert.deepEqual(
    rows.filter(({ trap }) => trap).map(({ call_id, trap }) => [call_id, trap]),
    [[2, 'integer divide by zero']],
  );
  assert.deepEqual(rows.findLast(({ opcode }) => opcode === 'i32.add').inputs, [-3, 1]);
});

for (const call of ['call_indirect', 'return_call_indirect']) {
  test(`${call} follows a table that JavaScript changes`, (t) => {
    const box = traced(
      t,
      `(module (import "env" "triple" (func $triple (param i32) (result i32)))
        (table (export "table") 3 funcref) (elem (i32.const 0) $one $triple)
        (func $one (param i32) (result i32) (i32.const 1))
        (func $two (export "two") (param i32) (result i32) (i32.const 2))
        (func $pick (param i32) (result i32) (${call} (param i32) (result i32) (i32.const 7) (local.get 0)))
        (func $run (export "run") (param i32) (result i32) (i32.popcnt (call $pick (local.get 0)))))`,
      `const { table, two, run } = load({ triple: (x) => 3 * x });
       console.log(run(0), run(1), table.get(0)(5));
       table.set(0, two);
       console.log(run(0), table.get(0) === two);`,
    );
    const rows = box.query('steps');
    const of = (name) => rows.filter(({ opcode }) => opcode === name);
    assert.deepEqual(
      of(call).map(({ effects }) => effects.at(-1).target),
      [1, 0, 2],
    );
    assert.deepEqual(
      of('i32.popcnt').map(({ inputs, call_id }) => [inputs[0], call_id]),
      [
        [1, 0],
        [21, 1],
        [2, 3],
      ],
    );
    assert.deepEqual(hostEffects(rows), [
      { kind: 'table_write', table: 0, entry: 0, old: 'func[1]', new: 'func[2]', host: true },
    ]);
  });
}

const catchers = {
  'try and catch': 'try (result i32) call $throw i32.const 0 catch $tag end',
  try_table: 'block (result i32) try_table (catch $tag 0) call $throw end i32.const 0 end',
};
for (const [form, body] of Object.entries(catchers)) {
  test(`an exception from JavaScript is caught with its payload by ${form}`, (t) => {
    const box = traced(
      t,
      `(module (import "env" "tag" (tag $tag (param i32))) (import "env" "throw" (func $throw))
        (func (export "run") (result i32) ${body} i32.eqz))`,
      `const tag = new WebAssembly.Tag({ parameters: ['i32'] });
       console.log(load({ tag, throw() { throw new WebAssembly.Exception(tag, [42]); } }).run());`,
    );
    assert.deepEqual(
      box.query('steps').map(({ opcode, inputs }) => [opcode, ...inputs]),
      [['call'], ['i32.eqz', 42]],
    );
  });
}

test('each thread has its own sequence, and verify refuses them', (t) => {
  const box = traced(
    t,
    `(module (import "env" "memory" (memory 1 4 shared))
      (func (export "work") (param $n i32)
        (loop (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))
          (i32.store (i32.const 8) (i32.add (i32.load (i32.const 8)) (i32.const 1)))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
      (func (export "grow") (drop (memory.grow (i32.const 1))) (i32.store (i32.const 70000) (i32.const 9)))
      (func (export "read") (result i32) (i32.add (i32.atomic.load (i32.const 0)) (i32.load (i32.const 70000)))))`,
    `const { Worker, workerData } = require('worker_threads');
     const memory = workerData ?? new WebAssembly.Memory({ initial: 1, maximum: 4, shared: true });
     const { work, grow, read } = load({ memory });
     if (workerData) work(20000), grow();
     else new Worker(__filename, { workerData: memory })
       .on('online', () => work(30000)).on('exit', () => console.log(read()));`,
  );
  const [main, worker] = box.report().sequences;
  assert.notEqual(main.thread, worker.thread);
  const olds = (...choice) =>
    box
      .query('writes', '0', ...choice)
      .filter(({ opcode }) => opcode === 'i32.atomic.rmw.add')
      .map(({ outputs }) => outputs[0]);
  const seen = [...olds('--instance=0'), ...olds(`--thread=${worker.thread}`)];
  assert.deepEqual(
    seen.sort((a, b) => a - b),
    [...Array(50000).keys()],
  );
  assert.deepEqual(box.query('steps', '--last=1', '--instance=0')[0].inputs, [50000, 9]);
  const { status, stderr } = box.run(['query', 'verify']);
  assert.equal(status, 1);
  assert.match(stderr, /no single order/);
});

const wasiScript = `const { WASI } = require('node:wasi');
  const wasi = new WASI({ version: 'preview1', args: ['ledger.wasm', '20'] });
  const bytes = require('fs').readFileSync('ledger.wasm');
  wasi.start(new WebAssembly.Instance(new WebAssembly.Module(bytes), wasi.getImportObject()));`;

/** A sandbox with ledger.wasm, and its trace from the embedded engine. */
function withEmbeddedTrace(t) {
  const box = sandbox(t);
  box.exec('cp', [compile('trace/ledger.c', { flags: ['-O2', '-DQUIET'] }), 'ledger.wasm']);
  box.ok(['trace', '-o', 'embedded', 'ledger.wasm', '20'], { input: 'Ann' });
  return box;
}

test('one program gives the same rows on Wasmtime and on Node', (t) => {
  const box = withEmbeddedTrace(t);
  const command = ['trace', '-o', 'node', '--', process.execPath, box.write('a.cjs', wasiScript)];
  box.ok(command, { input: 'Ann' });
  assert.deepEqual(box.query('node', 'steps'), box.query('embedded', 'steps'));
  assert.match(box.ok(['diff', 'embedded', 'node']).stdout, /the same/);
  box.ok(command, { input: 'Amy' });
  assert.match(box.ok(['diff', 'embedded', 'node']).stdout, /part at step[^]*call .*fd_read/);
});

test('an instrumented module records the same rows through the JavaScript API', (t) => {
  const box = withEmbeddedTrace(t);
  box.ok(['instrument', '--tool', 'trace', 'ledger.wasm', '-o', 'traced.wasm']);
  assert.equal(box.exec(tool('wasm-tools'), ['validate', 'traced.wasm']).stderr, '');
  box.exec('mv', ['traced.wasm', 'ledger.wasm']);
  box.write(
    'a.cjs',
    `const { Recorder } = require(${JSON.stringify(join(root, 'js/index.mjs'))});
     const recorder = new Recorder().install();
     ${wasiScript}
     require('fs').writeFileSync('page', recorder.save());`,
  );
  box.exec(process.execPath, ['a.cjs'], { input: 'Ann' });
  assert.deepEqual(box.query('page', 'steps'), box.query('embedded', 'steps'));
});
