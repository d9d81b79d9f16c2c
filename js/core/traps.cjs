// Finds out where an instance trapped, from the error that the engine threw.
//
// No engine tells a host about a trap that the application catches. So this takes every chance to
// look at an error: when its stack is formatted, when it is tested with instanceof, when it is
// uncaught, and when the application hands it over.
'use strict';

const { isObject } = require('./host.cjs');

/** @import {Host} from './host.cjs' */
/** @import {State} from './lifetimes.cjs' */

/**
 * @typedef {{state: State, offset: number}} Frame With the offset in the module as it ran.
 * @typedef {{error: object, message: string, frames: Frame[]}} Trap
 */

/** A wasm frame in the text of a stack, as V8 and SpiderMonkey write it. */
const WASM_FRAME = /([^\s(@]*):wasm-function\[\d+\]:0x([0-9a-f]+)/;
const ANY_FRAME = /^\s+at |@/;

/** @param {NodeJS.CallSite} site */
const isWasmSite = (site) => typeof site.getFunction() === 'number';

class Traps {
  /** @type {WeakSet<object>} */
  #seen = new WeakSet();
  /** @type {WeakSet<object>} The prototypes, in each realm, of what the engine throws at a trap. */
  #kinds = new WeakSet();
  /** @type {Trap | undefined} Not written yet, since it may still turn out to end the run. */
  #latest;

  /**
   * @param {Host} host
   * @param {{defer: boolean}} options Whether to hold each trap back until `flush` or the next.
   */
  constructor(host, { defer }) {
    this.defer = defer;
    this.host = host;
    host.onStartError = (error) => this.note(error);
  }

  /** @param {{WebAssembly: typeof WebAssembly, RangeError: RangeErrorConstructor}} realm */
  addRealm(realm) {
    this.#kinds.add(realm.WebAssembly.RuntimeError.prototype).add(realm.RangeError.prototype);
  }

  /**
   * Looks at errors that are tested with `instanceof RuntimeError`.
   * @param {typeof WebAssembly} api
   */
  watchInstanceof({ RuntimeError }) {
    const value = new Proxy(Function.prototype[Symbol.hasInstance], {
      apply: (original, self, args) => {
        const result = Reflect.apply(original, self, args);
        if (result) this.note(args[0]);
        return result;
      },
    });
    Reflect.defineProperty(RuntimeError, Symbol.hasInstance, { value, configurable: true });
  }

  /**
   * Records `error` if it is a trap that has not been recorded.
   * @param {any} error Anything that was thrown.
   * @param {boolean} [fatal] Whether it ends the run.
   * @returns {boolean} Whether it is the latest trap.
   */
  note(error, fatal = false) {
    if (this.#isNew(error)) {
      // V8 formats a stack when it is first read: where that is hooked, this calls `noteSites`.
      const { stack } = error;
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
      return state && { state, offset: site.getPosition() };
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
   * Text names a module only by a URL of the engine's making, so this works when one module has run.
   * @param {string} stack
   */
  #framesOfText(stack) {
    const lines = stack.split('\n').filter((line) => ANY_FRAME.test(line));
    const url = WASM_FRAME.exec(lines[0] ?? '')?.[1];
    const states = [...this.host.lifetimes.live];
    const state = states.at(-1);
    if (url === undefined || !state) return [];
    if (states.some(({ origin }) => origin.module !== state.origin.module)) {
      this.host.warn('a trap could not be traced to its module, so figures near it may be off');
      return [];
    }
    return lines
      .map((line) => WASM_FRAME.exec(line))
      .filter((match) => match?.[1] === url)
      .map((match) => ({ state, offset: parseInt(match?.[2] ?? '', 16) }));
  }
}

module.exports = { Traps, isWasmSite };
