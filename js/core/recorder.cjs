// A host that keeps its recording in memory, for browsers and anywhere else without the preload.
'use strict';

const { Loader, patchWebAssembly } = require('./api.cjs');
const { customSections } = require('./binary.cjs');
const { FILE_HEADER, concat, encodeChunk } = require('./chunks.cjs');
const { Host } = require('./host.cjs');
const { LAYOUT_SECTION } = require('./instrumented.cjs');
const { Traps } = require('./traps.cjs');

/** @import {Compiler} from './api.cjs' */
/** @import {Put} from './chunks.cjs' */
/** @import {Instrumented} from './instrumented.cjs' */

const { Instance, Module } = WebAssembly;
/** Functions that take the place of ours are not called: a recorder has the engine's own. */
const nativeRealm = {
  WebAssembly: Object.defineProperties({}, Object.getOwnPropertyDescriptors(WebAssembly)),
  Promise,
  Object,
  Uint8Array,
};

/** In nanoseconds since 1970, so that the recordings of a page and its workers can be joined. */
const now = () => (performance.timeOrigin + performance.now()) * 1e6;

/** Modules arrive instrumented, or are left alone. @type {Compiler} */
const compiler = {
  instruments: true,
  guards: true,
  rewrites: false,
  synchronous: false,
  begin: () => (bytes) =>
    customSections(bytes, LAYOUT_SECTION).length > 0
      ? { bytes: /** @type {Uint8Array<ArrayBuffer>} */ (bytes) }
      : undefined,
};

class Recorder {
  /** @type {Uint8Array[]} */
  #chunks = [];
  /** @type {Set<bigint>} */
  #described = new Set();
  /** @type {string | undefined} */
  #tool;
  #started = Date.now();
  #marks = 0;
  #halted = false;
  #host;
  #traps;
  #loader;

  constructor() {
    // A random process keeps the instances of several pages apart when recordings are joined.
    const origin = { process: 1 + Math.floor(Math.random() * 0x7ffffffe), thread: 0 };
    this.#host = new Host({
      origin,
      codec: {},
      put: this.#put,
      describe: (info) => this.#describe(info),
      now,
      halt: () => {
        this.#halted = true;
        throw new Error('wasmscope: halted at the first finding; save the recording to see it');
      },
    });
    this.#traps = new Traps(this.#host, { defer: false });
    this.#traps.addRealm(globalThis);
    this.#loader = new Loader(/** @type {any} */ (nativeRealm), this.#host, compiler);
    const name = globalThis.location?.href;
    if (name) this.#put({ ...origin, type: 'PNAM' }, name);
  }

  install() {
    if (!patchWebAssembly(globalThis, this.#host, compiler)) {
      throw new Error('wasmscope: a recorder is installed already');
    }
    this.#traps.watchUses(WebAssembly);
    globalThis.addEventListener?.('error', (event) => this.noteTrap(event.error));
    globalThis.addEventListener?.('unhandledrejection', (event) => this.noteTrap(event.reason));
    // The mark 0 is none, but makes the heaps read the clock. Work that a message starts is then
    // known to follow any mark that its sender has set.
    globalThis.addEventListener?.('message', () => this.#host.passMark(0), true);
    return this;
  }

  /**
   * @param {BufferSource | WebAssembly.Module | Response | PromiseLike<Response>} source
   * @param {WebAssembly.Imports} [imports]
   */
  async instantiate(source, imports) {
    const awaited = await source;
    const isResponse = typeof Response === 'function' && awaited instanceof Response;
    if (isResponse && !awaited.ok) throw new Error(`${awaited.url}: HTTP status ${awaited.status}`);
    const bytes = isResponse ? await awaited.arrayBuffer() : awaited;
    const module = bytes instanceof Module ? bytes : await this.#loader.native.compile(bytes);
    this.#require(module);
    const instance = await this.#loader.instantiateModule(module, imports);
    return { module, instance: this.#withOriginalExports(instance) };
  }

  /**
   * @param {BufferSource | WebAssembly.Module} source
   * @param {WebAssembly.Imports} [imports]
   */
  instantiateSync(source, imports) {
    const module = source instanceof Module ? source : new Module(source);
    this.#require(module);
    const construct = (/** @type {any[]} */ ...args) => Reflect.construct(Instance, args);
    return this.#withOriginalExports(this.#loader.newInstance(construct, [module, imports]));
  }

  /** @param {string} name */
  mark(name) {
    this.#host.mark(String(name), ++this.#marks);
  }

  /** @param {unknown} error */
  noteTrap(error) {
    this.#traps.note(error);
  }

  save({ finish = true } = {}) {
    if (!this.#tool) {
      throw new Error('wasmscope: no instrumented module has run, so there is nothing to save');
    }
    if (finish) this.#host.finish('return');
    this.#host.save(true);
    // These end this file only: the instances go on, and may be saved again.
    const ends = [...this.#host.lifetimes.live].map(({ origin }) => ({ ...origin, type: 'IEND' }));
    const run = { tool: this.#tool, engine: 'browser', started: this.#started };
    const end = this.#halted ? { status: 99, reason: 'halt' } : { status: 0, reason: 'exit' };
    return concat([
      FILE_HEADER,
      encodeChunk({ type: 'RUN ' }, JSON.stringify(run)),
      ...this.#chunks,
      ...ends.map((head) => encodeChunk(head)),
      encodeChunk({ type: 'END ' }, JSON.stringify(end)),
    ]);
  }

  /**
   * @param {string} [name]
   * @param {{finish?: boolean}} [options]
   */
  download(name = 'wasmscope.wscope', options = {}) {
    const link = document.createElement('a');
    link.href = URL.createObjectURL(new Blob([this.save(options)]));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  /** @type {Put} */
  #put = (head, payload) => {
    this.#chunks.push(encodeChunk({ time: now(), ...head }, payload));
  };

  /** @param {Instrumented} info */
  #describe(info) {
    const { tool } = info.layout;
    if (tool !== (this.#tool ??= tool)) {
      throw new Error(`wasmscope: a recording has one tool: this is ${this.#tool}, not ${tool}`);
    }
    if (this.#described.has(info.id)) return;
    this.#described.add(info.id);
    this.#chunks.push(...info.chunks());
  }

  /** @param {WebAssembly.Module} module */
  #require(module) {
    if (this.#host.moduleInfo(module)) return;
    throw new Error('wasmscope: this module is not instrumented; use `wasmscope instrument`');
  }

  /**
   * Hides our exports where `install` has not patched the prototype.
   * @param {WebAssembly.Instance} instance
   */
  #withOriginalExports(instance) {
    const value = this.#host.instanceInfo(instance)?.exports;
    return value === instance.exports
      ? instance
      : Object.defineProperty(instance, 'exports', { value });
  }
}

module.exports = { Recorder };
