// For the tests of `profile`.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { compile, program, run, tool, wasmscopeBin } from './index.mjs';

/** @import {Sandbox} from './index.mjs' */

export const MS = 1e6;

/** @type {(name: string, flags?: string[], link?: string[]) => string} */
export const native = (name, flags = ['-g', '-O2', '-fomit-frame-pointer'], link = []) =>
  compile(`profile/${name}.c`, { target: 'native', flags, link });

/** Options for `test` that skip it where `perf` itself may not sample. */
export function needsPerf() {
  const { status } = run(tool('perf'), ['stat', '-e', 'cpu-clock:u', 'true']);
  const skip = status !== 0 && 'needs perf_event_open, which is forbidden here';
  if (skip && process.env.WASMSCOPE_NO_SKIPS) throw new Error(`a test ${skip}`);
  return { skip };
}

/**
 * Runs wasmscope where perf_event_open is forbidden.
 * @param {Sandbox} box
 * @param {string[]} args
 */
export const forbidden = (box, args) => box.exec(native('forbid'), [wasmscopeBin, ...args]);

/**
 * The report's function of that name.
 * @param {any} report
 * @param {string} name
 */
export function named(report, name) {
  /** @type {any[]} */
  const all = report.functions;
  const found = all.filter((each) => each.name === name);
  assert.equal(found.length, 1, `${name} among ${all.slice(0, 20).map((each) => each.name)}`);
  return found[0];
}

/**
 * The time on stacks that match, written from the outermost frame with `;` between frames.
 * @param {Sandbox} box
 * @param {RegExp} pattern
 */
export function timeOn(box, pattern) {
  box.ok(['export', 'wasmscope.wscope', '--format', 'folded', '-o', 'stacks.txt']);
  let sum = 0;
  for (const [, stack, weight] of box.read('stacks.txt').matchAll(/^(.*) (\d+)$/gm)) {
    if (pattern.test(stack)) sum += Number(weight);
  }
  return sum;
}

/** @type {(actual: number, expected: number, within: number, what: string) => void} */
export const assertNear = (actual, expected, within, what) =>
  assert.ok(Math.abs(actual - expected) <= within, `${what}: ${actual}, not ${expected}`);

/** With these, two points are more than five standard errors. */
export const SPLIT = { options: ['--rate', '10000'], rounds: '20000' };

/** @param {any} report Of profile/split.c. */
export function assertSplit(report) {
  const percent = (/** @type {number} */ time) => (100 * time) / report.total;
  // On a busy machine, interrupts and switches take real time, in whichever function is running.
  const kernel = report.functions.find((/** @type {any} */ { name }) => name === '[kernel]');
  const inKernel = kernel?.self ?? 0;
  assert.ok(percent(inKernel) < 10, `${percent(inKernel)}% in the kernel`);
  const ofOwn = (/** @type {number} */ time) => (100 * time) / (report.total - inKernel);
  for (const [name, share] of Object.entries({ seventy: 70, twenty: 20, ten: 10 })) {
    assertNear(ofOwn(named(report, name).self), share, 2, `self of ${name}`);
    assertNear(percent(named(report, name).total), share, 2, `total of ${name}`);
  }
  assertNear(percent(named(report, 'both').total), 30, 2, 'total of both');
  const source = readFileSync(program('profile/split.c'), 'utf8').split('\n');
  const [hottest] = report.lines;
  assert.match(hottest.file, /split\.c$/);
  assert.match(source[hottest.line - 1], /HOT LINE/);
  assertNear(ofOwn(hottest.self), 100, 2, 'the hot line');
  let selves = 0;
  for (const { self } of report.functions) selves += self;
  assert.equal(selves, report.total);
}

/**
 * Waits until the recording that is being written shows a function, then signals the run.
 * @param {Sandbox} box
 * @param {string[]} args
 * @param {string} name
 * @param {NodeJS.Signals} signal
 */
export async function interrupt(box, args, name, signal, child = box.spawn(args)) {
  const ended = once(child, 'exit');
  while (!box.run(['report', '--json']).stdout.includes(`"name":"${name}"`)) {
    assert.equal(child.exitCode, null);
    await sleep(200);
  }
  process.kill(-Number(child.pid), signal);
  return ended;
}
