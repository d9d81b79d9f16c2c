// The chunks of a recording, as docs/formats/recording.md describes them.
'use strict';

/**
 * @typedef {object} Origin Who writes a chunk; what does not apply is left out.
 * @property {number} [process]
 * @property {number} [thread]
 * @property {number} [instance]
 * @property {bigint} [module]
 *
 * @typedef {Origin & {type: string, region?: number, position?: number, time?: number}} Head
 *
 * @typedef {(head: Head, payload?: Uint8Array | string) => void} Put Appends one chunk.
 *
 * @typedef {object} Codec What a platform may do better than plain JavaScript.
 * @property {(bytes: Uint8Array) => number} [crc32]
 * @property {(bytes: Uint8Array) => Uint8Array | undefined} [compress] Gives one zstd frame, which
 *   is valid until the next call.
 * @property {(bytes: Uint8Array) => Uint8Array | undefined} [decompress]
 */

const FILE_HEADER = Uint8Array.of(0x89, 87, 83, 67, 79, 80, 69, 10, 1, 0, 0, 0, 0, 0, 0, 0);
const HEADER_SIZE = 64;
const MAGIC = 0x435357f7;
const ZSTD = 1;
/** Below this size, a codec's work is not worth its start-up. */
const SMALL = 4096;

/** @type {Int32Array | undefined} */
let crcTable;

/** @param {Uint8Array} bytes */
function crc32(bytes) {
  const table = (crcTable ??= Int32Array.from({ length: 256 }, (_, value) => {
    for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
    return value;
  }));
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = table[(crc ^ bytes[i]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** @type {(bytes: Uint8Array, codec: Codec) => number} CRC-32. */
const checksum = (bytes, codec) => ((bytes.length >= SMALL && codec.crc32) || crc32)(bytes);

/**
 * A whole chunk, in memory of its own.
 * @param {Head} head
 * @param {Uint8Array | string} [payload] At most 64 MiB if the codec compresses.
 * @param {Codec} [codec]
 */
function encodeChunk(head, payload = '', codec = {}) {
  const plain = typeof payload === 'string' ? new TextEncoder().encode(payload) : payload;
  const packed = plain.length >= SMALL ? codec.compress?.(plain) : undefined;
  const stored = packed && packed.length < plain.length ? packed : plain;

  const chunk = new Uint8Array(HEADER_SIZE + stored.length);
  const view = new DataView(chunk.buffer);
  view.setUint32(0, MAGIC, true);
  for (let i = 0; i < 4; i++) chunk[8 + i] = head.type.charCodeAt(i);
  const words = [stored === plain ? 0 : ZSTD, stored.length, plain.length];
  words.push(head.process ?? 0, head.thread ?? 0, head.instance ?? 0, head.region ?? 0);
  words.forEach((word, i) => view.setUint32(12 + 4 * i, word, true));
  view.setBigUint64(40, head.module ?? 0n, true);
  view.setBigUint64(48, BigInt(head.position ?? 0), true);
  view.setBigUint64(56, BigInt(Math.round(head.time ?? 0)), true);
  chunk.set(stored, HEADER_SIZE);
  view.setUint32(4, checksum(chunk.subarray(8), codec), true);
  return chunk;
}

/**
 * The payload of the first chunk of that type, unless it is missing or `codec` cannot unpack it.
 * @param {Uint8Array} chunks
 * @param {string} type
 * @param {Codec} codec
 */
function findPayload(chunks, type, codec) {
  const view = new DataView(chunks.buffer, chunks.byteOffset, chunks.length);
  for (let at = 0; at + HEADER_SIZE <= chunks.length;) {
    const end = at + HEADER_SIZE + view.getUint32(at + 16, true);
    if (String.fromCharCode(...chunks.subarray(at + 8, at + 12)) === type) {
      const stored = chunks.subarray(at + HEADER_SIZE, end);
      return view.getUint32(at + 12, true) & ZSTD ? codec.decompress?.(stored) : stored;
    }
    at = end;
  }
  return undefined;
}

/** @param {Uint8Array[]} parts */
function concat(parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

module.exports = { FILE_HEADER, checksum, concat, encodeChunk, findPayload };
