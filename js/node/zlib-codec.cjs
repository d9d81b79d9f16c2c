// Compression and checksums from node:zlib, which is loaded when they are first needed.
'use strict';

/** @import {Codec} from '../core/chunks.cjs' */

/** Node has zstd from 22.15, and CRC-32 from 20.15. */
const hasZstd = 'zstd' in process.versions;
const ZSTD_OPTIONS = { params: { 100: 1 } }; // ZSTD_c_compressionLevel
const ZSTD_END = 2; // ZSTD_e_end

/** @type {any} */
let loaded;
const zlib = () => (loaded ??= require('node:zlib'));

/** @type {any} */
let stream;
let output = new Uint8Array();

/**
 * `zstdCompressSync` makes a context and buffers for each call, which is a third of its time. A
 * stream's handle writes one frame after another with the same ones.
 * @param {Uint8Array} bytes
 */
function compress(bytes) {
  if (!hasZstd) return undefined;
  stream ??= zlib()
    .createZstdCompress?.(ZSTD_OPTIONS)
    .on('error', () => {});
  if (!stream?._handle?.writeSync) return zlib().zstdCompressSync?.(bytes, ZSTD_OPTIONS);
  // More than ZSTD_compressBound, so one call makes the whole frame.
  const room = bytes.length + (bytes.length >> 7) + 1024;
  if (output.length < room) output = new Uint8Array(room);
  stream._handle.writeSync(ZSTD_END, bytes, 0, bytes.length, output, 0, room);
  const [roomLeft, bytesLeft] = stream._writeState;
  return stream.errored || bytesLeft > 0 ? undefined : output.subarray(0, room - roomLeft);
}

/** @type {Codec} */
const codec = {
  get crc32() {
    return zlib().crc32;
  },
  compress,
  decompress: (bytes) => zlib().zstdDecompressSync?.(bytes, { chunkSize: 1 << 20 }),
};

module.exports = { codec, hasZstd };
