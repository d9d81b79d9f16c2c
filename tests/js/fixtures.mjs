// Small modules whose instruction counts are known, and ways to run scripts that load them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { sandbox, wat } from '../support/index.mjs';

/** `spin(n)` runs five instructions a turn. `boom(0)` traps at its third, before four more. */
export const SPIN = `(module
  (memory (export "memory") 1)
  (func $spin (export "spin") (param i32)
    (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
  (func $boom (export "boom") (param i32) (result i32)
    (i32.add (i32.add (i32.div_u (i32.const 1) (local.get 0)) (i32.const 1)) (i32.const 1))))`;
export const PER_TURN = 5;
export const BEFORE_TRAP = 3;

/** Defines `bytes` and `make()`, which gives the exports of a new instance. */
export const PRELUDE = `
  const bytes = require('fs').readFileSync(__dirname + '/spin.wasm');
  const make = () => new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
`;

/** A sandbox with spin.wasm, and `script` after the prelude as app.cjs. */
export function project(t, script) {
  const box = sandbox(t);
  box.write('spin.wasm', readFileSync(wat(SPIN)));
  box.write('app.cjs', PRELUDE + script);
  return box;
}

export const COUNT_APP = ['count', '--quiet', '--', process.execPath, 'app.cjs'];

/** Asserts that the recording is whole and holds exactly that many turns of `spin`. */
export function assertTurns(box, turns) {
  const { total, complete, warnings } = box.report();
  assert.deepEqual(
    { total, complete, warnings },
    { total: turns * PER_TURN, complete: true, warnings: [] },
  );
}

/** Starts wasmscope, and resolves once the application has printed something. */
export async function started(box, args) {
  const child = box.spawn(args);
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) child[name].on('data', (data) => (output[name] += data));
  const ended = once(child, 'close').then(([status, signal]) => ({ status, signal, ...output }));
  await Promise.race([once(child.stdout, 'data'), ended]);
  return { pid: child.pid, ended };
}

/** The path of the one module in the preload's cache. */
export function cachedModule(box) {
  const cache = join(box.cache, 'wasmscope/node-modules');
  const [entry, ...others] = readdirSync(cache).filter((name) => name.endsWith('.module'));
  assert.deepEqual(others, []);
  return join(cache, entry);
}

/** Makes `bytes` the instrumented form of that module. */
export function plantInCache(box, bytes) {
  const entry = readFileSync(cachedModule(box));
  const head = entry.subarray(0, 4 + entry.readUInt32LE() + 4);
  head.writeUInt32LE(crc32(bytes), head.length - 4);
  writeFileSync(cachedModule(box), Buffer.concat([head, bytes]));
}
