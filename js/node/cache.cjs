// The preload's own cache, which src/run/hosts/node_env.c keeps within bounds.
//
// An entry holds its whole key, so its name need only be a checksum: node:crypto takes longer to
// load than all of the preload. It is a u32 length, the key, the value's CRC-32, then the value.
'use strict';

const { readFileSync, renameSync, writeFileSync } = require('node:fs');
const { threadId } = require('node:worker_threads');
const { checksum } = require('../core/chunks.cjs');
const { codec } = require('./zlib-codec.cjs');

/** @param {number} value */
function word(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

class CacheEntry {
  /**
   * @param {string} folder
   * @param {string} kind Ends the file's name.
   * @param {Uint8Array[]} key In parts.
   */
  constructor(folder, kind, key) {
    const size = key.reduce((sum, part) => sum + part.length, 0);
    const name = key.map((part) => checksum(part, codec).toString(16)).join('-');
    this.head = [word(size), ...key];
    this.path = `${folder}/${name}.${kind}`;
  }

  /** Undefined if it is missing, another key's, or damaged. */
  read() {
    try {
      let rest = readFileSync(this.path);
      for (const part of this.head) {
        if (!rest.subarray(0, part.length).equals(part)) return undefined;
        rest = rest.subarray(part.length);
      }
      const value = rest.subarray(4);
      return rest.readUInt32LE() === checksum(value, codec) ? value : undefined;
    } catch {
      return undefined;
    }
  }

  /** @param {Uint8Array} value */
  write(value) {
    const scratch = `${this.path}.${process.pid}.${threadId}`;
    try {
      const entry = Buffer.concat([...this.head, word(checksum(value, codec)), value]);
      writeFileSync(scratch, entry, { mode: 0o600 });
      renameSync(scratch, this.path);
    } catch {
      // The next run does without.
    }
  }
}

module.exports = { CacheEntry };
