// `calls` under Node: JavaScript re-enters the module, throws into it and survives its traps.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outline, untilStderr } from '../support/calls.mjs';
import { compile, compileText, needs, root, sandbox, wat } from '../support/index.mjs';

/** A script in which `x` is the module's exports, and `host` is what it imports. */
function script(box, body, module = compile('calls/hosted.wat')) {
  return box.write(
    'app.cjs',
    `const assert = require('node:assert/strict');
    const compiled = new WebAssembly.Module(require('node:fs').readFileSync(${JSON.stringify(module)}));
    let host = (n) => n;
    const make = (to = (n) => host(n)) => new WebAssembly.Instance(compiled, { env: { host: to } }).exports;
    const x = make();
    const attempt = (f) => { try { return f(); } catch { return 1; } };
    ${body}`,
  );
}

function trace(t, body, { options = ['--all'], module, flags = [] } = {}) {
  const box = sandbox(t);
  box.ok(['calls', ...options, '--', process.execPath, ...flags, script(box, body, module)]);
  const rows = box.query('calls');
  return { box, rows, log: outline(rows) };
}

test('calls back into the module nest inside the import', (t) => {
  const body = 'host = (n) => x.inner(n) + x.table.get(0)(6); x.outer(3);';
  const { log, rows } = trace(t, body);
  assert.deepEqual(log, [
    'outer(3) = 2',
    '  middle(3) = 6',
    '    host(3) = 6',
    '      inner(3) = 4',
    '        leaf(3) = 4',
    '      shared(6) = 2',
    '        leaf(6) = 2',
    '  leaf(6) = 2',
  ]);
  assert.deepEqual([rows[3].caller, rows[5].caller], [null, null]);
  assert.deepEqual(trace(t, body, { options: ['--only=middle,leaf'] }).log, [
    'middle(3) = 6',
    '  leaf(3) = 4',
    '  leaf(6) = 2',
    'leaf(6) = 2',
  ]);
});

test('what an import throws reaches JavaScript unchanged, and ends each call on its way', (t) => {
  const body = `const error = new Error('mine');
    host = () => { throw error; };
    assert.throws(() => x.outer(1), (thrown) => thrown === error);
    x.leaf(4);`;
  assert.deepEqual(trace(t, body).log, [
    'outer(1) exception',
    '  middle(1) exception',
    '    host(1) exception',
    'leaf(4) = 3',
  ]);
});

test('legacy exceptions are followed through delegate and rethrow', (t) => {
  const module = wat(`(module (tag $e)
    (func $thrower (throw $e))
    (func $delegator try (call $thrower) delegate 0)
    (func $rethrower try (call $delegator) catch_all (rethrow 0) end)
    (func $after)
    (func $run (export "run") try (call $rethrower) catch $e (call $after) end))`);
  assert.deepEqual(trace(t, 'x.run();', { module }).log, [
    'run()',
    '  rethrower() exception',
    '    delegator() exception',
    '      thrower() exception',
    '  after()',
  ]);
});

test('after a trap that JavaScript catches, the next call is outermost again', (t) => {
  const body = `attempt(() => x.inner(0)); x.table.get(0)(1);
    attempt(() => x.through(2)); x.inner(2);
    attempt(() => x.shared(0));`;
  assert.deepEqual(trace(t, body).log, [
    'inner(0) trap',
    '  leaf(0) trap',
    'shared(1) = 12',
    '  leaf(1) = 12',
    'through(2) trap',
    'inner(2) = 6',
    '  leaf(2) = 6',
    'shared(0) trap',
    '  leaf(0) trap',
  ]);
  assert.deepEqual(trace(t, body, { options: ['--only=leaf', '--depth=1'] }).log, [
    'leaf(0) trap',
    'leaf(1) = 12',
    'leaf(2) = 6',
    'leaf(0) trap',
  ]);
});

test('a trap ends only the calls that it unwound', (t) => {
  const caught = 'host = () => attempt(() => x.inner(0)) + x.leaf(6); x.outer(9);';
  assert.deepEqual(trace(t, caught).log, [
    'outer(9) = 4',
    '  middle(9) = 3',
    '    host(9) = 3',
    '      inner(0) trap',
    '        leaf(0) trap',
    '      leaf(6) = 2',
    '  leaf(3) = 4',
  ]);
  const passed = 'host = () => x.leaf(0); attempt(() => x.outer(9)); x.leaf(6);';
  assert.deepEqual(trace(t, passed).log, [
    'outer(9) trap',
    '  middle(9) trap',
    '    host(9) trap',
    '      leaf(0) trap',
    'leaf(6) = 2',
  ]);
});

test('the nesting is right after a stack overflow', (t) => {
  const { rows } = trace(t, 'attempt(() => x.endless(1)); x.endless(0);', {
    options: ['--all', '--no-time'],
  });
  assert.ok(rows.length > 1000 && rows.slice(0, -1).every(({ outcome }) => outcome !== 'return'));
  assert.deepEqual(outline(rows.slice(-1)), ['endless(0) = 0']);
});

test('a function keeps one identity in exports and tables', (t) => {
  const body = 'assert.equal(x.shared, x.table.get(0)); x.table.set(1, x.leaf); x.through(1);';
  const { log, rows } = trace(t, body);
  assert.deepEqual(log, ['through(1) = 12', '  leaf(1) = 12']);
  assert.ok(rows.every(({ outcome }) => outcome === 'return'));
});

test('calls that come back from another instance, through a table, stay nested', (t) => {
  const body = `const other = make((n) => x.inner(n) + x.inner(n));
    x.table.set(1, other.outer); x.through(1);`;
  const { log, rows } = trace(t, body, { options: ['--only=through,inner,outer'] });
  assert.deepEqual(log, ['through(1) = 0', 'outer(1) = 0', '  inner(1) = 12', '  inner(1) = 12']);
  assert.notEqual(rows[0].instance, rows[1].instance);
});

test('threads are merged in order of entry', (t) => {
  const body = `const { Worker, isMainThread } = require('node:worker_threads');
    x.leaf(isMainThread ? 1 : 2);
    if (isMainThread) new Worker(__filename).on('exit', () => x.leaf(3));`;
  const { log, rows, box } = trace(t, body);
  assert.deepEqual(log, ['leaf(1) = 12', 'leaf(2) = 6', 'leaf(3) = 4']);
  assert.notEqual(rows[1].thread, rows[0].thread);
  assert.deepEqual(outline(box.query('calls', `--thread=${rows[1].thread}`)), ['leaf(2) = 6']);
});

test('process.exit inside an import is an exit', (t) => {
  const { log } = trace(t, 'host = () => { x.leaf(1); process.exit(0); }; x.outer(1);', {
    options: ['--only=outer,leaf'],
  });
  assert.deepEqual(log, ['outer(1) exit', '  leaf(1) = 12']);
});

test("WASI is decoded under Node's, whose proc_exit throws", (t) => {
  const box = sandbox(t);
  const app = box.write(
    'app.cjs',
    `const wasi = new (require('node:wasi').WASI)({ version: 'preview1', args: ['files', 'exit'], preopens: { '.': '.' } });
    const compiled = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[2]));
    process.exitCode = wasi.start(new WebAssembly.Instance(compiled, wasi.getImportObject()));`,
  );
  const module = compile('calls/files.c', { flags: ['-O0', '-g'] });
  const command = ['--', process.execPath, app, module];
  assert.equal(box.run(['calls', '--only=path_open,give_up', ...command]).status, 3);
  const [open, exit] = box.query('calls');
  assert.deepEqual([open.decoded[2], open.errno, exit.outcome], ['missing.txt', 'ENOENT', 'exit']);
});

test('calls that JSPI suspends all have their results', (t) => {
  const body = `const y = make(new WebAssembly.Suspending(async (n) => n));
    const outer = WebAssembly.promising(y.outer);
    Promise.all([outer(2), outer(3)]).then((results) => {
      assert.deepEqual(results, [6, 4]);
      y.leaf(12);
    });`;
  const { log, box } = trace(t, body, { flags: ['--experimental-wasm-jspi'] });
  assert.deepEqual([log[0], log.at(-1), log.length], ['outer(2) = 6', 'leaf(12) = 1', 9]);
  assert.ok(log.every((line) => line.includes(' = ')));
  assert.deepEqual(box.report().warnings, []);
});

test('a function that Asyncify resumes is a new call', needs('emcc'), (t) => {
  const box = sandbox(t);
  const source = `#include <emscripten.h>
    __attribute__((noinline)) int nap(int n) { emscripten_sleep(1); return n + 1; }
    int main(int argc, char **argv) { return nap(argc) - 2; }`;
  const app = compileText('nap.c', source, {
    target: 'emscripten',
    flags: ['-O0', '-g2'],
    link: ['-g2', '-sASYNCIFY'],
  });
  box.ok(['calls', '--only=main,nap', '--', process.execPath, app]);
  const rows = box.query('calls');
  assert.deepEqual(
    rows.map((row) => `${row.function} ${row.depth} ${row.outcome}`),
    ['main 0 return', 'nap 1 return', 'main 0 return', 'nap 1 return'],
  );
  assert.deepEqual(rows[3].results, [2]);
  assert.match(box.report().warnings.join(), /Asyncify/);
});

test('--live prints an import that blocks', async (t) => {
  const box = sandbox(t);
  const body = `host = () => require('node:fs').readFileSync(0).length; x.outer(5);`;
  const child = box.spawn(['calls', '--live', '--all', '--', process.execPath, script(box, body)]);
  assert.match(await untilStderr(child, /host\(5\) \.\.\.\n/), /^outer\(5\) \.\.\.\n {2}middle/);
  const rest = untilStderr(child, /\.\.\. host = 2 .*leaf\(2\) = 6 .*\.\.\. outer = 6 /s);
  child.stdin.end('hi');
  await rest;
});

test('an instrumented module records through the Recorder', (t) => {
  const box = sandbox(t);
  box.ok([
    'instrument',
    '--tool=calls',
    '--only=leaf',
    compile('calls/hosted.wat'),
    '-o',
    'out.wasm',
  ]);
  const app = `const fs = require('node:fs');
    const recorder = new (require(${JSON.stringify(`${root}/js/index.mjs`)}).Recorder)();
    recorder.instantiateSync(fs.readFileSync('out.wasm'), { env: { host: (n) => n } }).exports.outer(4);
    fs.writeFileSync('wasmscope.wscope', recorder.save());`;
  assert.equal(box.exec(process.execPath, ['-e', app]).stderr, '');
  assert.deepEqual(outline(box.query('calls')), ['leaf(4) = 3']);
});
