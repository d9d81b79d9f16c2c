// The panels that every recording has, on samples with threads, recursion and inlined frames.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compile, needs, sandbox } from '../support/index.mjs';
import {
  assertFunctions,
  drag,
  fragmentWith,
  open,
  openTab,
  plainRows,
  recorded,
  rowsOf,
  tab,
  tooltipAt,
  total,
  view,
} from './page.mjs';

const chromium = needs('chromium');
const TREES = {
  'top-down': 'Top down',
  'bottom-up': 'Bottom up',
  callees: 'Callees',
  callers: 'Callers',
};

/** Drags across the timeline, and returns the options that ask `report` for the same range. */
async function dragRange(page, from, to) {
  await drag(page, '.tracks', from, to);
  const shown = await total(page);
  await page.getByRole('tab', { name: 'Callers' }).click();
  const fields = await fragmentWith(page, 'from');
  assert.equal(await total(page), shown);
  return ['--from', `${fields.get('from')}ns`, '--to', `${fields.get('to')}ns`];
}

/** A report's tree as lines of "path self total". */
function flatten(nodes, path = '') {
  return nodes.flatMap(({ name, self, total, children }) => [
    `${path}/${name} ${self} ${total}`,
    ...flatten(children, `${path}/${name}`),
  ]);
}

async function assertTrees(page, box, options) {
  for (const [kind, title] of Object.entries(TREES)) {
    await tab(page, title);
    await page.keyboard.press('-');
    await page.keyboard.press('*');
    const path = [];
    const shown = (await rowsOf(page)).map((row) => {
      path.splice(row.level - 1, Infinity, row.function);
      return `/${path.join('/')} ${row.self} ${row.total}`;
    });
    const expected = flatten(box.report('--tree', kind, ...options).tree);
    assert.ok(expected.length > 3);
    assert.deepEqual(shown.sort(), expected.sort(), kind);
  }
}

test(
  'a profile opens on its flame graph, and its figures are those of the report',
  chromium,
  async (t) => {
    const box = recorded(t);
    const page = await view(t, box);
    assert.equal(await openTab(page), 'Flame graph');
    await assertFunctions(page, box.report());
    await assertTrees(page, box, []);
    await page.keyboard.press('i');
    await assertTrees(page, box, ['--no-inline']);
  },
);

test(
  'everything follows a range that is dragged, and a thread that is chosen',
  chromium,
  async (t) => {
    const box = recorded(t);
    const page = await view(t, box);
    const range = await dragRange(page, 0.6, 0.25);
    const part = box.report(...range);
    assert.ok(Math.abs(part.total / box.report().total - 0.35) < 0.05);
    await assertFunctions(page, part);
    await assertTrees(page, box, range);
    await page.getByRole('button', { name: 'worker 1' }).click();
    await assertFunctions(page, box.report(...range, '--thread', '101'));
    await page.locator('.chip').first().click();
    await assertFunctions(page, box.report('--thread', '101'));
  },
);

test('many functions are in the order of the report', chromium, async (t) => {
  const box = recorded(t, { samples: 20_000, functions: 300, stacks: 900, threads: 1 });
  const page = await view(t, box, [], '#view=callers');
  const { tree } = box.report('--tree', 'callers', '--depth', '1');
  assert.deepEqual(
    (await rowsOf(page)).map((row) => row.total),
    tree.map((node) => node.total),
  );
  await assertFunctions(page, box.report());
});

test('--from and --to open the page on that range', chromium, async (t) => {
  const box = recorded(t);
  const range = ['--from', '200ms', '--to', '0.5s'];
  await assertFunctions(await view(t, box, range), box.report(...range));
});

test('focus on a function is that of --focus, and Back leaves it', chromium, async (t) => {
  const box = recorded(t);
  const page = await view(t, box);
  await page.locator('.top').getByText('function_2').click();
  await page.keyboard.press('f');
  await assertTrees(page, box, ['--focus', 'function_2']);
  await assertFunctions(page, box.report('--focus', 'function_2'));
  await page.keyboard.press('Escape');
  assert.equal(await total(page), box.report().total);
  await page.goBack();
  await page.locator('.chip').waitFor();
  assert.equal(await total(page), box.report('--focus', 'function_2').total);
});

test(
  'a tree opens by keys and by mouse, and a node shows its hits by line',
  chromium,
  async (t) => {
    const box = recorded(t);
    const page = await view(t, box, [], '#view=callees');
    const { tree } = box.report('--tree', 'callees');
    for (const key of ['ArrowDown', 'ArrowDown', 'ArrowRight', 'ArrowRight'])
      await page.keyboard.press(key);
    const node = tree[1].children[0];
    assert.equal(await page.textContent('.selected-name'), node.name);
    assert.deepEqual(
      await plainRows(page, '.hits'),
      node.lines.map(({ file, line, self, total }) => ({ self, total, text: `${file}:${line}` })),
    );
    await page.keyboard.press('ArrowLeft');
    await page.keyboard.press('ArrowLeft');
    assert.equal((await rowsOf(page)).length, tree.length);
    await page.locator('.twisty').first().click();
    assert.equal((await rowsOf(page)).length, tree.length + tree[0].children.length);

    await page.keyboard.press('h');
    const hottest = [tree[0]];
    while (hottest.at(-1).children[0]?.total >= hottest.at(-1).self)
      hottest.push(hottest.at(-1).children[0]);
    assert.ok(hottest.length > 2);
    assert.equal(
      await page.getAttribute('.row[aria-selected=true]', 'aria-level'),
      String(hottest.length),
    );
    assert.equal(await page.textContent('.selected-name'), hottest.at(-1).name);
  },
);

test(
  'a search keeps the functions that match, and opens the paths to them',
  chromium,
  async (t) => {
    const box = recorded(t);
    const page = await view(t, box, [], '#view=top-down');
    await page.keyboard.press('/');
    await page.keyboard.type('ION_3');
    const outermost = flatten(box.report('--tree', 'top-down').tree).filter((line) =>
      /^[^3]*_3 /.test(line),
    );
    const found = (await rowsOf(page)).filter((row) => row.function === 'function_3');
    assert.deepEqual(
      found.map((row) => row.total).sort(),
      outermost.map((line) => +line.split(' ')[2]).sort(),
    );
    const share = box.report('--focus', 'function_3').total / box.report().total;
    assert.equal(await page.textContent('.matched'), `${(100 * share).toFixed(1)}% match`);
    assert.deepEqual(
      (await plainRows(page, '.top')).map(({ text }) => text),
      ['function_3'],
    );
  },
);

test('the flame graph is as wide as the report says, and zooms', chromium, async (t) => {
  const box = recorded(t);
  const page = await view(t, box);
  const report = box.report('--tree', 'top-down');
  const levels = [report.tree];
  while (levels.at(-1).length < 2) levels.push(levels.at(-1)[0].children);
  const [first, second] = levels.at(-1);
  const y = levels.length * 19 + 9;
  const edge = first.total / report.total;
  const describes = ({ name, total }) =>
    new RegExp(`^${name}\\n[^]*Total\\n.* ${((100 * total) / report.total).toFixed(1)}%`);
  assert.match(await tooltipAt(page, '.chart canvas', edge - 0.004, y), describes(first));
  assert.match(await tooltipAt(page, '.chart canvas', edge + 0.004, y), describes(second));
  const { width } = await page.locator('.chart canvas').boundingBox();
  await page.locator('.chart canvas').dblclick({ position: { x: (edge + 0.004) * width, y } });
  assert.equal(await page.textContent('.selected-name'), second.name);
  for (const x of [0.01, 0.99])
    assert.match(await tooltipAt(page, '.chart canvas', x, y), describes(second));
  await page.keyboard.press('Escape');
  assert.match(await tooltipAt(page, '.chart canvas', 0.01, y), describes(first));
});

test('the fragment restores the view, and a wrong one does no harm', chromium, async (t) => {
  const box = recorded(t);
  const page = await view(t, box);
  await dragRange(page, 0.1, 0.5);
  for (const key of ['ArrowDown', 'ArrowRight', 'ArrowRight', 't']) await page.keyboard.press(key);
  await fragmentWith(page, 'theme');
  const again = await open(t, page.url());
  assert.equal(await again.innerText('body'), await page.innerText('body'));
  const background = (each) => each.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(again), 'rgb(21, 23, 28)');

  const wrong = await view(
    t,
    box,
    [],
    '#view=x&metric=9&func=999&focus=1e9&from=5&to=1&node=a.7&threads=44&zoom=3.3',
  );
  assert.equal(await total(wrong), box.report().total);
  assert.equal(await background(wrong), 'rgb(255, 255, 255)');
  await wrong.keyboard.press('?');
  assert.match(await wrong.getByRole('dialog').innerText(), /Expand the hottest path/);
});

test('samples of wasm are weighed by instruction', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['profile', compile('report/shapes.c', { flags: ['-g', '-O1'] }), '36']);
  const page = await view(t, box, [], '#view=source');
  const [{ instructions }] = box.report('--function', 'fib').details;
  assert.ok(instructions.some(({ self }) => self));
  assert.deepEqual(
    (await rowsOf(page, 'Disassembly')).map((row) => [Number(row.offset), row.self ?? 0]),
    instructions.map(({ offset, self }) => [offset, self]),
  );
  await assertFunctions(page, box.report());
});
