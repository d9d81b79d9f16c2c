// A worker of v8-sampler.cjs. A process that a signal ends runs no exit handler, and a busy one runs
// no timer. So this interrupts the main thread at intervals, to have it save its samples.
'use strict';

const { Session } = require('node:inspector');
const { expression, interval } = require('node:worker_threads').workerData;

setInterval(() => {
  // At exit, Node prints a notice if another thread is connected.
  const session = new Session();
  session.connectToMainThread();
  session.post('Runtime.evaluate', { expression, silent: true });
  session.disconnect();
}, interval);
