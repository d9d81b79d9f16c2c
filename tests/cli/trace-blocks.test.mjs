// Addresses in a trace's answers name their heap block.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import test from 'node:test';
import { compileText, sandbox } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

const source = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv) {
  for (volatile int i = argc > 1 ? atoi(argv[1]) : 0; i > 0; i--) {}
  volatile int *first = malloc(40);
  first[2] = 1;
  free((void *)first);
  first[2] = 2;
  volatile int *second = calloc(6, 4);
  second[2] = 3;
  second = realloc((void *)second, 28);
  second[2] = 4;
  void *aligned;
  posix_memalign(&aligned, 256, 100);
  char *text = strdup("four");
  printf("%lu\\n", (unsigned long)(first + 2));
  __builtin_trap();
}`;
const program = () => compileText('blocks.c', source, { flags: ['-g', '-O0'] });

/** The blocks of the program's own four writes. */
function blocksWritten(box, ...command) {
  const address = box.run(['trace', ...command]).stdout.trim();
  const own = box.query('writes', address).filter((row) => /main/.test(row.function));
  return { address: Number(address), blocks: own.map(({ effects }) => effects[0].block) };
}

const brief = ({ bytes, line, freed }) => [bytes, line, freed !== undefined];
const expected = [
  [40, 6, false],
  [40, 6, true],
  [24, 10, false],
  [28, 12, false],
];

test('a write names the block that had its address at that step', (t) => {
  const box = sandbox(t);
  const { address, blocks } = blocksWritten(box, program());
  assert.deepEqual(blocks.map(brief), expected);
  assert.ok(blocks.every((block) => block.address === address - 8));
  const { stdout } = box.ok(['query', 'writes', String(address)]);
  assert.match(stdout, /\(byte 8 of 40 allocated at blocks\.c:6, freed at step \d+\)/);

  const [state] = box.query('state', 'end', `${address}+4`);
  const value = (name) => state.stack[0].variables.find((each) => each.name === name).value;
  assert.match(value('aligned'), /00 <byte 0 of 100 allocated at blocks\.c:15>$/);
  assert.match(value('text'), /<byte 0 of 5 allocated at blocks\.c:16> "four"$/);
  assert.deepEqual(brief(state.memory[0].block), expected[3]);
});

test('a long trace keeps its blocks in the cache', (t) => {
  const box = sandbox(t);
  const { address, blocks } = blocksWritten(box, program(), '2000000');
  assert.deepEqual(blocks.map(brief), expected);
  const kept = readdirSync(box.cache, { recursive: true });
  assert.equal(kept.filter((name) => name.endsWith('.blocks')).length, 1);
  const [last] = box.query('writes', String(address), '--last=1');
  assert.deepEqual(last.effects[0].block, blocks[3]);
});

test("blocks that JavaScript allocates in a stripped module are the host's", (t) => {
  const box = sandbox(t);
  const library = compileText('library.c', 'void mark(char *block) { block[3] = 1; }', {
    link: [
      '-mexec-model=reactor',
      '-Wl,--export=calloc,--export=malloc,--export=free,--export=mark',
    ],
  });
  box.write('library.wasm', stripped(readFileSync(library)));
  const script = `const module = new WebAssembly.Module(fs.readFileSync('library.wasm'));
    const { calloc, malloc, mark } = new WebAssembly.Instance(module).exports;
    const blocks = [malloc(10), calloc(5, 4)];
    blocks.forEach(mark);
    console.log(String(blocks[1] + 3));`;
  const address = box.ok(['trace', '--', process.execPath, '-e', script]).stdout.trim();
  const { stdout } = box.ok(['query', 'writes', address, '--last=1']);
  assert.match(stdout, /\(byte 3 of 20 allocated by the host\)/);
});
