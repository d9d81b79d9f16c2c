// The agent's connection to wasmscope. src/run/hosts/browser/agents.h describes the messages,
// and why each kind of thread gets them as it does.
'use strict';

const { createMemory } = require('../core/host.cjs');

/** @import {Config} from './main.cjs' */

/**
 * @typedef {Record<string, any>} Head
 * @typedef {{head: Head, body: Uint8Array<ArrayBuffer>}} Message
 */

const SEND = '__wasmscopeSend';
const RECEIVE = '__wasmscopeReceive';
const MAIL_PREFIX = '__wasmscopeMail:';
const WAIT_MARKER = 'application/x-wasmscope';
/** A request for this scheme passes any content security policy, and no service worker sees it. */
const WAIT_URL = 'chrome-extension://wasmscope/';

/** A thread that has sent so much waits until wasmscope has read it. */
const WINDOW = 32 << 20;
const NAP_MS = 1;

// Taken before the application can replace them.
const { XMLHttpRequest: Request, prompt, Promise } = globalThis;
const { parse, stringify } = JSON;
const { keys } = Object;
const { fromBase64, prototype } = /** @type {any} */ (Uint8Array);
const { toBase64 } = prototype;
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/** @type {(text: string) => Message} */
function decode(text) {
  const [head, body] = text.split('.').map((part) => fromBase64(part));
  return { head: parse(decoder.decode(head)), body };
}

/** @returns {string | undefined} */
function waitByRequest() {
  try {
    const request = new Request();
    request.open('GET', WAIT_URL, false);
    request.setRequestHeader('Accept', WAIT_MARKER);
    request.send();
    return request.responseText;
  } catch {
    return undefined;
  }
}

/** @type {Int32Array | undefined} */
let neverNotified;

function nap() {
  neverNotified ??= new Int32Array(
    createMemory({ min: 1, max: 1, shared: true, is64: false }).buffer,
  );
  try {
    Atomics.wait(neverNotified, 0, 0, NAP_MS);
  } catch {
    // Worklets and service workers may not block, so they spin.
  }
}

class Link {
  inDocument = typeof document === 'object';
  /** @type {(head: Head) => void} Is given each order. In a worker it may interrupt any code. */
  onOrder = () => {};
  /** @type {Map<number, (reply: Message) => void>} */
  #awaited = new Map();
  #requests = 0;
  #unconfirmed = 0;
  #introduced = false;
  #reading = 0;
  #obeying = false;
  #send;
  #hasExtensions;

  /**
   * Takes the way out from the application's sight. Undefined if the agent has run here before.
   * @param {Config} config
   */
  static open(config) {
    const send = Reflect.get(globalThis, SEND);
    Reflect.deleteProperty(globalThis, SEND);
    return send && !(RECEIVE in globalThis) ? new Link(send, config) : undefined;
  }

  /**
   * @param {(text: string) => void} send
   * @param {Config} config
   */
  constructor(send, { hasExtensions }) {
    this.#send = send;
    this.#hasExtensions = hasExtensions;
    const set = (/** @type {unknown} */ text) =>
      typeof text === 'string' ? this.#receive(text) : this.#readMail();
    Object.defineProperty(globalThis, RECEIVE, { set });
  }

  /**
   * @param {Head} head
   * @param {Uint8Array | string} [body]
   */
  tell(head, body = '') {
    if (!this.#introduced) {
      this.#introduced = true;
      this.tell({ op: 'hello' });
    }
    const parts = [stringify(head), body].map((part) =>
      toBase64.call(typeof part === 'string' ? encoder.encode(part) : part),
    );
    this.#send(parts.join('.'));
    this.#unconfirmed += body.length;
    if (this.#unconfirmed < WINDOW || this.#obeying || head.id) return;
    this.#unconfirmed = 0;
    this.askNow({ op: 'ping' });
  }

  /**
   * @param {Head} head
   * @param {Uint8Array | string} [body]
   * @returns {Promise<Message>}
   */
  ask(head, body) {
    return new Promise((resolve) => {
      this.#awaited.set(++this.#requests, resolve);
      this.tell({ ...head, id: this.#requests }, body);
    });
  }

  /**
   * Blocks until the reply comes. Undefined where a page may not block, as while it unloads.
   * @param {Head} head
   * @param {Uint8Array | string} [body]
   */
  askNow(head, body) {
    const id = ++this.#requests;
    /** @type {Message | undefined} */
    let reply;
    if (!this.inDocument) this.#awaited.set(id, (message) => (reply = message));
    this.tell({ ...head, id, blocks: true }, body);
    while (reply?.head.id !== id) {
      if (!this.inDocument) {
        nap();
        continue;
      }
      const text = (this.#hasExtensions && waitByRequest()) || prompt(WAIT_MARKER);
      if (!text) return undefined;
      reply = decode(text);
    }
    return reply;
  }

  /** One call may interrupt another, which then looks again. */
  #readMail() {
    if (this.#reading++ > 0) return;
    for (; this.#reading > 0; this.#reading--) this.#takeMail();
  }

  #takeMail() {
    for (const name of keys(globalThis)) {
      if (!name.startsWith(MAIL_PREFIX)) continue;
      Reflect.deleteProperty(globalThis, name);
      this.#receive(name.slice(MAIL_PREFIX.length));
    }
  }

  /** @param {string} text */
  #receive(text) {
    const message = decode(text);
    const { id, op } = message.head;
    this.#awaited.get(id)?.(message);
    this.#awaited.delete(id);
    if (!op) return;
    this.#obeying = true;
    try {
      this.onOrder(message.head);
    } catch (error) {
      this.tell({ op: 'put', type: 'WARN' }, `a thread could not save: ${error}`);
    }
    this.tell({ op: 'done', serial: message.head.serial });
    this.#obeying = false;
  }
}

module.exports = { Link };
