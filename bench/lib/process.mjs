// Running a command against the clock: whole, or one lap at a time.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { childEnv, isRunning } from '../../tests/support/index.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

const HANG_MS = 10 * 60_000;
const seconds = () => performance.now() / 1000;

/** @type {Set<Run>} A stopped process would outlive us. */
const alive = new Set();
process.on('exit', () => alive.forEach((run) => run.kill()));
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => process.exit(1));

/**
 * A command in a process group of its own. Its `@lap` marks are timed as they arrive here, so that
 * every engine and tool has one clock that it cannot affect.
 */
export class Run {
  marks = 0;
  #stdout = '';
  /** @type {string | undefined} The id of a process that it left to optimise its module. */
  #optimiser;
  #stderr = '';
  #events = new EventEmitter();
  /** @type {string | number | undefined} A status, a signal or why it did not start. */
  #ending;

  /**
   * @param {Sandbox} box
   * @param {string[]} argv
   */
  constructor(box, [command, ...args]) {
    this.command = command;
    this.child = spawn(command, args, {
      cwd: box.dir,
      env: childEnv(box.env),
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    alive.add(this);
    let line = '';
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.#stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => {
      const lines = (line + text).split('\n');
      line = lines.pop() ?? '';
      this.marks += lines.filter((each) => each === '@lap').length;
      this.#optimiser ??= /process (\d+) goes on optimising/.exec(lines.join('\n'))?.[1];
      this.#stderr = (this.#stderr + text).slice(-2000);
      this.#events.emit('change');
    });
    this.child.on('error', (error) => (this.#stderr = error.message));
    this.child.on('close', (status, signal) => {
      alive.delete(this);
      this.#ending = signal ?? status ?? 'an error';
      this.#events.emit('change');
    });
  }

  /** @param {NodeJS.Signals} name */
  #signal(name) {
    try {
      if (alive.has(this) && this.child.pid) process.kill(-this.child.pid, name);
    } catch {
      // It has just ended.
    }
  }

  kill() {
    this.#signal('SIGKILL');
  }

  /** @param {() => boolean} reached */
  async #runUntil(reached) {
    const hang = setTimeout(() => this.kill(), HANG_MS);
    this.#signal('SIGCONT');
    while (!reached() && this.#ending === undefined) await once(this.#events, 'change');
    clearTimeout(hang);
  }

  #failure() {
    return new Error(`${this.command} ended with ${this.#ending}\n${this.#stderr}`);
  }

  /**
   * Lets it run until it has made that many marks, and stops all its threads and processes there.
   * @param {number} marks
   * @returns {Promise<number>} The seconds that it ran.
   */
  async advance(marks) {
    const start = seconds();
    await this.#runUntil(() => this.marks >= marks);
    this.#signal('SIGSTOP');
    if (this.marks < marks) throw this.#failure();
    return seconds() - start;
  }

  /**
   * Lets it run to its end, and gives its output.
   * @param {number[]} [statuses] Any other exit status throws.
   */
  async finish(statuses = [0]) {
    await this.#runUntil(() => false);
    if (!statuses.some((status) => status === this.#ending)) throw this.#failure();
    return this.#stdout;
  }

  /** Waits for the process that it left behind, which would disturb the next measurement. */
  async settle() {
    while (this.#optimiser && isRunning(Number(this.#optimiser))) await sleep(100);
  }
}

/**
 * Runs a command in a sandbox. Gives its wall time in seconds, and its output.
 * @param {Sandbox} box
 * @param {string[]} argv
 * @param {number[]} [statuses] Any other exit status throws.
 */
export async function timed(box, argv, statuses) {
  const start = seconds();
  const run = new Run(box, argv);
  const stdout = await run.finish(statuses);
  const wall = seconds() - start;
  await run.settle();
  return { wall, stdout };
}
