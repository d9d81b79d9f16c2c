// The entry point that NODE_OPTIONS names, for every process and worker of the command. It is also
// the main script of the watcher thread.
//
// It loads our other files itself. That takes half the time that `require` would, and keeps them
// from an application that looks through its loaded modules, or reloads them all. They get
// `module`, `__dirname` and a bare `require`, and no more.
'use strict';

const { accessSync, constants, readFileSync, writeSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { compileFunction } = require('node:vm');

const STATUS_FAILED = 125;

/** @type {Map<string, {exports: unknown}>} */
const modules = new Map();

/** @param {string} filename */
function load(filename) {
  let loaded = modules.get(filename);
  if (!loaded) {
    const folder = dirname(filename);
    const source = readFileSync(filename, 'utf8');
    const run = compileFunction(source, ['module', 'require', '__dirname'], { filename });
    modules.set(filename, (loaded = { exports: {} }));
    /** @param {string} name */
    const find = (name) => (name.startsWith('.') ? load(join(folder, name)) : require(name));
    run(loaded, find, folder);
  }
  return loaded.exports;
}

/** We would not give a program permissions that its user has withheld. */
function requirePermissions() {
  const { Deno } = /** @type {any} */ (globalThis);
  const isMissing = (/** @type {string} */ name) =>
    Deno.permissions.querySync({ name }).state !== 'granted';
  const missing = Deno ? ['read', 'write', 'env', 'run'].filter(isMissing) : [];
  if (missing.length === 0) return;
  const flags = missing.map((name) => `--allow-${name}`).join(' ');
  writeSync(2, `wasmscope: recording under Deno needs more permissions: add ${flags}\n`);
  Deno.exit(STATUS_FAILED);
}

/**
 * A test runner may hide a process's stderr, so the report has to say it too.
 * @type {(run: string | undefined, text: string) => void}
 */
function warnInRecording(run, text) {
  try {
    const { RecordingFile } = /** @type {any} */ (load(join(__dirname, 'recording-file.cjs')));
    const { recording } = JSON.parse(run ?? '');
    accessSync(recording, constants.W_OK);
    new RecordingFile(recording).put({ type: 'WARN' }, text);
  } catch {
    // It may be what failed.
  }
}

const isNode = !process.versions.bun && !process.versions.deno;
if (isNode && require.main === module) {
  load(join(__dirname, 'watcher.cjs'));
} else {
  let run;
  try {
    requirePermissions();
    run = process.env.WASMSCOPE_RUN;
    load(join(__dirname, isNode ? 'main.cjs' : '../runtimes/main.cjs'));
  } catch (error) {
    // As under --permission. The application comes first.
    writeSync(2, `wasmscope: process ${process.pid} is not watched: ${error}\n`);
    warnInRecording(run, `a process was not watched, and its modules are missing here: ${error}`);
  }
}
delete require.cache[__filename];
