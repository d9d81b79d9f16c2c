// Every way in which a page loads wasm is watched, and counts as it does under Node.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { PER_TURN, assertTurns } from '../js/fixtures.mjs';
import { serve, wat } from '../support/index.mjs';
import { CHROMIUM, MAKE, site, slow, watch } from './fixtures.mjs';

const inline = (box) => `Uint8Array.from([${[...readFileSync(box.path('spin.wasm'))]}])`;
const SYNC = 'new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports';

test('pages, frames and every kind of worker are watched', CHROMIUM, async (t) => {
  const box = site(
    t,
    `(await make()).spin(1);
    const bytes = await (await fetch('spin.wasm?key=secret')).arrayBuffer();
    (await WebAssembly.instantiate(bytes)).instance.exports.spin(10);
    ${SYNC}.spin(100);

    const frame = document.body.appendChild(document.createElement('iframe'));
    frame.src = 'frame.html';
    await next(window);

    const worker = new Worker('worker.js', { type: 'module' });
    worker.postMessage(await WebAssembly.compile(bytes));
    await next(worker);
    await next(new SharedWorker('shared.js').port);
    await navigator.serviceWorker.register('service.js');
    (await navigator.serviceWorker.ready).active.postMessage(bytes);
    await next(navigator.serviceWorker);

    const audio = new OfflineAudioContext(1, 128, 44100);
    await audio.audioWorklet.addModule('worklet.js');
    await next(new AudioWorkletNode(audio, 'spin', { processorOptions: bytes }).port);
    console.log(Object.keys(await make()), Object.keys(window).filter((k) => /wasmscope/.test(k)));
    window.close();`,
    {
      'frame.html': `(await make()).spin(1e3); parent.postMessage('');`,
      'worker.js': `new WebAssembly.Instance((await next(self)).data).exports.spin(1e4);
        await next(new Worker('nested.js')); postMessage('');`,
      'nested.js': `make().then(({ spin }) => { spin(1e5); postMessage(''); });`,
      'shared.js': `onconnect = async (e) => { (await make()).spin(1e6); e.ports[0].postMessage(''); };`,
      'service.js': `onmessage = ({ data: bytes, source }) => { ${SYNC}.spin(1e7); source.postMessage(''); };`,
      'worklet.js': `registerProcessor('spin', class extends AudioWorkletProcessor {
        constructor({ processorOptions: bytes }) { super(); ${SYNC}.spin(1e8); this.port.postMessage(''); }
        process() {} });`,
    },
  );
  const { stdout } = await watch(box, ['count']);
  assert.equal(stdout, '[memory, spin, boom] []\n');
  assertTurns(box, 111_111_111);
  assert.equal(box.report().modules[0].name, 'spin.wasm');
  assert.ok(!readFileSync(box.path('wasmscope.wscope')).includes('secret'));
});

test('a strict content security policy holds, and hides no module', CHROMIUM, async (t) => {
  const box = site(t, '');
  const run = (turns) => `const bytes = ${inline(box)}; ${SYNC}.spin(${turns});`;
  box.write('index.html', '<script src="app.js"></script>');
  box.write('worker.js', `${run(10)} postMessage('');`);
  box.write(
    'app.js',
    `${MAKE} addEventListener('securitypolicyviolation', (e) => console.log(e.violatedDirective));
    ${run(1)}
    next(new Worker('worker.js')).then(make).catch(() => setTimeout(() => window.close(), 100));`,
  );
  const policy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'";
  const url = await serve(t, box.dir, { 'Content-Security-Policy': policy });
  const { stdout } = await watch(box, ['count'], `${url}index.html`);
  assert.equal(stdout, 'connect-src\n');
  assertTurns(box, 11);
});

test('a module that instrumenting takes past 8 MB still compiles at once', CHROMIUM, async (t) => {
  const box = site(
    t,
    `const bytes = await (await fetch('large.wasm')).arrayBuffer();
    ${SYNC}.spin(7);
    window.close();`,
  );
  const spin = readFileSync(box.path('spin.wasm'));
  const size = 8 * 2 ** 20 - spin.length - 5;
  const length = [0, 7, 14, 21].map((at) => ((size >> at) & 127) | (at < 21 ? 128 : 0));
  box.write('large.wasm', Buffer.concat([spin, Buffer.of(0, ...length), Buffer.alloc(size)]));
  box.ok(['instrument', '--tool=count', 'large.wasm', '-o', 'larger.wasm']);
  assert.equal(readFileSync(box.path('large.wasm')).length, 8 * 2 ** 20);
  assert.ok(readFileSync(box.path('larger.wasm')).length > 8 * 2 ** 20);
  await watch(box, ['count']);
  assertTurns(box, 7);
});

test('a module of many pieces passes both ways', slow(), async (t) => {
  const box = site(
    t,
    `const bytes = await (await fetch('huge.wasm')).arrayBuffer();
    ${SYNC}.spin(1);
    (await WebAssembly.instantiate(bytes)).instance.exports.spin(10);
    window.close();`,
  );
  const padding = Buffer.concat([Buffer.of(0, 128, 128, 128, 20), Buffer.alloc(40 << 20)]);
  box.write('huge.wasm', Buffer.concat([readFileSync(box.path('spin.wasm')), padding]));
  await watch(box, ['count']);
  assertTurns(box, 11);
});

test('a popup and a frame that is touched before it loads are watched', CHROMIUM, async (t) => {
  const box = site(
    t,
    `const popup = open('child.html?1');
    await next(window);
    popup.close();
    const frame = Object.assign(document.createElement('iframe'), { src: 'child.html?10' });
    document.body.appendChild(frame).contentWindow.touched = true;
    await next(window);
    frame.remove();
    window.close();`,
    {
      'child.html': `(await make()).spin(location.search.slice(1)); (opener ?? parent).postMessage('');`,
    },
  );
  await watch(box, ['count', '--browser-arg=--disable-popup-blocking']);
  assertTurns(box, 11);
});

test('a frame of another site is watched, and --module chooses', slow(), async (t) => {
  const box = site(
    t,
    `(await WebAssembly.instantiateStreaming(fetch('other.wasm'))).instance.exports.f();
    const frame = document.body.appendChild(document.createElement('iframe'));
    frame.src = 'http://localhost:' + location.port + '/frame.html';
    await next(window);
    window.close();`,
    { 'frame.html': `(await make()).spin(3); parent.postMessage('', '*');` },
  );
  box.write('other.wasm', readFileSync(wat('(module (func (export "f") (drop (i32.const 1))))')));
  await watch(box, ['count', '--module=spin*'], `${await serve(t, box.dir)}index.html`);
  assert.equal(box.report().total, 3 * PER_TURN);
});
