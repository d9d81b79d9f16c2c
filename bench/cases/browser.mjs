// A page beside Node: the same script drives the same wasm-bindgen package in both.
import { cpSync } from 'node:fs';
import { join } from 'node:path';

import { deps, headless, launchChromium, serve } from '../../tests/support/index.mjs';
import { median } from '../lib/stats.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */
/** @typedef {{start: number, lap: number}} Times In milliseconds. */

const TOOLS = [['profile'], ['count'], ['calls', '--all'], ['check'], ['heap'], ['trace']];

/** The first laps let the engine optimise. */
const workload = (/** @type {number} */ laps) => `
  import init, { compress, decompress } from './brotli/brotli_wasm.js';
  const file = new URL('brotli/brotli_wasm_bg.wasm', import.meta.url);
  await init(globalThis.process?.getBuiltinModule('fs').readFileSync(file) ?? file);
  const start = performance.now();
  const input = Uint8Array.from({ length: 200_000 }, (_, i) => 97 + ((i * i) % 1009 % 23));
  const laps = [];
  while (laps.length < 2 * ${laps}) {
    const before = performance.now();
    for (let i = 0; i < 10; i++) decompress(compress(input, { quality: 5 }));
    laps.push(performance.now() - before);
    await new Promise((resolve) => setTimeout(resolve));
  }
  const lap = laps.slice(${laps}).sort((a, b) => a - b)[${laps >> 1}];
  console.log(JSON.stringify({ start, lap }));
  globalThis.close?.();`;

/** @type {(box: Sandbox) => Promise<Times>} */
async function plainPage(box) {
  /** @type {(() => unknown)[]} */
  const cleanUps = [];
  const url = await serve(/** @type {any} */ ({ after: cleanUps.push.bind(cleanUps) }), box.dir);
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    const printed = page.waitForEvent('console', (message) => message.type() === 'log');
    await page.goto(`${url}index.html`);
    return JSON.parse((await printed).text());
  } finally {
    await browser.close();
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'A page in Chromium, with a warm cache (targets: 500 ms, and within a tenth of Node)',
    async measure({ box, quick }) {
      const from = join(deps, 'runners/node_modules/brotli-wasm/pkg.web');
      cpSync(from, box.path('brotli'), { recursive: true });
      box.write('brotli/package.json', '{"type": "module"}');
      box.write('work.mjs', workload(quick ? 3 : 9));
      box.write('index.html', '<script type="module" src="work.mjs"></script>');
      /** @type {(args: string[]) => Times} */
      const under = (args) => JSON.parse(box.ok(args).stdout);
      const node = [process.execPath, 'work.mjs'];

      const rows = [['Tool', 'start, ms added', 'slowdown in the page', 'slowdown under Node']];
      for (const tool of TOOLS) {
        const inPage = () => under([...tool, '--quiet', ...headless(), 'index.html']);
        inPage(); // fills the cache
        /** @type {number[][]} */
        const rounds = [];
        while (rounds.length < (quick ? 1 : 5)) {
          const [plain, watched] = [await plainPage(box), inPage()];
          const plainNode = JSON.parse(box.exec(node[0], node.slice(1)).stdout);
          const inNode = under([...tool, '--quiet', '--', ...node]);
          rounds.push([
            watched.start - plain.start,
            watched.lap / plain.lap,
            inNode.lap / plainNode.lap,
          ]);
        }
        const [start, ...ratios] = [0, 1, 2].map((i) => median(rounds.map((round) => round[i])));
        rows.push([tool.join(' '), start.toFixed(0), ...ratios.map((r) => `${r.toFixed(2)}x`)]);
      }
      return rows;
    },
  },
];
