// A thread of ours in a Bun or Deno process. It saves the probe memories of all other threads, so it
// does not matter whether those are busy or terminated.
'use strict';

const { parentPort, workerData } = require('node:worker_threads');
const { MemorySaver } = require('../core/regions.cjs');
const { NOTE } = require('../core/threads.cjs');
const { RecordingFile, alignClock } = require('../node/recording-file.cjs');

/** @import {Note} from './keeper-link.cjs' */

const SAVE_INTERVAL_MS = 500;

alignClock(workerData.epoch);
const { put } = new RecordingFile(workerData.recording);
/** @type {Map<string, MemorySaver>} */
const savers = new Map();

/** @param {string} prefix Of the keys. */
function close(prefix) {
  for (const [key, saver] of savers) {
    if (!key.startsWith(prefix)) continue;
    saver.close();
    savers.delete(key);
  }
}

parentPort?.on('message', (message) => {
  /** @type {Note} */
  const { key, source, done } = message[NOTE];
  if (source) savers.set(key, new MemorySaver(source, put));
  else close(key);
  if (!done) return;
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
});
setInterval(() => savers.forEach((saver) => saver.save()), SAVE_INTERVAL_MS);
