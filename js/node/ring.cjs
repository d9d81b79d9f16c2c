// Carries drained bytes from one of the application's threads to the watcher, with one copy and no
// allocation. The writer says where each piece is by a message, so the ring holds only the bytes.
'use strict';

const { waitUntil } = require('./shared.cjs');

/** A guest that fills its streams faster than they are compressed waits when it is this far ahead. */
const CAPACITY = 16 << 20;
const MAX_PIECE = 1 << 20;
/** The same for small pieces, whose messages are queued. */
const MAX_PIECES = 512;
/** The first word is the number of the next piece to be read. */
const HEADER = 64;
/** V8 copies shared memory byte by byte, five times slower, unless both sides are aligned alike. */
const ALIGNMENT = 8;

/** @typedef {{number: number, at: number, length: number}} Place Of a piece in the ring. */

class RingWriter {
  buffer = new SharedArrayBuffer(HEADER + CAPACITY);
  #bytes = new Uint8Array(this.buffer);
  #read = new Int32Array(this.buffer, 0, 1);
  #written = 0;
  /** Where each unread piece starts, by its number modulo MAX_PIECES. */
  #starts = new Int32Array(MAX_PIECES);
  #end = HEADER;

  /**
   * Copies a piece in, once there is room.
   * @param {Uint8Array} piece At most MAX_PIECE bytes.
   * @returns {Place | undefined} Undefined if the watcher is gone.
   */
  write(piece) {
    const { length } = piece;
    const number = this.#written;
    let at = 0;
    if (!waitUntil(0, () => (at = this.#roomFor(length + ALIGNMENT)), this.#read)) return undefined;
    at += (piece.byteOffset - at) & (ALIGNMENT - 1);
    this.#bytes.set(piece, at);
    this.#starts[number & (MAX_PIECES - 1)] = at;
    this.#written = (number + 1) | 0;
    this.#end = at + length;
    return { number, at, length };
  }

  /**
   * Goes back to the start as soon as it can, so that no more memory is touched than is in use.
   * @param {number} size
   * @returns {number} 0 if there is none.
   */
  #roomFor(size) {
    const read = Atomics.load(this.#read, 0);
    const unread = (this.#written - read) | 0;
    if (unread === 0) return HEADER;
    if (unread === MAX_PIECES) return 0;
    const oldest = this.#starts[read & (MAX_PIECES - 1)];
    if (this.#end <= oldest) return this.#end + size <= oldest ? this.#end : 0;
    // Going back leaves the guest only the room before the oldest piece, so that must be ample.
    if (oldest - HEADER >= Math.max(size, CAPACITY / 4)) return HEADER;
    return this.#end + size <= this.#bytes.length ? this.#end : 0;
  }
}

/**
 * Lends a piece to `use`, and then gives back its room and that of all before it.
 * @param {SharedArrayBuffer} buffer A writer's.
 * @param {Place} place
 * @param {(bytes: Uint8Array) => void} use
 */
function readPiece(buffer, { number, at, length }, use) {
  use(new Uint8Array(buffer, at, length));
  const read = new Int32Array(buffer, 0, 1);
  Atomics.store(read, 0, number + 1);
  Atomics.notify(read, 0);
}

module.exports = { MAX_PIECE, MAX_PIECES, RingWriter, readPiece };
