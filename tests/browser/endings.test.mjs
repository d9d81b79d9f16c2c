// However a page, a worker or the run ends, its work is saved and nothing is left behind.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { PER_TURN, assertTurns } from '../js/fixtures.mjs';
import { headless } from '../support/index.mjs';
import * as fixtures from './fixtures.mjs';

const { CHROMIUM, assertNothingLeft, browserProcesses, site, slow, start, watch } = fixtures;

test('reloads, navigations and the ends of workers lose nothing', CHROMIUM, async (t) => {
  const box = site(
    t,
    `(await make()).spin(1);
    const terminated = new Worker('worker.js', { type: 'module' });
    await next(terminated);
    terminated.terminate();
    await next(new Worker('worker.js?close', { type: 'module' }));
    if (sessionStorage.again) location = 'last.html';
    else { sessionStorage.again = 1; location.reload(); }`,
    {
      'worker.js': `(await make()).spin(10); postMessage(''); if (location.search) close();`,
      'last.html': `(await make()).spin(100); window.close();`,
    },
  );
  await watch(box, ['count']);
  assertTurns(box, 142);
});

test('Ctrl-C saves a page and a worker that never yield', CHROMIUM, async (t) => {
  const forever = `const { spin } = await make(); spin(1000);`;
  const box = site(
    t,
    `await next(new Worker('worker.js', { type: 'module' })); ${forever} console.log('busy'); for (;;);`,
    { 'worker.js': `${forever} postMessage(''); for (;;);` },
  );
  const run = start(box, ['count']);
  await run.printed;
  process.kill(-run.pid, 'SIGINT');
  assert.equal((await run.ended).status, 0);
  assertTurns(box, 2000);
  assertNothingLeft(box);
});

test('a crashed tab keeps what it had saved, a busy worker too', CHROMIUM, async (t) => {
  const box = site(
    t,
    `(await make()).spin(1); await next(new Worker('worker.js', { type: 'module' })); console.log('ran');`,
    { 'worker.js': `(await make()).spin(10); postMessage(''); for (;;);` },
  );
  const run = start(box, ['count']);
  await run.printed;
  const saved = () => box.run(['report', '--json']).stdout.includes(`"total":${11 * PER_TURN}`);
  for (let tries = 0; tries < 100 && !saved(); tries++) await sleep(200);
  for (const [pid, command] of browserProcesses(box)) {
    if (command.includes('--type=renderer')) process.kill(pid, 'SIGKILL');
  }
  assert.equal((await run.ended).status, 134);
  const { total, complete, warnings } = box.report();
  assert.deepEqual([total, complete], [11 * PER_TURN, false]);
  assert.match(warnings.join('\n'), /page index\.html crashed/);
  assertNothingLeft(box);
});

test('a page with no wasm says so, and its console stays text', CHROMIUM, async (t) => {
  const box = site(
    t,
    String.raw`console.log('%s is %d', 'n', 4, { a: 1 }, '\x1b[2J', '\ud800'); alert('');
    setTimeout(() => window.close(), 100); throw new Error('mine');`,
  );
  const { stdout, stderr } = await watch(box, ['heap']);
  assert.equal(stdout, 'n is 4 {a: 1} \\x1b[2J \ufffd\n');
  assert.match(stderr, /Uncaught Error: mine\n +at http/);
  assert.match(stderr, /the page ran no WebAssembly module/);
});

test('--duration ends a run', slow(), async (t) => {
  const box = site(t, `(await make()).spin(2);`);
  assert.equal((await start(box, ['count', '--duration=4s']).ended).status, 0);
  assertTurns(box, 2);
});

test('a URL that does not answer is an error, and no recording', CHROMIUM, async (t) => {
  const box = site(t, '');
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}/`;
  const { stderr } = await watch(box, ['count'], url, 125);
  assert.match(stderr, /cannot open http:\S+ net::ERR_[^]*server is running/);
  assert.ok(!existsSync(box.path('wasmscope.wscope')));
});

test('a missing browser, a failing one and misplaced options get clear messages', (t) => {
  const box = site(t, '');
  const refusal = (args, options) => {
    const { status, stderr } = box.run(['count', ...args], options);
    assertNothingLeft(box);
    return `${status} ${stderr}`;
  };
  assert.match(refusal(['index.html'], { env: { PATH: box.dir } }), /^125 .*no browser was found/);
  assert.match(refusal(['--browser=./none', 'index.html']), /^125 .*none: there is no such/);
  assert.match(refusal(['--browser=false', 'index.html']), /^125 .*exited as it started/);
  assert.match(refusal(['--browser=false', 'none.html']), /^125 .*none\.html: No such file/);
  assert.match(refusal(['--headless', 'spin.wasm']), /^2 .*go with a URL/);
  assert.match(refusal(['index.html', '--headless']), /^2 .*options before the page/s);
});

test('the browser gets a pipe, no port and its sandbox', CHROMIUM, (t) => {
  const box = site(t, '');
  box.write('fake', '#!/bin/sh\nprintf "%s\\n" "$@" >arguments\n');
  box.exec('chmod', ['+x', 'fake']);
  box.run(['count', '--browser=./fake', 'index.html']);
  assert.match(box.read('arguments'), /^--remote-debugging-pipe$/m);
  assert.doesNotMatch(box.read('arguments'), /sandbox|debugging-port|localhost/);
  if (process.getuid() !== 0) return;
  const { stderr } = box.run(['count', ...headless().slice(0, 2), 'index.html']);
  assert.match(stderr, /cannot run as root.*--browser-arg=--no-sandbox/s);
});
