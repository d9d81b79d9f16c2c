// No instance may run before the watcher does, and a thread takes long to start. So a script that
// ran wasm last time starts the watcher first of all, while the preload and the application load.
'use strict';

const { isMainThread } = require('node:worker_threads');
const { CacheEntry } = require('./cache.cjs');
const { startWatcher } = require('./watcher-link.cjs');

/** @import {Config} from './config.cjs' */

/** @type {CacheEntry | undefined} To be written if this process runs wasm. */
let unknown;

/** @param {Config} config */
function startWatcherIfLikely({ cache, recording, tool }) {
  if (!isMainThread || tool === 'profile') return;
  const script = process.argv[1] ?? process.execArgv.join(' ');
  const entry = new CacheEntry(cache, 'script', [Buffer.from(script)]);
  if (entry.read()) startWatcher(recording);
  else unknown = entry;
}

function noteThatWasmRuns() {
  unknown?.write(new Uint8Array());
  unknown = undefined;
}

module.exports = { noteThatWasmRuns, startWatcherIfLikely };
