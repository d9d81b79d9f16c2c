// Many runs: -o DIR/, a directory as a recording, and `merge`.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { compile, root, sandbox } from '../support/index.mjs';

const shapes = () => compile('report/shapes.c');
const fixture = (tool) => join(root, `tests/fixtures/format-1/${tool}.wscope`);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Records a run for each list of arguments into runs/, and gives the files. */
function record(box, words, runs) {
  for (const args of runs) box.run([...words, '-o', 'runs/', shapes(), ...args]);
  return readdirSync(box.path('runs')).map((name) => `runs/${name}`);
}

for (const words of [['count'], ['count', '--stacks'], ['count', '--weights=fuel']]) {
  test(`the sum of ${words.join(' ')} is what reading the runs one after another gives`, (t) => {
    const box = sandbox(t);
    const files = record(box, words, [['5'], ['9'], ['1', '2', '3', '4']]);
    assert.equal(files.length, 3);
    box.write('joined.wscope', Buffer.concat(files.map((file) => readFileSync(box.path(file)))));
    box.ok(['merge', 'runs', files[0], '-o', 'merged.wscope']);
    box.ok(['merge', 'merged.wscope', '-o', 'again.wscope']);
    const figures = (path) => {
      const { total, complete, functions, lines, opcodes } = box.report(path);
      const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
      const text = (format) =>
        box.ok(['export', path, `--format=${format}`, '--all-sources']).stdout;
      const folded = text('folded').split('\n').sort();
      return [total, complete, ...[functions, lines, opcodes].map(sorted), text('lcov'), folded];
    };
    const expected = figures('joined.wscope');
    assert.equal(expected[0], sum(files.map((file) => box.report(file).total)));
    for (const path of ['runs', 'merged.wscope', 'again.wscope']) {
      assert.deepEqual(figures(path), expected, path);
    }
    box.ok(['view', 'runs', '-o', 'page.html']);
    assert.equal(
      JSON.parse(box.ok(['diff', '--json', 'runs', 'joined.wscope']).stdout).old,
      expected[0],
    );
  });
}

test('every tool adds up, even from runs with the same process id', (t) => {
  for (const tool of ['profile', 'count', 'calls', 'heap', 'check', 'trace']) {
    const box = sandbox(t);
    mkdirSync(box.path('runs'));
    for (const n of [1, 2, 3]) copyFileSync(fixture(tool), box.path(`runs/${n}.wscope`));
    box.ok(['merge', 'runs/', '-o', 'all.wscope']);
    const [one, all] = [box.report(fixture(tool)), box.report('all.wscope')];
    assert.ok(one.total > 0, tool);
    assert.deepEqual([all.total, all.complete], [3 * one.total, one.complete], tool);
    if (one.heap) assert.equal(all.heap.allocations, 3 * one.heap.allocations);
    if (tool === 'check') assert.equal(all.findings.length, one.findings.length);
  }
});

test('the result does not grow with the number of runs', (t) => {
  const box = sandbox(t);
  const [file] = record(box, ['count'], [['9']]);
  for (let n = 0; n < 99; n++) copyFileSync(box.path(file), box.path(`runs/${n}.wscope`));
  box.ok(['merge', 'runs', '-o', 'all.wscope']);
  assert.equal(box.report('all.wscope').total, 100 * box.report(file).total);
  assert.ok(statSync(box.path('all.wscope')).size < 1.5 * statSync(box.path(file)).size);
  assert.equal(statSync(box.path('all.wscope')).mode & 0o777, 0o600);
});

test('a cut run or a trap is not lost in the sum', (t) => {
  const box = sandbox(t);
  const [file] = record(box, ['count'], [['9']]);
  const gate = () => box.run(['diff', '--fail-above=1000%', file, 'runs']).status;
  assert.equal(gate(), 0);
  box.run(['count', '-o', 'runs/trap.wscope', compile('manual/avg.c'), '10']);
  assert.equal(gate(), 1);
  assert.match(box.ok(['report', 'runs']).stdout, /divide by zero[^]*average/);
  box.write('runs/trap.wscope', readFileSync(box.path(file)).subarray(0, -10));
  assert.equal(box.report('runs').complete, false);
});

test('runs that do not add up are refused, and nothing is written', (t) => {
  const box = sandbox(t);
  const [file] = record(box, ['count'], [['3']]);
  box.ok(['count', '--stacks', '-o', 'stacks.wscope', shapes(), '3']);
  box.ok(['calls', '-o', 'imports.wscope', shapes(), '3']);
  box.ok(['calls', '--all', '-o', 'calls.wscope', shapes(), '3']);
  mkdirSync(box.path('empty'));
  for (const [args, status, message] of [
    [['runs', 'calls.wscope', '-o', 'out'], 1, /by `count` and calls\.wscope by `calls`/],
    [['runs', 'stacks.wscope', '-o', 'out'], 1, /stacks\.wscope: .*same --stacks/],
    [['imports.wscope', 'calls.wscope', '-o', 'out'], 1, /calls\.wscope: .*other options/],
    [['empty', '-o', 'out'], 1, /empty holds no recording/],
    [['absent', '-o', 'out'], 1, /absent: cannot open/],
    [['runs', '-o', file], 2, /is among the recordings/],
    [['runs', '-o', 'runs/all.wscope'], 2, /is among the recordings/],
    [['runs'], 2, /-o all\.wscope/],
  ]) {
    const result = box.run(['merge', ...args]);
    assert.match(result.stderr, message);
    assert.equal(result.status, status);
  }
  assert.deepEqual(
    readdirSync(box.dir).filter((name) => name.startsWith('out')),
    [],
  );
});

test('the peak and the memory of runs that follow each other do not add up', (t) => {
  const box = sandbox(t);
  const figures = (file) => {
    const { heap, total } = box.report(file, '--metric=peak');
    return [heap.peak_bytes, total, heap.memory_bytes, heap.live_bytes];
  };
  for (let run = 0; run < 3; run++)
    box.ok(['heap', '-o', 'runs/', compile('check/growth.c'), 'live']);
  box.ok(['heap', compile('check/growth.c'), 'live']);
  const [peak, ofSites, memory, live] = figures('wasmscope.wscope');
  assert.ok(live > 1e6);
  assert.deepEqual(figures('runs'), [peak, ofSites, memory, 3 * live]);
});
