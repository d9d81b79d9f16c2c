// Every way in which a thread or a process ends. No listener is added: the application can count
// those, and some libraries act on the count.
'use strict';

const { EventEmitter } = require('node:events');
const { Worker, isMainThread } = require('node:worker_threads');
const { wrapFunction } = require('../core/patch.cjs');
const { HELD_SIGNALS, Word, words } = require('./shared.cjs');
const watcher = require('./watcher-link.cjs');

/**
 * @typedef {object} Endings
 * @property {(error: unknown, fatal: boolean) => void} uncaught
 * @property {(ending: 'return' | 'exit') => void} threadEnds
 * @property {() => void} processEnds Any thread may call it.
 */

/** @type {Map<unknown, number>} */
const signalNumbers = new Map(Object.entries(HELD_SIGNALS));
const OTHER_FATAL_SIGNALS = [6, 9]; // SIGABRT, SIGKILL
const DEATH_MS = 30_000;

/** @type {WeakMap<object, number>} A worker forgets its own when it stops. */
const threadIds = new WeakMap();

/** Runs nothing more on this thread while the watcher ends the process. */
function awaitDeath() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DEATH_MS);
}

/**
 * Gives `prototype` an `emit` that shows each event to `around`.
 * @param {object} prototype
 * @param {(emit: () => boolean, self: any, event: any, args: any[]) => boolean} around
 */
function wrapEmit(prototype, around) {
  /** @type {(this: unknown, event: any, ...args: any[]) => boolean} */
  function emit(event, ...args) {
    // Looked up each time, since node:domain replaces it.
    return around(() => EventEmitter.prototype.emit.call(this, event, ...args), this, event, args);
  }
  Object.defineProperty(prototype, 'emit', { value: emit, writable: true, configurable: true });
}

/**
 * Tells the watcher whether a signal is the application's business.
 * @param {unknown} event
 * @param {any[]} args
 */
function trackSignals(event, args) {
  const changed = signalNumbers.get(args[0]);
  if (changed && event === 'newListener') Atomics.store(words, Word.listening + changed, 1);
  if (changed && event === 'removeListener') {
    Atomics.store(words, Word.listening + changed, process.listenerCount(args[0]));
  }
  const delivered = signalNumbers.get(event);
  if (delivered && args[1] === delivered) Atomics.add(words, Word.delivered + delivered, 1);
}

const isHandled = () =>
  process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback();

/** @param {Endings} endings */
function patchEvents({ uncaught, threadEnds }) {
  let exiting = false;
  wrapFunction(process, 'exit', (original, self, args) => {
    exiting = true;
    return Reflect.apply(original, self, args);
  });
  wrapEmit(Object.getPrototypeOf(process), (emit, _, event, args) => {
    if (event === 'worker' && watcher.isWatcher(args[0])) return false;
    if (event === 'worker' && args[0] instanceof Worker) threadIds.set(args[0], args[0].threadId);
    if (event === 'uncaughtExceptionMonitor') uncaught(args[0], isMainThread && !isHandled());
    if (isMainThread) trackSignals(event, args);
    // Some libraries emit this one themselves.
    if (event !== 'exit' || !Reflect.get(process, '_exiting')) return emit();
    try {
      return emit();
    } finally {
      threadEnds(exiting ? 'exit' : 'return');
    }
  });
}

function patchWorkers() {
  wrapEmit(Worker.prototype, (emit, worker, event) => {
    if (event === 'exit' && threadIds.has(worker)) watcher.notify('stopped', threadIds.get(worker));
    return emit();
  });
  wrapFunction(Worker.prototype, 'terminate', (original, self, args) => {
    if (self?.threadId > 0) watcher.request('terminating', self.threadId);
    return Reflect.apply(original, self, args);
  });
}

/**
 * A process that signals itself expects to be dead when the call returns.
 * @param {Endings} endings
 */
function patchKill({ processEnds }) {
  wrapFunction(process, '_kill', (original, self, args) => {
    const [pid, signal] = args.map(Number);
    const held = Object.values(HELD_SIGNALS).includes(signal);
    const fatal = held
      ? !Atomics.load(words, Word.listening + signal)
      : OTHER_FATAL_SIGNALS.includes(signal);
    if (!fatal || (pid !== process.pid && pid !== 0)) return Reflect.apply(original, self, args);
    const watched = watcher.watcherReady();
    processEnds();
    const result = Reflect.apply(original, self, args);
    if (held && watched) awaitDeath();
    return result;
  });
}

/** @param {Endings} endings */
function patchEndings(endings) {
  patchEvents(endings);
  patchWorkers();
  patchKill(endings);
  // An exit listener that calls process.exit comes straight to the first.
  for (const name of isMainThread ? ['reallyExit', 'abort', 'execve'] : ['reallyExit']) {
    wrapFunction(process, name, (original, self, args) => {
      endings.threadEnds('exit');
      return Reflect.apply(original, self, args);
    });
  }
}

module.exports = { awaitDeath, patchEndings };
