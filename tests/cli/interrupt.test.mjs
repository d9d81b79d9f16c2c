// A signal that arrives more than once, under each way of running a guest.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { compile, sandbox } from '../support/index.mjs';

const guest = () => compile('engine/guest.c');

const APP = `
  const { WASI } = require('node:wasi');
  const wasi = new WASI({ version: 'preview1', args: ['guest', 'exit', '0'] });
  const module = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[1]));
  wasi.start(new WebAssembly.Instance(module, wasi.getImportObject()));
  setInterval(() => {}, 1000);
  setImmediate(() => console.log('ready'));`;
const underNode = () => ['--', 'node', '--no-warnings', '-e', APP, guest()];

/** Starts a run that, once it is stopped, waits for someone to read its recording from a pipe. */
async function started(box, [tool, ...args]) {
  box.exec('mkfifo', ['pipe']);
  const child = box.spawn([tool, '-o', 'pipe', ...args]);
  const exited = once(child, 'exit');
  await once(child.stdout, 'data');
  return { child, exited };
}

for (const [name, command] of [
  ['the embedded engine', () => ['count', guest(), 'spin']],
  ['Node', () => ['count', ...underNode()]],
  ['a sampled command', () => ['profile', ...underNode()]],
]) {
  test(`${name}: a repeated signal does not cost the recording`, async (t) => {
    const box = sandbox(t);
    const { child, exited } = await started(box, command());
    for (const until = Date.now() + 300; Date.now() < until; await sleep(1)) child.kill('SIGTERM');
    assert.equal(child.signalCode, null);
    box.shell('cat pipe >wasmscope.wscope');
    await exited;
    assert.equal(box.report().complete, true);
  });

  test(`${name}: a later signal ends wasmscope`, async (t) => {
    const { child, exited } = await started(sandbox(t), command());
    child.kill('SIGTERM');
    for (let text = ''; !text.includes('ended by');) text += await once(child.stderr, 'data');
    await sleep(1100);
    child.kill('SIGINT');
    assert.deepEqual(await exited, [null, 'SIGINT']);
  });
}
