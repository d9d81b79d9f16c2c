// Go's stacks are the goroutine's under every tool. The run-time's own `runtime.Callers` is the judge.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { useGo } from '../support/coverage.mjs';
import { needs, program, sandbox } from '../support/index.mjs';
import { jsonLines } from '../support/symbols.mjs';

const boxes = {};
/** A sandbox with NAME.wasm, stripped. The tests share it, and so its compiled code. */
function built(name, os = 'wasip1', ...flags) {
  const box = (boxes[os] ??= useGo(sandbox(), os));
  if (!existsSync(box.path(`${name}.wasm`))) {
    box.write(`${name}.go`, readFileSync(program(`go/${name}.go`)));
    const args = ['build', '-ldflags=-s -w', ...flags, '-o', `${name}.wasm`, `${name}.go`];
    const result = box.exec('go', args);
    assert.equal(result.status, 0, result.stderr);
  }
  return box;
}

function underNode(box, name) {
  const root = box.exec('go', ['env', 'GOROOT']).stdout.trim();
  const scripts = ['lib', 'misc'].map((dir) => join(root, dir, 'wasm/wasm_exec_node.js'));
  return ['--', 'node', scripts.find(existsSync), `${name}.wasm`];
}

const named = (report, name) => report.functions.find((each) => each.name === name);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Go leaves its wrappers out of a stack trace. Only `profile` and `state` know inlined calls. */
const isHidden = (name) =>
  /gowrap|^main\.\w+\.func\d|^runtime\.((reflect)?call\d*|deferCallSave)$|^main\.inlined/.test(
    name,
  );

/** The weight of each stack that ends in `main.spin`. */
function spinStacks(box, ...options) {
  const weights = {};
  for (const line of box.ok(['export', '--format=folded', ...options]).stdout.split('\n')) {
    const [, frames, weight] = line.match(/^(.*main\.spin) (\d+)$/) ?? [];
    const stack = frames?.split(';').filter((name) => !isHidden(name));
    if (stack) weights[stack.join(';')] = (weights[stack.join(';')] ?? 0) + Number(weight);
  }
  return weights;
}

/** How often switches.go has printed each stack. */
function printedStacks(stdout) {
  const counts = {};
  for (const line of stdout.trim().split('\n')) {
    const names = line.split(';').map((frame) => frame.replace(/:\d+$/, ''));
    const stack = [...names.filter((name) => !isHidden(name)), 'main.work;main.spin'].join(';');
    counts[stack] = (counts[stack] ?? 0) + 1;
  }
  assert.equal(Object.keys(counts).length, 9);
  return counts;
}

function assertCalls(report) {
  const calls = { main: 1, grow: 41, work: 11, serve: 1, volley: 1, survive: 1, quit: 3 };
  for (const [name, count] of Object.entries(calls))
    assert.equal(named(report, `main.${name}`).calls, count, name);
  assert.deepEqual(report.warnings, []);
}

test("profile has the goroutine's stacks", needs('go'), () => {
  const box = built('switches');
  const theirs = printedStacks(box.ok(['profile', 'switches.wasm', '10000000']).stdout);
  assert.deepEqual(Object.keys(spinStacks(box)).sort(), Object.keys(theirs).sort());
  const report = box.report();
  assert.ok(named(report, 'main.main').total > named(report, 'main.spin').total / 2);
});

test('profile keeps both ends of a deep stack', needs('go'), () => {
  const box = built('switches');
  for (const [depth, frames] of [
    [1000, /^runtime\.main;main\.main;(main\.plunge;){1001}main\.spin$/],
    [2000, /^runtime\.main;main\.main;(main\.plunge;)+\[truncated\];(main\.plunge;)+main\.spin$/],
    [50000, /^runtime\.main;main\.main;(main\.plunge;)+\[truncated\];(main\.plunge;)+main\.spin$/],
  ]) {
    box.ok(['profile', 'switches.wasm', '10000000', `${depth}`]);
    const stacks = Object.keys(spinStacks(box));
    assert.ok(stacks.length > 0);
    for (const stack of stacks) assert.match(stack, frames);
  }
});

test('profile under Node shows no totals, and says why', needs('go'), () => {
  const box = built('switches', 'js');
  const { stderr } = box.ok(['profile', ...underNode(box, 'switches'), '10000000']);
  assert.match(stderr, /totals are not shown/);
  assert.doesNotMatch(stderr, /self +% +total/);
  for (const stack of Object.keys(spinStacks(box))) assert.match(stack, /;\[callers unknown\];/);
  box.ok(['merge', 'wasmscope.wscope', '-o', 'merged.wscope']);
  const spin = named(box.report('merged.wscope'), 'main.spin');
  assert.ok(spin.self > 0 && spin.total === undefined);
});

for (const os of ['wasip1', 'js']) {
  const command = (box) => [...(os === 'js' ? underNode(box, 'switches') : ['switches.wasm']), '9'];

  test(`a call lasts while its goroutine is suspended, for ${os}`, needs('go'), () => {
    const box = built('switches', os);
    const theirs = printedStacks(box.ok(['calls', '--all', ...command(box)]).stdout);
    assert.deepEqual(spinStacks(box, '--metric=calls'), theirs);
    assertCalls(box.report());

    const calls = jsonLines(box.ok(['query', 'calls', 'main.*', '--json']).stdout);
    const first = (name) => calls.find((call) => call.function === `main.${name}`);
    assert.deepEqual(
      ['main', 'survive', 'fail', 'quit'].map((name) => first(name).outcome),
      ['return', 'return', 'exception', 'exit'],
    );
    assert.ok(first('nap').duration_ns >= 1e6);
    assert.equal(first('serve').goroutine, first('main').goroutine);
    assert.notEqual(first('volley').goroutine, first('main').goroutine);
  });

  test(`a trace's tree has the goroutine's stacks, for ${os}`, needs('go'), () => {
    const box = built('switches', os);
    const theirs = printedStacks(box.ok(['trace', ...command(box)]).stdout);
    const ours = Object.entries(spinStacks(box));
    const each = sum(ours.map(([, steps]) => steps)) / sum(Object.values(theirs));
    assert.deepEqual(Object.fromEntries(ours.map(([at, steps]) => [at, steps / each])), theirs);
    assertCalls(box.report());
  });
}

test('calls follows goroutines through functions that it does not record', needs('go'), () => {
  const box = built('switches');
  box.ok(['calls', '--only=main.main,main.quit,main.fail,main.spin', 'switches.wasm', '9']);
  assert.deepEqual(spinStacks(box, '--metric=calls'), {
    'main.main;main.spin': 6,
    'main.main;main.fail;main.spin': 1,
    'main.quit;main.spin': 3,
    'main.spin': 1,
  });
  box.ok(['calls', '--only=main.grow,main.work', '--depth=3', 'switches.wasm', '9']);
  const report = box.report();
  assert.deepEqual([named(report, 'main.grow').calls, named(report, 'main.work').calls], [3, 10]);
});

test('each goroutine has a track on the timeline, where its calls nest', needs('go'), () => {
  const box = built('switches');
  box.ok(['calls', '--all', 'switches.wasm', '9']);
  const events = JSON.parse(box.ok(['export', '--format=chrome']).stdout).traceEvents;
  const ends = {};
  for (const { name, tid, ts, dur } of events.filter(({ ph }) => ph === 'X')) {
    const [start, end] = [ts, ts + dur].map((time) => Math.round(time * 1000));
    ends[tid] = (ends[tid] ?? []).filter((each) => each > start);
    assert.ok(end <= (ends[tid].at(-1) ?? Infinity), name);
    ends[tid].push(end);
  }
  assert.ok(Object.keys(ends).length > 1);
});

test("a step's stack has the callers and lines that Go prints", needs('go'), () => {
  const box = built('switches');
  const printed = box.ok(['trace', 'switches.wasm', '0']).stdout.trim().split('\n');
  const steps = jsonLines(box.ok(['query', 'steps', 'main.spin', '--json']).stdout);
  const entries = steps.filter(({ offset }) => offset === steps[0].offset);
  assert.equal(entries.length, printed.length);
  for (const [i, { step }] of entries.entries()) {
    const { stack } = JSON.parse(box.ok(['query', 'state', `${step}`, '--json']).stdout);
    assert.deepEqual(
      stack.map(({ depth }) => depth).reverse(),
      stack.map((_, depth) => depth),
    );
    const ours = stack.slice(2).filter((frame) => !isHidden(frame.function));
    assert.equal(
      ours.reduceRight((text, frame) => `${text};${frame.function}:${frame.line}`, '').slice(1),
      printed[i].replace(/\d+;main\.inlined:/, ''), // a frame has its innermost line
    );
  }
});

test('JavaScript calls back into the goroutine that called it', needs('go'), () => {
  const box = built('callbacks', 'js');
  box.ok(['calls', '--only=main.*', ...underNode(box, 'callbacks')]);
  assert.deepEqual(spinStacks(box, '--metric=calls'), {
    'main.main;main.iterate;main.visit;main.spin': 3,
    'main.main;main.iterate;main.spin': 1,
    'main.main;main.spin': 1,
    'main.spin': 3,
  });
  box.ok(['calls', '--all', ...underNode(box, 'callbacks')]);
  const report = box.report();
  assert.deepEqual([report.warnings, report.outcomes.exception, report.outcomes.trap], [[], 0, 0]);
  for (const stack of Object.keys(spinStacks(box)))
    assert.ok(stack.split('runtime.handleEvent').length <= 2, stack);
});

test("an export's stack starts at the export", needs('go'), (t) => {
  const release = built('switches')
    .exec('go', ['env', 'GOVERSION'])
    .stdout.match(/1\.(\d+)/)[1];
  if (release < 24) return t.diagnostic('exports came with Go 1.24');
  const box = built('library', 'wasip1', '-buildmode=c-shared');
  for (const [rounds, ...tool] of [
    [1e7, 'profile'],
    [9, 'calls', '--all'],
    [9, 'trace'],
  ]) {
    box.ok([...tool, '--invoke=churn', 'library.wasm', `${rounds}`]);
    assert.deepEqual(Object.keys(spinStacks(box)), ['churn;main.churn;main.spin'], tool[0]);
  }
});
