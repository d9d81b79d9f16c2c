// Hands probe memories, and what is drained from them, to the watcher.
'use strict';

const { threadId } = require('node:worker_threads');
const { isShared } = require('../core/host.cjs');
const { emptyStream, peekStream } = require('../core/regions.cjs');
const { MAX_PIECE, RingWriter } = require('./ring.cjs');
const { Word, waitUntil, words } = require('./shared.cjs');
const { ask, tell, watcherReady } = require('./watcher-link.cjs');

/** @import {Saver, Source} from '../core/regions.cjs' */

const MAX_UNANSWERED_OPENS = 64;

let opened = 0;
/** @type {RingWriter | undefined} */
let ring;

/** @type {(key: string, stream: ReturnType<typeof peekStream>) => void} */
function send(key, { region, position, bytes }) {
  if (!ring) {
    const made = new RingWriter();
    tell({ type: 'ring', thread: threadId, buffer: made.buffer });
    ring = made;
  }
  for (let sent = 0; sent < bytes.length; sent += MAX_PIECE) {
    const place = ring.write(bytes.subarray(sent, sent + MAX_PIECE));
    if (!place) return;
    tell({ type: 'data', thread: threadId, key, region, position: position + sent, place });
  }
}

/**
 * The stream is emptied last. Wherever this thread is stopped, and whenever the watcher makes its
 * final save, each byte is then in a message or still in the stream.
 * @type {(key: string, memory: WebAssembly.Memory, entry: number) => void}
 */
function drain(key, memory, entry) {
  const stream = peekStream(memory, entry);
  if (stream.bytes.length === 0) return;
  if (watcherReady()) send(key, stream);
  waitUntil(Word.closing, () => !Atomics.load(words, Word.closing));
  emptyStream(memory, entry, stream.bytes.length);
}

/**
 * Hands an instance's saving to the watcher, if it can take it.
 * @param {Source} source
 * @param {WebAssembly.Memory} [guest]
 * @returns {Saver | undefined}
 */
function saveElsewhere(source, guest) {
  const { memory, origin } = source;
  if (!isShared(memory) || !watcherReady()) return undefined;
  const key = `${threadId}.${origin.instance}`;
  const message = {
    type: 'open',
    key,
    source,
    guest: guest && isShared(guest) ? guest : undefined,
  };
  // Messages hold their memories, so a thread that makes many must not get far ahead.
  (++opened % MAX_UNANSWERED_OPENS === 0 ? ask : tell)(message);
  return remoteSaver(key, memory);
}

/** @type {(key: string, memory: WebAssembly.Memory) => Saver} */
const remoteSaver = (key, memory) => ({
  drain: (entry) => drain(key, memory, entry),
  save() {},
  close: () => tell({ type: 'close', key }),
});

/** @type {(guest: WebAssembly.Memory, probe: WebAssembly.Memory) => WebAssembly.Memory} */
function share(guest, probe) {
  if (!isShared(guest) || !isShared(probe) || !watcherReady()) return probe;
  return ask({ type: 'share', guest, probe }) ?? probe;
}

module.exports = { saveElsewhere, share };
