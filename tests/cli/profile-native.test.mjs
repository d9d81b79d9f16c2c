import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { runOk, sandbox, stb, tool, wasmscopeBin } from '../support/index.mjs';
import {
  MS,
  SPLIT,
  assertNear,
  assertSplit,
  forbidden,
  interrupt,
  named,
  native,
  needsPerf,
  timeOn,
} from '../support/profile.mjs';

const perf = needsPerf();
const isRoot = process.getuid() === 0;
const paranoid = Number(readFileSync('/proc/sys/kernel/perf_event_paranoid', 'utf8'));

test('a known split is found without frame pointers, after the program is gone', perf, (t) => {
  const box = sandbox(t);
  copyFileSync(native('split'), box.path('split'));
  const { stdout } = box.ok(['profile', ...SPLIT.options, '--', './split', SPLIT.rounds]);
  assert.equal(stdout, 'done\n');
  rmSync(box.path('split'));
  const report = box.report();
  assertSplit(report);
  assert.equal(report.unit, 'nanoseconds');
  assert.equal(report.complete, true);
  const deepest = timeOn(box, /^_start;.*;main;both(;twenty){4};churn[^;]*$/);
  assertNear((100 * deepest) / timeOn(box, /./), 5, 2, 'the deepest call');
});

test(
  'threads, children, signal handlers and libraries at one address are told apart',
  perf,
  (t) => {
    const box = sandbox(t);
    const plugins = ['one', 'two'].map((name) =>
      native('plugin', ['-O2', '-fPIC', `-DHOT=plugin_${name}`], ['-shared']),
    );
    const { status, stdout } = box.run(['profile', '--', native('family'), ...plugins]);
    assert.equal(status, 7);
    assert.equal(new Set(stdout.trim().split('\n')).size, 1, 'the address was used again');
    const report = box.report();
    for (const name of ['in_thread', 'in_child', 'in_handler', 'plugin_one', 'plugin_two']) {
      assertNear(named(report, name).total, 100 * MS, 40 * MS, name);
    }
    assert.ok(timeOn(box, /;main;.*raise;.*in_handler/) > 0.9 * timeOn(box, /in_handler/));
    for (const { command } of report.threads) assert.equal(command, 'family');
    assert.equal(box.report('--thread', 'helper').functions[0].name, 'in_thread');
    if (isRoot || paranoid < 2) assert.ok(timeOn(box, /;in_kernel;.*\[kernel\]$/) > 0);
  },
);

test('an ordinary user needs no setting', { skip: perf.skip || (!isRoot && 'needs root') }, (t) => {
  const box = sandbox(t);
  chmodSync(dirname(box.dir), 0o755);
  chmodSync(box.dir, 0o777);
  copyFileSync(wasmscopeBin, box.path('wasmscope'));
  copyFileSync(native('family'), box.path('family'));
  const nobody = { uid: 65534, gid: 65534, env: { XDG_CACHE_HOME: box.path('cache') } };
  const { status, stderr } = box.exec('./wasmscope', ['profile', '--', './family'], nobody);
  if (paranoid > 2) return assert.match(stderr, /sysctl kernel\.perf_event_paranoid=2/);
  assert.equal(status, 7, stderr);
  const report = box.report();
  assertNear(named(report, 'in_child').total, 100 * MS, 40 * MS, 'in_child');
  if (paranoid === 2) assert.match(report.warnings.join(), /has no samples.*perf_event_paranoid/);
});

test('where the kernel refuses, the setting is named and nothing runs', (t) => {
  const box = sandbox(t);
  box.write('wasmscope.wscope', 'earlier');
  const { status, stdout, stderr } = forbidden(box, ['profile', '--', 'echo', 'ran']);
  assert.deepEqual([status, stdout], [125, '']);
  assert.match(stderr, /kernel\.perf_event_paranoid/);
  assert.equal(box.read('wasmscope.wscope'), 'earlier');
});

test('a command that cannot start leaves the earlier recording', perf, (t) => {
  const box = sandbox(t);
  box.ok(['profile', '--', 'true']);
  const earlier = box.read('wasmscope.wscope');
  const { status, stderr } = box.run(['profile', '--', './missing']);
  assert.equal(status, 125);
  assert.match(stderr, /cannot run \.\/missing: No such file/);
  assert.equal(box.read('wasmscope.wscope'), earlier);
});

test('wrong options are usage errors', (t) => {
  const box = sandbox(t);
  for (const args of ['--rate 0 -- true', '--pid x', '--pid 1 a.wasm', '--duration 1 -- true']) {
    assert.equal(box.run(['profile', ...args.split(' ')]).status, 2, args);
  }
  assert.match(box.run(['profile', '--pid', '2147483647']).stderr, /no process 2147483647/);
});

test('a stripped program is labelled by file, and named by its debug file', perf, (t) => {
  const box = sandbox(t);
  const whole = native('split', undefined, ['-Wl,--build-id=0x0123456789abcdef']);
  runOk(tool('llvm-objcopy'), ['--only-keep-debug', whole, box.path('kept')]);
  runOk(tool('llvm-objcopy'), ['--strip-all', whole, box.path('bare')]);
  const hottest = (env) => {
    box.ok(['profile', '--', './bare', '1500'], { env });
    const { functions, lines = [] } = box.report();
    return [functions[0].name, lines.some(({ file }) => file.endsWith('split.c'))];
  };
  const [, start] = /^0*(\w+) T seventy$/m.exec(runOk(tool('llvm-nm'), [whole]).stdout);
  assert.deepEqual(hottest(), [`bare+0x${start}`, false]);

  const moveTo = (from, to) => {
    mkdirSync(dirname(box.path(to)), { recursive: true });
    renameSync(box.path(from), box.path(to));
    return to;
  };
  const byId = moveTo('kept', 'debug/.build-id/01/23456789abcdef.debug');
  assert.deepEqual(hottest({ WASMSCOPE_DEBUG_DIRS: box.path('debug') }), ['seventy', true]);
  const served = moveTo(byId, 'server/buildid/0123456789abcdef/debuginfo');
  if (/libdebuginfod/.test(runOk('/sbin/ldconfig', ['-p']).stdout)) {
    const DEBUGINFOD_URLS = pathToFileURL(box.path('server')).href;
    assert.deepEqual(hottest({ DEBUGINFOD_URLS }), ['seventy', true]);
  }
  moveTo(served, 'bare.debug');
  box.exec(tool('llvm-objcopy'), ['--add-gnu-debuglink=bare.debug', 'bare']);
  assert.deepEqual(hottest(), ['seventy', true]);
  copyFileSync(native('deep'), box.path('bare.debug'));
  assert.deepEqual(hottest(), [`bare+0x${start}`, false], 'the debug file of another program');
});

test('jitdump tells two functions at one address apart', perf, (t) => {
  const box = sandbox(t);
  box.ok(['profile', '--', native('jitdump')]);
  const report = box.report();
  for (const name of ['first', 'second']) {
    assertNear(named(report, name).self, 100 * MS, 40 * MS, name);
  }
  assert.ok(timeOn(box, /^_start;.*;main;second$/) > 0.9 * timeOn(box, /second$/));
});

test('a stack too deep to copy keeps its inner frames, and says so', perf, (t) => {
  const box = sandbox(t);
  box.ok(['profile', '--', native('deep'), '20000', '50']);
  assert.match(box.report().warnings.join(), /stacks were deeper than/);
  assert.equal(timeOn(box, /^\[truncated\];descend;.*;bottom$/), timeOn(box, /bottom$/));
});

test('samples that the kernel had to drop are reported', perf, async (t) => {
  const box = sandbox(t);
  const script = `kill -STOP $PPID; ${native('split')} 4000; kill -CONT $PPID`;
  await once(box.spawn(['profile', '--rate', '10000', '--', 'sh', '-c', script]), 'exit');
  assert.match(box.report().warnings.join(), /samples or other events were lost/);
});

test('kill -9 leaves a recording with names', perf, async (t) => {
  const box = sandbox(t);
  await interrupt(box, ['profile', '--', native('split'), '99999999'], 'seventy', 'SIGKILL');
  const report = box.report();
  assert.equal(report.complete, false);
  assert.equal(report.functions[0].name, 'seventy');
});

test('--pid samples a running process and leaves it running', perf, async (t) => {
  const box = sandbox(t);
  const child = spawn(native('deep'), ['3', '9999999']);
  t.after(() => child.kill());
  await once(child.stderr, 'data');
  const [status] = await interrupt(box, ['profile', '--pid', `${child.pid}`], 'bottom', 'SIGINT');
  assert.equal(status, 0);
  assert.equal(box.report().complete, true);
  box.ok(['profile', '--pid', `${child.pid}`, '--duration', '1']);
  assert.ok(timeOn(box, /;main(;descend){4};bottom$/) > 0.8 * timeOn(box, /./));
});

test('on a real program the top functions agree with perf', perf, (t) => {
  const box = sandbox(t);
  const command = [stb({ target: 'native' }), '512', '16'];
  // Both watch the same run.
  const record = ['record', '-q', '-N', '-e', 'cpu-clock:u', '-F', '4999', '-o', 'perf.data'];
  box.ok(['profile', '--rate', '7000', '--', tool('perf'), ...record, '--', ...command]);
  const report = ['report', '-i', 'perf.data', '--stdio', '-q', '--dsos=stb', '-F', 'sample,sym'];
  const theirs = [...box.exec(tool('perf'), report).stdout.matchAll(/(\d+) +\[\.\] (\S+)/g)]
    .map(([, samples, name]) => ({ name, self: Number(samples) }))
    .sort((a, b) => b.self - a.self);
  const ours = box.report().functions.filter(({ module }) => module === 'stb');
  const share = (all, name) =>
    (100 * all.find((each) => each.name === name).self) / all.reduce((sum, f) => sum + f.self, 0);
  assert.ok(theirs.length >= 3);
  for (const { name } of theirs.slice(0, 3)) {
    assertNear(share(ours, name), share(theirs, name), 4, name);
  }
});
