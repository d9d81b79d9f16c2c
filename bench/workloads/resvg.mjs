// resvg: draw translucent curves, some with a gradient or a blur, and encode the PNG.
import { importPackage, readPackage, runLaps } from './laps.mjs';

const { Resvg, initWasm } = await importPackage('@resvg/resvg-wasm/index.mjs');
await initWasm(readPackage('@resvg/resvg-wasm/index_bg.wasm'));

const side = 256;
const curves = Array.from({ length: 60 }, (_, i) => {
  const [a, b, c, d] = [37, 101, 173, 229].map((k) => `${(i * k) % side} ${(i * i * k) % 251}`);
  return `<path d="M${a} C${b} ${c} ${d} Z" stroke="navy" stroke-width="${1 + (i % 4)}"
    fill="${i % 3 ? `hsl(${i * 6},60%,50%)` : 'url(#fade)'}" fill-opacity="0.5"
    ${i % 30 === 7 ? 'filter="url(#blur)"' : ''}/>`;
});
const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${side}" height="${side}">
  <linearGradient id="fade"><stop stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>
  <filter id="blur"><feGaussianBlur stdDeviation="3"/></filter>${curves.join('')}</svg>`;

await runLaps('resvg', () => new Resvg(svg).render().asPng());
