// Samples this thread with V8's own profiler, for where perf_event_open is forbidden.
'use strict';

const fs = require('node:fs');
const { Session } = require('node:inspector');
const { Worker, isMainThread, threadId, workerData } = require('node:worker_threads');
const { encodeChunk } = require('../core/chunks.cjs');
const { encodeSamples } = require('./v8-samples.cjs');

const SAVE_EVERY_MS = 1000;
const SAVE = "globalThis[Symbol.for('wasmscope.saveSamples')]()";

/**
 * @param {string} recording
 * @param {import('node:inspector').Profiler.Profile} profile
 */
function append(recording, profile) {
  const origin = { process: process.pid, thread: threadId };
  const head = { type: 'SMPL', ...origin, time: profile.endTime * 1000 };
  const chunk = encodeChunk(head, encodeSamples(profile, origin));
  try {
    const fd = fs.openSync(recording, fs.constants.O_WRONLY | fs.constants.O_APPEND);
    fs.writeSync(fd, chunk);
    fs.closeSync(fd);
  } catch {
    // The recording is gone, and the application goes on.
  }
}

/**
 * @param {string} recording
 * @param {number} period In nanoseconds.
 */
function start(recording, period) {
  if (workerData?.expression === SAVE) return;
  const session = new Session();
  session.connect();
  session.post('Profiler.enable');
  session.post('Profiler.setSamplingInterval', { interval: Math.ceil(period / 1000) });

  // Titled profiles may overlap, so V8 keeps its profiler and need not list all code again.
  const { console: inspector } = /** @type {any} */ (require('node:inspector'));
  let current = 0;
  const title = (/** @type {number} */ number) => `wasmscope ${number}`;
  session.on('Profiler.consoleProfileFinished', ({ params }) => {
    if (params.title?.startsWith('wasmscope ')) append(recording, params.profile);
  });
  inspector.profile(title(current));
  let ended = false;
  const save = () => {
    if (ended) return;
    inspector.profile(title(current + 1));
    inspector.profileEnd(title(current++));
  };
  process.on('exit', () => {
    ended = true;
    inspector.profileEnd(title(current));
  });

  if (!isMainThread) {
    setInterval(save, SAVE_EVERY_MS).unref();
    return;
  }
  Object.defineProperty(globalThis, Symbol.for('wasmscope.saveSamples'), { value: save });
  const reminder = new Worker(`${__dirname}/v8-reminder.cjs`, {
    workerData: { expression: SAVE, interval: SAVE_EVERY_MS },
    execArgv: [],
    env: {},
  });
  reminder.on('error', () => {}).unref();
}

module.exports = { start };
