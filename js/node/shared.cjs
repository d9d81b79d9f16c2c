// What the threads of one process have in common, and how they talk without an event loop.
'use strict';

const threads = require('node:worker_threads');

const { BroadcastChannel, MessagePort, receiveMessageOnPort } = threads;
const KEY = 'wasmscope.shared';

/** The signals at which a process saves before it dies, by number. */
const HELD_SIGNALS = { SIGHUP: 1, SIGINT: 2, SIGQUIT: 3, SIGTERM: 15 };

/** Indices of the shared words. The last three begin tables. */
const Word = {
  watcher: 0, // a WatcherState
  answers: 1, // counts the watcher's answers, to wait on
  closing: 2, // whether the watcher is making the final saves
  marks: 3,
  named: 4, // whether any thread has had an instance, and so named the process
  inGlobals: 5, // whether the main thread has counters that only it can read
  listening: 16, // by signal: whether the application has a listener
  delivered: 32, // by signal: how often its listeners were called
  described: 48, // 64-bit ids of modules that are in the recording
};
/** The key, for Symbol.for, of a method of the main thread's `process`: see watcher.cjs. */
const LAST_SAVE = 'wasmscope.lastSave';
const DESCRIBED_SLOTS = 256;
const WatcherState = { none: 0, starting: 1, ready: 2, gone: 3 };

const inherited = /** @type {SharedArrayBuffer | undefined} */ (threads.getEnvironmentData(KEY));
const buffer = inherited ?? new SharedArrayBuffer(4 * Word.described + 8 * DESCRIBED_SLOTS);
threads.setEnvironmentData(KEY, buffer);
const words = new Int32Array(buffer);
const described = new BigUint64Array(buffer, 4 * Word.described);

/**
 * Whether a module still has to be put in the recording, which the caller then does.
 * @param {bigint} id
 */
function claimModule(id) {
  return Atomics.exchange(described, Number(id % BigInt(DESCRIBED_SLOTS)), id) !== id;
}

// A broadcast is queued for all who have its channel open, even the sender of an earlier one, so
// each thread has channels of its own with the watcher. It asks for them on the first.
const Channel = {
  hello: 'wasmscope.hello',
  /** @param {number} thread Its messages, and the answers. */
  link: (thread) => `wasmscope.link.${thread}`,
  /** @param {number} thread Where it is asked for its final save. */
  lastChance: (thread) => `wasmscope.last.${thread}`,
};

/**
 * For a channel that is used once.
 * @param {string} name
 * @param {unknown} message
 */
function sendOnce(name, message) {
  const channel = new BroadcastChannel(name);
  channel.postMessage(message);
  channel.close();
}

/**
 * Opens a channel, whose messages go to `handle` from the event loop.
 * @param {string} name
 * @param {(message: any) => void} handle
 */
function listen(name, handle) {
  const channel = new BroadcastChannel(name);
  // Node takes MessageEvent from undici, which takes longer to load than a thread takes to start.
  // The channel's port gives the messages bare.
  const members = Object.getOwnPropertySymbols(channel).map((key) => Reflect.get(channel, key));
  const port = members.find((member) => member instanceof MessagePort);
  if (port) port.removeAllListeners('message').on('message', handle);
  else channel.onmessage = (/** @type {any} */ { data }) => handle(data);
  return channel;
}

/** @param {unknown} channel A BroadcastChannel. */
const receive = (channel) => receiveMessageOnPort(/** @type {any} */ (channel))?.message;

const WAIT_SLICE_MS = 100;
/** The watcher is taken for dead after so many silent slices. */
const PATIENCE = 300;

/**
 * Blocks until `done`, which is tried whenever the word changes.
 * @param {number} word
 * @param {() => unknown} done
 * @param {Int32Array} [array] That holds the word.
 * @returns {boolean} False if the watcher is gone, or does not get there.
 */
function waitUntil(word, done, array = words) {
  for (let idle = 0; idle < PATIENCE;) {
    const before = Atomics.load(array, word);
    if (done()) return true;
    if (Atomics.load(words, Word.watcher) === WatcherState.gone) return false;
    if (Atomics.wait(array, word, before, WAIT_SLICE_MS) === 'timed-out') idle++;
  }
  Atomics.store(words, Word.watcher, WatcherState.gone);
  return false;
}

/** @type {(word: number, amount: number) => void} */
function addAndNotify(word, amount) {
  Atomics.add(words, word, amount);
  Atomics.notify(words, word);
}

module.exports = {
  Channel,
  HELD_SIGNALS,
  LAST_SAVE,
  WatcherState,
  Word,
  addAndNotify,
  claimModule,
  listen,
  receive,
  sendOnce,
  waitUntil,
  words,
};
