// Puts the preload into the workers of Bun and Deno, web workers and Node's kind alike, and takes
// the notes that they post for the keeper.
'use strict';

const { join, resolve } = require('node:path');
const { pathToFileURL } = require('node:url');
const threads = require('node:worker_threads');
const { wrapConstructor } = require('../core/patch.cjs');
const { NOTE } = require('../core/threads.cjs');

/** @import {Keeper, Note} from './keeper-link.cjs' */

/** @typedef {{pack: (message: any) => any, unpack: (data: any) => any}} Envelopes */

const PRELOAD = join(__dirname, '../node/preload.cjs');
/** A terminated worker stops within this time, and its memories are then let go. */
const STOPS_MS = 1000;

const isBun = Boolean(process.versions.bun);
/** Deno takes its web workers for main threads. */
const isMainThread = threads.isMainThread && (isBun || !('WorkerGlobalScope' in globalThis));
const postToParent = threads.isMainThread
  ? globalThis.postMessage?.bind(globalThis)
  : threads.parentPort?.postMessage.bind(threads.parentPort);

/** @param {Note} note */
const tellParent = (note) => postToParent?.({ [NOTE]: note });

/**
 * The arguments that make a worker run the preload first. Deno has no option for that, so its
 * worker gets a module that imports both.
 * @param {any[]} args
 * @param {(script: string) => URL | undefined} locate
 */
function withPreload([script, options, ...rest], locate) {
  if (isBun) {
    const preload = [PRELOAD, ...[options?.preload ?? []].flat()];
    return [script, { ...options, preload }, ...rest];
  }
  if (options?.eval) return [`require(${JSON.stringify(PRELOAD)});${script}`, options, ...rest];
  const url = locate(String(script));
  // The preload could not run with fewer permissions.
  if (!url || (options?.deno?.permissions ?? 'inherit') !== 'inherit') return undefined;
  const source = [pathToFileURL(PRELOAD), url].map((each) => `import ${JSON.stringify(each)};`);
  const both = new URL(`data:text/javascript,${encodeURIComponent(source.join(''))}`);
  return [both, options, ...rest];
}

/**
 * Gives a function that takes a message from one worker if it is a note, and says whether it was.
 * @param {Keeper} keeper
 * @param {any} worker
 */
function noteTaker(keeper, worker) {
  /** @type {Set<string>} */
  const open = new Set();
  const closeAll = () => open.forEach((key) => keeper.tell({ key }));
  const terminate = new Proxy(worker.terminate, {
    apply(original, self, args) {
      const timer = require('node:timers').setTimeout(closeAll, STOPS_MS);
      timer.unref();
      return Reflect.apply(original, self, args);
    },
  });
  Object.defineProperty(worker, 'terminate', {
    value: terminate,
    configurable: true,
    writable: true,
  });
  return (/** @type {any} */ message) => {
    /** @type {Note | undefined} */
    const note = message?.[NOTE];
    if (!note) return false;
    if (note.source) open.add(note.key);
    else open.delete(note.key);
    keeper.tell(note);
    return true;
  };
}

/** @param {Keeper} keeper */
function watchWebWorkers(keeper) {
  wrapConstructor(globalThis, 'Worker', (construct, args) => {
    const locate = (/** @type {string} */ url) =>
      URL.parse(url, globalThis.location?.href) ?? undefined;
    const ours = withPreload(args, locate);
    if (!ours) keeper.put({ type: 'WARN' }, 'a worker with permissions of its own was not watched');
    const worker = construct(...(ours ?? args));
    const take = noteTaker(keeper, worker);
    worker.addEventListener('message', (/** @type {MessageEvent} */ event) => {
      if (take(event.data)) event.stopImmediatePropagation();
    });
    return worker;
  });
}

/**
 * Shows each message that `emitter` emits to `convert`, which drops one by giving NOTE.
 * @type {(emitter: any, convert: (message: unknown) => unknown) => void}
 */
function filterMessages(emitter, convert) {
  const { emit } = emitter;
  const value = (/** @type {string} */ event, /** @type {unknown[]} */ ...args) => {
    if (event === 'message' && (args[0] = convert(args[0])) === NOTE) return true;
    return emit.call(emitter, event, ...args);
  };
  Object.defineProperty(emitter, 'emit', { value, configurable: true, writable: true });
}

/** @type {(keeper: Keeper, envelopes: Envelopes) => void} */
function watchNodeWorkers(keeper, { pack, unpack }) {
  wrapConstructor(threads, 'Worker', (construct, args) => {
    const locate = (/** @type {string} */ file) =>
      /^(file|data):/.test(file) ? new URL(file) : pathToFileURL(resolve(file));
    const worker = construct(...(withPreload(args, locate) ?? args));
    const take = noteTaker(keeper, worker);
    filterMessages(worker, (message) => (take(message) ? NOTE : unpack(message)));
    const { postMessage } = worker;
    const value = (/** @type {unknown} */ message, /** @type {unknown[]} */ ...rest) =>
      postMessage.call(worker, pack(message), ...rest);
    return Object.defineProperty(worker, 'postMessage', {
      value,
      configurable: true,
      writable: true,
    });
  });
  require('node:module').syncBuiltinESMExports();
}

/**
 * @param {Keeper} keeper
 * @param {Envelopes} [envelopes] For messages that hold a shared memory.
 */
function watchWorkers(keeper, envelopes = { pack: (message) => message, unpack: (data) => data }) {
  if (!isBun) {
    // Deno's events have their data as a plain member, which the constructor assigns.
    Object.defineProperty(MessageEvent.prototype, 'data', {
      set(data) {
        const own = { writable: true, enumerable: true, configurable: true };
        Object.defineProperty(this, 'data', { ...own, value: envelopes.unpack(data) });
      },
      configurable: true,
    });
  }
  watchWebWorkers(keeper);
  watchNodeWorkers(keeper, envelopes);
}

module.exports = { isMainThread, tellParent, watchWorkers };
