// What `wasmscope profile` needs inside a Node process: src/cli/profile_process.c gives the settings.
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

/**
 * With a perf map, V8 also opens a log for each isolate in the working directory. Both stay open,
 * so they can go at once. The map gets a name that tells its reader to remove it.
 * @param {number} reader The id of that process.
 */
function tidyUp(reader) {
  if (process.execArgv.some((flag) => /^--(prof|log|perf[-_]basic[-_]prof)/.test(flag))) return;
  attempt(() => {
    for (const fd of fs.readdirSync('/proc/self/fd')) {
      attempt(() => {
        const path = fs.readlinkSync(`/proc/self/fd/${fd}`);
        if (/\/isolate-0x[0-9a-f]+-\d+-v8\.log$/.test(path)) fs.unlinkSync(path);
      });
    }
  });
  if (!isMainThread) return;
  const map = `/tmp/perf-${process.pid}.map`;
  const isRead = fs.existsSync(`/proc/${reader}`);
  attempt(() => (isRead ? fs.renameSync(map, `${map}.wasmscope-${reader}`) : fs.unlinkSync(map)));
}

/** @param {{recording: string, settings: string[][]}} config */
module.exports = function start({ recording, settings }) {
  const { 'map-reader': reader, 'v8-period': period } = Object.fromEntries(settings);
  if (reader) tidyUp(Number(reader));
  if (period) require('./v8-sampler.cjs').start(recording, Number(period));
};
