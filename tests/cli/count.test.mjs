import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import test from 'node:test';
import {
  compile,
  duktape,
  needs,
  program,
  sandbox,
  stb,
  tool,
  wasmtimeFuel,
  wat,
  yosys,
} from '../support/index.mjs';
import { naiveCount } from '../support/naive-count.mjs';

const calls = () => compile('count/calls.c', { flags: ['-g', '-O1', '-mbulk-memory'] });
const named = (report, name) => report.functions.find((func) => func.name === name);

/** The module's own functions, as naiveCount gives them. */
const ownFunctions = (report, imports = 0) =>
  report.functions
    .filter(({ index, calls }) => index >= imports && calls)
    .map(({ index, self, calls }) => ({ index, self, calls }))
    .sort((a, b) => a.index - b.index);

const endings = [
  ['a return', 'run', 0, 0],
  ['a bad load in the middle of a loop', 'run', 1, 134],
  ['a division by zero', 'run', 2, 134],
  ['unreachable', 'run', 3, 134],
  ['proc_exit', 'run', 4, 3],
  ['an uncaught exception', 'run', 5, 134],
  ['a bad indirect call', 'run', 6, 134],
  ['caught exceptions', 'catching', 5, 0],
];
for (const [ending, entry, argument, status] of endings) {
  test(`counts are exact after ${ending}, 100 frames deep`, (t) => {
    const module = compile('count/endings.wat');
    const wasi = { proc_exit: () => assert.fail('exit') };
    const expected = naiveCount(module, { wasi_snapshot_preview1: wasi }, (exports) => {
      if (status) assert.throws(() => exports[entry](argument));
      else exports[entry](argument);
    });
    const box = sandbox(t);
    for (const options of [[], ['--stacks']]) {
      const run = box.run(['count', ...options, '--invoke', entry, module, String(argument)]);
      assert.equal(run.status, status, run.stderr);
      const report = box.report();
      assert.deepEqual(ownFunctions(report, 1), expected);
      assert.equal(
        report.total,
        expected.reduce((sum, func) => sum + func.self, 0),
      );
      assert.deepEqual(
        report.warnings.filter((text) => !/stack is cut/.test(text)),
        [],
      );
    }
  });
}

test('counts are exact when the stack runs out', (t) => {
  const module = wat(`(module
    (func $leaf (param i32) (result i32) (i32.add (local.get 0) (i32.const 1)))
    (func $down (export "down") (param i32) (result i32)
      (i32.add (call $down (call $leaf (local.get 0))) (i32.const 1))))`);
  const box = sandbox(t);
  for (const options of [[], ['--stacks']]) {
    assert.equal(box.run(['count', ...options, '--invoke', 'down', module, '0']).status, 134);
    const [leaf, down] = ownFunctions(box.report());
    assert.ok(down.calls > 1000);
    assert.equal(leaf.self, 3 * leaf.calls);
    assert.equal(down.self, 2 * down.calls + leaf.calls); // no call of $down ever returned
  }
});

test('generated modules count as a naive counter says, traps and all', (t) => {
  const box = sandbox(t);
  const callAll = (exports) => {
    for (const [name, func] of Object.entries(exports)) {
      if (typeof func !== 'function' || name.startsWith('naive.')) continue;
      try {
        func();
      } catch {
        return; // only a trap that ends the run is sure to be recorded
      }
    }
  };
  box.write(
    'run.cjs',
    `const module_ = new WebAssembly.Module(require('fs').readFileSync('m.wasm'));
    const { exports: all } = new WebAssembly.Instance(module_, {});
    for (const func of Object.values(all)) if (typeof func === 'function') func();`,
  );
  let compared = 0;
  for (let seed = 1; seed <= Number(process.env.WASMSCOPE_SEEDS ?? 25); seed++) {
    let state = seed;
    box.write(
      'seed',
      Uint8Array.from({ length: 6000 }, () => (state = (state * 48271) % 2147483647) >> 8),
    );
    const made = box.exec(tool('wasm-opt'), [
      '-ttf',
      'seed',
      '--enable-multivalue',
      '--enable-tail-call',
      '--enable-bulk-memory',
      '--enable-sign-ext',
      '-o',
      'fuzzed.wasm',
    ]);
    assert.equal(made.status, 0, made.stderr);
    // With no imports and no parameters, each export runs the same way anywhere.
    const text = box
      .exec(tool('wasm-tools'), ['print', 'fuzzed.wasm'])
      .stdout.replace(
        /\(import "[^"]*" "[^"]*" (\(func .*?)\)\)$/gm,
        (_, func) => `${func}${/result/.test(func) ? ' unreachable' : ''})`,
      )
      .replace(/^ {2}\(export "(?![^"]*invoker)[^"]*" .*$/gm, '');
    copyFileSync(wat(text), box.path('m.wasm'));
    const expected = naiveCount(box.path('m.wasm'), {}, callAll);
    box.run(['count', ...(seed % 2 ? [] : ['--stacks']), '--', 'node', 'run.cjs']);
    assert.deepEqual(ownFunctions(box.report()), expected, `seed ${seed}`);
    compared += expected.length;
  }
  assert.ok(compared > 50, `only ${compared} functions ran`);
});

test('branches that carry values are counted', (t) => {
  const module = wat(`(module
    (type $pair (func (param i32) (result i32)))
    (func $pick (param $n i32) (result i32)
      (block $a (result i32)
        (block $b (result i32)
          (block $c (result i32)
            (br_if $a (i32.const 1) (i32.eqz (i32.rem_u (local.get $n) (i32.const 7))))
            (br_if $b (i32.eqz (i32.rem_u (local.get $n) (i32.const 11))))
            (br_if $c (i32.eqz (i32.rem_u (local.get $n) (i32.const 13))))
            (br_table $a $b $c $b 3 (i32.rem_u (local.get $n) (i32.const 5))))
          (if (type $pair) (i32.and (local.get $n) (i32.const 1)) (then (i32.clz))))
        (i32.add (i32.const 2)))
      (block $null (param i32) (result i32)
        (drop (br_on_null $null (select (result i31ref) (ref.i31 (i32.const 1)) (ref.null i31) (i32.and (local.get $n) (i32.const 2)))))
        (i32.popcnt)))
    (func (export "run") (local $n i32)
      (loop $next
        (drop (call $pick (local.get $n)))
        (br_if $next (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 1000))))))`);
  const box = sandbox(t);
  box.ok(['count', '--invoke', 'run', module]);
  assert.deepEqual(
    ownFunctions(box.report()),
    naiveCount(module, {}, (exports) => exports.run()),
  );
});

test('a function too large for inline counters is still counted', (t) => {
  const branches = '(if (local.get 0) (then (nop)))'.repeat(450_000);
  const module = wat(`(module (func (export "run") (param i32) ${branches}))`);
  const box = sandbox(t);
  box.write(
    'run.cjs',
    `const bytes = require('fs').readFileSync(process.argv[2]);
    new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.run(1);`,
  );
  box.ok(['count', '--', 'node', 'run.cjs', module]);
  const { total, warnings } = box.report();
  assert.deepEqual({ total, warnings }, { total: 900_000, warnings: [] });
});

test('fuel equals what Wasmtime consumes, to the unit', (t) => {
  const box = sandbox(t);
  // No sort: Duktape picks its pivots by the clock.
  const script =
    'var a = []; for (var i = 0; i < 3000; i++) a.push(String(i * 7919 % 1009)); print(JSON.stringify(a).replace(/7/g, "x").length)';
  const started = wat(`(module (memory (export "memory") 1) (start $grow)
    (func $grow (drop (memory.grow (i32.const 3)))) (func (export "_start") (call $grow)))`);
  for (const [module, ...args] of [
    [stb(), '64'],
    [duktape(), script],
    [calls(), '123457'],
    [started],
  ]) {
    const { fuel, instantiationFuel, stdout } = wasmtimeFuel(module, args);
    assert.equal(box.ok(['count', '--weights', 'fuel', module, ...args]).stdout, stdout);
    const { unit, total } = box.report();
    assert.deepEqual({ unit, total }, { unit: 'fuel', total: fuel + instantiationFuel }, module);
  }
});

test('a file of costs weighs opcodes, entries and lengths', (t) => {
  const module = wat(`(module (memory 1)
    (func (export "run") (param i32)
      (memory.fill (i32.const 0) (i32.const 0) (local.get 0))
      (memory.fill (i32.const 0) (i32.const 0) (i32.const 7))
      (drop (i64.mul (i64.const 2) (i64.const 3)))))`);
  const box = sandbox(t);
  const gasOf = (costs) => {
    box.write('costs.txt', costs);
    box.ok(['count', '--weights', 'costs.txt', '--invoke', 'run', module, '100']);
    return box.report().total;
  };
  const expected = 1000 + 2 * 5 + 3 * 107 + 3 * 20;
  assert.equal(gasOf('* 0\nentry 1000\nmemory.fill 5 3 # per byte\ni64.* 20\n'), expected);
  assert.equal(
    gasOf('\ufeffOpcode,Cost\r\nDEFAULT,0\r\n\r\nentry,1000\r\n"Memory.Fill",5,3\r\ni64.*,20'),
    expected,
  );
  assert.equal(gasOf('# gas\r* 0\rentry 1000.0\rmemory.fill 5 3\ri64.* 20'), expected);
  assert.equal(gasOf('i64.mul = 10'), 11 + 10);

  for (const [costs, message] of [
    ['\ni32.ad 1', /costs.txt: line 2: 'i32.ad' matches no instruction.*i32.add/],
    ['i32.add 1.5', /line 1: a cost is a whole number/],
    ['i32.add,1,5', /line 1: 'i32.add' has no length/],
    ['entry 1,000', /line 1: write a cost with nothing between its digits, as in: 1000/],
    ['memory.grow 1,200', /as in: 1200/],
    ['memory.grow,"1,200"', /as in: 1200/],
    ['# nothing yet\n', /costs.txt has no costs/],
    ['i32.add', /line 1: expected an instruction, its cost/],
  ]) {
    box.write('costs.txt', costs);
    const run = box.run(['count', '--weights', 'costs.txt', module]);
    assert.equal(run.status, 125);
    assert.match(run.stderr, message);
  }
});

test('lines, calls and the targets of indirect calls are attributed', (t) => {
  const box = sandbox(t);
  box.ok(['count', calls()]);
  const report = box.report();
  assert.equal(named(report, 'work').calls, 6);
  const source = readFileSync(program('count/calls.c'), 'utf8').split('\n');
  const hot = source.findIndex((line) => line.includes('the hot line')) + 1;
  const { self } = report.lines.find(({ file, line }) => file.endsWith('calls.c') && line === hot);
  assert.ok(self >= 5 * 3030 && self < named(report, 'work').self, `${self}`);

  box.ok(['export', 'wasmscope.wscope', '--format', 'callgrind', '-o', 'out']);
  const ids = new Map();
  const callsOf = {};
  for (const [, id, name, count] of box
    .read('out')
    .matchAll(/^c?fn=\((\d+)\)(?: (.*))?(?:\ncalls=(\d+))?/gm)) {
    if (name) ids.set(id, name);
    if (count && /^step/.test(ids.get(id)))
      callsOf[ids.get(id)] = (callsOf[ids.get(id)] ?? 0) + Number(count);
  }
  assert.deepEqual(callsOf, { step1: 1, step2: 2, step3: 3, step4: 4, step5: 5, step6: 6 });
});

test('--stacks keeps calling contexts apart, and changes no self figure', (t) => {
  const box = sandbox(t);
  box.ok(['count', calls()]);
  const flat = box.report();
  box.ok(['count', '--stacks', calls()]);
  const report = box.report();
  assert.deepEqual(ownFunctions(report), ownFunctions(flat));
  const byLine = ({ lines }) =>
    new Map(lines.map(({ file, line, self }) => [`${file}:${line}`, self]));
  assert.deepEqual(byLine(report), byLine(flat));
  const [light, heavy, work, fib] = ['light', 'heavy', 'work', 'fib'].map((name) =>
    named(report, name),
  );
  assert.equal(light.total - light.self + heavy.total - heavy.self, work.self);
  assert.ok(heavy.total > 50 * light.total);
  assert.equal(fib.total, fib.self);
});

test('--stacks starts each call from JavaScript at the root, also after an exception', (t) => {
  const module = wat(`(module
    (import "env" "fail" (func $fail))
    (func $inner (call $fail))
    (func $throws (export "throws") (call $inner))
    (func $panic (unreachable))
    (func $panics (export "panics") (call $panic))
    (func $tail (result i32) (i32.const 1))
    (func $after (export "after") (result i32) (return_call $tail)))`);
  const box = sandbox(t);
  box.write(
    'run.cjs',
    `const bytes = require('fs').readFileSync(process.argv[2]);
    const env = { fail() { throw new Error('no'); } };
    const { throws, panics, after } = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env }).exports;
    for (const func of [throws, after, panics, after, throws]) try { func(); } catch {}`,
  );
  box.ok(['count', '--stacks', '--', 'node', 'run.cjs', module]);
  box.ok(['export', 'wasmscope.wscope', '--format', 'folded', '-o', 'out']);
  assert.deepEqual(box.read('out').trim().split('\n').sort(), [
    'after 2',
    'panics 1',
    'panics;panic 1',
    'tail 2',
    'throws 2',
    'throws;inner 2',
  ]);
});

test(
  'Yosys writes the same netlist, and uses the fuel that it does on Wasmtime',
  needs('corpus'),
  (t) => {
    if (!process.env.CI) return t.skip('it compiles 28 MB of code twice; CI runs it');
    const box = sandbox(t);
    copyFileSync(yosys.input, box.path('yosys.v'));
    const { fuel } = wasmtimeFuel(yosys.module, yosys.args, { dirs: ['.'], cwd: box.dir });
    const netlist = box.read(yosys.output);
    box.write(yosys.output, '');
    const { stderr } = box.ok([
      'count',
      '--weights',
      'fuel',
      '--dir',
      '.',
      yosys.module,
      ...yosys.args,
    ]);
    assert.equal(box.read(yosys.output), netlist);
    assert.match(stderr, /func\[\d+\]/);
    // It times its passes, so Wasmtime's own figure moves by some hundreds in a billion.
    const { total } = box.report();
    assert.ok(Math.abs(total - fuel) < 10_000, `${total} against ${fuel}`);
  },
);

test('counts are exact after a swallowed trap, and after an exception from an import', (t) => {
  const module = wat(`(module
    (import "env" "poke" (func $poke (param i32)))
    (func $divide (param i32) (result i32)
      (call $poke (local.get 0))
      (i32.add (i32.div_u (i32.const 10) (local.get 0)) (i32.const 1)))
    (func (export "run") (param i32) (result i32) (i32.clz (call $divide (local.get 0)))))`);
  const box = sandbox(t);
  box.write(
    'run.cjs',
    `const bytes = require('fs').readFileSync(process.argv[2]);
    const env = { poke(n) { if (n === 1) throw new Error('no'); } };
    const { run } = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env }).exports;
    for (const n of process.argv.slice(3)) try { run(n); } catch {}`,
  );
  box.ok(['count', '--', 'node', 'run.cjs', module, '2', '1', '2']);
  assert.deepEqual([box.report().total, box.report().warnings], [10 + 4 + 10, []]);
  box.ok(['count', '--', 'node', 'run.cjs', module, '2', '0', '2']);
  assert.deepEqual([box.report().total, box.report().warnings], [10 + 7 + 10, []]);
});
