// What the threads of one process have in common, and how they talk without an event loop.
'use strict';

const threads = require('node:worker_threads');

const { BroadcastChannel, receiveMessageOnPort, threadId } = threads;
const KEY = 'wasmscope.shared';

/** The signals at which a process saves before it dies, by number. */
const HELD_SIGNALS = { SIGHUP: 1, SIGINT: 2, SIGQUIT: 3, SIGTERM: 15 };

/** Indices of the shared words. The last three begin tables. */
const Word = {
  watcher: 0, // a WatcherState
  answers: 1, // counts the watcher's answers, to wait on
  backlog: 2, // KiB of drained bytes that the watcher has yet to write
  marks: 3,
  named: 4, // whether any thread has had an instance, and so named the process
  listening: 16, // by signal: whether the application has a listener
  delivered: 32, // by signal: how often its listeners were called
  described: 48, // 64-bit ids of modules that are in the recording
};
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

const WATCHER_CHANNEL = 'wasmscope.watcher';
/** @type {(thread: number) => string} Where the watcher asks a thread for its final save. */
const threadChannel = (thread) => `wasmscope.thread.${thread}`;

/**
 * A channel is opened for each message: one that stayed open would also queue what others send.
 * @param {string} name
 * @param {unknown} message
 */
function send(name, message) {
  const channel = new BroadcastChannel(name);
  channel.postMessage(message);
  channel.close();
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
 * @returns {boolean} False if the watcher is gone, or does not get there.
 */
function waitUntil(word, done) {
  for (let idle = 0; idle < PATIENCE;) {
    const before = Atomics.load(words, word);
    if (done()) return true;
    if (Atomics.load(words, Word.watcher) === WatcherState.gone) return false;
    if (Atomics.wait(words, word, before, WAIT_SLICE_MS) === 'timed-out') idle++;
  }
  Atomics.store(words, Word.watcher, WatcherState.gone);
  return false;
}

let questions = 0;

/**
 * Sends the watcher a message, and waits until it has dealt with that and all before it.
 * @param {object} message
 * @returns {any} Its answer, if any.
 */
function ask(message) {
  const replyTo = `wasmscope.answer.${threadId}.${++questions}`;
  const channel = new BroadcastChannel(replyTo);
  send(WATCHER_CHANNEL, { ...message, replyTo });
  /** @type {{answer: unknown} | undefined} */
  let reply;
  waitUntil(Word.answers, () => (reply = receive(channel)));
  channel.close();
  return reply?.answer;
}

/** @type {(word: number, amount: number) => void} */
function addAndNotify(word, amount) {
  Atomics.add(words, word, amount);
  Atomics.notify(words, word);
}

module.exports = {
  HELD_SIGNALS,
  WATCHER_CHANNEL,
  WatcherState,
  Word,
  addAndNotify,
  ask,
  claimModule,
  receive,
  send,
  threadChannel,
  waitUntil,
  words,
};
