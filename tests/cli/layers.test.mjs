// The linter's check of the layers: it can fail, and it allows what docs/architecture.md does.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { root, sandbox } from '../support/index.mjs';

/** Checks files, given as an object from path to text. */
function check(box, files) {
  for (const [path, text] of Object.entries(files)) box.write(path, text);
  return box.exec(join(root, 'scripts/check-layers'), Object.keys(files));
}

test('the architecture page lists every layer, below those that it may use', (t) => {
  const page = readFileSync(join(root, 'docs/architecture.md'), 'utf8');
  const layers = [...page.matchAll(/^\| `src\/(\w+)` \|/gm)].map(([, layer]) => layer);
  assert.deepEqual(layers.toSorted(), readdirSync(join(root, 'src')).sort());
  const files = {};
  const expected = layers.flatMap((layer, row) => {
    const [file, later] = [`src/${layer}/all.c`, layers.slice(row + 1)];
    files[file] = later.map((used) => `#include "${used}/any.h"\n`).join('');
    return later.map((used, line) => `${file}:${line + 1}: src/${layer} may not use src/${used}`);
  });
  const { status, stderr } = check(sandbox(t), files);
  assert.deepEqual([status, stderr.trimEnd().split('\n')], [1, expected]);
});

test('there is no way round it', (t) => {
  const box = sandbox(t);
  const status = (path, text) => check(box, { [path]: text }).status;
  assert.equal(status('src/wasm/a.c', '#include <sys/stat.h>\n#include "base/vec.h"\n'), 0);
  for (const include of ['<cli/command.h>', '"../cli/command.h"', '"base/../cli/command.h"'])
    assert.equal(status('src/wasm/deep/a.c', ` #  include ${include}\n`), 1, include);
  assert.equal(status('src/unlisted/a.c', 'int a;\n'), 1);
});

/** Checks C files after compiling each to where the build would put it. */
function checkBuilt(box, files) {
  for (const [path, text] of Object.entries(files)) {
    const object = box.write(`build/CMakeFiles/libwasmscope.dir/${path}.o`, '');
    assert.equal(box.exec('cc', ['-c', box.write(path, text), '-o', object]).status, 0);
  }
  return check(box, files);
}

const calls = (own, other) => `void ${other}(void); void ${own}(void) { ${other}(); }`;

test('a function that is declared by hand counts as a use of its layer', (t) => {
  const files = { 'src/base/a.c': calls('a', 'b'), 'src/wasm/b.c': calls('b', 'abort') };
  const { status, stderr } = checkBuilt(sandbox(t), files);
  assert.deepEqual([status, stderr], [1, 'src/base/a.c: b: src/base may not use src/wasm\n']);
});

test('files of one layer may not use each other in a cycle', (t) => {
  const box = sandbox(t);
  const chain = { 'src/wasm/a.c': calls('a', 'b'), 'src/wasm/b.c': calls('b', 'c') };
  assert.equal(checkBuilt(box, chain).status, 0);
  const { status, stderr } = checkBuilt(box, { 'src/wasm/c.c': calls('c', 'a') });
  assert.equal(status, 1);
  assert.match(stderr, /in a cycle:\n( {2}src\/wasm\/[abc]\.c\n){3}$/);
  assert.match(check(box, { 'src/wasm/unbuilt.c': '' }).stderr, /unbuilt\.c has no object/);
});
