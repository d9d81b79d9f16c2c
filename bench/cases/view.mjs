// The viewer on a million samples over 50,000 functions, in a Chromium without a GPU.
import { statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { launchChromium, needs, wasmscopeBin } from '../../tests/support/index.mjs';
import { syntheticProfile } from '../../tests/viewer/synthetic.mjs';
import { timed } from '../lib/process.mjs';
import { rounded, withSpread } from '../lib/stats.mjs';

/** @import {Page} from 'playwright-core' */

const SIZE = { samples: 1_000_000, functions: 50_000, stacks: 250_000, threads: 4 };
const PANELS = [
  'Flame graph',
  'Top down',
  'Bottom up',
  'Callees',
  'Callers',
  'Functions',
  'Source',
];

/**
 * Milliseconds from the start of an event to the end of the next frame, by the page's own clock.
 * @param {Page} page
 * @param {string} type Of the event that `act` causes.
 * @param {() => Promise<unknown>} act
 */
async function response(page, type, act) {
  const watch = await page.evaluateHandle((name) => {
    /** @type {Promise<number>} */
    const done = new Promise((resolve) => {
      const listener = () => {
        const start = performance.now();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
      };
      addEventListener(name, listener, { capture: true, once: true });
    });
    return { done };
  }, type);
  await act();
  return watch.evaluate(({ done }) => done);
}

/**
 * @param {Page} page
 * @param {number} rounds
 */
async function ranges(page, rounds) {
  const box = await page.locator('.tracks').boundingBox();
  if (!box) throw new Error('the page has no timeline');
  const times = [];
  await page.mouse.move(box.x + 20, box.y + 30);
  await page.mouse.down();
  for (let round = 0; round < rounds; round++) {
    const before = await page.getAttribute('.grand-total', 'title');
    const x = box.x + box.width * (0.95 - (0.5 * round) / rounds);
    times.push(await response(page, 'pointermove', () => page.mouse.move(x, box.y + 30)));
    if (before === (await page.getAttribute('.grand-total', 'title')))
      throw new Error('the range had no effect');
  }
  await page.mouse.up();
  await page.locator('.chip').click();
  return times;
}

/**
 * @param {Page} page
 * @param {number} rounds
 */
async function searches(page, rounds) {
  const field = page.getByRole('searchbox');
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const text = `_${'12345'.slice(0, 1 + (round % 5))}`;
    times.push(await response(page, 'input', () => field.fill(text)));
    if (!(await page.textContent('.matched'))) throw new Error('the search had no effect');
  }
  await field.fill('');
  return times;
}

/**
 * From the start of the navigation to the end of the first frame with the panels in it.
 * @param {Page} page
 * @param {string} url
 */
async function opening(page, url) {
  await page.goto(url, { waitUntil: 'commit' });
  await page.locator('.top tbody tr').first().waitFor();
  return page.evaluate(
    () =>
      new Promise((resolve) =>
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))),
      ),
  );
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'The viewer on 1,000,000 samples, 250,000 stacks and 50,000 functions (targets: open in 2 s, range or search in 100 ms)',
    async measure({ box, quick }) {
      const rows = [['What', 'Time', 'Slowest']];
      if (needs('chromium').skip) return [...rows, ['not measured: needs Chromium', '', '']];
      /** @type {(what: string, times: number[]) => unknown} */
      const add = (what, times) =>
        rows.push([what, withSpread(times, ' ms'), `${rounded(Math.max(...times))} ms`]);
      box.write('large.wscope', syntheticProfile(SIZE));
      const { wall } = await timed(box, [wasmscopeBin, 'view', 'large.wscope', '-o', 'large.html']);
      const path = box.path('large.html');
      add(`write the page (${rounded(statSync(path).size / 1e6)} MB)`, [wall * 1000]);
      const browser = await launchChromium();
      try {
        const opened = [];
        let page;
        do {
          await page?.close();
          page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
          opened.push(await opening(page, pathToFileURL(path).href));
        } while (opened.length < (quick ? 1 : 5));
        add('open it', opened);
        for (const name of PANELS) {
          await page.getByRole('tab', { name }).click();
          add(`new range: ${name}`, await ranges(page, quick ? 5 : 10));
          add(`new search: ${name}`, await searches(page, quick ? 5 : 10));
        }
      } finally {
        await browser.close();
      }
      return rows;
    },
  },
];
