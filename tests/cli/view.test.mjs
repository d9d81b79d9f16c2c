// `view` as a command. What its page shows is tested in tests/viewer.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { inflateSync } from 'node:zlib';
import { compile, compileText, sandbox } from '../support/index.mjs';

const shapes = () => compile('report/shapes.c', { flags: ['-g', '-O1'] });

/** The JSON in a page, as docs/formats/page.md describes it. */
function dataOf(html) {
  const plain = inflateSync(Buffer.from(html.match(/id="data"[^>]*>([^<]*)/)[1], 'base64'));
  return JSON.parse(plain.subarray(4, 4 + plain.readUInt32LE(0)));
}

test('view names the source that it embeds, and takes none from elsewhere', (t) => {
  const box = sandbox(t);
  const files = {
    inside: box.write('src/inside.c', 'text of inside\n'),
    outside: box.write('../other/outside.c', 'text of outside\n'),
    dotted: 'src/../../other/dotted.c',
    linked: box.path('linked.c'),
  };
  box.write('../other/dotted.c', 'text of dotted\n');
  symlinkSync(box.write('../other/target.c', 'text of linked\n'), files.linked);
  const functions = Object.entries(files).map(
    ([name, path]) => `#line 1 "${path}"\nvoid ${name}(void) {}\n`,
  );
  const text = `${functions.join('')}int main(void) { inside(); outside(); dotted(); linked(); }\n`;
  box.ok(['count', compileText('lines.c', text, { flags: ['-g', '-O0'] })]);
  const embedded = (...args) => {
    const { stderr } = box.ok(['view', ...args]);
    const { sources = [] } = dataOf(box.read('wasmscope.html')).recording;
    return { stderr, texts: sources.map(([, source]) => source.trim()).sort() };
  };
  const plain = embedded('--no-open');
  assert.deepEqual(plain.texts, ['text of inside']);
  assert.match(plain.stderr, /text of 1 source file .*\n.* src\/inside\.c\n/);
  assert.ok(embedded('--no-open', '--source-dir', '../other').texts.includes('text of outside'));
  assert.deepEqual(embedded('--no-open', '--no-source').texts, []);
});

test('the same recording gives the same page, in a file or on stdout', (t) => {
  const box = sandbox(t);
  box.ok(['count', '--stacks', shapes(), '5']);
  box.ok(['view', '-o', 'a.html']);
  assert.equal(box.ok(['view', '-o', '-']).stdout, box.read('a.html'));
});

test('every tool makes a page', (t) => {
  const box = sandbox(t);
  for (const tool of ['profile', 'count', 'calls', 'heap', 'check', 'trace']) {
    box.ok([tool, shapes(), '9']);
    assert.equal(dataOf(box.ok(['view', '-o', '-']).stdout).recording.tool, tool);
  }
});

test('view opens the page only where there is a desktop, and not with -o', async (t) => {
  const box = sandbox(t);
  chmodSync(
    box.write('bin/xdg-open', '#!/bin/sh\necho "$1" > opening && mv opening opened\n'),
    0o755,
  );
  const PATH = box.path('bin') + delimiter + process.env.PATH;
  const viewOn = (DISPLAY, ...args) =>
    box.ok(['view', ...args], { env: { PATH, DISPLAY, WAYLAND_DISPLAY: '' } }).stderr;
  box.ok(['count', shapes(), '5']);
  for (const said of [viewOn(''), viewOn(':0', '--no-open'), viewOn(':0', '-o', 'a.html')])
    assert.match(said, /open it in a browser/);
  assert.match(viewOn(':0'), /opening it/);
  for (let i = 0; i < 600 && !existsSync(box.path('opened')); i++) await setTimeout(50);
  assert.equal(box.read('opened').trim(), box.path('wasmscope.html'));
});

test('view refuses what it cannot show, and harms no file', (t) => {
  const box = sandbox(t);
  box.ok(['count', '-o', 'c.wscope', shapes(), '5']);
  box.ok(['trace', '-o', 't.wscope', shapes(), '5']);
  box.write('junk', 'no recording');
  box.write('wasmscope.html', 'the old page');
  const recording = readFileSync(box.path('c.wscope'));
  for (const [args, status, message] of [
    [[], 1, /no wasmscope\.wscope here/],
    [['junk'], 1, /junk/],
    [['c.wscope', 'junk'], 1, /junk/],
    [['c.wscope', 't.wscope'], 1, /record both with one tool/],
    [['c.wscope', '-o', './c.wscope'], 1, /c\.wscope is not a page/],
    [['c.wscope', '-o', 'nowhere/page.html'], 1, /nowhere\/page\.html/],
    [['c.wscope', '--source-dir', 'nowhere'], 1, /nowhere/],
    [['c.wscope', '--from', '1s'], 1, /needs times/],
    [['t.wscope', '--steps', '999999999..'], 1, /past the end/],
    [['t.wscope', '--steps', 'many'], 2, /no range of steps/],
    [['c.wscope', '--steps', '1..5'], 2, /for a trace/],
    [['a', 'b', 'c'], 2, /one recording, or compares two/],
  ]) {
    const result = box.run(['view', '--no-open', ...args]);
    assert.equal(result.status, status, args.join(' '));
    assert.match(result.stderr, message);
  }
  assert.equal(box.read('wasmscope.html'), 'the old page');
  assert.deepEqual(readFileSync(box.path('c.wscope')), recording);
});
