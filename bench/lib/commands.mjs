// What a file in bench/cases/ is made of.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached } from '../../tests/support/cache.mjs';
import { runOk, tool, wasmscopeBin, wasmtimeRunner } from '../../tests/support/index.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */
/** @import {Program} from './programs.mjs' */

/**
 * How to run a program. For the steady state, Node uses its optimising compiler from the start.
 * @typedef {{laps: number, steady: boolean}} Mode
 */

/**
 * The command line that runs a program some way, or nothing if that way does not apply to it.
 * @typedef {(program: Program, mode: Mode) => string[] | undefined} Command
 */

/**
 * One way to run the programs. A case file's default export is a list of these.
 * @typedef {object} Case
 * @property {string} name
 * @property {Command} command
 * @property {Command} [baseline] What its time is divided by; `plain` by default.
 * @property {string} [target] Shown beside the result.
 * @property {boolean} [peer] Someone else's tool: it leaves no recording, and only its steady
 *   state is measured.
 * @property {boolean} [slow] Tens of times slower than its baseline, so it gets fewer rounds.
 * @property {number[]} [statuses] The exit statuses that mean success; only 0 by default.
 * @property {(run: Observed) => string | false} [idle] Why the tool had nothing to do on a program,
 *   if so. That program then stays out of its means.
 * @property {(run: Observed) => Record<string, number>} [figures] Further figures, by their
 *   heading. Called after the last round, with that round's files still in the sandbox.
 */

/**
 * @typedef {object} Observed
 * @property {Sandbox} box
 * @property {Program} program
 * @property {number} laps How many the run had, the warm-up included.
 * @property {number} addedSeconds What the case adds to a lap.
 */

/**
 * A measurement that is no slowdown. A case file may export a list of these as `tables`.
 * @typedef {object} Table
 * @property {string} name
 * @property {(options: {box: Sandbox, quick: boolean}) => Promise<string[][]>} measure Gives the
 *   heading row, then the others.
 */

/**
 * @param {Program} program
 * @param {Mode} mode
 * @param {string[]} [flags]
 */
export function nodeCommand(program, { laps, steady }, flags = []) {
  return [process.execPath, ...(steady ? ['--no-liftoff'] : []), ...flags, ...program.args(laps)];
}

/**
 * `--dir` options, the module and its arguments.
 * @param {Program} program
 * @param {Mode} mode
 */
function guest(program, { laps }) {
  const dirs = (program.dirs ?? []).flatMap((dir) => ['--dir', dir]);
  return [...dirs, program.module(), ...program.args(laps)];
}

/**
 * Plain Wasmtime, with options of tests/support/wasmtime-fuel.c, for the embedded programs.
 * @param {string[]} options
 * @returns {Command}
 */
export function wasmtime(...options) {
  return (program, mode) =>
    program.engine === 'embedded'
      ? [wasmtimeRunner(), '--cache', ...options, ...guest(program, mode)]
      : undefined;
}

/**
 * Node with these flags, for the programs that run under it.
 * @param {string[]} flags
 * @returns {Command}
 */
export function node(...flags) {
  return (program, mode) =>
    program.engine === 'node' ? nodeCommand(program, mode, flags) : undefined;
}

/** @type {Command} The program on its engine, with no tool. */
export const plain = (program, mode) => node()(program, mode) ?? wasmtime()(program, mode);

/**
 * `wasmscope TOOL OPTIONS...`, which records to wasmscope.wscope in the sandbox.
 * @param {string[]} words
 * @returns {Command}
 */
export function wasmscope(...words) {
  return (program, mode) => [
    wasmscopeBin,
    ...words,
    ...(program.engine === 'node' ? ['--', ...nodeCommand(program, mode)] : guest(program, mode)),
  ];
}

/** @type {Command} A native build, where we have the source. Valgrind 3.19 cannot read DWARF 5. */
export const native = ({ build, args }, { laps }) =>
  build && [build({ target: 'native', flags: ['-gdwarf-4', '-O2'] }), ...args(laps)];

/**
 * Another command, run by a wrapper such as `perf record` or `valgrind`.
 * @param {string[]} wrapper
 * @param {Command} command
 * @returns {Command}
 */
export function under(wrapper, command) {
  return (program, mode) => {
    const inner = command(program, mode);
    return inner && [...wrapper, ...inner];
  };
}

/** The features that the programs use. Their modules do not all declare them. */
export const binaryenFeatures = [
  '--enable-bulk-memory',
  '--enable-simd',
  '--enable-nontrapping-float-to-int',
];

/**
 * A Node program whose module has been through `wasm-opt FLAGS...`.
 * @param {string[]} flags
 * @param {string} hooks The text of a JavaScript function that gives the added imports:
 *   `(name, getInstance) => value`. It is asked for each import that the program does not supply.
 * @param {string} [fields] Text-format fields to add to the module first.
 * @returns {Command}
 */
export function binaryen(flags, hooks, fields = '') {
  return (program, mode) => {
    if (program.engine !== 'node') return undefined;
    const original = program.module();
    const preload = join(import.meta.dirname, 'swap-module.cjs');
    const dir = cached([readFileSync(original), flags, hooks, fields, preload], (scratch) => {
      const output = join(scratch, 'module.wasm');
      const text = runOk(tool('wasm-tools'), ['print', original]).stdout.trimEnd();
      runOk(tool('wasm-tools'), ['parse', '-o', output], {
        input: `${text.slice(0, -1)}${fields})`,
      });
      runOk(tool('wasm-opt'), [output, ...binaryenFeatures, ...flags, '-o', output]);
      writeFileSync(
        join(scratch, 'preload.cjs'),
        `require(${JSON.stringify(preload)})(__dirname + '/module.wasm', ${hooks});`,
      );
    });
    return nodeCommand(program, mode, ['--require', join(dir, 'preload.cjs')]);
  };
}
