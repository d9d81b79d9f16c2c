// Running wasmscope in a directory of its own.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { deps, wasmscopeBin } from './paths.mjs';
import { childEnv, run, runOk } from './process.mjs';

/** @import {RunOptions} from './process.mjs' */

/** A working directory, with a cache and a temporary directory that no other test sees. */
export class Sandbox {
  #base = mkdtempSync(join(tmpdir(), 'wasmscope-test-'));
  /** @type {import('node:child_process').ChildProcess[]} */
  #children = [];
  dir = join(this.#base, 'work');
  cache = join(this.#base, 'cache');
  tmp = join(this.#base, 'tmp');
  /** @type {Record<string, string>} */
  env = {
    XDG_CACHE_HOME: this.cache,
    TMPDIR: this.tmp,
    WASMSCOPE_DEPS: deps,
    DEBUGINFOD_URLS: '',
    PATH: join(deps, 'bin') + delimiter + process.env.PATH,
  };

  constructor() {
    for (const dir of [this.dir, this.cache, this.tmp]) mkdirSync(dir, { mode: 0o700 });
  }

  /** @param {string} name */
  path(name) {
    return join(this.dir, name);
  }

  /**
   * Writes a file and returns its path.
   * @param {string} name
   * @param {string | Uint8Array} content
   */
  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** @param {string} name */
  read(name) {
    return readFileSync(this.path(name), 'utf8');
  }

  /**
   * Runs another command here, whatever its exit status.
   * @param {string} command
   * @param {string[]} [args]
   * @param {RunOptions} [options]
   */
  exec(command, args = [], options = {}) {
    return run(command, args, this.#options(options));
  }

  /**
   * Runs a script of bash, in which $0 is wasmscope.
   * @param {string} script
   * @param {string[]} args
   */
  shell(script, ...args) {
    return this.exec('bash', ['--norc', '-c', script, wasmscopeBin, ...args]);
  }

  /**
   * Runs wasmscope, whatever its exit status.
   * @param {string[]} args
   * @param {RunOptions} [options]
   */
  run(args, options = {}) {
    const result = this.exec(wasmscopeBin, args, options);
    // A sanitizer's exit status is 1, which a test of bad input would take for success.
    if (/^SUMMARY: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error: /m.test(result.stderr)) {
      throw new Error(`wasmscope ${args.join(' ')}\n${result.stderr}`);
    }
    return result;
  }

  /**
   * Runs wasmscope, and throws unless it exits with 0.
   * @param {string[]} args
   * @param {RunOptions} [options]
   */
  ok(args, options = {}) {
    return runOk(wasmscopeBin, args, this.#options(options));
  }

  /**
   * Starts wasmscope without waiting, as the leader of a process group that ends with the sandbox.
   * @param {string[]} args
   * @param {RunOptions} [options]
   */
  spawn(args, options = {}) {
    const { cwd, env } = this.#options(options);
    const child = spawn(wasmscopeBin, args, { cwd, env: childEnv(env), detached: true });
    this.#children.push(child);
    return child;
  }

  /**
   * `wasmscope report ARGS... --json`, parsed.
   * @param {string[]} args
   */
  report(...args) {
    return JSON.parse(this.ok(['report', ...args, '--json']).stdout);
  }

  /**
   * The rows of `wasmscope query ARGS... --json`, parsed.
   * @param {string[]} args
   */
  query(...args) {
    const lines = this.ok(['query', ...args, '--json']).stdout.split('\n');
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  remove() {
    for (const { pid, exitCode, signalCode } of this.#children) {
      if (pid && exitCode === null && signalCode === null) process.kill(-pid, 'SIGKILL');
    }
    rmSync(this.#base, { recursive: true, force: true, maxRetries: 3 });
  }

  /** @param {RunOptions} options */
  #options(options) {
    return { cwd: this.dir, ...options, env: { ...this.env, ...options.env } };
  }
}

/**
 * A sandbox that is removed when the test `t` ends or, without `t`, when the process does.
 * @param {import('node:test').TestContext} [t]
 */
export function sandbox(t) {
  const box = new Sandbox();
  if (t) t.after(() => box.remove());
  else process.once('exit', () => box.remove());
  return box;
}
