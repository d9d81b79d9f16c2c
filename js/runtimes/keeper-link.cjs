// The application's threads' side of the keeper thread. The main thread posts to it. A worker has no
// port to it, and posts to its parent, which passes the note on.
'use strict';

const { join } = require('node:path');
const { Worker } = require('node:worker_threads');
const { MemorySaver } = require('../core/regions.cjs');
const { NOTE } = require('../core/threads.cjs');
const { isMainThread, tellParent } = require('./workers.cjs');

/** @import {Put} from '../core/chunks.cjs' */
/** @import {Saver, Source} from '../core/regions.cjs' */
/** @import {Config} from '../node/config.cjs' */

/**
 * @typedef {object} Note With a source it opens `key`. Without, it closes the keys that start so.
 * @property {string} key
 * @property {Source} [source]
 * @property {Int32Array} [done] Is set and notified afterwards.
 */

const PATIENCE_MS = 30_000;

class Keeper {
  /** @type {Worker | undefined} */
  #thread;

  /**
   * @param {Config} config
   * @param {Put} put
   */
  constructor({ recording, epoch }, put) {
    this.workerData = { recording, epoch };
    this.put = put;
  }

  /** @param {Note} note */
  tell(note) {
    if (!isMainThread) return tellParent(note);
    if (!this.#thread) {
      this.#thread = new Worker(join(__dirname, 'keeper.cjs'), { workerData: this.workerData });
      this.#thread.unref();
    }
    return this.#thread.postMessage({ [NOTE]: note });
  }

  /** @type {(source: Source) => Saver} */
  saverFor(source) {
    const key = `${source.origin.thread}.${source.origin.instance}.`;
    const own = new MemorySaver(source, this.put);
    this.tell({ key, source });
    return {
      drain: (entry) => own.drain(entry),
      save() {},
      close: () => {
        // The main thread may exit before it has read a worker's notes.
        if (!isMainThread) own.close();
        this.tell({ key });
      },
    };
  }

  /** On the main thread, waits for the final save of every instance. */
  finish() {
    if (!this.#thread) return;
    const done = new Int32Array(new SharedArrayBuffer(4));
    this.tell({ key: '', done });
    Atomics.wait(done, 0, 0, PATIENCE_MS);
  }
}

module.exports = { Keeper };
