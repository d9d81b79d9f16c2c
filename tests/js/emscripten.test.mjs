// Emscripten's glue at its most demanding: threads, side modules and longjmp through JavaScript.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { compile, needs, sandbox, tool } from '../support/index.mjs';

const target = 'emscripten';
/** Emscripten builds each library that it links, for each mode, at first use. */
const LEAN = ['-nostdlib++', '-sAUTO_NATIVE_LIBRARIES=0'];
const row = (report, name) => report.functions.find((candidate) => candidate.name === name);

/** Copies a build's folder, since its glue is a script that looks beside itself. */
const install = (box, built) => cpSync(dirname(built), box.dir, { recursive: true });

function addsUp(t, node) {
  const box = sandbox(t);
  const flags = ['-g2', '-O1', '-pthread'];
  const link = [...LEAN, '-sPTHREAD_POOL_SIZE=3', '-sEXIT_RUNTIME'];
  install(box, compile('js/threads.c', { target, flags, link }));
  const work = (threads) => {
    const { stdout } = box.ok(['count', '--', node, 'threads.js', String(threads)]);
    assert.equal(stdout, 'joined\n');
    const report = box.report();
    assert.ok(report.complete);
    return row(report, 'work');
  };
  const alone = work(0);
  const together = work(3);
  assert.deepEqual([alone.calls, together.calls, together.self], [1, 4, 4 * alone.self]);
}

test("a threaded program's counts add up exactly over its threads", needs('emcc'), (t) =>
  addsUp(t, process.execPath),
);

test('they do so with counters in globals too', needs('emcc', 'old-node'), (t) =>
  addsUp(t, tool('old-node')),
);

function withSideModule(t) {
  const box = sandbox(t);
  const flags = ['-g2', '-O1', '-fPIC'];
  const side = compile('js/side.c', { target, flags, link: ['-sSIDE_MODULE'] });
  install(box, side);
  install(box, compile('js/main.c', { target, flags, link: [...LEAN, '-sMAIN_MODULE=2', side] }));
  return box;
}

test("a side module's calls lie inside those of the main module", needs('emcc'), (t) => {
  const box = withSideModule(t);
  box.ok(['calls', '--only=main,middle,side_step', '--', process.execPath, 'main.js']);
  const lines = box.ok(['export', '--format=folded', '--metric=calls']).stdout.trim().split('\n');
  assert.deepEqual(lines.sort(), [
    'main 1',
    'main;middle 300',
    'main;middle;side_step (main.wasm) 300',
    'main;middle;side_step (main.wasm);side_step (side.wasm) 300',
  ]);
  assert.match(box.ok(['query', 'calls']).stdout, /^ {6}side_step\(0, /m);
});

test('counts are exact across a side module and longjmp', needs('emcc'), (t) => {
  const box = withSideModule(t);
  const { stdout } = box.ok(['count', '--', process.execPath, 'main.js']);
  assert.equal(stdout, box.exec(process.execPath, ['main.js']).stdout);
  const report = box.report();
  assert.deepEqual(report.modules.map(({ name }) => name).sort(), ['main.wasm', 'side.wasm']);
  const calls = ['middle', 'side_step', 'returned'].map((name) => row(report, name).calls);
  assert.deepEqual(calls, [300, 300, 200]);
});
