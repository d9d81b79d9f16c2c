// Runs a script on an engine, in a process of its own, and gives an outcome for each command.
import { execFile, fork } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { deps, wasmscopeBin } from '../support/index.mjs';

const HANG_MS = 300_000;
const driverPath = join(dirname(wasmscopeBin), 'spec-driver');

/** Runs the C driver (see driver/main.c), and parses what it prints. */
export async function driver(...args) {
  const options = { maxBuffer: 1 << 28, timeout: HANG_MS, killSignal: 'SIGKILL' };
  try {
    return JSON.parse((await promisify(execFile)(driverPath, args, options)).stdout);
  } catch (error) {
    throw new Error(`${error.signal ?? ''} ${error.message}`.trim(), { cause: error });
  }
}

/** Node takes longer to start than most scripts to run, so its processes are used again. */
const idleNodes = [];

function onNode(job) {
  const child =
    idleNodes.pop() ?? fork(join(import.meta.dirname, 'node-runner.mjs'), { execArgv: [] });
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => child.kill('SIGKILL'), HANG_MS);
    child.once('exit', (status, signal) => {
      clearTimeout(timer);
      reject(new Error(`Node ended with ${signal ?? `status ${status}`}`));
    });
    child.once('message', (outcomes) => {
      clearTimeout(timer);
      idleNodes.push(child.removeAllListeners('exit'));
      resolve(outcomes);
    });
    child.send(job);
  });
}

export function stopEngines() {
  for (const child of idleNodes.splice(0)) child.disconnect();
}

const sources = (...names) => names.map((name) => readFileSync(join(import.meta.dirname, name)));

/**
 * `run(dir, out, args)` runs the script in `dir`. With `args`, a pass, it leaves N.wasm and N.wscope
 * in `out` for the module of command N. `key` is what a run without a pass depends on.
 */
export const engines = {
  wasmtime: {
    key: () => [
      readFileSync(join(deps, 'stamps/wasmtime-library')),
      ...sources('driver/script.c', 'driver/values.c'),
    ],
    run: (dir, out, args) => (args ? driver('run', dir, out, ...args) : driver('run', dir)),
  },
  node: {
    key: () => [process.version, ...sources('node-runner.mjs', 'node-call.mjs')],
    async run(dir, out, args) {
      const refusals = args && (await driver('rewrite', dir, out, ...args));
      return onNode({ dir, out, refusals });
    },
  },
};
