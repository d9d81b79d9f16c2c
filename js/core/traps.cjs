// Finds out where an instance trapped, from the error that the engine threw.
//
// No engine tells a host about a trap that the application catches. Guards (guards.cjs) see every
// trap of a module that needs it. For other modules this takes every chance to look at an error:
// when its stack is formatted, when it is tested with instanceof, when its name is read, when it is
// uncaught, and when the application hands it over.
'use strict';

const { isObject } = require('./host.cjs');
const { originalPlace } = require('./offsets.cjs');

/** @import {Host} from './host.cjs' */
/** @import {State} from './lifetimes.cjs' */

/**
 * @typedef {{state: State, offset: number}} Frame With the offset in the module as it ran.
 * @typedef {{error: object, message: string, frames: Frame[]}} Trap
 */

/** A wasm frame in the text of a stack, as V8 and SpiderMonkey write it. */
const WASM_FRAME = /([^\s(@]*):wasm-function\[(\d+)\]:(0x[0-9a-f]+)/;
const ANY_FRAME = /^\s+at |@/;

/** @param {NodeJS.CallSite} site */
const isWasmSite = (site) => typeof site.getFunction() === 'number';

class Traps {
  /** @type {WeakSet<object>} */
  #seen = new WeakSet();
  /**
   * @type {WeakMap<object, ErrorConstructor>} The prototypes of what the engine throws at a trap,
   *   each with its realm's Error.
   */
  #kinds = new WeakMap();
  #reading = false;
  /** @type {Trap | undefined} Not written yet, since it may still turn out to end the run. */
  #latest;

  /**
   * @param {Host} host
   * @param {{defer: boolean}} options Whether to hold each trap back until `flush` or the next.
   */
  constructor(host, { defer }) {
    this.defer = defer;
    this.host = host;
    host.onError = (error) => this.note(error);
  }

  /** @param {Pick<typeof globalThis, 'WebAssembly' | 'Error' | 'RangeError'>} realm */
  addRealm(realm) {
    for (const { prototype } of [realm.WebAssembly.RuntimeError, realm.RangeError]) {
      this.#kinds.set(prototype, realm.Error);
    }
  }

  /**
   * Looks at errors that are tested with `instanceof RuntimeError`, or whose name is read, as it is
   * when they become strings.
   * @param {typeof WebAssembly} api
   */
  watchUses({ RuntimeError }) {
    const note = (/** @type {unknown} */ error) => this.note(error);
    const value = new Proxy(Function.prototype[Symbol.hasInstance], {
      apply(original, self, args) {
        const result = Reflect.apply(original, self, args);
        if (result) note(args[0]);
        return result;
      },
    });
    Reflect.defineProperty(RuntimeError, Symbol.hasInstance, { value, configurable: true });
    Reflect.defineProperty(RuntimeError.prototype, 'name', {
      get() {
        note(this);
        return 'RuntimeError';
      },
      set(name) {
        const own = { value: name, writable: true, enumerable: true, configurable: true };
        Reflect.defineProperty(this, 'name', own);
      },
    });
  }

  /**
   * Records `error` if it is a trap that has not been recorded.
   * @param {any} error Anything that was thrown.
   * @param {boolean} [fatal] Whether it ends the run.
   * @returns {boolean} Whether it is the latest trap.
   */
  note(error, fatal = false) {
    if (!this.#reading && this.#isNew(error)) {
      const stack = this.#readStack(error);
      if (this.#isNew(error)) this.#add(error, this.#framesOfText(String(stack)));
    }
    const latest = this.#latest !== undefined && this.#latest.error === error;
    if (latest && fatal) this.flush(true);
    return latest;
  }

  /**
   * The same, from V8's own frames, which name their instances.
   * @param {any} error
   * @param {NodeJS.CallSite[]} sites
   */
  noteSites(error, sites) {
    if (!this.#isNew(error) || sites.length === 0) return;
    const frames = sites.filter(isWasmSite).map((site) => {
      const state = (this.host.instanceInfo(site.getThis()) ?? this.host.unfinished)?.state;
      // A wasm frame's column counts its offset from 1. Deno's frames have no getPosition.
      return state && { state, offset: Number(site.getColumnNumber()) - 1 };
    });
    this.#add(error, isWasmSite(sites[0]) ? frames : []);
  }

  flush(fatal = false) {
    if (!this.#latest) return;
    const { message, frames } = this.#latest;
    this.#latest = undefined;
    const modules = frames.map(({ state }) => state.layout.module);
    const trap = {
      message,
      offsets: frames.map(({ offset }) => offset),
      modules: modules.some((id) => id !== modules[0]) ? modules : undefined,
      fatal,
    };
    this.host.platform.put({ ...frames[0].state.origin, type: 'TRAP' }, JSON.stringify(trap));
  }

  /**
   * V8 names each frame's instance, but only to this hook, and only when a stack is first read.
   * @param {Error} error
   */
  #readStack(error) {
    // Node falls back on the main realm's hook.
    const own = this.#kinds.get(Object.getPrototypeOf(error));
    const owner = own?.prepareStackTrace ? own : Error;
    const before = Object.getOwnPropertyDescriptor(owner, 'prepareStackTrace');
    const format = owner.prepareStackTrace;
    /** @type {typeof format} */
    const value = (thrown, sites) => {
      this.noteSites(thrown, sites);
      return format ? format.call(owner, thrown, sites) : [thrown, ...sites].join('\n    at ');
    };
    Reflect.defineProperty(owner, 'prepareStackTrace', { value, configurable: true });
    this.#reading = true;
    try {
      return error.stack;
    } catch {
      return ''; // The application's own hook failed, and will again when it reads the stack.
    } finally {
      this.#reading = false;
      if (before) Reflect.defineProperty(owner, 'prepareStackTrace', before);
      else Reflect.deleteProperty(owner, 'prepareStackTrace');
    }
  }

  /** @param {unknown} error */
  #isNew(error) {
    return (
      isObject(error) && this.#kinds.has(Object.getPrototypeOf(error)) && !this.#seen.has(error)
    );
  }

  /**
   * @param {any} error
   * @param {(Frame | undefined)[]} frames Empty unless the innermost frame is wasm.
   */
  #add(error, frames) {
    this.#seen.add(error);
    if (!frames[0]) return;
    this.flush();
    const known = frames.filter((frame) => frame !== undefined);
    this.#latest = { error, message: String(error.message), frames: known };
    if (!this.defer) this.flush();
  }

  /**
   * Text names a module only by a URL of the engine's making. Where several have run, it is the one
   * that has that function at that offset.
   * @param {string} stack
   */
  #framesOfText(stack) {
    const lines = stack.split('\n').filter((line) => ANY_FRAME.test(line));
    const matches = lines.map((line) => WASM_FRAME.exec(line));
    if (!matches[0]) return [];
    const [, url, index, offset] = matches[0];
    const states = [...this.host.lifetimes.live];
    let candidates = [...new Map(states.map((state) => [state.origin.module, state])).values()];
    if (candidates.length > 1) {
      candidates = candidates.filter((state) => this.#fits(state, Number(index), Number(offset)));
    }
    if (candidates.length !== 1) {
      this.host.warn('a trap could not be traced to its module, so figures near it may be off');
      return [];
    }
    return matches
      .filter((match) => match?.[1] === url)
      .map((match) => ({ state: candidates[0], offset: Number(match?.[3]) }));
  }

  /** @type {(state: State, index: number, offset: number) => boolean} */
  #fits(state, index, offset) {
    const info = this.host.instanceInfo(state.instance?.deref())?.info;
    const map = info?.offsetMap(this.host.platform.codec);
    return !info || !map || originalPlace(map, offset)?.body === index - info.importedFunctions;
  }
}

module.exports = { Traps, isWasmSite };
