// The rewriter by itself, judged by wasm-tools and V8.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { convert } from '../spec/convert.mjs';
import { needs, runOk, sandbox, shared, stb, tool, wasmscopeBin, wat } from '../support/index.mjs';

const rewriter = (...args) => runOk(join(dirname(wasmscopeBin), 'tests/rewriter'), args).stdout;
const wasmTools = (...args) => runOk(tool('wasm-tools'), args).stdout;

function stress(t, module) {
  const out = sandbox(t).path('out.wasm');
  rewriter('stress', module, out);
  wasmTools('validate', '--features=all', out);
  return out;
}

function instantiate(path, imports = {}) {
  const extra = { func() {}, global: 0, memory: new WebAssembly.Memory({ initial: 1 }) };
  return new WebAssembly.Instance(new WebAssembly.Module(readFileSync(path)), {
    ...imports,
    extra,
  });
}

const named = () =>
  wat(`(module
  (import "env" "log" (func $log (param i32)))
  (memory $heap (export "memory") 1)
  (global $count (mut i32) (i32.const 0))
  (global $entry funcref (ref.func $work))
  (table $calls 1 funcref)
  (elem (i32.const 0) $work)
  (data (i32.const 8) "\\2a")
  (start $init)
  (func $init (global.set $count (i32.const 5)))
  (func $work (export "work") (param $at i32) (result i32) (local $seen i32)
    (local.set $seen (i32.load (local.get $at)))
    (block $done
      (loop $again
        local.get $seen
        (@metadata.code.branch_hint "\\01") br_if $done
        (br $again)))
    (call $log (global.get $count))
    (local.get $seen))
  (func (export "indirect") (result i32) (call_indirect (param i32) (result i32) (i32.const 8) (i32.const 0))))`);

test('renumbering keeps what the module does', (t) => {
  const logged = [];
  const { exports } = instantiate(stress(t, named()), { env: { log: (n) => logged.push(n) } });
  assert.equal(exports.indirect(), 42);
  assert.deepEqual(logged, [5]);
  assert.equal(new Uint8Array(exports.memory.buffer)[8], 42);
  exports.added();
});

test('names and branch hints follow what they name', (t) => {
  const text = wasmTools('print', stress(t, named()));
  for (const expected of [
    /\(func \$work \(;3;\).*\(param \$at i32\).*\n\s+\(local \$seen i32\)/,
    /\(func \$added \(;5;\)/,
    /\(memory \$heap \(;1;\)/,
    /\(global \$count \(;1;\)/,
    /\(global \$entry \(;2;\) funcref ref.func \$work\)/,
    /\(start \$init\)/,
    /i32.load \$heap\n/,
    /block \$done\n\s+loop \$again\n/,
    /branch_hint "\\01"\)\s+br_if \$done\n/,
  ]) {
    assert.match(text, expected);
  }
});

test('custom sections that hold offsets are dropped, and the others stay', (t) => {
  const customs = (path) =>
    [...wasmTools('objdump', path).matchAll(/custom "(.*?)"/g)].map((m) => m[1]);
  const before = customs(stb());
  assert.ok(before.includes('.debug_line'));
  assert.deepEqual(
    customs(stress(t, stb())),
    before.filter((name) => !name.startsWith('.debug_')),
  );
  const library = wat(
    '(module (@custom "dylink.0" (before first) "") (@custom "build_id" "\\01a") (func))',
  );
  assert.match(wasmTools('objdump', stress(t, library)), /^\s*custom "dylink.0".*\n\s*types/);
  assert.deepEqual(customs(stress(t, library)), ['dylink.0']);
});

test('a function with 60,000 probed loads still loads in V8', (t) => {
  const loads = '(local.set 0 (i32.load (local.get 0)))'.repeat(60_000);
  const module = wat(`(module (memory 1) (data (i32.const 0) "\\04\\00\\00\\00\\04")
    (func (export "chase") (result i32) (local i32) ${loads} (local.get 0)))`);
  assert.equal(instantiate(stress(t, module)).exports.chase(), 4);
});

test('the offset map leads from each call and load back to the original', (t) => {
  const offsetsOf = (path, pattern) =>
    [...wasmTools('print', '--print-offsets', path).matchAll(pattern)].map((m) =>
      parseInt(m[1], 16),
    );
  const pattern = /\(;@(\w+) *;\) +(?:call|i32\.load|i64\.store|br_if)\b/g;
  const original = offsetsOf(stb(), pattern);
  const rewritten = offsetsOf(stress(t, stb()), pattern);
  assert.ok(original.length > 1000);
  const mapped = rewriter('map', stb(), ...rewritten.map(String))
    .trim()
    .split('\n')
    .map(Number);
  assert.deepEqual(mapped, [...original, 2 ** 32 - 1]); // the last is the call in the added function
});

test('the disassembler prints the spec suite as wasm-tools does', needs('spec'), () => {
  const plain = (line) =>
    line
      .replace(/ *;;.*|\s*\(;.*?;\)/g, '')
      .replace(/(\(type \d+\)).*?(?= \(catch|$)/, '$1')
      .replace(/^(f\d\d.const) -?(0x|\d).*/, '$1'); // it prints these in hexadecimal
  const seen = new Set();
  const files = readdirSync(join(shared, 'spec'), { recursive: true }).filter((f) =>
    f.endsWith('.wast'),
  );
  for (const file of files) {
    const { dir, valid } = convert(join(shared, 'spec', file));
    const modules = valid.slice(0, 3).map((module) => join(dir, module.file));
    if (!modules.length) continue;
    const ours = rewriter('print', ...modules).split(';;\n');
    modules.forEach((module, i) => {
      const bare = runOk(tool('wasm-tools'), ['strip', '--all', '--wat', module]).stdout;
      const theirs = [...bare.matchAll(/^ {4,}([a-z].*)/gm)].map((m) => plain(m[1]));
      assert.deepEqual(ours[i].split('\n').filter(Boolean).map(plain), theirs, `${file} ${module}`);
      for (const line of theirs) seen.add(line.split(' ')[0]);
    });
  }
  assert.ok(seen.size > 520, `only ${seen.size} instructions were compared`);
});

test('every pass names the first bad function, whichever fault is the easier to see', (t) => {
  const box = sandbox(t);
  box.write('bad.wat', '(module (memory 1) (func i64.const 0 i32.eqz drop) (func call 99))');
  wasmTools('parse', box.path('bad.wat'), '-o', box.path('bad.wasm'));
  for (const name of ['count', 'calls', 'trace', 'check']) {
    const { status, stderr } = box.run(['instrument', '--tool', name, 'bad.wasm', '-o', 'o.wasm']);
    assert.notEqual(status, 0);
    assert.match(stderr, /bad\.wasm: offset 0x\w+: type mismatch: .* in function 0/, name);
  }
});
