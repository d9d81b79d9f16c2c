// Getting around the page: what a link and a panel remember, the keys, and small windows.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compile, needs, sandbox } from '../support/index.mjs';
import { drag, fragmentWith, recorded, open, openTab, rowsOf, tab, total, view } from './page.mjs';

const chromium = needs('chromium');
const build = (name) => compile(name, { flags: ['-g', '-O1'] });
const selectedName = (page) => page.textContent('.selected-name');

test('a link keeps the order of functions and the zoom of the timeline', chromium, async (t) => {
  const box = recorded(t);
  const page = await view(t, box, [], '#view=functions');
  await page.locator('.table').getByText('Total', { exact: true }).click();
  await drag(page, '.tracks', 0.2, 0.6);
  await page.getByRole('button', { name: 'Zoom in' }).click();
  const fields = await fragmentWith(page, 'span');
  const report = box.report('--from', `${fields.get('from')}ns`, '--to', `${fields.get('to')}ns`);
  const totals = report.functions.map((each) => each.total);
  const sorted = totals.toSorted((a, b) => b - a);
  assert.notDeepEqual(totals, sorted);
  const again = await open(t, page.url());
  assert.deepEqual(
    (await rowsOf(again)).map((row) => row.total),
    sorted,
  );
  assert.ok(await again.getByRole('button', { name: 'Zoom out' }).isEnabled());
});

test('a range from --from stays cleared when the page is loaded again', chromium, async (t) => {
  const box = recorded(t);
  const page = await view(t, box, ['--from', '200ms', '--to', '0.5s']);
  await page.locator('.chip').click();
  await page.waitForURL((url) => !url.hash.includes('from'));
  assert.equal(await total(await open(t, page.url())), box.report().total);
});

test('a panel is found as it was left', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['heap', build('check/faults.c'), 'lost']);
  const page = await view(t, box);
  await drag(page, '.heap-chart canvas', 0.2, 0.6);
  const zoom = (await fragmentWith(page, 'zoom')).get('zoom');
  await tab(page, 'Flame graph');
  assert.ok(!(await fragmentWith(page, 'view')).has('zoom'));
  await tab(page, 'Heap');
  assert.equal((await fragmentWith(page, 'zoom')).get('zoom'), zoom);
});

test(
  'the arrows move in the top functions, and in the panel after a button',
  chromium,
  async (t) => {
    const box = recorded(t);
    const { functions } = box.report();
    const page = await view(t, box, [], '#view=functions');
    await page.locator('.top').getByText(functions[0].name).click();
    await page.keyboard.press('ArrowDown');
    assert.equal(await selectedName(page), functions[1].name);
    await page.getByRole('tab', { selected: true }).focus();
    await page.keyboard.press('ArrowDown');
    assert.equal(await selectedName(page), functions[2].name);
  },
);

test('s shows the source of the selected finding, whose text is searched', chromium, async (t) => {
  const box = sandbox(t);
  assert.equal(box.run(['check', build('check/faults.c'), 'stale_write']).status, 99);
  const [{ stack }] = box.report().findings;
  const page = await view(t, box);
  await page.getByRole('searchbox').fill('WRITE of');
  assert.equal((await rowsOf(page)).length, 1);
  await page.keyboard.press('Enter');
  await page.keyboard.press('s');
  assert.equal(await openTab(page), 'Source');
  assert.equal(Number((await fragmentWith(page, 'line')).get('line')), stack[0].line);
});

test('selected text stays with its row as a table scrolls', chromium, async (t) => {
  const box = recorded(t, { samples: 20_000, functions: 300, stacks: 900, threads: 1 });
  const page = await view(t, box, [], '#view=functions');
  const texts = await page.locator('.table').evaluate((table) => {
    getSelection().selectAllChildren(table.querySelectorAll('.row .function')[15]);
    return [0, 300, 140].map((top) => {
      table.scrollTop = top;
      table.dispatchEvent(new Event('scroll'));
      return `${getSelection()}`;
    });
  });
  assert.deepEqual(texts, Array(3).fill(box.report().functions[15].name));
});

test('a search that finds nothing says so', chromium, async (t) => {
  const page = await view(t, recorded(t), [], '#view=top-down&search=absent');
  assert.equal(await page.textContent('.matched'), 'no function matches');
  for (const part of ['.stage', '.top-functions'])
    assert.match(await page.innerText(part), /Nothing matches/);
});

test('a difference follows the focus', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['count', '--stacks', '-o', 'old.wscope', build('report/shapes.c'), '14']);
  box.ok(['count', '--stacks', '-o', 'new.wscope', build('report/shapes.c'), '9']);
  const page = await view(t, box, ['old.wscope', 'new.wscope']);
  assert.ok((await rowsOf(page)).length > 1);
  await page.locator('.top').getByText('fib', { exact: true }).click();
  await page.keyboard.press('f');
  const [old, now] = ['old', 'new'].map((run) => box.report(`${run}.wscope`, '--focus=fib').total);
  assert.deepEqual(
    (await rowsOf(page)).map((row) => [row.function, row.old, row.new]),
    [['fib', old, now]],
  );
});

test('in a narrow window the sidebar goes below the panel', chromium, async (t) => {
  const page = await view(t, recorded(t), [], '#view=top-down');
  for (const width of [900, 500]) {
    await page.setViewportSize({ width, height: 700 });
    const [main, aside] = await Promise.all(
      ['main', 'aside'].map((part) => page.locator(part).boundingBox()),
    );
    assert.ok(main.height >= 500 && aside.y >= main.y + main.height, `${width}`);
    assert.ok(Math.max(main.width, aside.width) <= width, `${width}`);
  }
});
