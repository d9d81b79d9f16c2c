import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { needs, sandbox, tool, wasmscopeBin, wat } from '../support/index.mjs';
import { forbidden, interrupt, named, native, needsPerf, timeOn } from '../support/profile.mjs';
import { stripped } from '../support/symbols.mjs';

const perf = needsPerf();

/** A module whose function 1 is a loop of `size` steps. */
const module = (name, size) =>
  wat(`(module (import "" "" (func))
    (func $${name} (export "run") (param $n i32) (result i32) (local $x i32)
      (loop
        ${'(local.set $x (i32.add (i32.mul (local.get $x) (local.get $x)) (local.get $n)))'.repeat(size)}
        (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
      (local.get $x)))`);

const APP = `
  const fs = require('node:fs');
  function drive(run, ms) {
    const used = () => process.cpuUsage().user / 1000;
    for (const end = used() + ms; used() < end; ) run(100000);
  }
  const [times, ...files] = process.argv.slice(2);
  for (const [i, file] of files.entries()) {
    const ms = times.split(',')[i] ?? times;
    const module = new WebAssembly.Module(fs.readFileSync(file));
    drive(new WebAssembly.Instance(module, { '': { '': () => {} } }).exports.run, Number(ms));
  }
  console.log(process.pid);`;

function app(t) {
  const box = sandbox(t);
  box.write('app.js', APP);
  box.write('a.wasm', readFileSync(module('alpha', 2)));
  return box;
}

function assertNoLitter(box, pid) {
  const litter = (name) => name.startsWith('isolate-') || name.startsWith(`perf-${pid}.map`);
  assert.deepEqual([...readdirSync(box.dir), ...readdirSync('/tmp')].filter(litter), []);
}

function assertOneStack(box, node) {
  const { stdout } = box.ok(['profile', '--', node, 'app.js', '300', 'a.wasm']);
  assertNoLitter(box, stdout.trim());
  const report = box.report();
  const { module, index, self } = named(report, 'alpha');
  assert.deepEqual([module, index, self], ['a.wasm', 1, report.functions[0].self]);
  assert.match(report.warnings.join(), /for lines.*wasmscope count/);
  assert.ok(timeOn(box, /node::Start.*;drive[^;]*;.*alpha$/) > 0.9 * timeOn(box, /alpha$/));
}

test('native, JavaScript and wasm frames are in one stack, with tiers merged', perf, (t) =>
  assertOneStack(app(t), process.execPath),
);

test("the preload's own work and frames are left out", perf, (t) => {
  const box = app(t);
  box.ok(['profile', '--rate', '10000', '--', process.execPath, 'app.js', '30', 'a.wasm']);
  assert.ok(timeOn(box, /alpha$/) > 0);
  assert.deepEqual(
    box.report().lines.filter(({ file }) => file.includes(box.cache)),
    [],
  );
  assert.equal(timeOn(box, /patchRealms|takeConfig|callingScript|newModule/), 0);
});

test("V8's jitdump gives the line that is hot", perf, (t) => {
  const box = sandbox(t);
  const step = 'x = (Math.imul(x, x) + i) ^ (x >>> 3);';
  // Two short loops, of which the second runs nine times as long.
  box.write(
    'lines.js',
    `function work(n, x) {
      for (let i = 0; i < n; i++) { ${step} }
      for (let i = 0; i < 9 * n; i++) { ${step} }
      return x;
    }
    for (let i = 0; i < 2e4; i++) work(1000, i);`,
  );
  box.ok(['profile', '--', process.execPath, '--perf-prof', '--no-turbo-inlining', 'lines.js']);
  const lines = box.report().lines.filter(({ file }) => file.endsWith('lines.js'));
  const total = lines.reduce((sum, { self }) => sum + self, 0);
  assert.ok(lines.find(({ line }) => line === 3).self > 0.75 * total, JSON.stringify(lines));
});

test('an older Node does as well', { skip: perf.skip || needs('old-node').skip }, (t) =>
  assertOneStack(app(t), tool('old-node')),
);

test('stripped modules are told apart, and --symbols names them', perf, (t) => {
  const box = app(t);
  box.write('small.wasm', stripped(readFileSync(module('small', 1))));
  box.write('large.wasm', stripped(readFileSync(module('large', 60))));
  box.ok(['profile', '--', 'node', 'app.js', '200', 'small.wasm', 'large.wasm']);
  const loops = (...args) =>
    box
      .report(...args)
      .functions.filter(({ index }) => index === 1)
      .map(({ module, name }) => `${module} ${name}`)
      .sort();
  assert.deepEqual(loops(), ['large.wasm run', 'small.wasm run']);
  assert.deepEqual(loops('--symbols', module('large', 60)), ['large.wasm large', 'small.wasm run']);
  // The summary's advice is for the hottest module.
  const command = ['--', 'node', 'app.js', '100,400', 'small.wasm', 'large.wasm'];
  const { stderr } = box.ok(['profile', '--symbols', module('large', 60), ...command]);
  assert.doesNotMatch(stderr, /--symbols/);
  assert.deepEqual(loops(), ['large.wasm large', 'small.wasm run']);
});

test('npm test is followed into its processes and workers', perf, (t) => {
  const box = app(t);
  box.write('package.json', JSON.stringify({ scripts: { test: 'node main.js' } }));
  box.write(
    'main.js',
    `new (require('node:worker_threads').Worker)('./app.js', { argv: [200, 'a.wasm'], env: {} });`,
  );
  const env = { npm_config_update_notifier: 'false', npm_config_cache: box.cache };
  const { stdout } = box.ok(['profile', '--', 'npm', '--silent', 'test'], { env });
  assertNoLitter(box, stdout.trim());
  assert.equal(named(box.report(), 'alpha').module, 'a.wasm');
});

test('Node leaves no litter, even without a JIT or when it is killed', perf, (t) => {
  const box = sandbox(t);
  const script = 'fs.writeSync(1, `${process.pid}`); process.kill(process.pid, 9)';
  for (const flag of ['--jitless', '--no-warnings']) {
    const { signal, stdout } = box.run(['profile', '--', 'node', flag, '-e', script]);
    assert.equal(signal, 'SIGKILL');
    assertNoLitter(box, stdout);
  }
});

test('without perf_event_open, V8 samples itself', (t) => {
  const box = app(t);
  const { status, stderr } = forbidden(box, ['profile', '--', 'node', 'app.js', '1200', 'a.wasm']);
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /debugger/i);
  const report = box.report();
  assert.match(report.warnings.join(), /V8's own sampler.*perf_event_paranoid/);
  const { module, index, self } = named(report, 'alpha');
  assert.deepEqual([module, index], ['a.wasm', 1]);
  assert.ok(self > 0.8e9);
  assert.ok(timeOn(box, /;drive[^;]*;.*alpha$/) > 0.9 * timeOn(box, /alpha$/));
});

test("V8's samples of a busy program survive Ctrl-C", async (t) => {
  const box = app(t);
  const args = [wasmscopeBin, 'profile', '--', 'node', 'app.js', '600000', 'a.wasm'];
  const env = { ...process.env, ...box.env, NODE_TEST_CONTEXT: undefined };
  const child = spawn(native('forbid'), args, { cwd: box.dir, env, detached: true });
  t.after(() => child.kill());
  await interrupt(box, [], 'alpha', 'SIGINT', child);
  assert.ok(named(box.report(), 'alpha').self > 0);
});
