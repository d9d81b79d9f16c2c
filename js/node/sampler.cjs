// What `wasmscope profile` needs inside a Node process: src/run/hosts/sampled.c says which parts.
'use strict';

const fs = require('node:fs');
const { isMainThread } = require('node:worker_threads');

/** @param {() => void} action Whose failure changes nothing for the application. */
function attempt(action) {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

const userWantsLogs = () =>
  process.execArgv.some((flag) => /^--(prof|log|perf[-_]basic[-_]prof)/.test(flag));

/** With a perf map, V8 also opens a log for each isolate in the working directory. */
function removeIsolateLogs() {
  if (userWantsLogs()) return;
  attempt(() => {
    for (const fd of fs.readdirSync('/proc/self/fd')) {
      attempt(() => {
        const path = fs.readlinkSync(`/proc/self/fd/${fd}`);
        if (/\/isolate-0x[0-9a-f]+-\d+-v8\.log$/.test(path)) fs.unlinkSync(path);
      });
    }
  });
}

/**
 * The logs and the map stay open, so they can go at once. The map gets a name that tells its reader
 * to remove it.
 * @param {number} reader The id of that process.
 */
function tidyUp(reader) {
  removeIsolateLogs();
  if (!isMainThread || userWantsLogs()) return;
  const map = `/tmp/perf-${process.pid}.map`;
  const isRead = fs.existsSync(`/proc/${reader}`);
  attempt(() => (isRead ? fs.renameSync(map, `${map}.wasmscope-${reader}`) : fs.unlinkSync(map)));
}

/** @param {{recording: string, mapReader: number, v8Period: number}} config */
function start({ recording, mapReader, v8Period }) {
  if (mapReader) tidyUp(mapReader);
  if (v8Period) require('./v8-sampler.cjs').start(recording, v8Period);
}

module.exports = { removeIsolateLogs, start };
