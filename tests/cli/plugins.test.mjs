// Modules inside someone else's host: `instrument --host exports`, and many instances of `--host wasi`.
import assert from 'node:assert/strict';
import {
  appendFileSync,
  closeSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { WASI } from 'node:wasi';
import { cached } from '../support/cache.mjs';
import { pythonEnv } from '../support/components.mjs';
import { compile, compileText, needs, root, runOk, sandbox, tool, wat } from '../support/index.mjs';

const hosts = join(root, 'examples/hosts');
const plugin = () => compile(join(hosts, 'plugin.c'), { target: 'bare', flags: ['-g', '-O1'] });

function instrument(box, module, ...options) {
  box.ok(['instrument', '--host', 'exports', '--tool', ...options, module, '-o', 'plugin.wasm']);
  return new WebAssembly.Module(readFileSync(box.path('plugin.wasm')));
}

/** Appends an instance's piece to the default recording, and gives its size. */
function save(box, { exports }) {
  const piece = exports.wasmscope_save();
  const [address, length] = [Number(piece & 0xffffffffn), Number(piece >> 32n)];
  const bytes = new Uint8Array(exports.wasmscope_memory.buffer, address, length);
  appendFileSync(box.path('wasmscope.wscope'), bytes);
  return length;
}

const counts = (box, ...args) =>
  Object.fromEntries(
    box.report(...args).functions.map(({ name, self, calls }) => [name, [self, calls]]),
  );

/** What `count` finds under Node, which tells it of every trap. */
function countsUnderNode(box, module, requests) {
  const script = `const code = new WebAssembly.Module(fs.readFileSync(${JSON.stringify(module)}));
    const { handle } = new WebAssembly.Instance(code).exports;
    for (let i = 1; i <= ${requests}; i++) try { handle(i); } catch {}`;
  box.ok([
    'count',
    '-o',
    'node.wscope',
    '--',
    process.execPath,
    box.write('node.cjs', `const fs = require('fs'); ${script}`),
  ]);
  return counts(box, 'node.wscope');
}

const goHost = () =>
  join(
    cached(['host.go', readFileSync(join(hosts, 'host.go'))], (scratch) =>
      runOk(tool('go'), ['build', '-buildvcs=false', '-o', join(scratch, 'host'), 'host.go'], {
        cwd: hosts,
      }),
    ),
    'host',
  );

for (const [name, options, command] of [
  ['Wasmtime', needs('python-wasmtime'), () => ['python3', join(hosts, 'host.py')]],
  ['wazero', needs('go'), () => [goHost()]],
]) {
  test(`the example host on ${name} records 1,000 requests exactly`, options, (t) => {
    const box = sandbox(t);
    instrument(box, plugin(), 'count');
    const [program, ...args] = command();
    const { stdout, stderr } = box.exec(
      program,
      [...args, 'plugin.wasm', 'wasmscope.wscope', '1000'],
      { env: pythonEnv },
    );
    const answers = stdout.split('\n');
    assert.deepEqual([answers[26], answers[499], answers.length], ['109', 'trap', 1001], stderr);
    const { traps, warnings, complete } = box.report();
    assert.equal(counts(box).handle[1], 1000);
    assert.deepEqual(counts(box), countsUnderNode(box, plugin(), 1000));
    assert.match(
      readFileSync(join(hosts, 'plugin.c'), 'utf8').split('\n')[traps[0].stack[0].line - 1],
      /1000 \//,
    );
    assert.deepEqual({ warnings, complete }, { warnings: [], complete: true });
    assert.ok(statSync(box.path('wasmscope.wscope')).size < 500 * 1000);
  });
}

test('the module gains two exports and no import, and a piece holds only what changed', (t) => {
  const box = sandbox(t);
  for (const options of [['count'], ['count', '--stacks'], ['calls', '--all'], ['trace']]) {
    rmSync(box.path('wasmscope.wscope'), { force: true });
    const module = instrument(box, plugin(), ...options);
    assert.deepEqual(WebAssembly.Module.imports(module), []);
    assert.deepEqual(
      WebAssembly.Module.exports(module).map(({ name }) => name),
      ['memory', 'handle', 'wasmscope_save', 'wasmscope_memory'],
    );
    // Their pieces are interleaved, and the first of each are identical.
    const instances = [1, 2, 3].map(() => new WebAssembly.Instance(module));
    for (let request = 1; request <= 30; request++) {
      const instance = instances[request % 3];
      if (request <= 3) save(box, instance);
      instance.exports.handle(request);
      assert.ok(save(box, instance) < 500);
      assert.equal(save(box, instance), 0);
    }
    const report = box.report();
    assert.deepEqual([report.complete, report.warnings], [true, []], options.join(' '));
    if (options[0] === 'calls') assert.equal(counts(box).handle[1], 30);
    else assert.deepEqual(counts(box), countsUnderNode(box, plugin(), 30), options.join(' '));
  }
});

test('an instance goes on after a trap, with its stacks right', (t) => {
  const box = sandbox(t);
  const instance = new WebAssembly.Instance(instrument(box, plugin(), 'count', '--stacks'));
  for (let request = 1; request <= 502; request++) {
    if (request === 500) assert.throws(() => instance.exports.handle(request));
    else instance.exports.handle(request);
    save(box, instance);
  }
  assert.deepEqual(counts(box), countsUnderNode(box, plugin(), 502));
  assert.doesNotMatch(box.ok(['export', '--format', 'folded']).stdout, /handle;handle/);
});

test('check and heap work in a plugin', (t) => {
  const box = sandbox(t);
  const source = `#include <stdlib.h>
    __attribute__((export_name("handle"))) void handle(int at) { volatile char *p = malloc(8); p[at] = 1; }`;
  const module = compileText('leaky.c', source, {
    flags: ['-g', '-O1'],
    link: ['-mexec-model=reactor'],
  });
  for (const name of ['heap', 'check']) {
    rmSync(box.path('wasmscope.wscope'), { force: true });
    const instance = new WebAssembly.Instance(instrument(box, module, name));
    // Enough events to fill the buffer between two saves.
    for (let request = 0; request < 100000; request++) instance.exports.handle(request ? 0 : 8);
    save(box, instance);
    const { heap, findings } = JSON.parse(box.run(['report', '--json']).stdout);
    assert.equal(heap.live_bytes, 800000);
    if (findings)
      assert.deepEqual(
        findings.map(({ kind }) => kind),
        ['heap-overflow'],
      );
  }
});

test("pieces in the guest's own memory change nothing that it sees", (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1 3)
    (func (export "size") (result i32) (memory.size))
    (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
    (func (export "any") (result i64) (local $at i32) (local $bits i64)
      (loop $next
        (local.set $bits (i64.or (local.get $bits) (i64.load (local.get $at))))
        (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8)))
                               (i32.shl (memory.size) (i32.const 16)))))
      (local.get $bits)))`);
  const steps = [
    ['size'],
    ['grow', 0],
    ['grow', 1],
    ['any'],
    ['grow', 2],
    ['grow', 1],
    ['any'],
    ['grow', 1],
    ['size'],
  ];
  const plain = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(module)));
  const counted = new WebAssembly.Instance(instrument(box, module, 'count'));
  for (const [name, argument] of steps) {
    assert.equal(counted.exports[name](argument), plain.exports[name](argument), name);
    assert.ok(save(box, counted) > 0);
  }
  assert.equal(counts(box).grow[1], 5);
});

test('a recording finds its module, or says what to bring; a lost piece is noticed', (t) => {
  const box = sandbox(t);
  const instance = new WebAssembly.Instance(instrument(box, plugin(), 'count'));
  const sizes = [1, 2, 3].map((request) => (instance.exports.handle(request), save(box, instance)));
  const whole = readFileSync(box.path('wasmscope.wscope'));
  box.write('gap.wscope', Buffer.concat([whole.subarray(0, sizes[0]), whole.subarray(-sizes[2])]));
  assert.match(box.report('gap.wscope').warnings.join(), /a piece is missing/);

  renameSync(box.path('plugin.wasm'), join(box.tmp, 'away.wasm'));
  assert.equal(counts(box).handle[1], 3, 'from the cache');
  rmSync(box.cache, { recursive: true });
  assert.match(box.run(['report']).stderr, /not here: .*plugin\.wasm.*copy the very file/);
  mkdirSync(box.path('elsewhere'));
  copyFileSync(join(box.tmp, 'away.wasm'), box.path('elsewhere/renamed.wasm'));
  box.write('elsewhere/moved.wscope', whole);
  box.ok(['merge', 'elsewhere/moved.wscope', '-o', 'whole.wscope']);
  rmSync(box.path('elsewhere'), { recursive: true });
  assert.equal(counts(box, 'whole.wscope').handle[1], 3);
});

/** Makes an instance of a module of `--host wasi`, with the sandbox as its directory. */
function wasiInstance(box, t, file) {
  const stdout = openSync('/dev/null', 'w');
  t.after(() => closeSync(stdout));
  const wasi = new WASI({ version: 'preview1', preopens: { '.': box.dir }, stdout });
  const module = new WebAssembly.Module(readFileSync(box.path(file)));
  const instance = new WebAssembly.Instance(module, wasi.getImportObject());
  if (instance.exports._start) wasi.start(instance);
  else wasi.initialize(instance);
  return instance.exports;
}

test('--host wasi adds each instance of a plugin to one recording', (t) => {
  const box = sandbox(t);
  const make = (module, output, ...options) =>
    box.ok(['instrument', '--tool', 'count', '--host', 'wasi', ...options, module, '-o', output]);
  make(plugin(), 'a.wasm');
  const alive = [1, 2, 3].map(() => wasiInstance(box, t, 'a.wasm'));
  for (let request = 1; request <= 30; request++) alive[request % 3].handle(request);
  for (let request = 31; request <= 40; request++) wasiInstance(box, t, 'a.wasm').handle(request);
  assert.deepEqual(counts(box), countsUnderNode(box, plugin(), 40));
  const recording = readFileSync(box.path('wasmscope.wscope'), 'latin1');
  assert.equal(recording.match(/\xf7WSC....MODL/gs).length, 1);

  make(wat('(module (memory 1) (func $other (export "other") nop))', 'other'), 'b.wasm');
  wasiInstance(box, t, 'b.wasm').other();
  assert.equal(counts(box).handle[1], 40);
  assert.equal(box.report().modules.length, 2);
  assert.ok(!existsSync(box.path('wasmscope.wscope.old')));

  make(compile(join(hosts, 'plugin.c'), { target: 'bare', flags: ['-O2'] }), 'a.wasm');
  wasiInstance(box, t, 'a.wasm').handle(1);
  assert.equal(counts(box).handle[1], 1, 'another build starts a new recording');
  assert.equal(counts(box, 'wasmscope.wscope.old').handle[1], 40);

  make(
    compileText('command.c', 'int main(void) { return 0; }'),
    'c.wasm',
    '--append',
    '--record-to',
    'c.wscope',
  );
  for (let run = 0; run < 3; run++) wasiInstance(box, t, 'c.wasm');
  assert.equal(counts(box, 'c.wscope')._start[1], 3);
});
