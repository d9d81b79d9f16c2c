// Nothing is lost, and the command ends as it would have, however it ends.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { needs, tool } from '../support/index.mjs';
import {
  BEFORE_TRAP,
  COUNT_APP,
  PER_TURN,
  PRELUDE,
  assertTurns,
  project,
  started,
} from './fixtures.mjs';

const READY = `require('fs').writeSync(1, 'ready\\n');`;
const LOUD = COUNT_APP.filter((word) => word !== '--quiet');

for (const [name, ending, status] of [
  ['process.exit', 'spin(5); process.exit(3);', 3],
  ['an uncaught exception', 'spin(5); throw new Error("no");', 1],
  ['an unhandled rejection', 'spin(5); Promise.reject(new Error("no"));', 1],
  ['wasm in an exit listener', 'process.on("exit", () => spin(5));', 0],
  ['a false exit event', 'process.emit("exit"); spin(5);', 0],
  ['an exit in an exit listener', 'process.on("exit", () => { spin(5); process.exit(4); });', 4],
]) {
  test(`counts and status survive ${name}`, (t) => {
    const box = project(t, `const { spin } = make(); ${ending}`);
    assert.equal(box.run(COUNT_APP).status, status);
    assertTurns(box, 5);
  });
}

for (const [name, rest] of [
  ['an idle server', 'setInterval(() => {}, 1e3);'],
  ['a loop that never yields', 'for (;;);'],
]) {
  test(`Ctrl-C stops ${name}, and its counts are summarised`, async (t) => {
    const box = project(t, `make().spin(5); ${READY} ${rest}`);
    const { pid, ended } = await started(box, LOUD);
    process.kill(-pid, 'SIGINT');
    const { signal, stderr } = await ended;
    assert.equal(signal, 'SIGINT');
    assert.match(stderr, /spin/);
    assert.equal(box.report().total, 5 * PER_TURN);
  });
}

test('Ctrl-C gets counters in globals from a busy thread', needs('old-node'), async (t) => {
  const box = project(t, `const { spin } = make(); spin(5); ${READY} for (;;) spin(0);`);
  const { pid, ended } = await started(box, ['count', '--', tool('old-node'), 'app.cjs']);
  process.kill(-pid, 'SIGINT');
  const { signal, stderr } = await ended;
  assert.equal(signal, 'SIGINT');
  assert.doesNotMatch(stderr, /debugger|final save/i);
  assert.ok(box.report().total >= 5 * PER_TURN);
});

test('a signal that only wasmscope gets is passed on', async (t) => {
  const box = project(t, `make().spin(5); ${READY} setInterval(() => {}, 1e3);`);
  const { pid, ended } = await started(box, COUNT_APP);
  process.kill(pid, 'SIGTERM');
  assert.equal((await ended).signal, 'SIGTERM');
  assert.equal(box.report().total, 5 * PER_TURN);
});

test("an application's own handler gets Ctrl-C once, and decides", async (t) => {
  const box = project(
    t,
    `const { spin } = make();
    const timer = setInterval(() => {}, 1e3);
    process.once('SIGINT', () => setTimeout(() => { spin(5); clearInterval(timer); }, 300));
    ${READY}`,
  );
  const { pid, ended } = await started(box, COUNT_APP);
  process.kill(-pid, 'SIGINT');
  assert.equal((await ended).status, 0);
  assertTurns(box, 5);
});

test('a process that signals itself dies there and then', async (t) => {
  const box = project(t, `make().spin(5); process.kill(process.pid, 'SIGTERM'); ${READY}`);
  const { signal, stdout } = await (await started(box, COUNT_APP)).ended;
  assert.deepEqual([signal, stdout], ['SIGTERM', '']);
  assert.equal(box.report().total, 5 * PER_TURN);
});

test('kill -9 during an endless loop leaves the last save', async (t) => {
  const box = project(t, `make().spin(5); ${READY} for (;;);`);
  const { pid, ended } = await started(box, COUNT_APP);
  while (box.report().total === 0) await sleep(200);
  process.kill(-pid, 'SIGKILL');
  await ended;
  const { total, complete } = box.report();
  assert.deepEqual({ total, complete }, { total: 5 * PER_TURN, complete: false });
});

for (const [name, stop] of [
  ['is terminated', 'worker.terminate()'],
  ['outlives the main thread', 'process.exit()'],
]) {
  test(`a busy worker that ${name} keeps its counts`, (t) => {
    const box = project(
      t,
      `const worker = new (require('worker_threads').Worker)('./worker.cjs');
      worker.on('message', () => ${stop});`,
    );
    const busy = `make().spin(5); require('worker_threads').parentPort.postMessage(0); for (;;);`;
    box.write('worker.cjs', PRELUDE + busy);
    box.ok(COUNT_APP);
    assertTurns(box, 5);
  });
}

for (const [name, handler] of [
  ['is uncaught', 'throw error;'],
  ['is logged', 'console.log(error);'],
  ['is tested with instanceof', 'error instanceof WebAssembly.RuntimeError;'],
  ['becomes a string', '`${error}`;'],
  ['is formatted by a library', 'Error.prepareStackTrace = (e) => e.name; error.stack;'],
  ['is logged and thrown on', 'console.log(error.stack); throw error;'],
]) {
  test(`counts are exact after a trap that ${name}`, (t) => {
    const box = project(t, `try { make().boom(0); } catch (error) { ${handler} }`);
    const { status } = box.run(COUNT_APP);
    assert.equal(status, handler.includes('throw') ? 1 : 0);
    assert.equal(box.report().total, BEFORE_TRAP);
  });
}

test('10,000 instances in one loop add up, in bounded memory', (t) => {
  const box = project(
    t,
    `const compiled = new WebAssembly.Module(bytes);
    for (let i = 0; i < 1e4; i++) {
      const { spin, memory } = new WebAssembly.Instance(compiled).exports;
      new Uint8Array(memory.buffer).fill(1);
      spin(2);
    }
    console.log(process.resourceUsage().maxRSS);`,
  );
  // Their memories come to 640 MiB.
  assert.ok(Number(box.ok(COUNT_APP).stdout) < 300 << 10);
  assertTurns(box, 2e4);
});
