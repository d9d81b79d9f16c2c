// libwebp, SIMD build: encode a picture, lossy and lossless.
import { importPackage, readPackage, runLaps } from './laps.mjs';

const { default: encode, init } = await importPackage('@jsquash/webp/encode.js');
await init(new WebAssembly.Module(readPackage('@jsquash/webp/codec/enc/webp_enc_simd.wasm')));

function picture(side) {
  const data = new Uint8ClampedArray(side * side * 4).map((_, i) => {
    const [x, y] = [(i >> 2) % side, Math.floor(i / 4 / side)];
    return [(x * y) >> 4, x ^ y, (x * x + y * y) >> 6, 255][i % 4] & 255;
  });
  return { data, width: side, height: side };
}
const [large, small] = [picture(256), picture(64)];

await runLaps('webp', async () => {
  const lossy = await encode(large, { quality: 80, method: 6 });
  const lossless = await encode(small, { lossless: 1 });
  return Buffer.concat([new Uint8Array(lossy), new Uint8Array(lossless)]);
});
