// Long runs of `heap` and `check`: the event log is cut, sizes stay level and totals stay exact.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import test from 'node:test';
import { rustOn, shipped } from '../support/allocators.mjs';
import { DEBUG, assemblyScript } from '../support/assemblyscript.mjs';
import { compile, needs, sandbox, wasmscopeBin } from '../support/index.mjs';
import { assertSameWhenCut, serverLibrary } from '../support/ledger.mjs';

const server = () => compile('check/server.c');

/** The command for a script that has the library's `serve` and `lose`. */
const scripted = (box, script) => [
  '--',
  process.execPath,
  box.write(
    'app.cjs',
    `const module_ = new WebAssembly.Module(require('fs').readFileSync(${JSON.stringify(serverLibrary())}));
     const { serve, lose } = new WebAssembly.Instance(module_).exports;
     ${script}`,
  ),
];

const hosts = {
  embedded: (_, requests) => [server(), `${requests}`],
  Node: (box, requests) =>
    scripted(box, `for (let i = 0; i < ${requests}; i += 100) serve(100); lose(77);`),
};

for (const tool of ['heap', 'check']) {
  for (const [host, command] of Object.entries(hosts)) {
    test(`${tool}, ${host}: ten times the requests take no more room`, (t) => {
      const box = sandbox(t);
      const peakOf = (...args) => {
        box.exec('/usr/bin/time', ['-q', '-f%M', '-opeak', wasmscopeBin, ...args]);
        return Number(box.read('peak'));
      };
      const [short, long] = [20_000, 200_000].map((requests) => {
        const running = peakOf(tool, ...command(box, requests));
        const { heap, findings = [], timeline } = box.report();
        assert.equal(heap.resizes, requests);
        assert.ok(heap.allocations - 20 * requests < 5 && heap.allocations > 20 * requests);
        assert.equal(heap.allocations - heap.frees, heap.live_blocks);
        if (tool === 'heap') assert.ok(timeline.length > 20);
        assert.deepEqual(
          findings.map(({ kind, bytes }) => [kind, bytes]),
          tool === 'check' ? [['leak', 77]] : [],
        );
        const { size } = statSync(box.path('wasmscope.wscope'));
        return { size, running, reading: peakOf('report') };
      });
      for (const what of ['size', 'running', 'reading']) {
        assert.ok(long[what] < 1.2 * short[what], `${what}: ${short[what]}, then ${long[what]}`);
      }
    });
  }
}

test('query says where the log was cut, and --events=all keeps it whole', (t) => {
  const box = sandbox(t);
  const calls = () =>
    box
      .query('wasmscope.wscope', 'heap')
      .filter(({ event }) => event !== 'grow')
      .map(({ event, left_out }) => left_out ?? event);
  box.ok(['heap', '--events=all', server(), '100']);
  const whole = calls();
  box.ok(['heap', '--events=10', server(), '100']);
  // A resize is two events and one row.
  assert.deepEqual(calls(), [...whole.slice(0, 10), whole.length + 100 - 10]);
  assert.match(
    box.ok(['query', 'wasmscope.wscope', 'heap']).stdout,
    /ms +cut +the log was cut here: [\d,]+ events are only in the totals.*--events=all/,
  );
  assert.match(box.run(['heap', '--events=some', server()]).stderr, /--events takes 'all' or a/);
});

test('the report is the same wherever the log is cut', (t) => {
  const box = sandbox(t);
  const sequence = compile('check/sequence.c', { flags: ['-g', '-O2'] });
  assertSameWhenCut(box, ['heap', sequence, '1'], [0, 1, 333]);
  assertSameWhenCut(box, ['check', sequence, '1', 'leak'], [0, 334]);
  // One of these falls inside a resize.
  assertSameWhenCut(box, ['heap', server(), '3'], [19, 20, 21, 22]);
  for (const cause of ['known', 'live', 'peak', 'waste']) {
    assertSameWhenCut(box, ['heap', compile('check/growth.c'), cause], [0, 20]);
  }
});

test('the same with an inlined allocator', needs('wasm-opt'), (t) => {
  const box = sandbox(t);
  const inlined = shipped(compile('check/sequence.c', { flags: ['-O3'] }));
  assertSameWhenCut(box, ['heap', inlined, '1'], [0, 100]);
  const rust = shipped(rustOn('', 'release'));
  assertSameWhenCut(box, ['heap', '--invoke', 'sequence', rust, '1', '0'], [0, 100]);
});

test("the same with AssemblyScript's classes and collector", (t) => {
  const module = assemblyScript('workloads', ...DEBUG, '--runtime', 'incremental');
  const { gc } = assertSameWhenCut(sandbox(t), ['heap', '--invoke', 'all', module, '2'], [500, 0]);
  assert.ok(gc.pauses > 0 && gc.median_pause_ms > 0 && gc.p99_pause_ms <= gc.longest_pause_ms);
});

test('marks and trends work after the cut', (t) => {
  const box = sandbox(t);
  const command = scripted(
    box,
    `serve(50); wasmscope.mark('a'); lose(1); wasmscope.mark('b'); lose(20);
     for (let i = 0; i < 100; i++) { serve(50); lose(300); }
     wasmscope.mark('c'); lose(4000);`,
  );
  const report = assertSameWhenCut(box, ['heap', ...command], [100], ['--marks=a,b']);
  assert.deepEqual(
    report.between.sites.map(({ live_bytes }) => live_bytes),
    [1],
  );
  assert.deepEqual(
    report.live_sites.filter(({ growing }) => growing).map(({ live_bytes }) => live_bytes),
    [30_000],
  );
  assertSameWhenCut(box, ['check', ...command], [100], ['--marks=b,c']);
});

test('threads keep one ledger', needs('emcc'), (t) => {
  const box = sandbox(t);
  const flags = ['-g', '-O2', '-pthread', '-sPTHREAD_POOL_SIZE=2', '-sEXIT_RUNTIME'];
  const threads = compile('check/threads.c', { target: 'emscripten', flags });
  const [heap, check] = ['heap', 'check'].map((tool) => {
    box.ok([tool, '--events=1000', '--', process.execPath, threads]);
    return box.report();
  });
  const work = heap.sites.filter(({ stack }) => stack[0].function === 'work');
  const sum = (key) => work.reduce((total, site) => total + site[key], 0);
  assert.deepEqual(['allocations', 'bytes', 'live_bytes'].map(sum), [10_000, 505_000, 0]);
  for (const { allocations, frees, live_blocks } of [heap.heap, check.heap]) {
    assert.ok(allocations >= 10_000 && live_blocks < 20);
    assert.equal(allocations - frees, live_blocks);
  }
});

const hanging = {
  embedded: () => [server(), '20000', 'hang'],
  Node: (box) => scripted(box, `serve(20000); require('fs').writeSync(1, 'served'); for (;;);`),
};
for (const [host, command] of Object.entries(hanging)) {
  test(`${host}: a busy run that is interrupted has exact totals`, async (t) => {
    const box = sandbox(t);
    const child = box.spawn(['heap', ...command(box)]);
    await once(child.stdout, 'data');
    process.kill(-child.pid, 'SIGINT');
    await once(child, 'close');
    const { heap } = box.report();
    assert.ok(heap.events_left_out > 0);
    assert.equal(heap.resizes, 20_000);
    assert.equal(heap.allocations - heap.frees, heap.live_blocks);
  });
}

test('a run that is killed says how old its totals are', async (t) => {
  const box = sandbox(t);
  const child = box.spawn(['heap', ...hanging.embedded()]);
  await once(child.stdout, 'data');
  while (box.report().heap.resizes < 20_000);
  process.kill(-child.pid, 'SIGKILL');
  await once(child, 'close');
  assert.match(box.report().warnings.join('\n'), /totals .* are as of [\d.]+ s/);
});
