// Running commands to their end.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/**
 * @typedef {object} RunOptions
 * @property {string} [cwd]
 * @property {NodeJS.ProcessEnv} [env] Added to ours; `undefined` removes a variable.
 * @property {string | Uint8Array} [input]
 * @property {number} [timeout] In milliseconds. It only guards against hangs, so it is long.
 */

/**
 * Our environment plus `extra`, without the mark that makes a child Node report to our test runner.
 * @param {NodeJS.ProcessEnv} [extra]
 */
export const childEnv = (extra) => ({ ...process.env, NODE_TEST_CONTEXT: undefined, ...extra });

/**
 * Runs a command, whatever its exit status. Throws if it cannot start or hangs.
 * @param {string} command
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 */
export function run(command, args = [], { env, timeout = 600_000, ...options } = {}) {
  const { error, status, signal, stdout, stderr } = spawnSync(command, args, {
    encoding: 'utf8',
    maxBuffer: 1 << 29,
    killSignal: 'SIGKILL',
    env: childEnv(env),
    timeout,
    ...options,
  });
  // EPIPE only means that the command did not read all of its input.
  if (error && /** @type {NodeJS.ErrnoException} */ (error).code !== 'EPIPE') {
    throw new Error(`${command} ${args.join(' ')}: ${error.message}\n${stderr ?? ''}`);
  }
  return { status, signal, stdout, stderr };
}

/**
 * Like `run`, but throws unless the command exits with 0.
 * @param {string} command
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 */
export function runOk(command, args = [], options = {}) {
  const result = run(command, args, options);
  if (result.status !== 0) {
    const end = result.signal ?? `status ${result.status}`;
    throw new Error(
      `${command} ${args.join(' ')} ended with ${end}\n${result.stderr || result.stdout.slice(-4000)}`,
    );
  }
  return result;
}

/**
 * A process that has ended counts as gone, though nobody may have waited for it.
 * @param {number} id
 */
export function isRunning(id) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${id}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
