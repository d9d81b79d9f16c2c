// as-sha256: chains of scalar digests and of four-lane SIMD digests.
import { importPackage, runLaps } from './laps.mjs';

const { batchHash4UintArray64s, digest } = await importPackage('@chainsafe/as-sha256/lib/index.js');

await runLaps('sha256', () => {
  const text = new Uint8Array(65536).fill(97);
  for (let i = 0; i < 60; i++) text.set(digest(text));
  const lanes = [0, 8, 16, 24].map((start) => text.slice(start, start + 64));
  for (let i = 0; i < 8000; i++) {
    batchHash4UintArray64s(lanes).forEach((hash, lane) => lanes[3 - lane].set(hash));
  }
  return Buffer.concat(lanes);
});
