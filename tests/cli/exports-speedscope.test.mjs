// speedscope itself, in Chromium, reads the three formats that it knows.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { compile, launchChromium, needs, sandbox, serve } from '../support/index.mjs';

const files = { speedscope: 'a.speedscope.json', folded: 'a.txt', cpuprofile: 'a.cpuprofile' };

test('speedscope shows our shares from each format', needs('chromium'), async (t) => {
  const box = sandbox(t);
  const module = compile('report/shapes.c', { flags: ['-g', '-O0'] });
  box.ok(['count', '--quiet', '--stacks', module, '10']);
  const { total, functions } = box.report();

  const app = fileURLToPath(import.meta.resolve('speedscope/dist/release/'));
  const url = await serve(t, app);
  const browser = await launchChromium();
  t.after(() => browser.close());
  for (const [format, file] of Object.entries(files)) {
    box.ok(['export', '--format', format, '-o', file]);
    const page = await browser.newPage();
    page.setDefaultTimeout(300_000);
    await page.goto(`${url}index.html`);
    await page.setInputFiles('input[type=file]', box.path(file));
    await page.getByText('Sandwich').click();
    for (const name of ['fib', 'main', 'printf_core']) {
      const row = page.locator('tr', { has: page.getByText(name, { exact: true }) });
      const shown = [...(await row.innerText()).matchAll(/([\d.]+)%/g)].map((m) => Number(m[1]));
      const ours = functions.find((each) => each.name === name);
      assert.equal(shown.length, 2);
      // It rounds to a whole percent, and shows anything over 99 as ">99%".
      for (const [i, weight] of [ours.total, ours.self].entries())
        assert.ok(Math.abs(shown[i] - (100 * weight) / total) <= 1, `${format} ${name}: ${shown}`);
    }
    await page.close();
  }
});
