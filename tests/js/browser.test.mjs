// The npm package, as `npm pack` builds it, records a page in Chromium.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { addHeap } from '../browser/fixtures.mjs';
import { launchChromium, needs, root, sandbox, serve, wat } from '../support/index.mjs';
import { BEFORE_TRAP, PER_TURN, SPIN } from './fixtures.mjs';

const PAGE = `<!doctype html><button>Save</button><script type="module">
  import { Recorder } from './package/dist/wasmscope.mjs';
  window.recorder = new Recorder().install();
  const { instance } = await WebAssembly.instantiateStreaming(fetch('spin.wasm'));
  instance.exports.spin(100);
  document.querySelector('button').onclick = () => recorder.download();
  window.exported = instance.exports;
</script>`;

/** A sandbox with the unpacked package. */
function withPackage(t) {
  const box = sandbox(t);
  cpSync(join(root, 'js'), box.path('source/js'), { recursive: true });
  cpSync(join(root, 'LICENSE'), box.path('source/LICENSE'));
  const env = { npm_config_update_notifier: 'false', npm_config_cache: box.cache };
  const packed = box.exec('npm', ['pack', '--silent', './source/js'], { env });
  assert.equal(packed.status, 0, packed.stderr);
  assert.equal(box.exec('tar', ['xzf', packed.stdout.trim()]).status, 0);
  return box;
}

test('the package declares each of its exports', needs('npm'), async (t) => {
  const box = withPackage(t);
  const declarations = readFileSync(box.path('package/wasmscope.d.ts'), 'utf8');
  const exported = await import(box.path('package/dist/wasmscope.mjs'));
  assert.ok(exported.Recorder);
  for (const name of Object.keys(exported))
    assert.match(declarations, RegExp(`export \\w+ ${name}\\b`));
});

test(
  'a page saves its recording by a call and by a download',
  needs('npm', 'chromium'),
  async (t) => {
    const box = withPackage(t);
    box.write('index.html', PAGE);
    const url = await serve(t, box.dir);
    const browser = await launchChromium();
    t.after(() => browser.close());

    for (const options of [[], ['--single-memory']]) {
      box.ok(['instrument', '--tool', 'count', ...options, wat(SPIN), '-o', 'spin.wasm']);
      const page = await browser.newPage();
      await page.goto(`${url}index.html`);
      await page.waitForFunction('window.exported');
      assert.deepEqual(await page.evaluate('Object.keys(exported)'), ['memory', 'spin', 'boom']);
      assert.equal(await page.evaluate('crossOriginIsolated'), false);

      const bytes = await page.evaluate('[...recorder.save({ finish: false })]');
      const called = box.report(box.write('called.wscope', Uint8Array.from(bytes)));
      assert.deepEqual([called.total, called.complete], [100 * PER_TURN, true]);
      assert.equal(called.functions[0].name, 'spin');

      const uncaught = page.waitForEvent('pageerror');
      await page.addScriptTag({ content: 'exported.spin(10); exported.boom(0);' });
      await uncaught;
      const [download] = await Promise.all([page.waitForEvent('download'), page.click('button')]);
      await download.saveAs(box.path(download.suggestedFilename()));
      assert.equal(box.report().total, 110 * PER_TURN + BEFORE_TRAP);
    }
  },
);

test(
  'the joined recordings of a page and its worker share a clock and marks',
  needs('npm', 'chromium'),
  async (t) => {
    const box = withPackage(t);
    addHeap(box);
    box.ok(['instrument', '--tool=heap', 'heap.wasm', '-o', 'probed.wasm']);
    const load = `import { Recorder } from './package/dist/wasmscope.mjs';
    const recorder = new Recorder().install();
    const { keep } = (await WebAssembly.instantiateStreaming(fetch('probed.wasm'))).instance.exports;`;
    box.write(
      'worker.js',
      `${load} onmessage = ({ data }) => postMessage(data ? keep(data) : recorder.save()); postMessage('');`,
    );
    box.write(
      'index.html',
      `<script type="module">${load}
    const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    await pause(500);
    const worker = new Worker('worker.js', { type: 'module' });
    const next = () => new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
    const ask = async (bytes) => (await pause(20), worker.postMessage(bytes), next());
    await next();
    await ask(1);
    await pause(20);
    recorder.mark('from');
    await ask(20);
    await pause(20);
    recorder.mark('to');
    await ask(300);
    window.joined = [...(await ask(0)), ...recorder.save()];
  </script>`,
    );
    const browser = await launchChromium();
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(`${await serve(t, box.dir)}index.html`);
    await page.waitForFunction('window.joined');
    box.write('wasmscope.wscope', Uint8Array.from(await page.evaluate('joined')));
    assert.match(box.ok(['report']).stdout, /between 'from' and 'to', and still live: 20 B/);
  },
);
