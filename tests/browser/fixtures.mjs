// Sites, and ways to watch them in a headless Chromium.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { SPIN } from '../js/fixtures.mjs';
import { compileText, headless, needs, sandbox, wat } from '../support/index.mjs';

export const CHROMIUM = needs('chromium');
/** For the tests that only CI runs. */
export const slow = (...tools) =>
  process.env.CI ? needs('chromium', ...tools) : { skip: 'slow; set CI=1' };

/** For a page or a worker: `make()` gives the exports of a new instance of spin.wasm. */
export const MAKE = `
  const make = async () => (await WebAssembly.instantiateStreaming(fetch('spin.wasm'))).instance.exports;
  const next = (target) => new Promise((resolve) => (target.onmessage = resolve));`;

export const page = (script) =>
  `<!doctype html><meta charset="utf-8"><body><script type="module">${MAKE}\n${script}</script>`;

/** A sandbox with spin.wasm, `script` in index.html, and further scripts by name. */
export function site(t, script, scripts = {}) {
  const box = sandbox(t);
  box.write('spin.wasm', readFileSync(wat(SPIN)));
  box.write('index.html', page(script));
  for (const [name, text] of Object.entries(scripts)) {
    box.write(name, name.endsWith('.html') ? page(text) : `${MAKE}\n${text}`);
  }
  return box;
}

/** Adds heap.wasm, whose `lose(n)` leaks that many bytes, and whose `keep(n)` holds them. */
export function addHeap(box) {
  const source = `#include <stdlib.h>
    void *volatile kept[64], *volatile last; int count;
    __attribute__((export_name("keep"))) void keep(int n) { kept[count++] = malloc(n); }
    __attribute__((export_name("lose"))) void lose(int n) { last = malloc(n); last = 0; }
    __attribute__((export_name("twice"))) void twice(void) { free(kept[0]); free(kept[0]); }`;
  const built = compileText('heap.c', source, { link: ['-mexec-model=reactor'] });
  box.write('heap.wasm', readFileSync(built));
}
export const HEAP = `const { exports: heap } =
  (await WebAssembly.instantiateStreaming(fetch('heap.wasm'))).instance;`;

/** Starts wasmscope without blocking, so that a server of the test's can answer. */
export function start(box, args, address = 'index.html') {
  const child = box.spawn([...args, ...headless(), address]);
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) child[name].on('data', (data) => (output[name] += data));
  const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
  return { pid: child.pid, printed: Promise.race([once(child.stdout, 'data'), ended]), ended };
}

/** Watches a page that closes itself, and asserts that it did and that nothing is left behind. */
export async function watch(box, args, address, status = 0) {
  const began = Date.now();
  const result = await start(box, [...args, '--duration=60s'], address).ended;
  assert.equal(result.status, status, result.stderr);
  assert.ok(Date.now() - began < 60_000, `the page did not close itself\n${result.stderr}`);
  assertNothingLeft(box);
  return result;
}

/** The command lines, by process, that name the sandbox's cache, as each of the browser's does. */
export function browserProcesses(box) {
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  const all = readdirSync('/proc').map((pid) => [Number(pid), commandOf(pid)]);
  return all.filter(([pid, command]) => pid && command.includes(box.cache));
}

export function assertNothingLeft(box) {
  assert.deepEqual(browserProcesses(box), []);
  const cached = readdirSync(box.cache, { recursive: true });
  assert.deepEqual(
    cached.filter((name) => /profile|crashes/.test(name)),
    [],
  );
  assert.doesNotMatch(readdirSync(box.tmp).join(), /chrom|wasmscope/i);
}
