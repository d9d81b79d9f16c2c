// The arm64 build, under QEMU's user mode. `make test-arm64` builds it and runs this file.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { compile, deps, root, sandbox } from '../support/index.mjs';

const emulator = ['-L', join(deps, 'arm64/sysroot'), join(root, 'build-arm64/wasmscope')];
const onArm = (box, args) => box.exec('qemu-aarch64', [...emulator, ...args]);

for (const tool of [['count'], ['count', '--stacks'], ['calls', '--all'], ['trace']]) {
  test(`${tool.join(' ')} gives the same figures on arm64 as here`, (t) => {
    const box = sandbox(t);
    const args = ['--deterministic', compile('report/shapes.c'), '12'];
    const here = box.ok([...tool, '-o', 'here.wscope', ...args]);
    const there = onArm(box, [...tool, '-o', 'there.wscope', ...args]);
    assert.deepEqual([there.status, there.stdout], [0, here.stdout], there.stderr);
    const figures = ({ functions }) =>
      functions
        .map(({ name, self, calls }) => [name, tool[0] === 'calls' ? 0 : self, calls])
        .sort();
    const expected = figures(box.report('here.wscope'));
    assert.ok(expected.some(([name, , calls]) => name === 'fib' && calls > 100));
    const report = onArm(box, ['report', '--json', 'there.wscope']);
    assert.deepEqual(figures(JSON.parse(report.stdout)), expected);
  });
}

test('profile walks the stacks of arm64 code', (t) => {
  const box = sandbox(t);
  const { status, stderr } = onArm(box, ['profile', compile('report/shapes.c'), '32']);
  assert.equal(status, 0, stderr);
  const { functions } = box.report();
  const [fib, start] = ['fib', '_start'].map((wanted) => functions.find((f) => f.name === wanted));
  assert.equal(functions[0], fib);
  assert.ok(start.total >= fib.total);
});
