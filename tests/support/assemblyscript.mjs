// AssemblyScript builds, and runs of them under an Rtrace class.
import { readFileSync } from 'node:fs';
import { mock } from 'node:test';
import { compile } from './compile.mjs';

// Rtrace calls performance.now with no receiver, which Node refuses.
performance.now = performance.now.bind(performance);
export const realRtrace = await import('@assemblyscript/rtrace');

export const RTRACE = ['--use', 'ASC_RTRACE=1', '--use', 'ASC_PROFILE=1'];
export const DEBUG = ['--debug', '--sourceMap'];

/**
 * Builds a program of tests/programs/assemblyscript. It imports its memory, since Rtrace asks for
 * that before the start function has returned.
 * @param {string} name
 * @param {string[]} flags
 */
export const assemblyScript = (name, ...flags) =>
  compile(`assemblyscript/${name}.ts`, { flags: ['--importMemory', ...flags] });

/**
 * Calls one export in this process, and gives what the class made of it.
 * @param {any} Rtrace
 * @param {string} path
 * @param {string} name
 * @param {number} [argument]
 */
export function traced(Rtrace, path, name, argument) {
  let memory = new WebAssembly.Memory({ initial: 1 });
  const seen = {
    errors: /** @type {any[]} */ ([]),
    lines: /** @type {string[]} */ ([]),
    collections: 0,
  };
  const rtrace = new Rtrace({
    onerror: (/** @type {Error} */ error, /** @type {unknown} */ info) =>
      seen.errors.push({ error, info }),
    oninfo: (/** @type {string} */ line) => seen.lines.push(line),
    oncollect: () => seen.collections++,
    getMemory: () => memory,
  });
  const imports = rtrace.install({ env: { memory, abort() {}, trace() {}, seed: Date.now } });
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(path)), imports);
  memory = /** @type {WebAssembly.Memory} */ (exports.memory);
  // Rtrace prints each pause of a millisecond.
  const log = mock.method(console, 'log', () => {});
  try {
    const result = /** @type {Function} */ (exports[name])(argument);
    return { ...seen, rtrace, result };
  } finally {
    log.mock.restore();
  }
}
