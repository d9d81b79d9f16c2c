// Checks of what a trace gives when it is run again.
import assert from 'node:assert/strict';
import { callTotals } from './calls.mjs';

/** @import {Sandbox} from './index.mjs' */

/**
 * Runs an exported module in V8. It traps unless its memory ends as in the recorded run.
 * @param {Sandbox} box
 * @param {string} file
 */
export function hashOnV8(box, file) {
  const script = `
    const module = new WebAssembly.Module(require('fs').readFileSync(process.argv[1]));
    require('assert').deepEqual(WebAssembly.Module.imports(module), []);
    const { _start, memory_hash } = new WebAssembly.Instance(module).exports;
    _start();
    console.log(String(memory_hash()));`;
  const { status, stdout, stderr } = box.exec(process.execPath, ['-e', script, file]);
  assert.equal(status, 0, stderr);
  return BigInt(stdout);
}

/**
 * The trace's decoder and the probes of `count` find the same steps, and both engines agree.
 * @param {Sandbox} box
 */
export function assertRepeats(box, trace = 'wasmscope.wscope') {
  box.ok(['count', '-q', '-o', 'again.wscope', trace]);
  assert.equal(box.report('again.wscope').total, box.report(trace).total);
  box.ok(['export', '--format', 'wasm', '-o', 'again.wasm', trace]);
  box.ok(['profile', '-q', '-o', 'again.wscope', 'again.wasm']);
  return hashOnV8(box, 'again.wasm');
}

/** @param {{total: number, functions: {name: string, self: number}[]}} report */
const counts = ({ total, functions }) => [total, functions.map(({ name, self }) => [name, self])];

/**
 * What a tool finds that neither time nor JavaScript's frames bear on.
 * @type {[string[], (report: any) => unknown][]}
 */
const FIGURES = [
  [['count'], counts],
  [['calls', '--all', '--no-time'], callTotals],
  [['heap', '--js-stacks=0'], ({ heap }) => [heap?.allocations, heap?.frees, heap?.peak_bytes]],
];

/**
 * Tools find the same in the last recording, a trace, as in a new run of a deterministic command.
 * @param {Sandbox} box
 * @param {string[]} command
 */
export function assertRepeatsLikeLive(box, command) {
  assertRepeats(box);
  for (const [args, figures] of FIGURES) {
    box.ok([...args, '-o', 'live.wscope', '--', ...command]);
    box.ok([...args, '-o', 'again.wscope', 'wasmscope.wscope']);
    assert.deepEqual(figures(box.report('again.wscope')), figures(box.report('live.wscope')));
  }
}
