// Source, disassembly, coverage, the differential view, and text that tries to be markup.
import assert from 'node:assert/strict';
import { readFileSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { compile, compileText, needs, program, sandbox, wat } from '../support/index.mjs';
import { assertFunctions, grouped, openTab, rowsOf, tab, tooltipAt, view } from './page.mjs';

const chromium = needs('chromium');
const source = program('report/shapes.c');
const sourceDir = ['--source-dir', dirname(source)];
const shapes = () => compile(source, { flags: ['-g', '-O1'] });

test('counts open on the hottest source, beside its disassembly', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['count', shapes(), '12']);
  const report = box.report('--function', 'fib');
  const page = await view(t, box, sourceDir);
  assert.equal(await openTab(page), 'Source');
  const lines = await rowsOf(page, 'Source');
  assert.deepEqual(
    lines.map((row) => row.text),
    readFileSync(source, 'utf8').trimEnd().split('\n'),
  );
  const hot = box
    .report()
    .lines.filter(({ file }) => file === source)
    .sort((a, b) => a.line - b.line);
  assert.deepEqual(
    lines.flatMap((row, i) => (row.self ? [[i + 1, row.self]] : [])),
    hot.map(({ line, self }) => [line, self]),
  );
  const [{ instructions }] = report.details;
  assert.deepEqual(
    (await rowsOf(page, 'Disassembly')).map((row) => [
      Number(row.offset),
      row.text.trim().split('  ')[0],
      row.self ?? 0,
    ]),
    instructions.map(({ offset, text, self }) => [offset, text, self]),
  );
  await page.locator('.lines .row', { hasText: 'if (n < 2)' }).click();
  assert.deepEqual(
    (await page.locator('.related .offset').allTextContents()).map(Number),
    instructions.filter(({ line }) => line === 6).map(({ offset }) => offset),
  );
  await assertFunctions(page, box.report());
});

test('coverage is that of the lcov export', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['count', shapes(), '12']);
  box.ok(['export', 'wasmscope.wscope', '--format', 'lcov', '-o', 'out.info', ...sourceDir]);
  const lcov = box
    .read('out.info')
    .split('end_of_record')
    .find((record) => record.includes('shapes.c'));
  const runs = [...lcov.matchAll(/^DA:(\d+),(\d+)/gm)].map((match) => [+match[1], +match[2]]);
  const page = await view(t, box, sourceDir, '#view=coverage');
  const [file] = await rowsOf(page);
  const tally = (hit, found) =>
    [hit, found].map((key) => lcov.match(`${key}:(\\d+)`)[1]).join(' / ');
  assert.deepEqual(
    [file.lines, file.arms, file.functions],
    [tally('LH', 'LF'), tally('BRH', 'BRF'), tally('FNH', 'FNF')],
  );
  await page.locator('.row').first().dblclick();
  const lines = await rowsOf(page, 'Source');
  assert.deepEqual(
    lines.flatMap((row, i) => ('runs' in row ? [[i + 1, row.runs]] : [])),
    runs,
  );
  assert.ok('missed' in lines.find((row) => row.text.includes('n > 3')));
  assert.ok('partly' in lines.find((row) => row.text.includes('argc > 2')));
});

test('--no-source leaves the figures of each line, without its text', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['count', shapes(), '12']);
  const page = await view(t, box, [...sourceDir, '--no-source']);
  const lines = await rowsOf(page, 'Source');
  assert.ok(lines.some((row) => row.self) && lines.every((row) => row.text === ''));
});

test('two recordings open on their difference, which is that of `diff`', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['count', '--stacks', '-o', 'old.wscope', shapes(), '14']);
  box.ok(['count', '--stacks', '-o', 'new.wscope', shapes(), '9']);
  const diff = JSON.parse(box.ok(['diff', 'old.wscope', 'new.wscope', '--json']).stdout);
  const page = await view(t, box, ['old.wscope', 'new.wscope']);
  assert.equal(await openTab(page), 'Difference');
  assert.deepEqual(
    (await rowsOf(page)).map((row) => [row.function, row.old, row.new]),
    diff.functions.map((change) => [change.name, change.old, change.new]),
  );
  const totals = `${grouped(diff.old)} → ${grouped(diff.new)} instructions (−${(-diff.percent).toFixed(2)}%)`;
  assert.ok((await tooltipAt(page, '.chart canvas', 0.5, 9)).includes(totals));
  await page.getByRole('button', { name: 'Old: old.wscope' }).click();
  assert.match(await tooltipAt(page, '.chart canvas', 0.5, 7 * 19 + 9), /^fib\n/);
  await assertFunctions(page, box.report('new.wscope'));
});

const MARKUP = '</script><img src=x onerror="document.title=1">';

test('a function named like markup is shown as text', chromium, async (t) => {
  const box = sandbox(t);
  const name = JSON.stringify(MARKUP);
  const module = wat(`(module (func $f (@name ${name}) (drop (i32.const 1)) unreachable)
    (func (export "_start") (call $f)))`);
  assert.equal(box.run(['count', '--stacks', module, MARKUP]).status, 134);
  const page = await view(t, box);
  assert.ok(!box.read('page.html').includes('onerror'));
  assert.ok((await page.innerText('.trap')).includes(`unreachable`));
  assert.ok((await page.innerText('.trap')).includes(`, in ${MARKUP}`));
  assert.ok((await tooltipAt(page, '.chart canvas', 0.1, 2 * 19 + 9)).startsWith(MARKUP));
  await page.locator('.top').getByText(MARKUP).click();
  for (const title of ['Top down', 'Bottom up', 'Callees', 'Callers', 'Functions', 'Source']) {
    await tab(page, title);
    assert.ok((await page.innerText('.stage')).includes(MARKUP), title);
    assert.equal(await page.locator('img').count(), 0);
  }
  assert.notEqual(await page.title(), '1');
});

test('source that looks like markup is shown as text', chromium, async (t) => {
  const box = sandbox(t);
  const text = `int main(void) { return 0; } // ${MARKUP}`;
  box.write('markup.c', `${text} \u202e\n`);
  box.ok([
    'count',
    compileText('markup.c', `#line 1 "${box.path('markup.c')}"\n${text}\n`, {
      flags: ['-g', '-O0'],
    }),
  ]);
  const page = await view(t, box, [], '#view=coverage');
  await page.locator('.row').first().dblclick();
  assert.equal((await rowsOf(page, 'Source'))[0].text, `${text} \\u{202e}`);
});

test('the page has a policy, and shows the warnings', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['count', shapes(), '5']);
  truncateSync(box.path('wasmscope.wscope'), readFileSync(box.path('wasmscope.wscope')).length - 9);
  const page = await view(t, box);
  const { warnings } = box.report();
  assert.ok(warnings.length > 0);
  for (const warning of warnings) assert.ok((await page.innerText('.notices')).includes(warning));
  assert.match(
    await page.getAttribute('meta[http-equiv]', 'content'),
    /^default-src 'none'; script-src 'nonce-\w{32}';/,
  );
});
