// The application's threads' side of the watcher thread.
'use strict';

const { join } = require('node:path');
const { BroadcastChannel, Worker, isMainThread, threadId } = require('node:worker_threads');
const shared = require('./shared.cjs');

const { Channel, WatcherState, Word, receive, waitUntil, words } = shared;

const state = () => Atomics.load(words, Word.watcher);

let worker = /** @type {Worker | undefined} */ (undefined);
let link = /** @type {BroadcastChannel | undefined} */ (undefined);

/** @returns {any} Undefined if the watcher has none, or is gone. */
function awaitAnswer() {
  /** @type {{answer: unknown} | undefined} */
  let reply;
  waitUntil(Word.answers, () => (reply = receive(link)));
  return reply?.answer;
}

/** @param {object} message */
function tell(message) {
  if (!link) {
    link = new BroadcastChannel(Channel.link(threadId));
    link.unref();
    // The main thread's is open from the start.
    if (!isMainThread) {
      shared.sendOnce(Channel.hello, { type: 'hello', thread: threadId });
      awaitAnswer();
    }
  }
  link.postMessage(message);
}

/**
 * Waits until the watcher has dealt with a message, and all before it.
 * @param {object} message
 */
function ask(message) {
  tell({ ...message, replyTo: threadId });
  return awaitAnswer();
}

/**
 * Starts the watcher, without waiting for it. Only the main thread does: a worker's would die with
 * that worker.
 * @param {string} recording
 */
function startWatcher(recording) {
  if (!isMainThread || state() !== WatcherState.none) return;
  Atomics.store(words, Word.watcher, WatcherState.starting);
  const gone = () => Atomics.store(words, Word.watcher, WatcherState.gone);
  try {
    const options = { env: {}, execArgv: ['--expose-internals'], workerData: { recording } };
    // Its output is not piped to the process's, which would set those streams up.
    worker = new Worker(join(__dirname, 'preload.cjs'), { ...options, stdout: true, stderr: true });
    worker.on('error', gone).unref();
  } catch {
    gone();
  }
}

/** @param {unknown} candidate */
const isWatcher = (candidate) => candidate !== undefined && candidate === worker;

/** Waits for the watcher, if it is starting. */
function watcherReady() {
  if (state() === WatcherState.starting) {
    waitUntil(Word.watcher, () => state() !== WatcherState.starting);
  }
  return state() === WatcherState.ready;
}

/**
 * Tells the watcher about a thread, if there is a watcher, and waits until it has acted.
 * @param {'exit' | 'terminating'} type
 */
function request(type, thread = threadId) {
  if (state() === WatcherState.ready) ask({ type, thread });
}

/**
 * The same without waiting.
 * @param {'needed' | 'finishing' | 'finished' | 'stopped'} type
 */
function notify(type, thread = threadId) {
  if (state() === WatcherState.ready) tell({ type, thread });
}

/**
 * Has the watcher call `finish` on this thread, if it is idle, before it or the process is ended.
 * @param {(dying: boolean) => void} finish
 */
function onLastChance(finish) {
  if (!watcherReady()) return;
  const channel = shared.listen(Channel.lastChance(threadId), (dying) => {
    notify('finishing');
    finish(dying);
  });
  channel.unref();
  notify('needed');
}

module.exports = {
  ask,
  isWatcher,
  notify,
  onLastChance,
  request,
  startWatcher,
  tell,
  watcherReady,
};
