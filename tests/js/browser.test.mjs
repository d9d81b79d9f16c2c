// The npm package, as `npm pack` builds it, records a page in Chromium.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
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
