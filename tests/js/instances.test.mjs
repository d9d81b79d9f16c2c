// `check` on instances that the engine collects before the run ends.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileText, needs, sandbox } from '../support/index.mjs';

const library = () =>
  compileText(
    'library.c',
    `#include <stdlib.h>
     #define EXPORT(name) __attribute__((export_name(#name))) name
     static void *volatile kept;
     void *EXPORT(make)(int size) { return malloc(size); }
     void EXPORT(drop)(void *block) { free(block); }
     void EXPORT(lose)(void) { kept = malloc(21), kept = 0; }`,
    { flags: ['-g', '-O1'], link: ['-mexec-model=reactor'] },
  );

/** Runs `script`, in which `make()` gives the exports of a new instance. */
function check(t, script) {
  const box = sandbox(t);
  box.write(
    'app.cjs',
    `const compiled = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[2]));
    function make() {
      const { exports } = new WebAssembly.Instance(compiled, {});
      exports.drop(exports.make(20));
      return exports;
    }
    const many = (count) => Array.from({ length: count }, make);
    const forget = () => { for (let i = 0; i < 150; i++) make(); };
    ${script}`,
  );
  const result = box.run(['check', '--quiet', '--', process.execPath, 'app.cjs', library()]);
  const findings = box.report().findings.map(({ kind, count }) => [kind, count]);
  return { ...result, findings };
}

test('a collected instance has its leaks and stray writes found', needs('clang'), (t) => {
  const { status, findings } = check(
    t,
    `for (let i = 0; i < 300; i++) {
      const lib = make();
      lib.lose();
      if (i === 50) new Uint8Array(lib.memory.buffer)[lib.make(4) + 4] = 1;
    }`,
  );
  assert.equal(status, 99);
  assert.deepEqual(findings.sort(), [
    ['heap-overflow', 1],
    ['leak', 300],
  ]);
});

test('an instance that is used again has each leak counted once', needs('clang'), (t) => {
  const { findings, stderr } = check(
    t,
    `const lasting = make();
    const rounds = (all) => { for (let i = 0; i < 3; i++) for (const lib of all) lib.lose(); };
    rounds([lasting, ...many(9)]);
    forget();
    lasting.lose();`,
  );
  assert.deepEqual(findings, [['leak', 31]]);
  assert.doesNotMatch(stderr, /some instances/);
});

test('one that is collected after more use than is followed is not passed', needs('clang'), (t) => {
  const use = (rounds) =>
    `function use() {
      const all = many(10);
      for (let i = 0; i < ${rounds}; i++) for (const lib of all) lib.drop(0);
    }
    use();
    forget();`;
  assert.equal(check(t, use(3)).stderr, '');
  assert.match(check(t, use(20)).stderr, /Not checked: .*for leaks in some instances/);
});
