// Bun and Deno, with their workers.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { compile, needs, tool } from '../support/index.mjs';
import { PER_TURN, assertTurns, project, started } from './fixtures.mjs';

const env = { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1' };
const LOAD = `
  import { readFileSync } from 'node:fs';
  import * as threads from 'node:worker_threads';
  const bytes = readFileSync('spin.wasm');
  const { spin, boom } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
  const near = (name) => new URL(name, import.meta.url);
  const first = (name) => {
    const worker = new Worker(near(name), { type: 'module' });
    return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve({ worker, data })));
  };`;

for (const [name, flags] of Object.entries({ bun: [], deno: ['run', '-A'] })) {
  const command = (script) => ['--', tool(name), ...flags, script];
  const app = (t, scripts) => {
    const box = project(t, '');
    Object.assign(box.env, env);
    for (const [file, text] of Object.entries(scripts)) box.write(file, LOAD + text);
    return box;
  };

  test(`${name}: every kind of worker is counted, however it ends`, needs(name), (t) => {
    const box = app(t, {
      'main.mjs': `spin(1);
        const { worker, data } = await first('busy.mjs');
        worker.terminate();
        await first('outer.mjs');
        const theirs = new threads.Worker(near('node.mjs'), { workerData: 1e4 });
        console.log(data, await new Promise((resolve) => theirs.once('message', resolve)));
        process.exit(0);`,
      'busy.mjs': `spin(10); postMessage('web'); setTimeout(() => { for (;;); });`,
      'outer.mjs': `spin(100); await first('inner.mjs'); postMessage('');`,
      'inner.mjs': `spin(1e3); postMessage(''); self.close?.();`,
      'node.mjs': `spin(threads.workerData); threads.parentPort.postMessage('node');`,
    });
    assert.equal(box.ok(['count', ...command('main.mjs')]).stdout, 'web node\n');
    assertTurns(box, 11_111);
    assert.equal(box.report().modules[0].name, 'spin.wasm');
  });

  test(`${name}: streams are whole, also below Node`, needs(name), (t) => {
    const box = app(t, { 'main.mjs': 'for (let i = 0; i < 200000; i++) spin(2);' });
    const [, program, ...args] = command('main.mjs');
    const script = `child_process.execFileSync(...${JSON.stringify([program, args])})`;
    box.ok(['trace', '--', process.execPath, '-e', script]);
    assertTurns(box, 400_000);
  });

  test(`${name}: a busy process is saved before it is killed`, needs(name), async (t) => {
    const box = app(t, { 'main.mjs': `spin(7); console.log('ran'); for (;;);` });
    const run = await started(box, ['count', ...command('main.mjs')]);
    for (let tries = 0; tries < 100 && !box.report().total; tries++) await sleep(100);
    process.kill(-run.pid, 'SIGINT');
    await run.ended;
    assert.equal(box.report().total, 7 * PER_TURN);
  });

  test(`${name}: Emscripten's threads have one heap`, needs(name, 'emcc'), (t) => {
    const box = app(t, {});
    const link = [
      '-nostdlib++',
      '-sAUTO_NATIVE_LIBRARIES=0',
      '-sPTHREAD_POOL_SIZE=3',
      '-sEXIT_RUNTIME',
    ];
    const built = compile('js/handover.c', {
      target: 'emscripten',
      flags: ['-g2', '-O1', '-pthread'],
      link,
    });
    cpSync(dirname(built), box.dir, { recursive: true });
    box.write('package.json', '{"type": "commonjs"}');
    assert.equal(box.ok(['check', ...command('handover.js')]).stdout, 'joined\n');
    const { findings, warnings, complete } = box.report();
    assert.deepEqual([findings, complete], [[], true]);
    assert.doesNotMatch(warnings.join('\n'), /shared memory/);
  });

  test(`${name}: what it lacks is said`, needs(name), (t) => {
    const box = app(t, { 'main.mjs': `console.log('ran'); try { boom(0); } catch {}` });
    if (name === 'bun') {
      assert.match(box.ok(['count', ...command('main.mjs')]).stderr, /Bun does not tell where/);
      return;
    }
    const result = box.run(['count', '--', tool(name), 'run', '--allow-read', 'main.mjs']);
    assert.deepEqual([result.status, result.stdout], [125, '']);
    assert.match(result.stderr, /add --allow-write --allow-env --allow-run/);
    box.ok(['count', '--', tool(name), 'run', '-RWE', '--allow-run', 'main.mjs']);
    assert.equal(box.report().total, 3);
  });
}
