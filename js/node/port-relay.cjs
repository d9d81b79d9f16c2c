// A process that stands in for a browser that its client reaches through a port, as Puppeteer does.
//
// It runs `wasmscope follow`, which its arguments give, and relays the client's connection. So it
// can hold back a command that would close a page unsaved, or start a worker unwatched.
'use strict';

const { spawn } = require('node:child_process');
const { connect, createServer } = require('node:net');
const { createInterface } = require('node:readline');

const PORT_SWITCH = '--remote-debugging-port=';
const ANNOUNCEMENT = /^(DevTools listening on ws:\/\/127\.0\.0\.1:)(\d+)(.*)/;
const HELD =
  /"(Browser\.close|Target\.(closeTarget|disposeBrowserContext)|Runtime\.runIfWaitingForDebugger)"/;
const LONGEST_HELD = 1024;

const [program, ...given] = process.argv.slice(2);
const portAt = given.findLastIndex((arg) => arg.startsWith(PORT_SWITCH));
const follower = spawn(program, given.with(portAt, `${PORT_SWITCH}0`), {
  stdio: ['inherit', 'inherit', 'pipe', 'pipe', 'pipe'],
});
const [, , errors, questions, answers] = /** @type {any[]} */ (follower.stdio);

/** @type {((value?: unknown) => void)[]} */
const waiting = [];
answers.on('data', (/** @type {Buffer} */ data) => {
  for (const byte of data) if (byte === 0) waiting.shift()?.();
});
questions.on('error', () => {});

/** @param {string} command Resolves once the follower has acted on it. */
function show(command) {
  questions.write(`?${command}\0`);
  return new Promise((resolve) => waiting.push(resolve));
}

/**
 * The size of the client's WebSocket frame at the start of `data`, and its text if it is short.
 * Undefined until enough of it has come.
 * @param {Buffer} data
 */
function readFrame(data) {
  if (data.length < 2) return undefined;
  const short = data[1] & 0x7f;
  const start = 6 + (short === 126 ? 2 : short === 127 ? 8 : 0);
  if (data.length < start) return undefined;
  const length =
    short < 126 ? short : short === 126 ? data.readUInt16BE(2) : Number(data.readBigUInt64BE(2));
  const size = start + length;
  if (length > LONGEST_HELD) return { size, text: '' };
  if (data.length < size) return undefined;
  const mask = data.subarray(start - 4, start);
  const plain = data.subarray(start, size).map((byte, i) => byte ^ mask[i % 4]);
  return { size, text: plain.toString() };
}

/**
 * @param {import('node:net').Socket} client
 * @param {import('node:net').Socket} browser
 */
async function relay(client, browser) {
  let data = Buffer.alloc(0);
  let hasFrames = false;
  /** How many more bytes to pass on unread. */
  let passing = 0;
  for await (const more of client.iterator({ destroyOnReturn: false })) {
    data = Buffer.concat([data, more]);
    while (data.length > 0) {
      if (passing === 0 && hasFrames) {
        const frame = readFrame(data);
        if (!frame) break;
        if (HELD.test(frame.text)) await show(frame.text);
        passing = frame.size;
      } else if (passing === 0) {
        const end = data.indexOf('\r\n\r\n');
        if (end < 0) break;
        const head = data.toString('latin1', 0, end);
        hasFrames = /^upgrade: *websocket/im.test(head);
        // Compressed frames could not be read.
        browser.write(head.replace(/\r\nsec-websocket-extensions:[^\r]*/gi, ''), 'latin1');
        data = data.subarray(end);
        passing = 4;
      }
      const part = data.subarray(0, passing);
      browser.write(part);
      passing -= part.length;
      data = data.subarray(part.length);
    }
  }
  browser.end();
}

/** @param {RegExpExecArray} announcement */
function listen([, before, port, after]) {
  const server = createServer({ noDelay: true }, (client) => {
    const browser = connect({ host: '127.0.0.1', port: Number(port), noDelay: true });
    const drop = () => [client, browser].forEach((socket) => socket.destroy());
    browser.on('error', drop).pipe(client).on('error', drop);
    relay(client, browser).catch(drop);
  });
  server.listen(Number(given[portAt].slice(PORT_SWITCH.length)), '127.0.0.1', async () => {
    await show('{}');
    const address = /** @type {import('node:net').AddressInfo} */ (server.address());
    process.stderr.write(`${before}${address.port}${after}\n`);
  });
}

process.stderr.on('error', () => {});
createInterface({ input: errors }).on('line', (line) => {
  const announcement = ANNOUNCEMENT.exec(line);
  if (announcement) listen(announcement);
  else process.stderr.write(`${line}\n`);
});
// The follower takes the end of its pipe as the order to save, and to close the browser.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => questions.end());
follower.on('exit', (status) => setImmediate(() => process.exit(status ?? 1)));
