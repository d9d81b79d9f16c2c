// What the spec suite asks of each instance's trace.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { wasmscopeBin } from '../support/index.mjs';

const MOST_STEPS_TO_VERIFY = 100_000;

export async function json(...args) {
  const options = { maxBuffer: 1 << 28 };
  return JSON.parse((await promisify(execFile)(wasmscopeBin, [...args, '--json'], options)).stdout);
}

/** Instrumented code overflows the stack at another depth under each tool. */
export const overflows = (file) =>
  /(^|\/)(call|call_indirect|fac|skip-stack-guard-page)(64)?\.wast$/.test(file);

/** The decoder follows the log to its end, and arrives at the engine's memory and globals. */
export async function decodes({ recording, file }) {
  const report = await json('report', recording);
  const expected = (warning) => overflows(file) && /recursion more than 1000 frames/.test(warning);
  assert.deepEqual(
    report.warnings.filter((warning) => !expected(warning)),
    [],
  );
  assert.ok(report.sequences.every((sequence) => sequence.final_state_checked));
  return report;
}

/** The machine of `check --deep` does too, in as many steps. It leaves out a module with no memory. */
export async function checksDeeply({ recording, file }) {
  const { total } = await decodes({ recording, file });
  const checked = `${recording}.deep`;
  await promisify(execFile)(wasmscopeBin, ['check', '--deep', '-o', checked, recording]).catch(
    (error) => assert.ok([98, 99, 134].includes(error.code), error.stderr),
  );
  const { warnings, steps_checked, unchecked } = await json('report', checked);
  assert.doesNotMatch(warnings.join('\n'), /checked only in part/);
  if (unchecked.length) assert.equal(steps_checked, total);
}

/** It also has as many steps as `count` counts, and its memory records verify. */
export async function decodesLikeCount({ recording, twin, file }) {
  const { total } = await decodes({ recording, file });
  if (!overflows(file)) {
    assert.equal(total, (await json('report', twin)).total, 'steps, against count');
  }
  if (total > MOST_STEPS_TO_VERIFY || file.includes('threads/')) return;
  assert.equal((await json('query', recording, 'verify', '--shard-size=100')).steps, total);
}
