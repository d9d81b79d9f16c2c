// The rows of a trace in the embedded engine, against wasm-interp, `count` and the engine itself.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import test from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { compile, duktape, needs, sandbox, tool, wat } from '../support/index.mjs';
import { randomModule } from '../support/random-module.mjs';

/** Traces a run, which must decode to the engine's final state, with as many steps as `count`. */
function traceLikeCount(box, options, args) {
  const { status } = box.run(['count', '-o', 'count.wscope', ...args]);
  assert.equal(box.run(['trace', ...options, ...args]).status, status);
  const report = box.report();
  assert.equal(report.complete, true);
  assert.equal(report.sequences[0].final_state_checked, true);
  assert.equal(report.total, box.report('count.wscope').total);
  return report;
}

const brief = ({ opcode, inputs, outputs }) => [opcode, inputs, outputs];

test('a row has the operands, the results and the effects of its instruction', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1 2) (table 1 funcref) (elem declare func $half)
    (global $g (mut i64) (i64.const 5))
    (func $half (param f32) (result f32) (f32.div (local.get 0) (f32.const 2)))
    (func $run (export "run") (result f32)
      (i32.store offset=4 (i32.const 8) (i32.const -2))
      (global.set $g (i64.shl (i64.load8_u (i32.const 12)) (i64.const 55)))
      (block (table.set (i32.const 0) (ref.func $half)))
      (drop (memory.grow (i32.const 1))) (drop (memory.grow (i32.const 1)))
      (call_indirect (param f32) (result f32) (f32.const 3) (i32.const 0))))`);
  box.ok(['trace', '--invoke', 'run', module]);
  const rows = box.query('steps');
  assert.deepEqual(
    rows.map(({ step }) => step),
    [...rows.keys()],
  );
  const big = `${254n << 55n}`;
  const busy = rows.filter(({ effects }) => effects.length);
  assert.deepEqual(busy.map(brief), [
    ['i32.store', [8, -2], []],
    ['i64.load8_u', [12], [254]],
    ['global.set', [big], []],
    ['table.set', [0, 'func[0]'], []],
    ['memory.grow', [1], [1]],
    ['call_indirect', [3, 0], []],
  ]);
  assert.deepEqual(
    busy.flatMap(({ effects }) => effects),
    [
      { kind: 'write', memory: 0, address: 12, size: 4, old: '00000000', new: 'feffffff' },
      { kind: 'read', memory: 0, address: 12, size: 1, bytes: 'fe' },
      { kind: 'global_write', global: 0, old: 5, new: big },
      { kind: 'table_write', table: 0, entry: 0, old: null, new: 'func[0]' },
      { kind: 'memory_grow', memory: 0, old: 1, new: 2 },
      { kind: 'indirect_call', table: 0, entry: 0, target: 0 },
    ],
  );
  assert.deepEqual(busy[0].immediates, [0, 4, 4]);
  assert.deepEqual(rows.findLast(({ opcode }) => opcode === 'memory.grow').outputs, [-1]);
  const last = rows.at(-1);
  assert.deepEqual([last.function, last.depth, last.call_id], ['half', 1, 0]);
  assert.deepEqual(brief(last), ['f32.div', [3, 2], [1.5]]);
});

test('rows agree with wasm-interp --trace on generated modules', needs('wasm-interp'), (t) => {
  const box = sandbox(t);
  // wasm-interp lowers control flow to instructions of its own.
  const control = /^(br|if|return|drop|alloca|call|catch_drop)/;
  const integers = /^i(32|64)\.(?!const|trunc|reinterpret|load|store)/;
  for (let seed = 1; seed <= 4; seed++) {
    // Its NaNs need not be the engine's, so there are no floats whose bits could steer the run.
    const text = randomModule(seed, ['CORE', 'SIMD'], /^f\d+\S*\.(?!load|store|splat|\w+_lane|eq)/);
    const module = wat(text);
    const theirs = box
      .exec(tool('wasm-interp'), ['--trace', '--run-all-exports', module])
      .stdout.split('\n')
      .map((line) => line.match(/\| (\S+) ?(.*)/))
      .filter((match) => match && !control.test(match[1]))
      .map(([, opcode, rest]) => (integers.test(opcode) ? `${opcode} ${rest}` : opcode));
    box.ok(['trace', '--invoke', 'run', module]);
    const ours = box
      .query('steps')
      .filter(({ opcode }) => !control.test(opcode))
      .map(({ opcode, inputs }) => {
        if (!integers.test(opcode)) return opcode;
        const bits = Number((opcode.match(/_i(\d+)/) ?? opcode.match(/(\d+)/))[1]);
        return `${opcode} ${inputs.map((value) => BigInt.asUintN(bits, BigInt(value))).join(', ')}`;
      });
    assert.ok(ours.length > 5000);
    assert.deepEqual(ours, theirs);
  }
});

test('every derived value is the engine’s on generated modules', (t) => {
  const box = sandbox(t);
  for (let seed = 1; seed <= Number(process.env.WASMSCOPE_SEEDS ?? 6); seed++) {
    const options = seed % 2 ? ['--all-values'] : ['--all-values', '--foreign-writes'];
    const { total } = traceLikeCount(box, options, ['--invoke', 'run', wat(randomModule(seed))]);
    assert.equal(box.query('verify')[0].steps, total);
  }
});

test('modules from wasm-smith decode as they ran', (t) => {
  const box = sandbox(t);
  const script = box.write(
    'call-all.cjs',
    `globalThis.kept = []; // an instance that is collected leaves no final state to compare
    for (const file of process.argv.slice(2)) {
      try {
        kept.push(new WebAssembly.Instance(new WebAssembly.Module(require('fs').readFileSync(file))));
        const { exports } = kept.at(-1);
        for (const func of Object.values(exports)) {
          for (const arg of [0, 3n, null]) try { func(...Array(func.length).fill(arg)); } catch {}
        }
      } catch {}
    }`,
  );
  const limits = `--ensure-termination --max-imports=0 --min-funcs=4 --export-everything=true
    --max-memory32-bytes=262144 --max-memory64-bytes=262144 --memory-max-size-required=true
    --max-table-elements=100 --table-max-size-required=true --min-types=2 --max-memories=2
    --custom-page-sizes-enabled=false --wide-arithmetic-enabled=false --threads-enabled=false
    --compact-imports-enabled=false`.split(/\s+/);
  const count = 4 * Number(process.env.WASMSCOPE_SEEDS ?? 6);
  const files = Array.from({ length: count }, (_, seed) => {
    const input = createHash('shake128', { outputLength: 20_000 }).update(`${seed}`).digest();
    box.exec(tool('wasm-tools'), ['smith', ...limits, '-o', `${seed}.wasm`], { input });
    return `${seed}.wasm`;
  });
  box.ok(['trace', '--all-values', '--', process.execPath, script, ...files]);
  const { sequences } = box.report();
  // An instance whose start function traps has no final state.
  assert.ok(sequences.filter((each) => each.steps && each.final_state_checked).length > count / 4);
  assert.deepEqual(
    sequences.filter(({ end }) => end !== 'finished' && end !== 'trapped'),
    [],
  );
});

test('an interpreter’s run has count’s figures, in a log of under 0.01 byte a step', (t) => {
  const box = sandbox(t);
  const source = 'var s = 0; for (var i = 0; i < 2e4; i++) s += Math.sqrt(i); print(s, 0 / 0)';
  const report = traceLikeCount(box, [], ['--deterministic', duktape(), source]);
  const figures = ({ functions }) =>
    functions.map(({ index, self, calls }) => [index, self, calls]).sort((a, b) => a[0] - b[0]);
  const counted = box.report('count.wscope');
  assert.deepEqual(figures(report), figures(counted));
  assert.deepEqual(report.lines, counted.lines);
  assert.ok(report.sequences[0].log_bytes < report.total / 100);
});

const endings = [
  ['a return', 'run', 0, undefined],
  ['a bad load', 'run', 1, /out of bounds/],
  ['a division by zero', 'run', 2, /divide by zero/],
  ['unreachable', 'run', 3, /unreachable/],
  ['proc_exit', 'run', 4, undefined],
  ['an uncaught exception', 'run', 5, /exception/],
  ['a bad indirect call', 'run', 6, /element|mismatch/],
  ['caught exceptions', 'catching', 5, undefined],
];
for (const [ending, entry, argument, trap] of endings) {
  test(`the last row is exact after ${ending}`, (t) => {
    const box = sandbox(t);
    const args = ['--invoke', entry, compile('count/endings.wat'), `${argument}`];
    const { total } = traceLikeCount(box, [], args);
    const [last] = box.query('steps', '--last=1');
    assert.equal(last.step, total - 1);
    if (trap) assert.match(last.trap, trap);
    else assert.equal(last.trap, undefined);
    if (trap) assert.ok(box.query('state', 'end')[0].stack.length >= 100);
  });
}

test('a stack overflow ends at the call that failed', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (global $calls (mut i32) (i32.const 0))
    (func $f (export "f") (global.set $calls (i32.add (global.get $calls) (i32.const 1))) (call $f)))`);
  assert.equal(box.run(['trace', '--stack-size=256K', '--invoke', 'f', module]).status, 134);
  const [last] = box.query('steps', '--last=1');
  assert.deepEqual([last.opcode, last.trap], ['call', 'call stack exhausted']);
  assert.equal(box.query('state', 'end')[0].globals[0].value, last.depth + 1);
  assert.equal(box.report().sequences[0].final_state_checked, true);
});

test('the bits of a NaN are the engine’s', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (func (export "f") (param f32) (result i32)
    (i32.reinterpret_f32 (f32.min (f32.const -nan:0x1234) (local.get 0)))))`);
  const { stdout } = box.ok(['trace', '--invoke', 'f', module, '1']);
  assert.deepEqual(box.query('steps').at(-1).outputs, [Number(stdout)]);
});

test('--max-size stops the trace, says so, and leaves the run alone', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1) (func (export "f") (result i32) (local i32)
    (loop (drop (memory.grow (i32.const 0)))
      (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 2000000))))
    (local.get 0)))`);
  const { stdout, stderr } = box.ok(['trace', '--max-size=1K', '--invoke', 'f', module]);
  assert.equal(stdout, '2000000\n');
  assert.match(stderr, /stopped at --max-size/);
  const report = box.report();
  assert.deepEqual([report.complete, report.sequences[0].end], [false, 'stopped']);
  // The start and the entry take 5 bytes, and each lap of 10 steps logs 2.
  assert.equal(report.total, 10 * Math.floor((1024 - 5) / 2));
  assert.equal(box.query('steps').length, report.total);
});

for (const signal of ['SIGINT', 'SIGKILL']) {
  test(`${signal} leaves the steps that are certain`, async (t) => {
    const box = sandbox(t);
    const module = wat(`(module
      (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
      (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
      (memory (export "memory") 1) (data (i32.const 0) "\\08\\00\\00\\00\\01\\00\\00\\00!")
      (func $wait (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16))))
      (func (export "_start") (local i32)
        (loop (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 1000))))
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
        (call $wait)))`);
    const child = box.spawn(['trace', module]);
    await once(child.stdout, 'data');
    const lastRow = () => box.run(['query', 'steps', '--last=1']).stdout;
    while (!statSync(box.path('wasmscope.wscope')).size || !/call wait/.test(lastRow())) {
      await setTimeout(200);
    }
    child.kill(signal);
    await once(child, 'exit');
    const report = box.report();
    assert.equal(report.total, 7 * 1000 + 7);
    assert.deepEqual([report.complete, report.sequences[0].end], [false, 'cut']);
  });
}
