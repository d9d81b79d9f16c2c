// Our Rtrace class, side by side with AssemblyScript's.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as ours from '../../js/index.mjs';
import {
  DEBUG,
  RTRACE,
  assemblyScript,
  realRtrace as theirs,
  traced,
} from '../support/assemblyscript.mjs';
import { compile } from '../support/index.mjs';

const firstLine = (text) => text.split('\n')[0];

/** All that a harness can see, but for stacks and times. */
function observe({ Rtrace }, ...run) {
  const { rtrace, errors, lines, collections, result } = traced(Rtrace, ...run);
  const { active, allocCount, resizeCount, moveCount, freeCount, heapBase } = rtrace;
  return {
    ...{ active, allocCount, resizeCount, moveCount, freeCount, heapBase, collections, result },
    live: rtrace.check(),
    headers: [...rtrace.blocks.keys()].map((ptr) => rtrace.getBlockInfo(ptr)),
    totals: rtrace.gcProfile.map(([, total]) => total),
    lines: lines.map(firstLine),
    errors: errors.map(({ error, info }) => [
      firstLine(error.message),
      info && { ...info, allocStack: undefined },
    ]),
  };
}

function agree(...run) {
  const seen = observe(ours, ...run);
  assert.deepEqual(seen, observe(theirs, ...run));
  return seen;
}

test('the constants are the same', () => {
  for (const name of ['BLOCK_OVERHEAD', 'OBJECT_OVERHEAD', 'TOTAL_OVERHEAD']) {
    assert.equal(ours[name], theirs[name]);
  }
});

for (const runtime of ['incremental', 'minimal']) {
  test(`a correct program on the ${runtime} runtime gives the same events`, () => {
    const module = assemblyScript('workloads', ...DEBUG, ...RTRACE, '--runtime', runtime);
    const seen = agree(module, 'all', 2);
    assert.ok(seen.resizeCount && seen.moveCount && seen.live && seen.totals.length);
    assert.deepEqual(seen.errors, []);
  });
}

test('a broken runtime gives the same errors, with the same headers', () => {
  const module = compile('assemblyscript/broken-runtime.wat');
  const faults = `duplicateAlloc orphanedResize moveFromOrphan moveToOrphan orphanedVisit doubleFree
    invalidFree changedSize overlap storeFreed loadFreed`;
  for (const name of faults.split(/\s+/)) assert.equal(agree(module, name).errors.length, 1, name);
  const [[message]] = observe(ours, module, 'wrongOldSize').errors;
  assert.equal(message, observe(theirs, module, 'wrongOldSize').errors[0][0]);
});

test('errors and live blocks come with the stacks of the program', () => {
  const module = assemblyScript('faults', ...DEBUG, ...RTRACE, '--runtime', 'incremental');
  const visit = traced(ours.Rtrace, module, 'visitCollected');
  assert.match(
    visit.errors[0].error.stack,
    /allocated at:[^]*unpinnedPoint[^]*freed at:[^]*__free/,
  );
  visit.rtrace.check();
  assert.match(visit.lines.at(-1), /^LIVE \d+\n.*allocateBlock[^]*Holder#constructor/);
  const [{ error }] = traced(ours.Rtrace, module, 'writeFreed').errors;
  assert.match(error.message, /^OOB store32 at address \d+\n.*writeFreed/);
});

test('it is idle until a hook runs, and keeps the other imports', () => {
  const rtrace = new ours.Rtrace({ getMemory: assert.fail });
  const imports = { rtrace: { mine: 1 } };
  assert.equal(rtrace.install(imports), imports);
  assert.equal(imports.rtrace.mine, 1);
  assert.deepEqual([rtrace.active, rtrace.check()], [false, 0]);
});
