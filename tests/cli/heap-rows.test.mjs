// One place in the source is one row, one call is counted once, and one rule hides one finding.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { compile, compileText, sandbox, tool } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

const unrolled = () => compile('report/inlined.c');

test('an unrolled loop of malloc is one site, and one row even without lines', (t) => {
  const box = sandbox(t);
  box.ok(['heap', unrolled()]);
  const sites = box.report().live_sites.filter(({ live_bytes }) => live_bytes % 1000 === 0);
  assert.deepEqual(
    sites.map((site) => [site.stack[0].function, site.live_blocks, site.live_bytes]),
    [['lose', 4, 4000]],
  );
  const offsets = box.query('wasmscope.wscope', 'heap').filter(({ bytes }) => bytes === 1000);
  assert.equal(new Set(offsets.map(({ stack }) => stack[0].offset)).size, 4, 'it is unrolled');

  const { stderr } = box.ok(['heap', box.write('bare.wasm', stripped(readFileSync(unrolled())))]);
  assert.match(stderr, /Live at the end\n.*\n +3\.91 KiB +[\d.]+% +4 /);
});

test('the steps by which an inlined memalign cuts its block are no resizes', (t) => {
  const box = sandbox(t);
  const plain = compile('check/resizes.c');
  box.exec(tool('wasm-opt'), ['-O2', '--strip-debug', plain, '-o', 'inlined.wasm']);
  const [expected, actual] = [plain, 'inlined.wasm'].map((module) => {
    box.ok(['heap', module]);
    const { allocations, resizes, moves, frees } = box.report().heap;
    return { allocations, resizes, moves, frees };
  });
  assert.deepEqual(expected, { allocations: 603, resizes: 299, moves: 0, frees: 601 });
  assert.deepEqual(actual, expected);
});

test('each rule made from a stripped module hides its own finding, and counts as one', (t) => {
  const box = sandbox(t);
  const module = compileText(
    'rules.c',
    `#include <stdlib.h>
     #include <string.h>
     char *volatile p;
     volatile int size = 60;
     __attribute__((noinline)) void fill(void) { p = malloc(8); memset(p, 1, size); free(p); }
     __attribute__((noinline)) void lose(void) { p = strdup("lost"); p = 0; }
     int main(void) {
       p = malloc(4); p[4] = 1; free(p);
       fill();
       p = malloc(4); p[5] = 1; free(p);
       lose();
       lose();
       p = strdup("kept");
     }`,
    { flags: ['-g', '-O1', '-fno-builtin'] },
  );
  const bare = box.write('bare.wasm', stripped(readFileSync(module)));
  const { stderr } = box.run(['check', '--gen-suppressions', bare]);
  const rules = stderr.match(/^[\w-]+:\S.*$/gm);
  const all = box.report().findings.map(({ message }) => message);
  assert.deepEqual([all.length, rules.length], [5, 5]);
  const hidden = rules.flatMap((rule) => {
    const { findings, suppressed } = box.report('--suppressions', box.write('one', rule));
    assert.deepEqual([findings.length, suppressed], [4, 1], rule);
    return JSON.stringify(findings);
  });
  assert.equal(new Set(hidden).size, 5);
  box.ok(['check', '--suppressions', box.write('all', rules.join('\n')), bare]);
  assert.equal(box.report().suppressed, 5);
});
