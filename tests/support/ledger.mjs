// Compares the report of a run whose event log was cut with that of one that kept every event.
import assert from 'node:assert/strict';
import { compile } from './compile.mjs';

/** @import {Sandbox} from './sandbox.mjs' */

/** tests/programs/check/server.c, without its main. */
export const serverLibrary = () =>
  compile('check/server.c', { flags: ['-g', '-O2', '-DLIBRARY'], link: ['-mexec-model=reactor'] });

/**
 * A report without its times, and with its lists in an order of their own.
 * @param {any} value
 * @returns {any}
 */
function timeless(value) {
  if (Array.isArray(value)) return value.map((item) => JSON.stringify(timeless(item))).sort();
  if (typeof value !== 'object' || !value) return value;
  const varies = /_ms$|^(timeline|events_left_out|longest_pause_stack|warnings|command|started)$/;
  const kept = Object.entries(value).filter(([key]) => !varies.test(key));
  return Object.fromEntries(kept.map(([key, item]) => [key, timeless(item)]));
}

/**
 * Gives the report of the last run.
 * @param {Sandbox} box
 * @param {string[]} command The tool, and all that follows it.
 * @param {number[]} limits
 * @param {string[]} [reportOptions]
 */
export function assertSameWhenCut(box, [tool, ...rest], limits, reportOptions = []) {
  const record = (/** @type {number | string} */ limit) => {
    const { status } = box.run([tool, `--events=${limit}`, ...rest]);
    return { status, ...box.report('--top=100000', ...reportOptions) };
  };
  const whole = record('all');
  assert.equal(whole.heap.events_left_out, undefined);
  return limits
    .map((limit) => {
      const cut = record(limit);
      assert.ok(cut.heap.events_left_out > 0, `the log was not cut at ${limit}`);
      assert.deepEqual(timeless(cut), timeless(whole), `${tool} cut at ${limit}`);
      return cut;
    })
    .at(-1);
}
