// `diff --fail-above` passes only runs that prove something, and no tool reports what it did not measure.
import assert from 'node:assert/strict';
import test from 'node:test';
import { sandbox, wat } from '../support/index.mjs';

const LOOP = `(func $work (param i32)
  (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))`;
const program = (rounds, ending = '') =>
  wat(`(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory (export "memory") 1) ${LOOP}
    (func (export "_start") (call $work (i32.const ${rounds})) ${ending}))`);
const nothing = ['--', process.execPath, '-e', '1'];

function assertGate(box, old, now, status, message = /^/) {
  const result = box.run(['diff', '--fail-above', '2%', old, now]);
  assert.equal(result.status, status, `${old} to ${now}: ${result.stderr}`);
  assert.match(result.stderr, message);
}

for (const name of ['count', 'trace']) {
  test(`${name}: a run that counted nothing, trapped or failed settles no budget`, (t) => {
    const box = sandbox(t);
    for (const [file, ...command] of [
      ['base', program(100)],
      ['more', program(200)],
      ['trapped', program(10, 'unreachable')],
      ['failed', program(10, '(call $exit (i32.const 3))')],
      ['empty', ...nothing],
    ])
      box.run([name, '-o', file, ...command]);
    assertGate(box, 'base', 'base', 0);
    assertGate(box, 'base', 'more', 99);
    assertGate(box, 'failed', 'failed', 0);
    for (const [bad, message] of [
      ['trapped', /trapped ended in a trap/],
      ['failed', /failed failed with an exit status/],
      ['empty', /empty/],
    ]) {
      assertGate(box, 'base', bad, 1, message);
      assertGate(box, bad, 'base', 1, message);
    }
  });
}

test('a trap that ends a Node command fails the gate', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (func (export "run") (drop (i32.const 1)) unreachable))`);
  const script = `new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[1]))).exports.run()`;
  box.run(['count', '-o', 'trapped', '--', process.execPath, '-e', script, module]);
  assertGate(box, 'trapped', 'trapped', 1, /ended in a trap/);
});

test('a plugin has no _start, and its recording is accepted unless it trapped', (t) => {
  const box = sandbox(t);
  const plugin = wat(`(module (memory (export "memory") 1) ${LOOP}
    (func (export "run") (param i32) (if (i32.eqz (local.get 0)) (then unreachable))
      (call $work (local.get 0))))`);
  box.write(
    'host.cjs',
    `const wasi = new (require('node:wasi').WASI)({ version: 'preview1', preopens: { '.': '.' } });
     const compiled = new WebAssembly.Module(require('node:fs').readFileSync('counted.wasm'));
     const instance = new WebAssembly.Instance(compiled, wasi.getImportObject());
     wasi.initialize(instance);
     for (const rounds of process.argv.slice(2)) instance.exports.run(Number(rounds));`,
  );
  for (const [file, ...rounds] of [
    ['base', '100', '100'],
    ['more', '100', '200'],
    ['trapped', '100', '0'],
  ]) {
    const options = ['--tool', 'count', '--host', 'wasi', '--record-to', file];
    box.ok(['instrument', ...options, plugin, '-o', 'counted.wasm']);
    box.exec(process.execPath, ['host.cjs', ...rounds]);
  }
  assertGate(box, 'base', 'base', 0);
  assertGate(box, 'base', 'more', 99);
  assertGate(box, 'base', 'trapped', 1, /ended in a trap/);
});

for (const name of ['count', 'calls', 'heap', 'trace']) {
  test(`${name} gives no figure for a command that ran no module`, (t) => {
    const box = sandbox(t);
    const { stderr } = box.ok([name, ...nothing]);
    for (const text of [stderr, box.ok(['report']).stdout]) {
      assert.match(text, /ran no WebAssembly module/);
      assert.doesNotMatch(text, /\b0\b/);
    }
    assert.doesNotMatch(JSON.stringify({ ...box.report(), status: undefined }), /:0\b/);
  });
}
