// Random, correct calls of each allocator behave the same under `check`. With one planted fault,
// they give exactly that finding. WASMSCOPE_SEEDS=1,2,3 chooses the seeds.
import assert from 'node:assert/strict';
import test from 'node:test';
import { rustOn, shipped } from '../support/allocators.mjs';
import { compile, needs, sandbox } from '../support/index.mjs';

const seeds = (process.env.WASMSCOPE_SEEDS ?? (process.env.CI ? '1,2' : '1')).split(',');
const kindsOf = (report) => report.findings.map(({ kind }) => kind);

const cFaults = {
  overflow: 'heap-overflow',
  'far-overflow': 'heap-overflow',
  underflow: 'heap-overflow',
  stale: 'use-after-free',
  'double-free': 'double-free',
  'interior-free': 'invalid-free',
  leak: 'leak',
};
const wasi = (level) => compile('check/sequence.c', { flags: [level] });
const emscripten = (allocator, level) => [
  '--',
  process.execPath,
  compile('check/sequence.c', {
    target: 'emscripten',
    flags: [level, `-sMALLOC=${allocator}`, '-sALLOW_MEMORY_GROWTH'],
  }),
];
const cBuilds = {
  "wasi-libc's dlmalloc at -O0": () => [wasi('-O0')],
  "wasi-libc's dlmalloc at -O3": () => [shipped(wasi('-O3'))],
};
for (const allocator of ['dlmalloc', 'emmalloc', 'mimalloc']) {
  for (const level of ['-O0', '-O3']) {
    cBuilds[`Emscripten's ${allocator} at ${level}`] = () => emscripten(allocator, level);
  }
}

for (const [name, build] of Object.entries(cBuilds)) {
  test(`random calls of ${name}`, needs('emcc', 'wasm-opt'), (t) => {
    const box = sandbox(t);
    const command = build();
    for (const seed of seeds) {
      const { stdout } = box.ok(['count', ...command, seed]);
      assert.equal(box.ok(['check', ...command, seed]).stdout, stdout, `seed ${seed}`);
      const { heap_checked, leaks_checked, red_zones, heap } = box.report();
      assert.deepEqual([heap_checked, leaks_checked, red_zones], [true, true, true]);
      assert.ok(heap.allocations > 400 && heap.live_blocks < 5, JSON.stringify(heap));
      for (const [fault, kind] of Object.entries(cFaults)) {
        box.run(['check', ...command, seed, fault]);
        assert.deepEqual(kindsOf(box.report()), [kind], `seed ${seed}, ${fault}`);
      }
    }
  });
}

test('an inlined realloc may copy a chunk that emmalloc has just grown', needs('emcc'), (t) => {
  const box = sandbox(t);
  box.ok(['check', ...emscripten('emmalloc', '-O3'), '34']);
  assert.deepEqual(kindsOf(box.report()), []);
});

test('check --deep finds the leak of a minified main that has arguments', needs('emcc'), (t) => {
  const box = sandbox(t);
  box.run(['check', '--deep', ...emscripten('emmalloc', '-O3'), '1', 'leak']);
  assert.deepEqual(kindsOf(box.report()), ['leak']);
});

const rustFaults = ['heap-overflow', 'mismatched-free', 'use-after-free'];
const rustBuilds = {
  'for debugging': (crate) => rustOn(crate, 'dev'),
  'at -O3': (crate) => shipped(rustOn(crate, 'release')),
};
for (const crate of ['', 'talc', 'wee_alloc', 'lol_alloc']) {
  for (const [level, build] of Object.entries(rustBuilds)) {
    test(`random calls of ${crate || "Rust's dlmalloc"} ${level}`, needs('wasm-opt'), (t) => {
      const box = sandbox(t);
      const command = ['--invoke', 'sequence', build(crate)];
      // Its dealloc is inlined, so it can be given no padding, and its size is not seen.
      const inlined = crate === 'lol_alloc' && level === 'at -O3';
      for (const seed of seeds) {
        const { stdout } = box.ok(['count', ...command, seed, '0']);
        assert.equal(box.ok(['check', ...command, seed, '0']).stdout, stdout, `seed ${seed}`);
        const { heap_checked, red_zones, heap } = box.report();
        assert.deepEqual([heap_checked, red_zones, heap.live_blocks], [true, !inlined, 0]);
        assert.ok(heap.allocations > 400);
        for (const kind of inlined ? ['use-after-free'] : rustFaults) {
          box.run(['check', ...command, seed, `${rustFaults.indexOf(kind) + 1}`]);
          assert.deepEqual(kindsOf(box.report()), [kind], `seed ${seed}`);
        }
      }
    });
  }
}
