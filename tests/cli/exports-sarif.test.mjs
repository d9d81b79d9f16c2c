// The SARIF export, held to the schema of version 2.1.0 that Microsoft's SARIF SDK carries.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { compile, compileText, program, sandbox, wat } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';

const sdk = import.meta.resolve('@microsoft/sarif-multitool-ts');
const schema = readFileSync(new URL('../assets/sarif-2.1.0.schema.json', sdk), 'utf8');
const validate = addFormats(new Ajv2020({ strict: false, allErrors: true })).compile(
  JSON.parse(schema),
);

/** Checks a program, and gives the only run of the export, which must be valid. */
function sarifOf(box, ...args) {
  box.run(['check', ...args]);
  const log = JSON.parse(box.ok(['export', '--format', 'sarif']).stdout);
  assert.ok(validate(log), JSON.stringify(validate.errors));
  assert.ok(!validate({ ...log, runs: [{ ...log.runs[0], tool: {} }] }), 'the schema bites');
  return log.runs[0];
}

const exits = () => compile('check/exits.c');
const placeOf = (result) => result.locations[0].physicalLocation;

test('SARIF gives the rule, the line and the stacks', (t) => {
  const { results, tool } = sarifOf(sandbox(t), exits(), 'overflow');
  const [{ ruleId, ruleIndex, stacks }] = results;
  assert.deepEqual([ruleId, stacks.length], ['heap-overflow', 2]);
  assert.equal(tool.driver.rules[ruleIndex].id, ruleId);
  const { artifactLocation, region } = placeOf(results[0]);
  assert.match(artifactLocation.uri, /exits\.c$/);
  const source = readFileSync(program('check/exits.c'), 'utf8').split('\n');
  assert.match(source[region.startLine - 1], /block\[10 \* leave\]/);
});

test('each kind of finding is valid, and so are paths with spaces and accents', (t) => {
  const module = compileText(
    'café #1.c',
    `#include <stdlib.h>
     char *volatile p;
     int main(void) {
       p = malloc(4); p[4] = 1;
       free(p); p[0] = 1;
       free(p);
       free(p + 1);
       p = 0; p[8] = 1;
       p = malloc(9); p = 0;
     }`,
    { flags: ['-g', '-O0'] },
  );
  const box = sandbox(t);
  const kinds = [
    'double-free',
    'heap-overflow',
    'invalid-free',
    'leak',
    'null-access',
    'use-after-free',
  ];
  const named = sarifOf(box, module).results;
  assert.deepEqual(named.map(({ ruleId }) => ruleId).sort(), kinds);
  for (const result of named)
    assert.match(placeOf(result).artifactLocation.uri, /caf%C3%A9%20%231\.c$/);

  const bare = sarifOf(box, box.write('a b.wasm', stripped(readFileSync(module)))).results;
  assert.deepEqual(bare.map(({ ruleId }) => ruleId).sort(), kinds);
  for (const { artifactLocation, region } of bare.map(placeOf))
    assert.ok(artifactLocation.uri === 'a%20b.wasm' && region.byteOffset > 0);
});

test('a heap that was not checked is a notification', (t) => {
  const { results, invocations } = sarifOf(
    sandbox(t),
    wat('(module (memory 1) (func (export "_start")))'),
  );
  assert.deepEqual(results, []);
  assert.match(invocations[0].toolExecutionNotifications[0].message.text, /was not checked/);
});

test('a result with no wasm frame is placed in its module', (t) => {
  const module = wat(`(module (memory 1)
    (func (export "malloc") (param i32) (result i32) (i32.const 2048))
    (func (export "free") (param i32)))`);
  const script = `const { malloc, free } = new WebAssembly.Instance(
      new WebAssembly.Module(fs.readFileSync(process.argv[1]))).exports;
    const block = malloc(8);
    free(block); free(block);`;
  const { results } = sarifOf(sandbox(t), '--', process.execPath, '-e', script, module);
  assert.deepEqual(
    results.map(({ ruleId }) => ruleId),
    ['double-free'],
  );
  for (const { artifactLocation, region } of results.map(placeOf))
    assert.ok(artifactLocation.uri.endsWith('.wasm') && region.startLine === 1);
});
