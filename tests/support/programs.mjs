// Real programs, for tests and benchmarks.
import { copyFileSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cached } from './cache.mjs';
import { compile, program } from './compile.mjs';
import { corpus, deps, root } from './paths.mjs';
import { run } from './process.mjs';

/** @import {BuildOptions} from './compile.mjs' */

/**
 * An include directory with these headers. Its path does not depend on the checkout's, so neither
 * does the cache key of a slow object file.
 * @param {string[]} headers
 */
function includeDir(...headers) {
  return cached(
    headers.map((header) => readFileSync(header)),
    (dir) => headers.forEach((file) => copyFileSync(file, join(dir, basename(file)))),
  );
}

/**
 * The Duktape interpreter. It runs the JavaScript in its first argument, which may call `print`
 * and `printErr`. On WASI, which has no longjmp, a script that throws traps.
 * @param {BuildOptions} [options]
 */
export function duktape({ target = 'wasi', flags = ['-g', '-O2'], ...options } = {}) {
  const shim = target === 'wasi' ? ['-I', includeDir(program('real/wasi-include/setjmp.h'))] : [];
  return compile(['real/duktape_main.c', '/usr/share/duktape/duktape.c'], {
    name: 'duktape',
    target,
    flags: ['-I/usr/share/duktape', ...shim, ...flags],
    ...options,
  });
}

/**
 * stb's PNG codec: `stb [SIDE [ROUNDS]]` compresses a generated picture, reads it back and prints
 * a checksum.
 * @param {BuildOptions} [options]
 */
export function stb({ flags = ['-g', '-O2'], ...options } = {}) {
  return compile('real/stb.c', { flags: ['-I/usr/include/stb', ...flags], ...options });
}

/**
 * Yosys as a WASI command, with the corpus's workload. Needs the corpus. Give it a directory
 * that holds a copy of `input`, as `.`; it writes `output` there.
 */
export const yosys = {
  module: corpus('node_modules/@yowasp/yosys/gen/yosys.core.wasm'),
  input: corpus('yosys.v'),
  output: 'out.v',
  args: [
    '-q',
    '-p',
    'read_verilog yosys.v; proc; opt; memory; opt; alumacc; maccmap; simplemap; opt -full; write_verilog out.v',
  ],
};

/** Ruby, with names and 18 MB of DWARF. Needs the corpus. */
export const rubyModule = corpus('node_modules/@ruby/3.4-wasm-wasi/dist/ruby.debug+stdlib.wasm');

/** The path of a command that runs a WASI module on plain Wasmtime; its source has the usage. */
export function wasmtimeRunner() {
  const lib = join(deps, 'wasmtime/lib');
  return compile(join(root, 'tests/support/wasmtime-fuel.c'), {
    target: 'native',
    flags: ['-O1', '-I', join(deps, 'wasmtime/include')],
    link: ['-L', lib, '-lwasmtime', `-Wl,-rpath,${lib}`],
  });
}

/**
 * Runs a WASI command on Wasmtime with nothing of ours in between. `fuel` is what `_start`
 * consumed, and `instantiationFuel` what went before it.
 * @param {string} module
 * @param {string[]} [args]
 * @param {import('./process.mjs').RunOptions & {dirs?: string[]}} [options] `dirs` as for `--dir`.
 */
export function wasmtimeFuel(module, args = [], { dirs = [], ...options } = {}) {
  const dirArgs = dirs.flatMap((dir) => ['--dir', dir]);
  const result = run(wasmtimeRunner(), ['--fuel', ...dirArgs, module, ...args], options);
  const figures = /fuel: instantiation (\d+), run (\d+)\n$/.exec(result.stderr);
  if (!figures) throw new Error(`${module} did not end normally on Wasmtime\n${result.stderr}`);
  return {
    ...result,
    stderr: result.stderr.slice(0, figures.index),
    instantiationFuel: Number(figures[1]),
    fuel: Number(figures[2]),
  };
}
