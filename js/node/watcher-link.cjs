// The application's threads' side of the watcher thread.
'use strict';

const { join } = require('node:path');
const { BroadcastChannel, Worker, isMainThread, threadId } = require('node:worker_threads');
const { takeStream } = require('../core/regions.cjs');
const shared = require('./shared.cjs');

/** @import {Saver, Source} from '../core/regions.cjs' */

const { Channel, WatcherState, Word, receive, waitUntil, words } = shared;

/** A guest that fills its streams faster than they are compressed waits at this many KiB. */
const MAX_BACKLOG = 32 << 10;
/** What even the smallest piece counts for, which bounds their number. */
const MIN_WEIGHT = 64;
const MAX_UNANSWERED_OPENS = 64;

const state = () => Atomics.load(words, Word.watcher);
/** @param {WebAssembly.Memory} memory */
const isShared = (memory) => memory.buffer[Symbol.toStringTag] !== 'ArrayBuffer';

let worker = /** @type {Worker | undefined} */ (undefined);
let link = /** @type {BroadcastChannel | undefined} */ (undefined);
let opened = 0;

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
    worker = new Worker(join(__dirname, 'watcher.cjs'), { ...options, stdout: true, stderr: true });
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
 * Hands an instance's saving to the watcher, if it can take it.
 * @param {Source} source
 * @param {WebAssembly.Memory} [guest]
 * @returns {Saver | undefined}
 */
function saveElsewhere(source, guest) {
  if (!isShared(source.memory) || !watcherReady()) return undefined;
  const key = `${threadId}.${source.origin.instance}`;
  const message = {
    type: 'open',
    key,
    source,
    guest: guest && isShared(guest) ? guest : undefined,
  };
  // Messages hold their memories, so a thread that makes many must not get far ahead.
  (++opened % MAX_UNANSWERED_OPENS === 0 ? ask : tell)(message);
  return remoteSaver(key, source.memory);
}

/** @type {(key: string, memory: WebAssembly.Memory) => Saver} */
function remoteSaver(key, memory) {
  return {
    drain(entry) {
      waitUntil(Word.backlog, () => Atomics.load(words, Word.backlog) < MAX_BACKLOG);
      const { region, position, bytes } = takeStream(memory, entry);
      if (bytes.length === 0 || state() !== WatcherState.ready) return;
      const weight = Math.max(MIN_WEIGHT, Math.ceil(bytes.length / 1024));
      Atomics.add(words, Word.backlog, weight);
      tell({ type: 'data', key, region, position, bytes: bytes.slice(), weight });
    },
    save() {},
    close: () => tell({ type: 'close', key }),
  };
}

/** @type {(guest: WebAssembly.Memory, probe: WebAssembly.Memory) => WebAssembly.Memory} */
function share(guest, probe) {
  if (!isShared(guest) || !isShared(probe) || !watcherReady()) return probe;
  return ask({ type: 'share', guest, probe }) ?? probe;
}

/**
 * Has the watcher call `finish` on this thread, if it is idle, before it or the process is ended.
 * @param {(dying: boolean) => void} finish
 */
function onLastChance(finish) {
  if (!watcherReady()) return;
  const channel = new BroadcastChannel(Channel.lastChance(threadId));
  channel.onmessage = (/** @type {any} */ { data }) => {
    notify('finishing');
    finish(data);
  };
  channel.unref();
  notify('needed');
}

module.exports = {
  isWatcher,
  notify,
  onLastChance,
  request,
  saveElsewhere,
  share,
  startWatcher,
  watcherReady,
};
