// libvips on worker threads: blur, resize and sharpen a generated picture, then encode JPEG and PNG.
import { createHash } from 'node:crypto';
import Vips from 'wasm-vips';

const vips = await Vips({ dynamicLibraries: [] });
vips.concurrency(2);

const size = 1280;
const pixels = new Uint8Array(size * size * 3);
for (let i = 0; i < pixels.length; i++)
  pixels[i] = ((i % (size * 3)) * Math.floor(i / (size * 3))) >> 8;
const image = vips.Image.newFromMemory(pixels, size, size, 3, 'uchar')
  .copy({ interpretation: 'srgb' })
  .gaussblur(3)
  .resize(0.7)
  .sharpen();

const hash = createHash('sha256');
hash.update(image.writeToBuffer('.jpg'));
hash.update(image.writeToBuffer('.png'));
try {
  vips.Image.newFromBuffer(pixels.subarray(0, 64));
} catch (error) {
  hash.update(error.constructor.name); // a C++ exception, thrown as a wasm exception
}
console.log('vips', hash.digest('hex').slice(0, 16));
vips.shutdown();
