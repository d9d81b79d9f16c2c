// as-sha256: a chain of scalar digests, then a chain of four-lane SIMD digests.
import { batchHash4UintArray64s, digest } from '@chainsafe/as-sha256';

const block = new Uint8Array(65536).map((_, i) => i * 31);
for (let i = 0; i < 800; i++) block.set(digest(block));

const lanes = [0, 1, 2, 3].map((i) => block.slice(64 * i, 64 * i + 64));
for (let i = 0; i < 150000; i++) {
  batchHash4UintArray64s(lanes).forEach((hash, j) => lanes[(j + 1) % 4].set(hash));
}
console.log(
  'sha256',
  Buffer.from(digest(Buffer.concat(lanes)))
    .toString('hex')
    .slice(0, 16),
);
