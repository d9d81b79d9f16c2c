// Chromium, driven by Playwright, and a server for its pages.
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { tool } from './paths.mjs';

/** Starts a headless Chromium; the caller closes it. Guard the test with `needs('chromium')`. */
export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath: process.env.CHROMIUM || tool('chromium'),
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
  });
}

/** @type {Record<string, string>} */
const contentTypes = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.wasm': 'application/wasm',
};

/**
 * Serves a directory on the loopback interface until the test ends, and returns the URL of its root.
 * @param {import('node:test').TestContext} t
 * @param {string} dir
 * @param {Record<string, string>} [headers] Added to every response.
 */
export async function serve(t, dir, headers = {}) {
  const server = createServer(async (request, response) => {
    try {
      const { pathname } = new URL(request.url ?? '/', 'http://localhost');
      const path = join(dir, join('/', decodeURIComponent(pathname)));
      const body = await readFile(path);
      const type = contentTypes[extname(path)] ?? 'application/octet-stream';
      response.writeHead(200, { 'content-type': type, ...headers }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', () => listening(undefined)));
  t.after(() => server.close().closeAllConnections());
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return `http://127.0.0.1:${port}/`;
}

/** For a Chromium that a test does not start through `launchChromium`. */
export const chromiumArguments = ['--disable-gpu', '--disable-quic'];
if (process.getuid?.() === 0) chromiumArguments.push('--no-sandbox');

/** The options with which wasmscope watches a page in a test. */
export const headless = () => [
  '--headless',
  `--browser=${tool('chromium')}`,
  ...chromiumArguments.map((argument) => `--browser-arg=${argument}`),
];
