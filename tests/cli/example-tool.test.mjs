// examples/tool: one row and one small pass give a tool that every host and reader knows.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { compile, program, root, sandbox } from '../support/index.mjs';

test('the example tool runs under each host, and agrees with count', (t) => {
  const box = sandbox(t);
  const example = (...args) => {
    const { status, stdout, stderr } = box.exec(join(root, 'build/wasmscope-example'), args);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const entries = () =>
    Object.fromEntries(
      JSON.parse(example('report', '--json')).functions.map(({ name, self }) => [name, self]),
    );
  const module = compile('report/shapes.c');
  box.ok(['count', module, '10']);
  const { calls } = box.report().functions.find(({ name }) => name === 'fib');
  assert.ok(calls > 50);
  for (const guest of [[module], ['--', 'node', program('engine/wasi.mjs'), module]]) {
    assert.equal(example('entries', ...guest, '10'), '55\n');
    assert.equal(entries().fib, calls);
  }
  example('entries', '--exported', module, '10');
  assert.deepEqual(Object.values(entries()), [1]);
  assert.match(example('instrument', '--help'), /--exported/);
});
