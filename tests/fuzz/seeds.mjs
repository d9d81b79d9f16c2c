// The fuzzers' first inputs, made from the test programs. Each function gives a list of contents,
// and may leave files that its target reads in the sandbox.
import { readFileSync } from 'node:fs';
import { embedded } from '../support/components.mjs';
import { compile, program, wat } from '../support/index.mjs';
import { uncompressed } from '../support/recording.mjs';
import { stripped } from '../support/symbols.mjs';
import { smith } from './generate.mjs';

const bare = (source, ...flags) => compile(source, { target: 'bare', flags });
const tiny = () => bare('fuzz/tiny.c', '-g', '-O1', '-fno-builtin');
const read = (path) => readFileSync(path);

const legacy = () =>
  wat(`(import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
       (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
       (memory (export "memory") 1) (tag $t (param i32))
       (func (export "_start")
         try try i32.const 0 i32.const 8 call $random throw $t delegate 0
         catch $t i32.const 0 i32.const 0 i32.const 0 call $read drop
         catch_all rethrow 0 end)`);

const wasiCalls = () =>
  wat(`(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
       (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
       (memory (export "memory") 1) (data (i32.const 0) "\\08\\00\\00\\00\\03\\00\\00\\00hi\\n")
       (tag $t (param f64)) (table 1 funcref) (elem (i32.const 0) $throws) (global $g (mut i64) (i64.const 1))
       (func $throws (param v128) (throw $t (f64.const 1.5)))
       (func (export "_start")
         (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
         (global.set $g (i64.extend_i32_u (call $random (i32.const 16) (i32.const 8))))
         (memory.copy (i32.const 40) (i32.const 0) (memory.grow (i32.const 1)))
         (block $caught (try_table (catch_all $caught)
           (call_indirect (param v128) (v128.load (i32.const 8)) (i32.const 0)))))`);

function generated(box, count) {
  return Array.from({ length: count }, (_, seed) => {
    smith(seed, box.path('generated.wasm'));
    return read(box.path('generated.wasm'));
  });
}

function module(box) {
  const written = [tiny(), compile('count/endings.wat'), legacy(), compile('symbols/sum.ts')];
  return [...written.map(read), ...generated(box, 40)];
}

function component() {
  const written = ['nested', 'world', 'bind'].map((name) => compile(`component/${name}.wat`));
  const store = compile('component/store.c', {
    flags: ['-O2'],
    link: ['-mexec-model=reactor', '-Wl,-s'],
  });
  return [...written, embedded(store, program('component/store.wit'), '--wasi-reactor')].map(read);
}

function debug(box) {
  box.write('stripped.wasm', stripped(read(tiny())));
  const versions = ['-gdwarf-3', '-gdwarf-4', '-gdwarf-5'];
  return [tiny(), ...versions.map((flag) => bare('symbols/abi.c', flag, '-O2'))].map(read);
}

function maps(box) {
  const built = compile('symbols/sum.ts');
  box.write('mapped.wasm', stripped(read(built)));
  const map = JSON.parse(read(`${built}.map`));
  const sourcesContent = map.sources.map(() => 'let x;\n');
  const rows = box.ok(['symbolize', '--functions', built]).stdout.trim().split('\n');
  const names = rows.map(JSON.parse).map(({ index, name }) => `${index}:${name}\n`);
  return [
    JSON.stringify({ ...map, sourcesContent }),
    JSON.stringify({ ...map, sourcesContent: undefined, sourceRoot: 'file:///a%20b/..' }),
    names.join(''),
    names.join('').replace(/:.*\n$/, ':_ZN2ns1fIiEEvT_\\28int\\29\r\n'),
  ];
}

/** Makes one recording for each line, and gives them uncompressed. */
function record(box, runs) {
  return runs.map(([tool, ...args]) => {
    const { status, stderr } = box.run([tool, '-o', 'seed.wscope', ...args]);
    if (status === 2 || status === 125) throw new Error(stderr);
    return uncompressed(read(box.path('seed.wscope')));
  });
}

function recording(box) {
  const run = (n) => ['--invoke', 'run', tiny(), n];
  const tools = [
    ['count'],
    ['count', '--stacks'],
    ['trace'],
    ['calls', '--all'],
    ['check'],
    ['heap'],
  ];
  return record(box, [
    ['profile', ...run('32')],
    ['calls', '--all', wasiCalls()],
    ['trace', wasiCalls()],
    ['count', '--weights=fuel', ...run('5')],
    ['trace', '--all-values', ...run('3')],
    ...tools.flatMap((tool) => [
      [...tool, ...run('5')],
      [...tool, ...run('-4')],
    ]),
  ]);
}

function jit() {
  const u32 = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const u64 = (...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
  const entry = (id, ...parts) => {
    const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([u32(id, 16 + body.length), u64(7), body]);
  };
  return [
    '1000 40 JS:*f file:///a.js:3:4\n0x2000 10 JS:g-12-liftoff\n1000 8 _ZN2ns1fIiEEvT_\n' +
      '3000 8 wasm[0]::function[3]::_RNvCs1_4core3fmt\n4000 8 JS:wasm-function[3]-3-turbofan\n',
    Buffer.concat([
      u32(0x4a695444, 1, 40, 62, 0, 1),
      u64(1, 0),
      entry(2, u64(0x1000, 1, 0x1000), u32(3, 0), 'a.c\0'),
      entry(0, u32(1, 1), u64(0x1000, 0x1000, 4, 1), 'f\0code'),
      entry(1, u32(1, 1), u64(0x2000, 0x1000, 0x2000, 4, 1)),
    ]),
  ];
}

const costs = () => ['# gas\n* 1\ni64.* = 2\nmemory.copy, 5, 1\r\nentry: 10\n', 'fuel'];

function suppressions(box) {
  box.run(['check', '-o', 'findings.wscope', '--invoke', 'run', tiny(), '1']);
  return ['# ours\nleak:run\r\nheap-*:fi?l < run\n', '*:tiny.c < *\n'];
}

export default { module, component, debug, maps, recording, jit, costs, suppressions };
