// A recording's chunks, read from docs/formats/recording.md alone.
import { crc32, zstdDecompressSync } from 'node:zlib';

/**
 * The chunks of an undamaged recording, with their payloads decompressed.
 * @param {Buffer} file
 */
export function chunksOf(file) {
  const chunks = [];
  for (let start = 16, end; start < file.length; start = end) {
    end = start + 64 + file.readUInt32LE(start + 16);
    const head = file.subarray(start, start + 64);
    const stored = file.subarray(start + 64, end);
    const payload = head[12] & 1 ? zstdDecompressSync(stored) : stored;
    chunks.push({ type: head.toString('latin1', 8, 12), head, payload, start, end });
  }
  return chunks;
}

/**
 * The same recording with no chunk compressed.
 * @param {Buffer} file
 */
export function uncompressed(file) {
  const plain = chunksOf(file).map(({ head, payload }) => {
    const chunk = Buffer.concat([head, payload]);
    chunk.writeUInt32LE(0, 12);
    chunk.writeUInt32LE(payload.length, 16);
    chunk.writeUInt32LE(crc32(chunk.subarray(8)), 4);
    return chunk;
  });
  return Buffer.concat([file.subarray(0, 16), ...plain]);
}
