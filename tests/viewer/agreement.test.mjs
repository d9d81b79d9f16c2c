// On a build with inlining and unrolling, each tool's page has the figures of `report`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { test } from 'node:test';
import { compile, compileText, needs, program, sandbox, wat } from '../support/index.mjs';
import { assertFunctions, plainRows, rowsOf, tab, tooltipAt, view } from './page.mjs';

const chromium = needs('chromium');
const source = program('report/inlined.c');
const module = () => compile(source);
const text = () => readFileSync(source, 'utf8');
const lineOf = (words) =>
  text()
    .split('\n')
    .findIndex((line) => line.includes(words)) + 1;

/** The lines of a function by `report --json`, as "file:line" to weight. */
function linesOf(box, name) {
  const lines = new Map();
  for (const { file, line, self } of box.report('--function', name).details[0].instructions) {
    const place = line && self && `${basename(file)}:${line}`;
    if (place) lines.set(place, (lines.get(place) ?? 0) + self);
  }
  return lines;
}

for (const [command, name, hottest] of [
  [['count'], 'hash', '2246822519u'],
  [['count', '--stacks'], 'hash', '2246822519u'],
  [['trace'], 'hash', '2246822519u'],
  [['profile'], 'hash'],
  [['calls', '--only', 'hash,malloc']],
  [['heap'], '__main_argc_argv', 'malloc(1000)'],
  [['check'], '__main_argc_argv', 'malloc(1000)'],
]) {
  test(`the page of ${command.join(' ')} agrees with the report`, chromium, async (t) => {
    const box = sandbox(t);
    box.run([...command, module(), command[0] === 'profile' ? '50000000' : '400']);
    const report = box.report();
    const page = await view(t, box);
    await assertFunctions(page, report);
    if (!name) return;
    const shown = report.functions.find((each) => [name, 'main'].includes(each.name) && each.self);
    await page.locator('.top').getByText(shown.name, { exact: true }).click();
    const rows = (await plainRows(page, '.hits')).filter(({ self }) => self);
    assert.deepEqual(new Map(rows.map((row) => [row.text, row.self])), linesOf(box, shown.name));
    const table = box.ok(['report']).stdout;
    if (command[0] !== 'check') assert.match(table, new RegExp(`${shown.name} +${rows[0].text}\n`));
    if (hottest) assert.equal(rows[0].text, `inlined.c:${lineOf(hottest)}`);
  });
}

test('one leak is one row, as a finding and as a site', chromium, async (t) => {
  const box = sandbox(t);
  box.run(['check', module()]);
  const { findings, live_sites, checked } = box.report();
  const page = await view(t, box);
  assert.deepEqual(
    (await rowsOf(page)).map((row) => [row.kind, Number(row.count)]),
    findings.map(({ kind, count }) => [kind, count]),
  );
  assert.ok((await page.innerText('.scope')).includes(checked[0]));
  await tab(page, 'Heap');
  await page.getByRole('button', { name: 'Leaked' }).click();
  const sizes = (await rowsOf(page)).map((row) => row.self);
  assert.deepEqual(
    sizes,
    live_sites.map((site) => site.live_bytes),
  );
  assert.equal(sizes[0], 4000);
});

test('a heap that was not checked has no clean bill and no figures', chromium, async (t) => {
  const box = sandbox(t);
  box.run(['check', wat('(module (memory 1) (func (export "_start")))')]);
  const page = await view(t, box);
  assert.match(await page.innerText('.stage'), /^The heap was not checked/);
  await tab(page, 'Heap');
  assert.deepEqual(await page.locator('.tile strong').allTextContents(), ['64.0 KiB']);
  box.ok(['count', '--', process.execPath, '-e', '1']);
  assert.equal(await (await view(t, box)).innerText('.grand-total'), 'not measured');
});

test('calls shows a path, finds it, and gives an untraced caller no count', chromium, async (t) => {
  const box = sandbox(t);
  const path = `${'folder/'.repeat(30)}the-config.txt`;
  box.ok(['calls', '--dir', '.::/data', module(), '1', `/data/${path}`]);
  const page = await view(t, box);
  await page.getByRole('searchbox').fill(`/data/${path}`);
  assert.deepEqual(
    (await rowsOf(page)).map((row) => row.strings),
    [`"/data/${path}"`],
  );
  assert.equal(await page.innerText('.matched'), '');
  await page.locator('.row .length').click();
  assert.ok((await page.innerText('.whole-call')).includes(`path="${path}", oflags=0`));
  await page.locator('.row .link').click();
  assert.match(await page.innerText('.details'), /Calls\nnot traced/);
  assert.match(box.ok(['report', '--function', '__wasi_path_open']).stdout, /\n {2}not traced\n/);
});

test(
  'runs with and without stacks are compared by function, in whole cells',
  chromium,
  async (t) => {
    const box = sandbox(t);
    box.ok(['count', '-o', 'old.wscope', module(), '10']);
    box.ok(['count', '--stacks', '-o', 'new.wscope', module(), '20000000']);
    const [change] = JSON.parse(
      box.ok(['diff', 'old.wscope', 'new.wscope', '--json']).stdout,
    ).functions;
    const page = await view(t, box, ['old.wscope', 'new.wscope']);
    const figures = [change.old, change.new].map((value) => value.toLocaleString('en-US'));
    const tooltip = await tooltipAt(page, '.chart canvas', 0.5, 19 + 9);
    assert.ok(tooltip.startsWith(`hash\nTotal\n${figures.join(' → ')}`), tooltip);
    const cut = await page
      .locator('.row .number')
      .evaluateAll((cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length);
    assert.equal(cut, 0);
  },
);

test('the stepper shows what the last step wrote', chromium, async (t) => {
  const box = sandbox(t);
  const store = '(i32.store8 (i32.const 64) (i32.const 42))';
  box.ok(['trace', wat(`(module (memory 1) (func (export "_start") ${store}))`)]);
  const [{ step }] = box.query('wasmscope.wscope', 'writes', '64');
  const page = await view(t, box, ['--steps', `..${step + 1}`], `#item=${step}`);
  const byte = page.locator('.byte').first();
  await byte.click();
  assert.match(await page.innerText('.memory-status'), /This step writes 0x2a to 0x40/);
  await page.getByRole('button', { name: 'Forward' }).click();
  assert.match(await page.innerText('.step-state'), new RegExp(`After step ${step}`, 'i'));
  assert.equal(await byte.textContent(), '2a');
  await byte.click();
  assert.match(await page.innerText('.step-state'), new RegExp(`Before step ${step}`, 'i'));
});

test('missed lines come in turn, and modified source is marked', chromium, async (t) => {
  const box = sandbox(t);
  const path = box.write('app.c', text());
  const built = compileText('app.c', `#line 1 "${path}"\n${text()}`, { flags: ['-g', '-O0'] });
  box.ok(['count', box.write('app.wasm', readFileSync(built))]);
  const page = await view(t, box, [], '#view=coverage');
  assert.equal(await page.locator('.notices').count(), 0);
  for (const words of ['atoi', 'perror', 'atoi']) {
    await page.getByRole('button', { name: 'Next missed line' }).click();
    const selected = await page.innerText('.lines [aria-selected=true] .missed');
    assert.equal(Number(selected), lineOf(words));
  }

  box.write('app.c', `// A new first line.\n${text()}`);
  const warning = /source was modified after the module was built.*: app\.c/;
  const later = await view(t, box);
  assert.match(await later.innerText('.notices'), warning);
  assert.match(await later.innerText('.lines h3'), /modified after the build/);
  assert.match(box.ok(['report', '--function', 'hash']).stdout, warning);
});
