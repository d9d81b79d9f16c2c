// Bundlers and test runners, as their users run them, on a published wasm-bindgen package.
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertTurns } from '../js/fixtures.mjs';
import { chromiumArguments, deps, needs, serve, tool } from '../support/index.mjs';
import { CHROMIUM, site, slow, watch } from './fixtures.mjs';

const packages = join(deps, 'runners/node_modules');
const launch = (browser = 'chromium') =>
  JSON.stringify({
    executablePath: tool(browser),
    args: [...chromiumArguments, '--disable-background-networking'],
  });

function project(t, script = '', scripts = {}) {
  const box = site(t, script, scripts);
  symlinkSync(packages, box.path('node_modules'));
  box.write('package.json', '{"type": "module"}');
  return box;
}

/** A page that works, starts a worker that works, and is still open when its test ends. */
async function served(t) {
  const box = project(
    t,
    `(await make()).spin(1);
    await next((window.worker = new Worker('worker.js', { type: 'module' })));
    const bytes = await (await fetch('spin.wasm')).arrayBuffer();
    window.spin = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.spin;`,
    { 'worker.js': `(await make()).spin(10); postMessage('');` },
  );
  return { box, url: `${await serve(t, box.dir)}index.html` };
}

/** Runs wasmscope without blocking the test's server. */
async function run(box, args) {
  const child = box.spawn(args);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  assert.equal(await new Promise((resolve) => child.on('close', resolve)), 0, output);
}

const COMPRESS = `const input = new TextEncoder().encode('wasmscope '.repeat(500));
  console.log(brotli.decompress(brotli.compress(input, { quality: 5 })).length);`;

test('a Vite build of a wasm-bindgen package counts as under Node', CHROMIUM, async (t) => {
  const box = project(
    t,
    `import ready from 'brotli-wasm'; const brotli = await ready; ${COMPRESS} window.close();`,
  );
  assert.equal(box.exec('node_modules/.bin/vite', ['build']).status, 0);
  assert.equal((await watch(box, ['count'], 'dist/index.html')).stdout, '5000\n');
  const { total, modules } = box.report();
  assert.match(modules[0].name, /^brotli_wasm_bg-.*\.wasm$/);

  const folder = './node_modules/brotli-wasm/pkg.web';
  box.write(
    'node.js',
    `import { readFileSync } from 'node:fs';
    import * as brotli from '${folder}/brotli_wasm.js';
    await brotli.default(readFileSync('${folder}/brotli_wasm_bg.wasm')); ${COMPRESS}`,
  );
  box.ok(['count', '--', process.execPath, 'node.js']);
  assert.ok(total > 100_000);
  assert.equal(total, box.report().total);
});

// The headless shell is Playwright's default, and there a page waits for us in another way.
test(
  "Playwright's pages are saved as each test ends",
  needs('chromium-headless-shell'),
  async (t) => {
    const { box, url } = await served(t);
    box.write(
      'playwright.config.js',
      `export default { use: { launchOptions: ${launch('chromium-headless-shell')} } };`,
    );
    box.write(
      'page.spec.js',
      `import { test } from '@playwright/test';
    for (const turns of [100, 1000]) test('turns ' + turns, async ({ page }) => {
      await page.goto('${url}');
      await page.waitForFunction('window.spin');
      await page.evaluate((n) => spin(n), turns);
    });`,
    );
    await run(box, ['count', '--', 'npx', '--offline', 'playwright', 'test']);
    assertTurns(box, 1122);
  },
);

for (const [route, options] of [
  ['port', CHROMIUM],
  ['pipe', slow()],
]) {
  test(`Puppeteer's browser is followed through a ${route}`, options, async (t) => {
    const { box, url } = await served(t);
    box.write(
      'drive.js',
      `import puppeteer from 'puppeteer-core';
      const browser = await puppeteer.launch({ ...${launch()}, pipe: ${route === 'pipe'} });
      const page = await browser.newPage();
      await page.goto('${url}');
      await page.waitForFunction('window.spin');
      await page.evaluate('spin(100) /* ${'long '.repeat(30_000)} */');
      await browser.close();`,
    );
    await run(box, ['count', '--', process.execPath, 'drive.js']);
    assertTurns(box, 111);
  });
}

test("profile counts a runner's browser once", slow(), async (t) => {
  const { box, url } = await served(t);
  box.write(
    'drive.js',
    `import { chromium } from 'playwright';
    const browser = await chromium.launch(${launch()});
    const page = await browser.newPage();
    await page.goto('${url}');
    await page.waitForFunction('window.spin');
    await page.evaluate('spin(1e9)');
    await browser.close();`,
  );
  await run(box, ['profile', '--', process.execPath, 'drive.js']);
  const { functions, complete } = box.report('--top=100000');
  assert.ok(complete && functions.some(({ name, self }) => name === 'spin' && self > 1e8));
  assert.deepEqual(
    functions.filter(({ module }) => module === 'chromium'),
    [],
  );
});

test("Vitest's browser mode is followed", slow(), async (t) => {
  const box = project(t);
  box.write(
    'vitest.config.js',
    `import { playwright } from '@vitest/browser-playwright';
    const provider = playwright({ launchOptions: ${launch()} });
    const browser = { enabled: true, headless: true, provider, instances: [{ browser: 'chromium' }] };
    export default { cacheDir: '.vite', test: { browser } };`,
  );
  for (const turns of [1, 10]) {
    box.write(
      `${turns}.test.js`,
      `import { test } from 'vitest';
      import url from './spin.wasm?url&no-inline';
      test('spins', async () => (await WebAssembly.instantiateStreaming(fetch(url))).instance.exports.spin(${turns}));`,
    );
  }
  await run(box, [
    'count',
    '--module=spin.wasm',
    '--',
    'node_modules/.bin/vitest',
    'run',
    '--configLoader=native',
  ]);
  assertTurns(box, 11);
});
