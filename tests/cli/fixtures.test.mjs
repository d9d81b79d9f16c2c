// Recordings from earlier releases still open, with the same figures. tests/fixtures/record made
// them from tests/programs/fuzz/tiny.c.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, sandbox } from '../support/index.mjs';
import { uncompressed } from '../support/recording.mjs';

const fixture = (tool) => join(root, 'tests/fixtures/format-1', `${tool}.wscope`);
const column = (report, key) => Object.fromEntries(report.functions.map((f) => [f.name, f[key]]));
const places = (frames) => frames.map((frame) => `${frame.function} ${frame.file}:${frame.line}`);

// The compiler turns one of fib's two calls into a loop.
const calls = { run: 1, malloc: 2, fill: 2, fib: 13, free: 1 };
const instructions = { run: 32, malloc: 32, fill: 373, fib: 410, free: 3 };
const heap = { allocations: 2, frees: 1, peak_bytes: 64, live_blocks: 1, live_bytes: 24 };

const expectations = {
  profile(report) {
    assert.deepEqual(column(report, 'self'), { fib: 17e6, run: 0 });
    assert.deepEqual(column(report, 'total'), { fib: 17e6, run: 17e6 });
    assert.deepEqual(report.lines[0], { file: 'tiny.c', line: 29, self: 11e6 });
  },
  count(report) {
    assert.deepEqual(column(report, 'self'), instructions);
    assert.deepEqual(column(report, 'calls'), calls);
    assert.equal(column(report, 'total').run, 850);
    assert.deepEqual(report.lines[0], { file: 'tiny.c', line: 29, self: 197 });
  },
  calls(report, query) {
    assert.deepEqual(column(report, 'calls'), calls);
    assert.equal(report.total, 17887);
    const rows = query('calls');
    assert.deepEqual([rows.length, rows[0].args, rows[0].results], [19, [6], [14]]);
  },
  check({ findings }) {
    const found = findings.map((f) => [f.kind, f.bytes, places(f.stack), places(f.allocated)]);
    assert.deepEqual(found, [
      ['heap-overflow', 4, ['fill tiny.c:36', 'run tiny.c:46'], ['run tiny.c:45']],
      ['leak', 24, [], ['run tiny.c:46']],
    ]);
  },
  heap(report) {
    assert.partialDeepStrictEqual(report.heap, heap);
    assert.deepEqual(report.lines[0], { file: 'tiny.c', line: 45, self: 40 });
  },
  trace(report, query) {
    assert.deepEqual(column(report, 'self'), instructions);
    assert.deepEqual(column(report, 'calls'), calls);
    assert.equal(query('steps').length, 850);
    assert.equal(query('verify')[0].steps, 850);
  },
};

for (const [tool, expect] of Object.entries(expectations)) {
  test(`a recording of ${tool} in format 1 has the figures that it always had`, (t) => {
    const box = sandbox(t);
    const report = box.report(fixture(tool));
    assert.deepEqual([report.tool, report.complete, report.warnings], [tool, true, []]);
    expect(report, (...words) => box.query(fixture(tool), ...words));
    box.ok(['view', fixture(tool), '-o', 'page.html']);
  });

  test(`that recording of ${tool} names no real directory`, () => {
    const text = uncompressed(readFileSync(fixture(tool))).toString('latin1');
    assert.deepEqual(text.match(/(\/[\w.-]{2,}){2,}/g), ['/tmp/wasmscope-fixtures/tiny.wasm']);
  });
}
