// A thread of ours in each process that runs wasm. It saves the shared probe memories of all other
// threads, so it does not matter whether those are busy, blocked or terminated. It also compresses
// their streams, and takes the signals that would kill the process unsaved.
'use strict';

const { workerData } = require('node:worker_threads');
const { MemorySaver } = require('../core/regions.cjs');
const { RecordingFile, now } = require('./recording-file.cjs');
const { MAX_PIECES, readPiece } = require('./ring.cjs');
const shared = require('./shared.cjs');

/** @import {BroadcastChannel} from 'node:worker_threads' */
/** @import {Source} from '../core/regions.cjs' */

const { Channel, HELD_SIGNALS, WatcherState, Word, addAndNotify, receive, words } = shared;

const SAVE_INTERVAL_MS = 1000;
/** How long a thread gets to begin its own final save. One that is busy does not answer. */
const ANSWER_MS = 250;
const FINISH_MS = 10_000;
/** More messages than a thread can have waiting: it stops when it gets too far ahead. */
const MAX_QUEUED = 2 * MAX_PIECES;
const CLOSES_PER_COLLECTION = 128;

const file = new RecordingFile(workerData.recording);
/** @type {Map<number, BroadcastChannel>} By thread. */
const links = new Map();
/** @type {Map<number, SharedArrayBuffer>} By thread. */
const rings = new Map();

/** @typedef {{guest: WebAssembly.Memory, probe: WebAssembly.Memory}} Pair */
/** @type {Map<string, {thread: number, saver: MemorySaver, pair?: Pair}>} */
const instances = new Map();
/** @type {Set<Pair>} Shared guest memories, each with its probe memory. */
const pairs = new Set();
/** @type {Map<number, number>} Threads with work of their own at the end, and the time allowed. */
const needed = new Map();
let closes = 0;
let lastSave = now();

/**
 * Whether two objects are one shared memory, found without writing to it: a notification through
 * one wakes a waiter on the other.
 * @param {WebAssembly.Memory} a
 * @param {WebAssembly.Memory} b
 */
function isSameMemory(a, b) {
  const [first, second] = [a, b].map(({ buffer }) => new Int32Array(buffer));
  // Toolchains leave the first kilobyte unused, so no thread of the guest waits there.
  const index = 251;
  if (first.length <= index || second.length <= index) return false;
  while (!Atomics.waitAsync(first, index, Atomics.load(first, index)).async);
  Atomics.notify(second, index);
  return Atomics.notify(first, index) === 0;
}

/** @param {WebAssembly.Memory} guest */
const pairOf = (guest) => [...pairs].find((pair) => isSameMemory(pair.guest, guest));

/** @param {string} key */
function close(key) {
  const { saver, pair } = instances.get(key) ?? {};
  instances.delete(key);
  saver?.close();
  if (pair && ![...instances.values()].some((other) => other.pair === pair)) pairs.delete(pair);
  // This thread makes too little garbage for V8 to see that the memories should go.
  if (++closes % CLOSES_PER_COLLECTION === 0) require('./garbage.cjs').collectGarbage();
}

/**
 * Asks threads to finish their instances, and serves them meanwhile.
 * @param {number[]} threads
 * @param {boolean} dying Whether the process ends next.
 */
function finishThreads(threads, dying) {
  const start = now();
  for (const thread of threads)
    if (needed.has(thread)) shared.sendOnce(Channel.lastChance(thread), dying);
  const awaited = (/** @type {number} */ thread) => now() - start < (needed.get(thread) ?? 0) * 1e6;
  while (threads.some(awaited)) {
    if (!readInbox()) Atomics.wait(words, Word.watcher, WatcherState.ready, 1);
  }
  for (const thread of threads) needed.delete(thread);
}

function endProcess() {
  readInbox();
  finishThreads([...needed.keys()], true);
  // A guest that is still running now stops at its next drain, so that its stream has no gap.
  addAndNotify(Word.closing, 1);
  readInbox();
  for (const key of instances.keys()) close(key);
  addAndNotify(Word.closing, -1);
}

/** @type {Record<string, (message: any) => unknown>} */
const handlers = {
  /** @param {{key: string, source: Source, guest?: WebAssembly.Memory}} message */
  open({ key, source, guest }) {
    const saver = new MemorySaver(source, file.put);
    instances.set(key, { thread: source.origin.thread ?? 0, saver, pair: guest && pairOf(guest) });
  },
  ring: ({ thread, buffer }) => void rings.set(thread, buffer),
  data({ thread, key, region, position, place }) {
    const ring = /** @type {SharedArrayBuffer} */ (rings.get(thread));
    const writer = instances.get(key)?.saver.writer;
    readPiece(ring, place, (bytes) => writer?.data(region, position, bytes));
  },
  close: ({ key }) => close(key),
  share({ guest, probe }) {
    const pair = pairOf(guest) ?? { guest, probe };
    pairs.add(pair);
    return pair.probe;
  },
  needed: ({ thread }) => void needed.set(thread, ANSWER_MS),
  finishing: ({ thread }) => void (needed.has(thread) && needed.set(thread, FINISH_MS)),
  finished: ({ thread }) => void needed.delete(thread),
  terminating({ thread }) {
    readInbox();
    finishThreads([thread], false);
  },
  hello({ thread }) {
    links.set(thread, listen(Channel.link(thread)));
    reply(thread);
  },
  stopped({ thread }) {
    const link = links.get(thread);
    if (link) readChannel(link, Infinity);
    link?.close();
    links.delete(thread);
    rings.delete(thread);
    needed.delete(thread);
    for (const [key, instance] of instances) if (instance.thread === thread) close(key);
  },
  exit: endProcess,
};

/** @type {(thread: number, answer?: unknown) => void} */
function reply(thread, answer) {
  links.get(thread)?.postMessage({ answer });
  addAndNotify(Word.answers, 1);
}

/** @param {{type: string, replyTo?: number}} message */
function handle(message) {
  const answer = handlers[message.type](message);
  if (message.replyTo !== undefined) reply(message.replyTo, answer);
}

/** @param {string} name */
function listen(name) {
  return shared.listen(name, (message) => {
    handle(message);
    // A steady flow of messages keeps timers waiting.
    if (now() - lastSave > 2 * SAVE_INTERVAL_MS * 1e6) saveAll();
  });
}

/** @type {(channel: BroadcastChannel, limit: number) => boolean} Whether there was anything. */
function readChannel(channel, limit) {
  let count = 0;
  for (let message; count < limit && (message = receive(channel)); count++) handle(message);
  return count > 0;
}

/** Handles what each thread has sent, up to a limit: a running guest can go on sending for ever. */
function readInbox() {
  let any = readChannel(hello, Infinity);
  for (const link of links.values()) any = readChannel(link, MAX_QUEUED) || any;
  return any;
}

function saveAll(whole = false) {
  readInbox();
  for (const { saver } of instances.values()) saver.save(whole);
  lastSave = now();
}

/** Only the inspector can run code on a busy thread. It is kept for a process that is about to die. */
function interruptMainThread() {
  try {
    const session = new (require('node:inspector').Session)();
    session.connectToMainThread();
    const expression = `process[Symbol.for('${shared.LAST_SAVE}')]()`;
    session.post('Runtime.evaluate', { expression, silent: true });
    Atomics.wait(words, Word.inGlobals, 1, FINISH_MS);
    session.disconnect();
  } catch {
    // This Node was built without it, and the report will say that a final save is missing.
  }
}

/**
 * Node gives workers no signals, but nothing else would see one while the main thread is busy.
 * @param {string} name
 * @param {number} number
 * @param {{startListeningIfSignal: Function, stopListeningIfSignal: Function}} signals
 */
function holdSignal(name, number, signals) {
  let passed = Atomics.load(words, Word.delivered + number);
  process.on(name, () => {
    // A listener may have had this signal, and removed itself, before we get to look.
    const listening = Atomics.load(words, Word.listening + number);
    if (listening || Atomics.load(words, Word.delivered + number) > passed) {
      passed++;
      return saveAll(true);
    }
    endProcess();
    if (Atomics.load(words, Word.inGlobals)) interruptMainThread();
    process.removeAllListeners(name);
    signals.stopListeningIfSignal(name);
    process.kill(process.pid, name);
  });
  signals.startListeningIfSignal(name);
}

try {
  const internal = 'internal/process/signal';
  const signals = require(internal);
  for (const [name, number] of Object.entries(HELD_SIGNALS)) holdSignal(name, number, signals);
} catch {
  file.put({ type: 'WARN' }, `under Node ${process.version}, a signal loses up to a second's work`);
}

process.on('uncaughtException', (error) => {
  file.put({ type: 'WARN' }, `the recording is cut short: saving failed with ${error}`);
  Atomics.store(words, Word.watcher, WatcherState.gone);
  process.exit(1);
});
const hello = listen(Channel.hello);
links.set(0, listen(Channel.link(0)));
setInterval(saveAll, SAVE_INTERVAL_MS);
Atomics.store(words, Word.watcher, WatcherState.ready);
Atomics.notify(words, Word.watcher);
