// Saves the regions that a probe memory's directory lists: see src/wasm/layout.h.
'use strict';

const { concat } = require('./chunks.cjs');

/** @import {Origin, Put} from './chunks.cjs' */

/**
 * @typedef {object} Source Where an instance's state is. It can be posted to another thread.
 * @property {Origin} origin
 * @property {WebAssembly.Memory} memory
 * @property {number} base
 *
 * @typedef {object} Saver
 * @property {(entry: number) => void} drain Empties the stream with that directory entry.
 * @property {(whole?: boolean) => void} save With `whole`, it leaves out no ledger.
 * @property {() => void} close Makes the final save.
 */

const DIRECTORY = 0x100;
const ENTRIES = 0x120;
const ENTRY_SIZE = 32;
const MAX_REGIONS = 64;
// An entry, in 32-bit words.
const [ID, KIND, BEGIN, END, POSITION_LOW, POSITION_HIGH] = [0, 1, 2, 3, 4, 5];
const KINDS = ['snapshot', 'stream', 'ledger'];
const [STREAM, LEDGER] = [1, 2];

/** A snapshot is compared with its last save in pieces of this size. */
const PAGE = 4096;
const ZEROS = new Uint8Array(PAGE);
const MAX_CHUNK = 4 << 20;

/**
 * The memory's buffer. A thread sees another's growth late unless it asks.
 * @param {WebAssembly.Memory} memory
 * @param {number} end The address that must be inside.
 */
function bufferUpTo(memory, end) {
  if (end > memory.buffer.byteLength) memory.grow(0);
  return memory.buffer;
}

/** @type {(memory: WebAssembly.Memory, address: number) => Uint32Array} */
const entryAt = (memory, address) =>
  new Uint32Array(bufferUpTo(memory, address + ENTRY_SIZE), address, ENTRY_SIZE / 4);

/** @param {Uint32Array} entry */
const positionOf = (entry) =>
  Atomics.load(entry, POSITION_LOW) + Atomics.load(entry, POSITION_HIGH) * 2 ** 32;

/** @type {(memory: WebAssembly.Memory, entry: Uint32Array) => Uint8Array} */
function contentsOf(memory, entry) {
  const [begin, end] = [Atomics.load(entry, BEGIN), Atomics.load(entry, END)];
  return new Uint8Array(bufferUpTo(memory, end)).subarray(begin, end);
}

/**
 * @param {WebAssembly.Memory} memory
 * @param {number} base
 * @param {{id: number, kind: string, begin: number, end: number}[]} regions
 */
function writeDirectory(memory, base, regions) {
  new Uint32Array(memory.buffer, base + DIRECTORY, 1)[0] = regions.length;
  regions.forEach(({ id, kind, begin, end }, i) => {
    const words = [id, KINDS.indexOf(kind), base + begin, base + end];
    entryAt(memory, base + ENTRIES + i * ENTRY_SIZE).set(words);
  });
}

/**
 * What a stream holds, on the guest's thread. `bytes` is valid until the guest goes on.
 * @param {WebAssembly.Memory} memory
 * @param {number} address Of its directory entry.
 */
function peekStream(memory, address) {
  const entry = entryAt(memory, address >>> 0);
  return { region: entry[ID], position: positionOf(entry), bytes: contentsOf(memory, entry) };
}

/**
 * @param {WebAssembly.Memory} memory
 * @param {number} address Of the stream's directory entry.
 * @param {number} length Of the bytes that `peekStream` gave.
 */
function emptyStream(memory, address, length) {
  const entry = entryAt(memory, address >>> 0);
  // In this order, so that no other thread finds the old bytes at the new position.
  Atomics.store(entry, END, entry[BEGIN]);
  const wide = new BigUint64Array(entry.buffer, entry.byteOffset + 4 * POSITION_LOW, 1);
  Atomics.add(wide, 0, BigInt(length));
}

/**
 * Whether a page differs from its copy, or from zeros if it has none.
 * @param {Uint8Array} page
 * @param {Uint8Array | undefined} copy
 */
function differs(page, copy) {
  if (copy && copy.length !== page.length) return true;
  copy ??= ZEROS;
  let checked = 0;
  if (page.byteOffset % 4 === 0) {
    const count = page.length >> 2;
    const now = new Int32Array(page.buffer, page.byteOffset, count);
    const before = new Int32Array(copy.buffer, 0, count);
    for (let i = 0; i < count; i++) if (now[i] !== before[i]) return true;
    checked = count * 4;
  }
  for (let i = checked; i < page.length; i++) if (page[i] !== copy[i]) return true;
  return false;
}

/** Writes an instance's DATA chunks, leaving out what it has written already. */
class RegionWriter {
  /** @type {Map<number, Map<number, Uint8Array>>} By region and position: pages as last saved. */
  #pages = new Map();
  /** @type {Map<number, number>} By region: how far a stream has been saved. */
  #saved = new Map();

  /**
   * @param {Origin} origin
   * @param {Put} put
   */
  constructor(origin, put) {
    this.origin = origin;
    this.put = put;
  }

  /** @type {(region: number, position: number, bytes: Uint8Array) => void} */
  data(region, position, bytes) {
    for (let at = 0; at < bytes.length; at += MAX_CHUNK) {
      const head = { ...this.origin, type: 'DATA', region, position: position + at };
      this.put(head, bytes.subarray(at, at + MAX_CHUNK));
    }
  }

  /**
   * Bytes of a stream that are still in the guest's buffer.
   * @type {(region: number, position: number, bytes: Uint8Array) => void}
   */
  undrained(region, position, bytes) {
    const skip = Math.max(0, (this.#saved.get(region) ?? 0) - position);
    if (skip >= bytes.length) return;
    this.data(region, position + skip, bytes.subarray(skip));
    this.#saved.set(region, position + bytes.length);
  }

  /** @type {(region: number, position: number, bytes: Uint8Array) => void} */
  snapshot(region, position, bytes) {
    const pages = this.#pages.get(region) ?? new Map();
    this.#pages.set(region, pages);
    // The chunk is made of the copies: the guest may be changing the original.
    /** @type {Uint8Array[]} */
    let run = [];
    const endRun = (/** @type {number} */ end) => {
      if (run.length === 0) return;
      const changed = concat(run);
      this.data(region, position + end - changed.length, changed);
      run = [];
    };
    for (let at = 0; at < bytes.length; at += PAGE) {
      const page = bytes.subarray(at, at + PAGE);
      const changed = differs(page, pages.get(position + at));
      if (!changed || run.length === MAX_CHUNK / PAGE) endRun(at);
      if (!changed) continue;
      const copy = page.slice();
      pages.set(position + at, copy);
      run.push(copy);
    }
    endRun(bytes.length);
  }

  end() {
    this.put({ ...this.origin, type: 'IEND' });
  }
}

/**
 * Saves a probe memory. All but `drain` may run on another thread than the guest's.
 * @implements {Saver}
 */
class MemorySaver {
  #saves = 0;
  #ledgersDue = 0;

  /**
   * @param {Source} source
   * @param {Put} put
   */
  constructor({ origin, memory, base }, put) {
    this.memory = memory;
    this.base = base;
    this.writer = new RegionWriter(origin, put);
  }

  /** @param {number} entry */
  drain(entry) {
    const { region, position, bytes } = peekStream(this.memory, entry);
    this.writer.data(region, position, bytes);
    emptyStream(this.memory, entry, bytes.length);
  }

  save(whole = false) {
    const { memory, base, writer } = this;
    const withLedgers = ++this.#saves >= this.#ledgersDue || whole;
    if (withLedgers) this.#ledgersDue = this.#saves + (this.#saves >> 2);
    const count = Math.min(entryAt(memory, base + DIRECTORY)[0], MAX_REGIONS);
    for (let i = 0; i < count; i++) {
      const entry = entryAt(memory, base + ENTRIES + i * ENTRY_SIZE);
      if (entry[KIND] === LEDGER && !withLedgers) continue;
      const position = positionOf(entry);
      const bytes = contentsOf(memory, entry);
      if (entry[KIND] !== STREAM) {
        writer.snapshot(entry[ID], position, bytes);
        continue;
      }
      const copy = bytes.slice();
      // If the guest drained the stream meanwhile, the copy is torn, and not needed.
      if (positionOf(entry) === position) writer.undrained(entry[ID], position, copy);
    }
  }

  close() {
    this.save(true);
    this.writer.end();
  }
}

/**
 * Saves the counters of a module that keeps them in globals, as snapshot region 0.
 * @implements {Saver}
 */
class DumpSaver {
  /**
   * @param {Origin} origin
   * @param {() => Uint8Array | undefined} dump Gives the counters, unless the instance is gone.
   * @param {Put} put
   */
  constructor(origin, dump, put) {
    this.dump = dump;
    this.writer = new RegionWriter(origin, put);
  }

  drain() {}

  save() {
    const counters = this.dump();
    if (counters) this.writer.snapshot(0, 0, counters);
  }

  close() {
    this.save();
    this.writer.end();
  }
}

module.exports = { DumpSaver, MemorySaver, emptyStream, peekStream, writeDirectory };
