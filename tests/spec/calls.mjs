// What the spec suite asks of each instance's calls.
import assert from 'node:assert/strict';
import { callTotals } from '../support/calls.mjs';
import { json, overflows } from './trace.mjs';

/** Every call has an ending, and each function has as many as `count` counts. */
export async function callsLikeCount({ recording, twin, file }) {
  const report = await json('report', recording);
  assert.equal(report.outcomes.unfinished + report.outcomes.suspended, 0, 'calls with no ending');
  if (overflows(file)) return;
  assert.deepEqual(report.warnings, []);
  assert.deepEqual(callTotals(report), callTotals(await json('report', twin)));
}
