// libwebp (SIMD build): encode a generated picture, lossy and lossless.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import encode, { init } from '@jsquash/webp/encode.js';

const bytes = readFileSync(
  new URL(import.meta.resolve('@jsquash/webp/codec/enc/webp_enc_simd.wasm')),
);
await init(new WebAssembly.Module(bytes));

function picture(size) {
  const data = new Uint8ClampedArray(size * size * 4);
  for (let y = 0, p = 0; y < size; y++) {
    for (let x = 0; x < size; x++, p += 4) {
      data.set([((x * x + y * y) >> 9) & 255, (x ^ y) & 255, ((x * y) >> 7) & 255, 255], p);
    }
  }
  return { data, width: size, height: size };
}
const hash = createHash('sha256');
hash.update(new Uint8Array(await encode(picture(1024), { quality: 80, method: 6 })));
hash.update(new Uint8Array(await encode(picture(384), { lossless: 1 })));
console.log('webp', hash.digest('hex').slice(0, 16));
