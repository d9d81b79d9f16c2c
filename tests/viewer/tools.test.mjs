// The panels of calls, heap, check and trace.
import assert from 'node:assert/strict';
import { basename, dirname } from 'node:path';
import { test } from 'node:test';
import { compile, needs, program, sandbox } from '../support/index.mjs';
import {
  assertFunctions,
  fragmentWith,
  grouped,
  open,
  openTab,
  rowsOf,
  tab,
  tooltipAt,
  view,
} from './page.mjs';

const chromium = needs('chromium');
const build = (name) => compile(name, { flags: ['-g', '-O1'] });
const sourceOf = (name) => ['--source-dir', dirname(program(name))];

test('calls are listed and charted with their arguments and results', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--only', 'fib', build('report/shapes.c'), '7']);
  const calls = box.query('wasmscope.wscope', 'calls');
  const page = await view(t, box);
  assert.equal(await openTab(page), 'Calls');
  assert.deepEqual(
    (await rowsOf(page)).map((row) => [row.function, row.result, row.length]),
    calls.map((call) => [`fib(n=${call.args[0]})`, `= ${call.results[0]}`, call.duration_ns]),
  );
  assert.match(await tooltipAt(page, '.chart canvas', 0.5, 29), /Arguments\nn=7\nResult\n13\n/);
  // A double click fits a call to the chart, however short it is.
  const index = calls.findIndex((call) => call.depth === 3 && call.duration_ns > 20);
  await page.locator('.row').nth(index).locator('.length').dblclick();
  for (const x of [0.3, 0.7])
    assert.match(
      await tooltipAt(page, '.chart canvas', x, 29 + 3 * 19),
      new RegExp(`n=${calls[index].args[0]}\n`),
    );
  await fragmentWith(page, 'zoom');
  const again = await open(t, page.url());
  assert.equal(
    await tooltipAt(again, '.chart canvas', 0.7, 29 + 3 * 19),
    await page.getByRole('tooltip').innerText(),
  );
  await page.getByRole('searchbox').fill('n=3');
  assert.equal((await rowsOf(page)).length, calls.filter((call) => call.args[0] === 3).length);
  await page.getByRole('searchbox').fill('');
  await page.getByLabel('Metric').selectOption('calls');
  await assertFunctions(page, box.report('--metric', 'calls'));
});

test('of too many calls the page keeps the longest, and says so', chromium, async (t) => {
  const box = sandbox(t);
  box.ok([
    'calls',
    '--no-time',
    '--only',
    'fib',
    compile('report/shapes.c', { flags: ['-g', '-O0'] }),
    '26',
  ]);
  const report = box.report();
  const page = await view(t, box);
  assert.match(
    await page.innerText('.notices'),
    new RegExp(`longest 200,000 of ${grouped(report.total)} calls`),
  );
  assert.match(await tooltipAt(page, '.chart canvas', 0.99, 29 + 19), /n=24\n/);
  await assertFunctions(page, report);
});

test(
  'the heap has the figures of the report, and its sites by each measure',
  chromium,
  async (t) => {
    const box = sandbox(t);
    box.ok(['heap', build('check/faults.c'), 'lost']);
    const { heap } = box.report();
    const page = await view(t, box, sourceOf('check/faults.c'));
    assert.equal(await openTab(page), 'Heap');
    assert.deepEqual(
      await page
        .locator('.tile strong')
        .evaluateAll((all) => all.map((each) => parseInt(each.title))),
      [heap.peak_bytes, heap.memory_bytes, heap.live_bytes, heap.allocations],
    );
    assert.match(
      await tooltipAt(page, '.heap-chart canvas', 0.9, 60),
      /Live\n\d.*B\nMemory\n\d.*B/,
    );
    for (const [name, expected] of [
      ['Peak', heap.peak_bytes],
      ['Total', heap.bytes],
      ['Leaked', heap.live_bytes],
    ]) {
      await page.getByRole('button', { name, exact: true }).click();
      assert.equal(
        (await rowsOf(page)).reduce((sum, row) => sum + row.self, 0),
        expected,
        name,
      );
    }
    await page.locator('.row', { hasText: 'faults.c' }).first().click();
    assert.match(await page.innerText('.snippet .marked'), /alloc\(/);
    await assertFunctions(page, box.report('--metric', 'live'));
  },
);

test('a collected heap shows its pauses and its classes', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['heap', '--invoke', 'all', compile('assemblyscript/workloads.ts'), '5']);
  const { gc, classes } = box.report();
  assert.ok(gc.pauses > 0);
  const page = await view(t, box);
  const tile = page.getByRole('group', { name: 'Longest GC pause' });
  const longest = parseInt(await tile.locator('strong').getAttribute('title'));
  assert.ok(Math.abs(longest / 1e6 - gc.longest_pause_ms) < 0.001);
  assert.match(
    await tile.innerText(),
    new RegExp(`${grouped(gc.pauses)} pauses?, ${grouped(gc.collections)} coll`),
  );
  const drawn = await page.locator('.heap-chart canvas').evaluate((canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, canvas.height - 3, canvas.width, 1);
    return data.findIndex((red, i) => i % 4 === 0 && red > 200 && data[i + 2] < 40) / 4;
  });
  assert.match(await tooltipAt(page, '.heap-chart canvas', drawn + 1, 60), /GC pause/);
  await tab(page, 'Classes');
  assert.deepEqual(
    (await rowsOf(page)).map((row) => [row.class, row.live, row.objects, row.allocations]),
    classes.map((each) => [each.name, each.live_bytes, each.live_blocks, each.allocations]),
  );
});

test('a finding has its stacks, its source and a picture', chromium, async (t) => {
  const box = sandbox(t);
  assert.equal(box.run(['check', build('check/faults.c'), 'stale_write']).status, 99);
  const { findings } = box.report();
  const page = await view(t, box, sourceOf('check/faults.c'));
  assert.equal(await openTab(page), 'Findings');
  assert.deepEqual(
    (await rowsOf(page)).map((row) => [row.kind, Number(row.count)]),
    findings.map(({ kind, count }) => [kind, count]),
  );
  const [{ stack, freed, allocated, address, bytes, block }] = findings;
  for (const [title, frames, mark] of [
    ['Happened', stack, 'use-after-free'],
    ['Freed', freed, 'freed'],
    ['Allocated', allocated, 'allocated'],
  ]) {
    const section = page.locator(`section[aria-label=${title}]`);
    assert.deepEqual(
      await section.locator('li > .function').allTextContents(),
      frames.map((frame) => frame.function),
    );
    assert.equal(
      await section.locator('.link').first().textContent(),
      `${basename(frames[0].file)}:${frames[0].line}`,
    );
    assert.ok((await section.locator('.marked').textContent()).includes(`@stale_write ${mark}`));
  }
  const edges = new Set([block.address, address, address + bytes, block.address + block.bytes]);
  assert.deepEqual((await page.locator('.picture .address').allTextContents()).map(Number), [
    ...edges,
  ]);
  assert.equal(parseInt(await page.getAttribute('.picture .wrong', 'title')), bytes);
  await page.locator('.detail .link').first().click();
  assert.match(await page.innerText('.lines [aria-selected=true]'), /@stale_write use-after-free/);
});

test('a clean check says that it found nothing', chromium, async (t) => {
  const box = sandbox(t);
  box.ok(['check', build('check/faults.c')]);
  assert.match(await (await view(t, box)).innerText('.stage'), /No findings/);
});

function traced(t) {
  const box = sandbox(t);
  const { status, stdout } = box.run(['trace', build('trace/ledger.c'), '20'], {
    input: 'a name that is long',
  });
  assert.equal(status, 3);
  return { box, balance: Number(stdout.split(' ')[0]) };
}

const currentStep = async (page) =>
  Number((await page.innerText('.steps [aria-selected=true] .step')).replaceAll(',', ''));

async function assertState(page, box, balance) {
  const step = await currentStep(page);
  const [state] = box.query('wasmscope.wscope', 'state', String(step), '--memory', `${balance}+4`);
  const values = async (title) =>
    (await page.locator(`[aria-label=${title}] .value`).allTextContents()).map(String);
  assert.deepEqual(await values('Locals'), state.stack[0].locals.map(String), `step ${step}`);
  assert.deepEqual(await values('Operands'), state.stack[0].operands.map(String).reverse());
  assert.deepEqual(
    await values('Globals'),
    state.globals.map(({ value }) => String(value)),
  );
  const callers = page.locator('.step-state li:not(:has(.badge)) > .function');
  assert.equal(await callers.count(), state.stack.length);
  return state;
}

test('a trace steps both ways through the states that `query` gives', chromium, async (t) => {
  const { box, balance } = traced(t);
  const report = box.report();
  const page = await view(t, box);
  assert.equal(await openTab(page), 'Steps');
  assert.equal(await currentStep(page), report.total - 1);
  const steps = box.query('wasmscope.wscope', 'steps');
  assert.deepEqual(
    (await rowsOf(page, 'Steps')).map((row) => [
      row.function,
      row.instruction.split(' ')[0],
      row.flow.replace(/ ?→ /, '|'),
    ]),
    steps.map((step) => [
      step.function,
      step.opcode,
      step.inputs.join(', ') + (step.outputs.length ? `|${step.outputs.join(', ')}` : ''),
    ]),
  );
  for (const key of [
    'ArrowUp',
    'PageUp',
    'PageUp',
    'PageUp',
    'ArrowDown',
    'PageUp',
    'PageUp',
    'ArrowUp',
  ]) {
    await page.keyboard.press(key);
    await assertState(page, box, balance);
  }
  const { depth } = steps[await currentStep(page)];
  await page.keyboard.press('u');
  const call = steps[await currentStep(page)];
  assert.deepEqual([call.opcode, call.depth], ['call', depth - 1]);
  await page.keyboard.press('ArrowRight');
  assert.equal(
    await currentStep(page),
    steps.find((each) => each.step > call.step && each.depth <= call.depth).step,
  );
  await assertFunctions(page, report);
});

/** Scrolls the memory until it shows an address. */
async function byteAt(page, address) {
  const hex = `0x${address.toString(16)}`;
  const byte = page.locator(`.byte[title="${hex}"], .byte[title^="${hex},"]`);
  const table = page.locator('.table[aria-label=Memory]');
  for (let top = 0; !(await byte.count()); top += 200) {
    assert.ok(top < 100_000, `${hex} is not shown`);
    await table.evaluate((element, to) => {
      element.scrollTop = to;
      element.dispatchEvent(new Event('scroll'));
    }, top);
  }
  return byte;
}

test(
  'a click on a byte goes to its last write, and then to the one before',
  chromium,
  async (t) => {
    const { box, balance } = traced(t);
    const writes = box.query('wasmscope.wscope', 'writes', String(balance));
    assert.equal(writes.length, 2);
    const page = await view(t, box, sourceOf('trace/ledger.c'));
    assert.equal(
      await (await byteAt(page, balance)).textContent(),
      Buffer.from('a name that')[8].toString(16),
    );
    await (await byteAt(page, balance)).click();
    assert.equal(await currentStep(page), writes[1].step);
    assert.match(await page.innerText('.snippet .marked'), /the overflow/);
    assert.equal(await (await byteAt(page, balance)).textContent(), (105).toString(16));
    await (await byteAt(page, balance)).click();
    assert.equal(await currentStep(page), writes[0].step);

    const first = writes[0].step + 1;
    const later = await view(t, box, ['--steps', `${first}..`]);
    assert.equal(await currentStep(later), first);
    await assertState(later, box, balance);
    await (await byteAt(later, balance)).click();
    const [, ...words] = (await later.innerText('.memory-status code')).split(' ');
    assert.equal(box.query(...words.slice(1))[0].step, writes[0].step);
  },
);

test("a click on a variable's value goes to the step that wrote it", chromium, async (t) => {
  const box = sandbox(t);
  box.run(['trace', compile('debug/server.c', { flags: ['-g', '-O0'] }), '12345678']);
  const page = await view(t, box, sourceOf('debug/server.c'));
  const values = page.locator('[aria-label=Variables] .value');
  const [{ stack }] = box.query('state', 'end');
  assert.deepEqual(
    await values.allTextContents(),
    stack[0].variables.map(({ value }) => value),
  );
  await values.first().click();
  assert.equal(await currentStep(page), box.query('writes', 'total', '--last=1')[0].step);
});
