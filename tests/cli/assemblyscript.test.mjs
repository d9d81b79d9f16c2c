// `check` and `heap` on AssemblyScript, against the real Rtrace.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { DEBUG, RTRACE, assemblyScript, realRtrace, traced } from '../support/assemblyscript.mjs';
import { compile, program, sandbox } from '../support/index.mjs';

const RUNTIMES = ['incremental', 'minimal', 'stub'];
const ROUNDS = 2;
const build = (name, runtime, ...flags) => assemblyScript(name, ...flags, '--runtime', runtime);
const host = [process.execPath, program('assemblyscript/host.mjs')];
const { Rtrace } = realRtrace;

function record(box, tool, module, name, ...args) {
  const run = box.run([tool, '--invoke', name, module, ...args.map(String)]);
  return { ...run, report: box.report() };
}

const countsOf = ({ heap }) => [heap.allocations, heap.resizes, heap.moves, heap.frees];
const oracleCounts = (r) => [r.allocCount, r.resizeCount, r.moveCount, r.freeCount];

/** The header address of each block that the event log leaves live. */
function liveHeaders(box) {
  const live = new Map();
  for (const row of box.query('wasmscope.wscope', 'heap')) {
    if (row.event === 'free') live.delete(row.address);
    if (row.event === 'alloc' || row.event === 'live') {
      live.set(row.address, row.address - (row.class === 'unmanaged' ? 4 : 20));
    }
  }
  return new Set(live.values());
}

for (const runtime of ['incremental', 'minimal']) {
  test(`counts and live blocks equal Rtrace's on the ${runtime} runtime`, (t) => {
    const box = sandbox(t);
    const hooked = build('workloads', runtime, ...DEBUG, ...RTRACE);
    for (const name of ['trees', 'words', 'arrays', 'buffers', 'all']) {
      const { rtrace, result, collections } = traced(Rtrace, hooked, name, ROUNDS);
      for (const [tool, module] of [
        ['check', hooked],
        ['heap', build('workloads', runtime, ...DEBUG)],
      ]) {
        const { report, stdout, status } = record(box, tool, module, name, ROUNDS);
        assert.deepEqual([status, Number(stdout)], [0, result]);
        assert.deepEqual(countsOf(report), oracleCounts(rtrace), `${tool} ${name}`);
        assert.equal(report.heap.live_blocks, rtrace.check());
        assert.equal(report.gc.collections, collections);
        assert.deepEqual(liveHeaders(box), new Set(rtrace.blocks.keys()));
      }
    }
  });
}

for (const [runtime, ...flags] of [
  ['incremental', '-O'],
  ['incremental'],
  ['minimal', '--debug', '-O3z', '--noAssert'],
]) {
  test(`a stripped or optimised Rtrace build is followed too: ${runtime} ${flags.join(' ')}`, (t) => {
    const module = build('workloads', runtime, ...flags, ...RTRACE);
    const { rtrace } = traced(Rtrace, module, 'all', ROUNDS);
    const { report, status } = record(sandbox(t), 'check', module, 'all', ROUNDS);
    assert.deepEqual([status, report.findings], [0, []]);
    assert.deepEqual(countsOf(report), oracleCounts(rtrace));
    assert.match(report.warnings.join(), /--debug without -O/);
  });
}

test('under Node the hooks are ours, whether or not the application passes its own', (t) => {
  const box = sandbox(t);
  const module = build('workloads', 'incremental', ...DEBUG, ...RTRACE);
  const { rtrace, result } = traced(Rtrace, module, 'all', ROUNDS);
  for (const own of [[], [import.meta.resolve('@assemblyscript/rtrace')]]) {
    const { stdout } = box.ok(['check', '--', ...host, module, 'all', `${ROUNDS}`, ...own]);
    assert.equal(stdout, `result ${result}\n`);
    assert.deepEqual(countsOf(box.report()), oracleCounts(rtrace));
  }
});

for (const runtime of RUNTIMES) {
  test(`a correct program is silent on the ${runtime} runtime`, (t) => {
    const module = build('workloads', runtime, ...DEBUG);
    const { report, status } = record(sandbox(t), 'check', module, 'all', 5);
    assert.deepEqual([status, report.findings, report.heap_checked], [0, [], true]);
    assert.ok(report.heap.allocations > 5000 && report.heap.moves > 0);
  });
}

test('live blocks are grouped by class, with the sizes that their headers give', (t) => {
  const hooked = build('workloads', 'incremental', ...DEBUG, ...RTRACE);
  const { rtrace } = traced(Rtrace, hooked, 'words', ROUNDS);
  const expected = {};
  for (const ptr of rtrace.blocks.keys()) {
    const { rtId, rtSize } = rtrace.getBlockInfo(ptr);
    const [blocks, bytes] = expected[rtId] ?? [0, 0];
    expected[rtId] = [blocks + 1, bytes + rtSize];
  }
  const module = build('workloads', 'incremental', ...DEBUG);
  const { classes } = record(sandbox(t), 'heap', module, 'words', ROUNDS).report;
  const live = classes.filter((c) => c.live_blocks);
  const found = live.map((c) => [c.id, [c.live_blocks, c.live_bytes]]);
  assert.deepEqual(Object.fromEntries(found), expected);
  for (const name of ['String', 'Word', 'Map<String,Word>', 'Array<String>', 'Date']) {
    assert.ok(
      classes.some((c) => c.name === name),
      name,
    );
  }
});

test("the collector's series has Rtrace's totals, and the longest pause its stack", (t) => {
  const box = sandbox(t);
  const hooked = build('workloads', 'incremental', ...DEBUG, ...RTRACE);
  const totals = (rows) => rows.map(([, total]) => total);
  const { gcProfile } = traced(Rtrace, hooked, 'all', ROUNDS).rtrace;
  for (const module of [hooked, build('workloads', 'incremental', ...DEBUG)]) {
    const { gc } = record(box, 'heap', module, 'all', ROUNDS).report;
    box.ok(['export', 'wasmscope.wscope', '--format', 'rtrace', '-o', 'gc.json']);
    const rows = JSON.parse(box.read('gc.json'));
    assert.deepEqual(totals(rows), totals(gcProfile));
    assert.equal(gc.pauses, (rows.length + gc.collections) / 2);
    assert.equal(gc.longest_pause_ms, Math.max(...rows.map(([, , pause]) => pause)));
    assert.ok(gc.median_pause_ms > 0 && gc.median_pause_ms <= gc.p99_pause_ms);
    assert.equal(gc.longest_pause_stack.at(-1).function, 'workloads/all');
  }
});

for (const runtime of RUNTIMES) {
  test(`a stripped heap of the ${runtime} runtime is walked, and not called checked`, (t) => {
    const box = sandbox(t);
    // Without the optimiser the program allocates just as its debug build does.
    const followed = record(box, 'heap', build('workloads', runtime, ...DEBUG), 'words', 1).report;
    const module = build('workloads', runtime);
    const walked = record(box, 'heap', module, 'words', 1).report;
    const words = ({ classes }) => classes.find(({ id }) => id === 5).live_bytes;
    assert.equal(words(walked), words(followed));
    // The stub runtime leaves no trace of a free.
    const unseen = runtime === 'stub' ? followed.heap.frees : 0;
    assert.equal(walked.heap.live_blocks, followed.heap.live_blocks + unseen);
    assert.deepEqual([walked.heap.allocations, walked.gc], [undefined, undefined]);
    const { report, stderr } = record(box, 'check', module, 'words', 1);
    assert.equal(report.heap_checked, false);
    assert.match(stderr, /was not checked.*--debug and without -O/);
  });
}

test('the walk of an optimised heap finds the blocks that Rtrace has live', (t) => {
  const box = sandbox(t);
  const { rtrace } = traced(Rtrace, build('workloads', 'incremental', '-O', ...RTRACE), 'all', 2);
  record(box, 'heap', build('workloads', 'incremental', '-O'), 'all', 2);
  assert.deepEqual(liveHeaders(box), new Set(rtrace.blocks.keys()));
});

const source = readFileSync(program('assemblyscript/faults.ts'), 'utf8').split('\n');
const lineOf = (mark) => source.findIndex((line) => line.endsWith(`// ${mark}`)) + 1;
const ownLine = (stack) => stack.find(({ file }) => file?.endsWith('faults.ts'))?.line;

const everywhere = {
  writePastObject: 'heap-overflow',
  readPastArray: 'heap-overflow',
  writePastBuffer: 'heap-overflow',
  writeFarPastBuffer: 'heap-overflow',
  fillPastBuffer: 'heap-overflow',
  writeFreed: 'use-after-free',
  readMoved: 'use-after-free',
  freeTwice: 'double-free',
  freeInside: 'invalid-free',
};
const collected = {
  readCollected: 'use-after-free',
  readCollectedField: 'use-after-free',
  visitCollected: 'orphaned-visit',
};

for (const [runtime, flags, faults] of [
  ['incremental', [], { ...everywhere, ...collected }],
  ['incremental', RTRACE, { ...everywhere, ...collected }],
  ['minimal', [], { ...everywhere, ...collected }],
  ['stub', [], { ...everywhere, readAfterReset: 'use-after-free' }],
]) {
  test(`each fault is found at its line: ${runtime} ${flags.join(' ')}`, (t) => {
    const box = sandbox(t);
    const module = build('faults', runtime, ...DEBUG, ...flags);
    for (const [name, kind] of Object.entries(faults)) {
      const { report, status } = record(box, 'check', module, name);
      const found = report.findings.map((f) => [f.kind, ownLine(f.stack)]);
      assert.deepEqual([name, status, found], [name, 99, [[kind, lineOf(name)]]]);
    }
    for (const name of ['readPinned', 'parseZero'])
      assert.equal(record(box, 'check', module, name).status, 0, name);
  });
}

test('an optimised, stripped Rtrace build has its faults found', (t) => {
  const box = sandbox(t);
  const module = build('faults', 'incremental', '-O', ...RTRACE);
  const { writePastObject, writeFarPastBuffer, writeFreed, readMoved, freeTwice } = everywhere;
  const faults = {
    ...collected,
    writePastObject,
    writeFarPastBuffer,
    writeFreed,
    readMoved,
    freeTwice,
  };
  for (const [name, kind] of Object.entries(faults)) {
    const { findings } = record(box, 'check', module, name).report;
    assert.deepEqual([name, findings[0]?.kind], [name, kind]);
  }
});

test('a finding shows the header, and where the object was allocated and freed', (t) => {
  const box = sandbox(t);
  const module = build('faults', 'incremental', ...DEBUG);
  for (const name of ['readCollected', 'visitCollected']) {
    const [finding] = record(box, 'check', module, name).report.findings;

    assert.equal(ownLine(finding.allocated), lineOf('point allocated'));
    assert.equal(ownLine(finding.freed), lineOf(`${name} freed`));
  }
  for (const name of ['readCollected', 'readCollectedField']) {
    const [finding] = record(box, 'check', module, name).report.findings;
    assert.equal(finding.stack[0].line, lineOf(name));
  }
  const { report, stderr } = record(box, 'check', module, 'writePastObject');
  assert.deepEqual(report.findings[0].header, {
    ...{ size: 32, tags: 'used', color: 'black/white' },
    ...{ class_id: 5, class: 'Point', payload_bytes: 8 },
  });
  assert.match(stderr, /header: 32 B, used, black\/white; Point \(id 5\), payload of 8 B/);
});

test('each fault of a runtime is found, as Rtrace finds it', (t) => {
  const box = sandbox(t);
  const module = compile('assemblyscript/broken-runtime.wat');
  for (const [name, kind] of Object.entries({
    duplicateAlloc: 'duplicate-alloc',
    orphanedResize: 'orphaned-resize',
    moveFromOrphan: 'orphaned-move',
    moveToOrphan: 'orphaned-move',
    orphanedVisit: 'orphaned-visit',
    doubleFree: 'double-free',
    invalidFree: 'invalid-free',
    wrongOldSize: 'size-mismatch',
    changedSize: 'size-mismatch',
    overlap: 'block-overlap',
    storeFreed: 'use-after-free',
    loadFreed: 'use-after-free',
  })) {
    const { report, status } = record(box, 'check', module, name);
    assert.deepEqual([name, status, report.findings.map((f) => f.kind)], [name, 99, [kind]]);
    assert.ok(report.findings[0].header.size > 0);
    assert.ok(traced(Rtrace, module, name).errors.length > 0);
  }
});

test('objects that the host allocates are followed, and one that it forgot to pin is found', (t) => {
  const box = sandbox(t);
  const module = build('faults', 'minimal', ...DEBUG, '--exportRuntime');
  box.write(
    'app.cjs',
    `const env = { memory: new WebAssembly.Memory({ initial: 1 }), abort() {}, trace() {}, seed() {} };
    const code = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[2]));
    const { __new, __pin, __collect, lengthOf } = new WebAssembly.Instance(code, { env }).exports;
    const [kept, lost] = [__pin(__new(6, 2)), __new(10, 2)];
    __collect();
    console.log(lengthOf(kept), lengthOf(lost));`,
  );
  assert.equal(box.run(['check', '--', process.execPath, 'app.cjs', module]).stdout, '3 5\n');
  const { findings, classes } = box.report();
  const found = findings.map((f) => [
    f.kind,
    f.count,
    ownLine(f.stack),
    f.header.class,
    f.header.payload_bytes,
  ]);
  assert.deepEqual(found, [['use-after-free', 1, lineOf('lengthOf'), 'String', 10]]);
  assert.equal(classes.find(({ name }) => name === 'String').live_bytes, 6);
});

test('the embedded engine supplies trace, seed and abort', (t) => {
  const module = build('faults', 'incremental', ...DEBUG);
  const { status, stderr } = record(sandbox(t), 'check', module, 'speak');
  assert.equal(status, 134);
  assert.match(stderr, /trace: numbers 1.5, 2\n[^]*abort: göne wrong in faults.ts\(\d+:3\)/);
});
