// Faults at the boundary between JavaScript and a stripped library.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { test } from 'node:test';
import { compile, needs, sandbox } from '../support/index.mjs';

const EMCC = needs('emcc');

/** Runs `script`, whose first line is line 1 of app.cjs, with the library as `lib`. */
function run(t, args, script, files = {}) {
  const box = sandbox(t);
  const link = [
    ...['-nostdlib++', '-sAUTO_NATIVE_LIBRARIES=0', '-sMODULARIZE', '-sALLOW_TABLE_GROWTH'],
    '-sEXPORTED_FUNCTIONS=_malloc,_free',
    '-sEXPORTED_RUNTIME_METHODS=HEAPU8,getValue,stackAlloc,stackSave,stackRestore,addFunction,ccall',
  ];
  const built = compile('js/boundary.c', { target: 'emscripten', flags: ['-O3'], link });
  cpSync(dirname(built), box.dir, { recursive: true });
  for (const [name, text] of Object.entries(files)) box.write(name, text);
  box.write('app.cjs', `require('./boundary.js')().then(function main(lib) { ${script}\n});\n`);
  const result = box.run([...args, '--', process.execPath, 'app.cjs']);
  return { box, ...result, report: JSON.parse(box.run(['report', '--json']).stdout) };
}

/** The line of the innermost frame in app.cjs. */
const lineOf = (stack) => stack.find(({ host, file }) => host && file?.endsWith('/app.cjs'))?.line;
const kinds = (report) => report.findings.map(({ kind }) => kind);

test('a live block has the line that forgot it, and a trend', EMCC, (t) => {
  const { report, stderr } = run(
    t,
    ['heap'],
    `const tidy = () => lib._free(lib._make_thing(40));
    const forget = () => lib.ccall('make_thing', 'number', ['number'], [40]);
    for (let i = 0; i < 20; i++) lib._make_thing(8);
    for (let i = 0; i < 500; i++) tidy(), forget();`,
  );
  const rows = report.live_sites.map((s) => [lineOf(s.stack), s.live_blocks, s.growing]);
  assert.deepEqual(rows, [
    [2, 500, true],
    [3, 20, undefined],
  ]);
  assert.match(stderr, /500 +growing +forget +app\.cjs:2/);
  assert.doesNotMatch(stderr, /sampled/);
});

test('past the budget, stacks are sampled and the totals stay exact', EMCC, (t) => {
  const script = `for (let i = 0; i < 20000; i++) { lib._free(lib._make_thing(40));
    lib._make_thing(40); }`;
  const { report, stderr } = run(t, ['heap', '--js-stacks=10'], script);
  assert.match(stderr, /stacks were sampled/);
  assert.deepEqual(
    report.live_sites.map((site) => [lineOf(site.stack), site.live_blocks]),
    [[2, 20000]],
  );
  const none = run(t, ['heap', '--js-stacks=0'], script).report;
  assert.ok(none.sites.every(({ stack }) => stack.every(({ host }) => !host)));
});

test('a sampled stack serves no call but its own', EMCC, (t) => {
  const script = `lib.notify = () => lib._free(lib._make_thing(300));
    for (let i = 0; i < 20000; i++) { lib._free(lib._make_thing(40));
      lib._free(lib._make_thing(7)), lib._notify_with_frame(); }`;
  const { sites } = run(t, ['heap', '--js-stacks=10'], script).report;
  const sizes = sites.map((site) => [lineOf(site.stack), site.bytes / site.allocations]);
  assert.deepEqual(Object.fromEntries(sizes.filter(([line]) => line)), { 1: 300, 2: 40, 3: 7 });
});

test('a callback lies between the frames of wasm', EMCC, (t) => {
  const { report } = run(
    t,
    ['heap'],
    `lib.notify = function inner() { lib._make_thing(1000); };
    lib._make_and_notify();`,
  );
  const { stack } = report.live_sites[0];
  const shape = stack.filter(({ file }) => !file?.endsWith('boundary.js'));
  assert.deepEqual(
    shape.slice(-3).map((frame) => (frame.host ? `${frame.function}:${frame.line}` : 'wasm')),
    ['inner:1', 'wasm', 'main:2'],
  );
});

/** The stacks of a recording by the metric's weight, with only the frames of app.cjs told apart. */
function folded(box, ...options) {
  const weights = {};
  for (const line of box
    .ok(['export', '--format=folded', ...options])
    .stdout.trim()
    .split('\n')) {
    const names = line.slice(0, line.lastIndexOf(' ')).split(';');
    const own = names.filter((name) => /^(once|thrice|inner|\[JavaScript.*)$/.test(name)).join(';');
    weights[own] = (weights[own] ?? 0) + Number(line.slice(line.lastIndexOf(' ')));
  }
  return weights;
}

const CALLERS = `const thing = lib._malloc(4), once = () => lib._read_thing(thing);
  const thrice = () => [0, 1, 2].map(() => lib._read_thing(thing));
  lib.notify = function inner() { lib._read_thing(thing); };
  once(), thrice(), (function once() { lib._notify_with_frame(); })();`;

test('count puts each instruction under the JavaScript that led to it', EMCC, (t) => {
  const plain = run(t, ['count'], CALLERS).report;
  const read = plain.functions.find(({ name }) => name === 'read_thing');
  const { box, report, stderr } = run(t, ['count', '--js-stacks=1K'], CALLERS);
  assert.deepEqual([report.total, read.calls], [plain.total, 5]);
  const weights = folded(box);
  assert.deepEqual([weights.thrice, weights['once;inner']], [(read.self / 5) * 3, read.self / 5]);
  assert.doesNotMatch(stderr, /not sampled/);

  const few = run(t, ['count', '--js-stacks=1'], CALLERS);
  assert.equal(few.report.total, plain.total);
  assert.match(few.stderr, /more calls than --js-stacks/);
  assert.equal(folded(few.box).thrice, undefined);
});

test('calls gives the JavaScript line of each call', EMCC, (t) => {
  const { box } = run(t, ['calls', '--all', '--js-stacks=1K'], CALLERS);
  const calls = box.ok(['query', 'calls', '--json', 'read_thing']).stdout.trim().split('\n');
  assert.deepEqual(
    calls.map((line) => lineOf(JSON.parse(line).js_stack)),
    [1, 2, 2, 2, 3],
  );
  assert.match(box.ok(['query', 'calls']).stdout, /\n {4}read_thing.* from inner \(app\.cjs:3\)/);
  const weights = folded(box, '--metric=calls');
  assert.deepEqual([weights.thrice, weights['once;inner']], [3, 1]);
});

test('frames go through source maps, and pass over node_modules', EMCC, (t) => {
  const map = { version: 3, sources: ['../src/use.ts'], names: [], mappings: 'AAyCA' };
  const { stderr, report } = run(t, ['heap'], `require('./dist/use.js')(lib);`, {
    'node_modules/wrap/index.js': 'module.exports = (lib) => lib._make_thing(64);',
    'dist/use.js': `module.exports = (lib) => require('wrap')(lib);\n//# sourceMappingURL=use.js.map`,
    'dist/use.js.map': JSON.stringify(map),
  });
  assert.match(stderr, / src\/use\.ts:42/);
  const files = report.live_sites[0].stack.filter((f) => f.host).map((f) => basename(f.file));
  assert.deepEqual(files.slice(-3), ['index.js', 'use.ts', 'app.cjs']);
});

test("a library's own leak is a finding, with every block counted", EMCC, (t) => {
  const script = 'for (let i = 0; i < 300; i++) lib._lose_scratch(10), lib._make_thing(7);';
  const { report, status, box } = run(t, ['check'], script);
  assert.equal(status, 99);
  assert.deepEqual(
    report.findings.map((f) => [f.kind, f.count, f.bytes, lineOf(f.allocated)]),
    [['leak', 300, 3000, 1]],
  );
  assert.deepEqual(
    report.held_sites.map((site) => [site.live_bytes, site.growing]),
    [[2100, true]],
  );
  box.write('known.txt', 'leak:app.cjs\n');
  assert.equal(box.report('--suppressions=known.txt').suppressed, 1);
});

test('a pointer that JavaScript has seen is no leak, however it got there', EMCC, (t) => {
  const { report, status, stderr } = run(
    t,
    ['check'],
    `const held = [], out = lib._malloc(4);
    lib.notify = (block) => held.push(block);
    for (let i = 0; i < 5; i++) {
      lib._make_into(out), held.push(lib.getValue(out, '*'));
      held.push(lib.getValue(lib._make_in_slot(), '*'));
      const top = lib.stackSave(), local = lib.stackAlloc(4);
      lib._make_into(local), held.push(lib.getValue(local, '*')), lib.stackRestore(top);
      lib._make_and_notify();
    }
    lib._make_and_call(lib.addFunction(lib.notify, 'vp'));
    lib._free(out);`,
  );
  assert.equal(status, 0, stderr);
  assert.deepEqual(kinds(report), []);
  // The last block of make_in_slot is still in the library's own variable.
  assert.equal(
    report.held_sites.reduce((sum, site) => sum + site.live_blocks, 0),
    20,
  );
  assert.match(stderr, /Left with JavaScript, and never freed/);
});

test("JavaScript's writes past a block and into a freed one are found", EMCC, (t) => {
  const { report, box } = run(
    t,
    ['check'],
    `const short = lib._malloc(5);
    const unfreed = lib._malloc(16);
    const gone = lib._malloc(32);
    const fits = lib._malloc(5);
    lib.HEAPU8.set([1, 2, 3, 4, 5, 6, 0], short), lib.HEAPU8.fill(1, fits, fits + 5);
    lib._free(short), lib._free(fits), lib._free(gone);
    lib.HEAPU8[unfreed + 16] = 0, lib.HEAPU8[gone + 9] = 7;`,
  );
  const rows = report.findings.map((f) => [lineOf(f.allocated), f.kind, f.bytes, f.noticed]);
  assert.deepEqual(rows.sort(), [
    [1, 'heap-overflow', 2, 'free'],
    [2, 'heap-overflow', 1, 'end'],
    [3, 'use-after-free', 0, 'end'],
  ]);
  assert.match(report.findings[0].message, /last seen intact when it was allocated/);
  const { results } = JSON.parse(box.ok(['export', '--format=sarif', '-o', '-']).stdout).runs[0];
  const { artifactLocation, region } = results[0].locations[0].physicalLocation;
  assert.deepEqual([artifactLocation.uri, region.startLine], ['app.cjs', 1]);
});

test('a write into a freed block is found as it leaves the quarantine', EMCC, (t) => {
  const { report, stdout } = run(
    t,
    ['check', '--quarantine=1K'],
    `const gone = lib._malloc(32); lib.HEAPU8[gone] = 5; lib._free(gone);
    console.log(lib.HEAPU8[gone]++);
    for (let i = 0; i < 100; i++) lib._free(lib._malloc(32));`,
  );
  assert.equal(stdout, '5\n');
  assert.deepEqual(
    report.findings.map((f) => [f.kind, f.noticed]),
    [['use-after-free', 'reuse']],
  );
});

test('a stale pointer that is passed back names each line', EMCC, (t) => {
  const { report } = run(
    t,
    ['check'],
    `const thing = lib._make_thing(4);
    lib._free(thing);
    lib._read_thing(thing);`,
  );
  assert.deepEqual(
    report.findings.map((f) => [f.kind, ...[f.allocated, f.freed, f.stack].map(lineOf)]),
    [['use-after-free', 1, 2, 3]],
  );
});

test('a forgotten stackRestore is a stack-leak, before the stack runs out', EMCC, (t) => {
  const { report } = run(
    t,
    ['check', '--halt'],
    `for (let i = 0; i < 1e5; i++) { const top = lib.stackSave(); lib.stackAlloc(256); lib.stackRestore(top);
      lib.stackAlloc(64); }`,
  );
  assert.deepEqual(kinds(report), ['stack-leak']);
  assert.deepEqual([lineOf(report.findings[0].stack), report.findings[0].bytes], [2, 32768]);
});

test('the arguments of one call are no stack-leak, and those of many are', EMCC, (t) => {
  const calls = (count) => `for (let call = 0; call < ${count}; call++) {
    for (let argument = 0; argument < 12; argument++) lib.stackAlloc(16);
    lib._free(0); }`;
  for (const check of [['check'], ['check', '--deep']]) {
    assert.deepEqual(kinds(run(t, check, calls(2)).report), []);
    assert.deepEqual(kinds(run(t, check, calls(10)).report), ['stack-leak']);
  }
});

test('exceptions through the module are a stack-leak; restored calls are none', EMCC, (t) => {
  const { report } = run(
    t,
    ['check'],
    `lib.notify = () => { throw new Error('no'); };
    for (let i = 0; i < 20; i++) try { lib._notify_with_frame(); } catch {}`,
  );
  assert.deepEqual(kinds(report), ['stack-leak']);
  assert.equal(lineOf(report.findings[0].stack), 2);
  const tidy = `lib.stackAlloc(16); const top = lib.stackSave();
    for (let i = 0; i < 100; i++) lib.stackAlloc(32);
    lib.stackRestore(top);`;
  assert.deepEqual(kinds(run(t, ['check'], tidy).report), []);
});
