// The tools that every corpus program must survive. A tool joins with one line.
//
//   args    what follows `wasmscope`
//   quick   the programs that `make test` runs; `make test-corpus CORPUS=all` runs every one
//   most    for a tool that takes minutes, all that `CORPUS=all` runs without WASMSCOPE_SLOW
//   status  the exit statuses that are right; only 0 by default
//   check   further assertions: ({ program, report, result, box }) => void
import assert from 'node:assert/strict';
import { callTotals } from '../support/calls.mjs';
import { corpus } from '../support/index.mjs';
import { assertRepeatsLikeLive } from '../support/repeat.mjs';

function findsHotFunctions({ program, report }) {
  assert.ok(report.total > 0);
  assert.ok(report.functions.some(({ self }) => self > report.total / 1000));
  if (program === 'ruby')
    assert.ok(report.lines.some(({ file, self }) => /\.c$/.test(file) && self > 0));
}

function samplesWasm({ report }) {
  assert.ok(report.functions.some(({ index, self }) => index !== undefined && self > 0));
}

/** `check` leaves Go's heap alone, and the AssemblyScript of sha256 allocates nothing. */
function findsAllocator({ program, report, result }) {
  assert.equal(result.status, report.tool === 'check' && !report.heap ? 98 : 0);
  if (program === 'esbuild' && report.tool === 'check')
    assert.match(report.warnings.join('\n'), /Go has a collector/);
  else if (program !== 'sha256') assert.ok(report.heap.allocations > 100 && report.heap.frees > 0);
}

/** Ruby's collector takes every word on the stack for a pointer, whether it was set or not. */
function findsOnlyRealFaults({ program, report }) {
  const inCollector = ({ kind, stack }) =>
    kind === 'uninitialised' && stack.some((frame) => frame.function.includes('gc_'));
  assert.deepEqual(
    report.findings.filter((finding) => program !== 'ruby' || !inCollector(finding)),
    [],
  );
  assert.doesNotMatch(report.warnings.join('\n'), /only in part/);
}

/**
 * Totals of two runs can be compared only where neither threads, the clock nor chance steer the
 * program. sql.js picks a random file name, and resvg frees objects when the collector finds them.
 */
function callsLikeCount({ program, report, box }) {
  assert.ok(report.calls > 0);
  if (!['sha256', 'webp'].includes(program)) return;
  box.ok(['count', '-o', 'count.wscope', '--', process.execPath, corpus(`${program}.mjs`)]);
  assert.deepEqual(callTotals(report), callTotals(box.report('count.wscope')));
}

/** Every instance decodes; and where the program is deterministic, to as many steps as `count`. */
function decodesLikeCount({ program, report, box }) {
  assert.deepEqual(
    report.sequences.filter(({ end }) => end !== 'finished'),
    [],
  );
  assert.ok(
    report.sequences.some(({ steps, final_state_checked }) => steps && final_state_checked),
  );
  if (!['sha256', 'swc', 'webp'].includes(program)) return;
  const command = [process.execPath, corpus(`${program}.mjs`)];
  if (process.env.WASMSCOPE_SLOW) assertRepeatsLikeLive(box, command);
  box.ok(['count', '--', ...command]);
  assert.equal(report.total, box.report().total);
}

// prettier-ignore
export default [
  { args: ['profile'], quick: ['sqlite'], check: samplesWasm },
  { args: ['count'], quick: ['sqlite', 'vips', 'sha256', 'ruby'], check: findsHotFunctions },
  { args: ['check'], status: [0, 98], quick: ['sqlite', 'resvg'], check: findsAllocator },
  { args: ['check', '--deep'], status: [0, 98, 99], quick: [], most: ['swc'], check: findsOnlyRealFaults },
  { args: ['heap'], quick: ['webp'], check: findsAllocator },
  { args: ['count', '--stacks'], quick: ['webp'], check: findsHotFunctions },
  { args: ['calls', '--all', '--no-time'], quick: ['sha256', 'webp'], check: callsLikeCount },
  { args: ['trace'], quick: ['webp'], check: decodesLikeCount },
];
