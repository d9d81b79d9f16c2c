// Opening a page, and reading figures off it as a user would.
import assert from 'node:assert/strict';
import { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchChromium, sandbox } from '../support/index.mjs';
import { syntheticProfile } from './synthetic.mjs';

let browser;
after(async () => (await browser)?.close());

/** A sandbox that holds a synthetic profile. */
export function recorded(t, shape = { samples: 3000, functions: 9, stacks: 45, threads: 3 }) {
  const box = sandbox(t);
  box.write('wasmscope.wscope', syntheticProfile(shape));
  return box;
}

/** Runs `view ARGS`, and opens its page. The test fails on any error, request or broken policy. */
export async function view(t, box, args = [], fragment = '') {
  box.ok(['view', ...args, '-o', 'page.html']);
  return open(t, `${pathToFileURL(box.path('page.html'))}${fragment}`);
}

export async function open(t, url) {
  const context = await (
    await (browser ??= launchChromium())
  ).newContext({
    viewport: { width: 1400, height: 900 },
    offline: true,
  });
  const page = await context.newPage();
  const troubles = [];
  page.on('pageerror', (error) => troubles.push(error.stack));
  page.on('console', (message) => troubles.push(message.text()));
  page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(troubles, []);
  });
  await page.goto(url);
  await page.locator('main').waitFor();
  return page;
}

export const tab = (page, name) => page.getByRole('tab', { name, exact: true }).click();
export const openTab = (page) => page.getByRole('tab', { selected: true }).textContent();
export const total = async (page) => parseInt(await page.getAttribute('.grand-total', 'title'));

/**
 * Scrolls through a table. Each row has its `level`, and for each class among its parts that
 * part's text, or for a figure its exact value.
 */
export function rowsOf(page, label) {
  const table = page.locator(label ? `.table[aria-label="${label}"]` : '.table');
  return table.evaluate((element) => {
    const rows = [];
    for (let top = 0; top < element.scrollHeight; top += element.clientHeight) {
      element.scrollTop = top;
      element.dispatchEvent(new Event('scroll'));
      for (const row of element.querySelectorAll('.row')) {
        const fields = { level: Number(row.ariaLevel) };
        for (const part of row.querySelectorAll('[class]')) {
          const exact = part.matches('.number') && /^\d+ \w+( \(|$)/.test(part.title);
          for (const name of part.classList)
            fields[name] ??= exact ? parseInt(part.title) : part.textContent;
        }
        rows[row.ariaRowIndex - 2] = fields;
      }
    }
    element.scrollTop = 0;
    element.dispatchEvent(new Event('scroll'));
    return rows;
  });
}

/** The rows of a plain table: exact figures, and the text of the last cell. */
export function plainRows(page, selector) {
  return page.locator(`${selector} tbody tr`).evaluateAll((rows) =>
    rows.map((row) => ({
      self: parseInt(row.querySelector('.self').title),
      total: parseInt(row.querySelector('.total')?.title),
      text: row.querySelector('.function, .link').textContent,
    })),
  );
}

/** Checks the total, the top functions and the table of all functions against a report. */
export async function assertFunctions(page, report) {
  assert.equal(await total(page), report.total);
  const top = report.functions.filter(({ self }) => self).slice(0, 50);
  assert.ok(top.length > 0);
  assert.deepEqual(
    (await plainRows(page, '.top')).map(({ text, self }) => [text, self]),
    top.map(({ name, self }) => [name, self]),
  );
  await tab(page, 'Functions');
  assert.deepEqual(
    (await rowsOf(page)).map((row) => [row.function, row.self, row.total, row.calls]),
    report.functions.map(({ name, self, total, calls }) => [name, self, total, calls]),
  );
}

/** The text of the tooltip at a point of a canvas, given in pixels or as a fraction of its width. */
export async function tooltipAt(page, canvas, x, y) {
  const box = await page.locator(canvas).boundingBox();
  await page.mouse.move(box.x + (x < 1 ? x * box.width : x), box.y + y);
  const tooltip = page.getByRole('tooltip');
  return (await tooltip.count()) ? tooltip.innerText() : '';
}

/** Drags across an element, between two fractions of its width. */
export async function drag(page, selector, from, to) {
  const box = await page.locator(selector).boundingBox();
  await page.mouse.move(box.x + from * box.width, box.y + 30);
  await page.mouse.down();
  await page.mouse.move(box.x + to * box.width, box.y + 30, { steps: 2 });
  await page.mouse.up();
}

/** The fields of the URL's fragment, once it has this one. */
export async function fragmentWith(page, key) {
  await page.waitForURL((url) => new URLSearchParams(url.hash.slice(1)).has(key));
  return new URLSearchParams(new URL(page.url()).hash.slice(1));
}

export const grouped = (value) => value.toLocaleString('en-US');
