// Appends chunks to the run's recording, beside every other thread and process of the run.
'use strict';

const { constants, openSync, writeSync } = require('node:fs');
const { encodeChunk } = require('../core/chunks.cjs');
const { codec } = require('./zlib-codec.cjs');

/** @import {Put} from '../core/chunks.cjs' */

// Taken now, before a test framework can put a fake clock in its place.
const readClock = process.hrtime;

let clockOffset = 0;

/** CLOCK_MONOTONIC, in nanoseconds. */
function now() {
  const time = readClock();
  return time[0] * 1e9 + time[1] + clockOffset;
}

/**
 * For Bun and Deno, whose `hrtime` starts with the process.
 * @param {number} epoch When CLOCK_MONOTONIC was 0, in milliseconds since 1970.
 */
function alignClock(epoch) {
  clockOffset += (performance.timeOrigin - epoch + performance.now()) * 1e6 - now();
}

/** @param {string} message For the user, on stderr. */
function say(message) {
  try {
    writeSync(2, `wasmscope: ${message}\n`);
  } catch {
    // Nobody is listening.
  }
}

class RecordingFile {
  /** @type {number | undefined} */
  #fd;
  #failed = false;

  /** @param {string} path */
  constructor(path) {
    this.path = path;
  }

  /**
   * Appends whole chunks, in one write. It never throws: after a failure it says so once, and the
   * application goes on unrecorded.
   * @param {Uint8Array} chunks
   */
  write(chunks) {
    if (this.#failed) return;
    try {
      this.#fd ??= openSync(this.path, constants.O_WRONLY | constants.O_APPEND);
      for (let at = 0; at < chunks.length;) at += writeSync(this.#fd, chunks, at);
    } catch (error) {
      this.#failed = true;
      say(`${this.path}: ${/** @type {Error} */ (error).message}; the recording is cut short`);
    }
  }

  /** @type {Put} */
  put = (head, payload) => this.write(encodeChunk({ time: now(), ...head }, payload, codec));
}

module.exports = { RecordingFile, alignClock, now, say };
