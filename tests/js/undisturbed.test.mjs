// What works without wasmscope works with it: Node on its own is the oracle.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { sandbox, wat } from '../support/index.mjs';

const TOOLS = [
  ['count'],
  ['count', '--stacks'],
  ['calls'],
  ['calls', '--all'],
  ['heap'],
  ['check'],
  ['trace'],
];
const LOAD = `const read = (name) => require('fs').readFileSync(name + '.wasm');
  const load = (name, imports, options) =>
    new WebAssembly.Instance(new WebAssembly.Module(read(name), options), imports).exports;`;

function project(t, modules, script) {
  const box = sandbox(t);
  for (const [name, text] of Object.entries(modules)) {
    box.write(`${name}.wasm`, readFileSync(wat(text)));
  }
  box.write('app.cjs', LOAD + script);
  return box;
}

/** The application's output under a tool, whatever verdict `check` gives. */
const output = (box, args, ...more) =>
  box.run([...args, '-q', '--', process.execPath, 'app.cjs', ...more]).stdout;

const hopper = (call) => `(module
  (type $hop (func (param i32) (result i32)))
  (import "peer" "hop" (func $peer (type $hop)))
  (memory 1)
  ${call.includes('indirect') ? '(table funcref (elem $peer))' : ''}
  (func $hop (export "hop") (type $hop)
    (if (i32.eqz (local.get 0)) (then (return (i32.const 7))))
    (i32.sub (local.get 0) (i32.const 1))
    (${call})))`;
const RETURNER = `(module
  (type $hop (func (param i32) (result i32)))
  (table (export "table") 1 funcref)
  (func (export "hop") (type $hop) (return_call_indirect (type $hop) (local.get 0) (i32.const 0))))`;

for (const call of ['return_call $peer', 'return_call_indirect (type $hop) (i32.const 0)']) {
  test(`a loop of ${call.split(' ')[0]} through an import keeps constant stack`, (t) => {
    const box = project(
      t,
      { front: hopper(call), back: RETURNER },
      `const peer = load('back');
      const { hop } = load('front', { peer });
      peer.table.set(0, hop);
      console.log(hop(2e5));`,
    );
    for (const args of TOOLS) {
      assert.equal(output(box, args), '7\n', args.join(' '));
      if (args[0] !== 'count' && args[0] !== 'trace') continue;
      const { total, warnings } = box.report();
      const perTurn = call.includes('indirect') ? 11 : 10;
      assert.deepEqual({ total, warnings }, { total: 2e5 * perTurn + 5, warnings: [] });
    }
  });
}

test('calls has the results of an import that a tail call reached', (t) => {
  const script = `const { hop } = load('front', { peer: { hop: (n) => n * 2 } });
    for (let i = 0; i < 40; i++) hop(4);`;
  const box = project(t, { front: hopper('return_call $peer') }, script);
  output(box, ['calls']);
  assert.deepEqual(box.query('calls').at(-1).results, [6]);
});

test('recursion that fits without probes fits with them', (t) => {
  const deep = `(module (memory 1)
    (func $down (export "down") (param i32) (result i32)
      (if (result i32) (local.get 0)
        (then (i32.add (call $down (i32.sub (local.get 0) (i32.const 1))) (i32.load (i32.const 2048))))
        (else (i32.const 0)))))`;
  const script = `const { isMainThread, Worker } = require('worker_threads');
    const { down } = load('deep');
    const fits = (n) => { try { return down(n), true; } catch { return false; } };
    const given = JSON.parse(process.env.DEPTHS ?? 'null')?.[Number(!isMainThread)];
    let depth = 0;
    for (let step = 1 << 18; !given && step > 16; step >>= 1) if (fits(depth + step)) depth += step;
    require('fs').writeSync(1, (given ? fits(given) : depth) + ' ');
    if (isMainThread) new Worker(__filename);`;
  const box = project(t, { deep }, script);
  // One compiler, so that the depth does not depend on when V8 optimises.
  const args = ['--liftoff-only', 'app.cjs'];
  const depths = box.exec(process.execPath, args).stdout.trim().split(' ');
  assert.ok(depths[1] > 5000);
  const env = { DEPTHS: `[${depths}]` };
  const direct = [process.execPath, ...args];
  const runs = [
    ...TOOLS.map((tool) => [tool, direct]),
    [['trace'], ['sh', '-c', 'node --liftoff-only app.cjs']],
    [
      ['trace'],
      [process.execPath, '-e', 'child_process.fork("app.cjs", { execArgv: ["--liftoff-only"] })'],
    ],
  ];
  for (const [tool, command] of runs) {
    const { stdout } = box.run([...tool, '-q', '--', ...command], { env });
    assert.equal(stdout, 'true true ', [...tool, ...command].join(' '));
  }
});

test('WASI is never given address 0', (t) => {
  const lister = `(module
    (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "_start") (drop (call $args (i32.const 2048) (i32.const 4096)))))`;
  const script = `const wasi = new (require('wasi').WASI)({
      version: 'preview1', args: ['app'], preopens: { '.': '.' } });
    const pointers = { args_sizes_get: 0, clock_time_get: 2 };
    const calls = { ...wasi.wasiImport };
    for (const [name, at] of Object.entries(pointers)) {
      calls[name] = (...args) => (console.log(name, args[at] > 0), wasi.wasiImport[name](...args));
    }
    const compiled = new WebAssembly.Module(read(process.argv[2]));
    wasi.start(new WebAssembly.Instance(compiled, { wasi_snapshot_preview1: calls }));`;
  const box = project(t, { lister }, script);
  assert.equal(output(box, ['trace'], 'lister'), 'args_sizes_get true\n');
  box.ok(['instrument', '--tool', 'count', '--host', 'wasi', 'lister.wasm', '-o', 'own.wasm']);
  assert.match(box.exec(process.execPath, ['app.cjs', 'own']).stdout, /^(clock_time_get true\n)+$/);
});

test('built-in imports and streaming leave stack traces as they are', (t) => {
  const strings = `(module
    (import "wasm:js-string" "length" (func $length (param externref) (result i32)))
    (import "env" "log" (func $log))
    (func $inner (param externref) (result i32) (call $log) (call $length (local.get 0)))
    (func (export "size") (param externref) (result i32) (call $inner (local.get 0))))`;
  const script = `const response = new Response(read('strings'), {
      headers: { 'content-type': 'application/wasm' } });
    Object.defineProperty(response, 'url', { value: 'https://example.test/strings.wasm' });
    const log = () => console.log(new Error().stack.split('\\n').slice(2, 4));
    WebAssembly.instantiateStreaming(response, { env: { log } }, { builtins: ['js-string'] })
      .then(({ instance: { exports: { size } } }) => console.log(size.name, size('four')));`;
  const box = project(t, { strings }, script);
  const { stdout } = box.exec(process.execPath, ['app.cjs']);
  assert.match(stdout, /example\.test\/strings\.wasm:wasm-function\[2\][^]*\n3 4\n/);
  for (const args of [['count'], ['calls'], ['trace']]) assert.equal(output(box, args), stdout);
});
