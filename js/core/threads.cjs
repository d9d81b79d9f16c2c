// Threads that share a guest memory must share its probe memory too. Only a message can carry a
// memory to another thread, so the probe memory travels in each message that holds the guest's.
'use strict';

const { createMemory, isMemory, isObject, isShared } = require('./host.cjs');
const { wrapConstructor, wrapFunction, wrapGetter } = require('./patch.cjs');

/** @import {Host} from './host.cjs' */

const ENVELOPE = '__wasmscopeMemories';
/** The key of a message of our own, whose memories are no guest's. */
const NOTE = '__wasmscopeNote';
/** How much of a message is searched. Toolchains put the memory near its top. */
const MAX_SEARCHED = 256;
/** The first instance grows it to the size that it needs. */
const EMPTY_PROBE = { min: 0, max: 65536, shared: true, is64: false };

const { Memory } = WebAssembly;

/** @param {unknown} message */
function sharedMemoriesIn(message) {
  const found = [];
  const queue = [message];
  for (const value of queue) {
    if (typeof value !== 'object' || !value || ArrayBuffer.isView(value)) continue;
    if (value instanceof Memory && isMemory(value) && isShared(value)) found.push(value);
    if (Array.isArray(value) && value.length > MAX_SEARCHED) continue;
    for (const key in value) {
      if (queue.length >= MAX_SEARCHED) break;
      queue.push(Object.getOwnPropertyDescriptor(value, key)?.value);
    }
  }
  return found;
}

/**
 * Call it before the WebAssembly API is patched. Where messages take other routes than the web's,
 * give them to `pack` and `unpack`.
 * @param {Host} host
 */
function passProbeMemories(host) {
  /** @type {WeakMap<WebAssembly.Memory, WebAssembly.Memory>} By guest memory. */
  const probes = new WeakMap();
  /** @type {WeakSet<object>} */
  const madeHere = new WeakSet();
  /** @type {(guest: WebAssembly.Memory, spare?: WebAssembly.Memory) => WebAssembly.Memory} */
  const probeFor = (guest, spare) => {
    const probe = probes.get(guest) ?? spare ?? createMemory(EMPTY_PROBE);
    probes.set(guest, probe);
    return probe;
  };
  const pack = (/** @type {unknown} */ message) => {
    if (isObject(message) && (ENVELOPE in message || NOTE in message)) return message;
    const theirs = sharedMemoriesIn(message).map((guest) => probeFor(guest));
    return theirs.length > 0 ? { [ENVELOPE]: theirs, message } : message;
  };
  const unpack = (/** @type {any} */ data) => {
    if (!data?.[ENVELOPE]) return data;
    sharedMemoriesIn(data.message).forEach((guest, i) => probeFor(guest, data[ENVELOPE][i]));
    return data.message;
  };

  wrapConstructor(WebAssembly, 'Memory', (construct, args) => {
    const memory = construct(...args);
    madeHere.add(memory);
    return memory;
  });
  // A window's postMessage tells the receiver which script called it, so it cannot be wrapped.
  const own = typeof document === 'object' ? undefined : globalThis;
  for (const owner of [globalThis.Worker?.prototype, globalThis.MessagePort?.prototype, own]) {
    if (!owner) continue;
    wrapFunction(owner, 'postMessage', (original, self, args) =>
      Reflect.apply(original, self, args.length > 0 ? args.with(0, pack(args[0])) : args),
    );
  }
  wrapGetter(globalThis.MessageEvent?.prototype, 'data', unpack);

  host.platform.share = (guest, probe) => {
    if (!isShared(guest)) return probe;
    if (!probes.has(guest) && !madeHere.has(guest)) {
      host.warn(
        'a shared memory reached a thread by a route that wasmscope does not follow, so blocks ' +
          'that pass between that thread and the others are reported wrongly',
      );
    }
    return probeFor(guest, probe);
  };
  return { pack, unpack };
}

module.exports = { NOTE, passProbeMemories };
