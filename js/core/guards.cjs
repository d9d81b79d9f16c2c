// Lets the host see every trap, even one that the application catches and never reads.
//
// Only JavaScript can catch a trap. So the application gets each function of a module inside a
// guard, which looks at what it throws. Wherever the application hands a guard back to the engine,
// in a table, a global or an import, the engine gets the function itself.
'use strict';

const { wrapConstructor, wrapFunction } = require('./patch.cjs');

/** @import {Callers} from './callers.cjs' */

/**
 * @typedef {object} Owner An instance whose functions are guarded.
 * @property {boolean} passesFunctions Whether function references are among its arguments or results.
 * @property {(word: number, stack: number) => number} [stack] Its export "wasmscope.stack".
 * @property {CallStack} calls
 * @property {Crossings} [crossings]
 * @property {(how: number) => void} [crossed] Its export "wasmscope.crossed".
 * @property {() => number | undefined} [called] Tells the tool who is calling, unless it is nobody new.
 * @property {(token: number) => void} [returned] Takes what `called` gave.
 * @property {() => void} [wake] Says that the instance is in use.
 * @property {WebAssembly.Memory} [memory] Its probe memory.
 *
 * @typedef {object} CallStack That of an instance, or of several that are dynamically linked.
 * @property {number} base Of the first of them.
 * @property {WebAssembly.Global} [word] The import of that name.
 * @property {number} [emptyWord] Its word outside any call.
 * @property {{before?: number, after: number}} [abandoned] Its words around a call that threw.
 *
 * @typedef {object} Crossings The exports of src/wasm/layout.h with these names.
 * @property {() => void} enter
 * @property {(word: number) => void} [result]
 * @property {(how: number) => void} leave
 */

// As in src/format/callers.h.
const [NESTED, THREW, OPAQUE] = [1, 2, 4];

/** The frames of a trap that `count` needs: MAX_RETURNING_DEPTH of src/probes/count/survey.c, plus 1. */
const NEEDED_FRAMES = 5;

/** @type {(tool: string, takesStacks: boolean) => boolean} */
const needsGuards = (tool, takesStacks) => takesStacks || ['count', 'heap', 'check'].includes(tool);

const { bind } = Function.prototype;

/**
 * Gives the word of the stack that a call starts on. A trap skips the code with which the module
 * would put its stack back. That is done only now, since the run may have ended with that stack.
 * @param {Owner} owner
 * @param {(word: number, stack: number) => number} stack
 */
function enter(owner, stack) {
  const word = stack(0, 0);
  const { abandoned } = owner.calls;
  owner.calls.abandoned = undefined;
  if (!abandoned?.before || word !== abandoned.after) return word;
  stack(abandoned.before, 0);
  return abandoned.before;
}

/**
 * Runs `call` with room for the needed frames in a trap's stack.
 * @param {Function} call
 * @param {number} limit The application's.
 * @param {unknown[]} args
 */
function withLongerStacks(call, limit, ...args) {
  Reflect.set(Error, 'stackTraceLimit', NEEDED_FRAMES);
  try {
    return call(...args);
  } finally {
    if (Error.stackTraceLimit === NEEDED_FRAMES) Reflect.set(Error, 'stackTraceLimit', limit);
  }
}

/**
 * Shows a tool each word of a call's results that may be a pointer.
 * @param {(word: number) => void} show
 * @param {unknown} value
 */
function showResult(show, value) {
  if (typeof value === 'number') {
    show(value);
  } else if (typeof value === 'bigint') {
    show(Number(BigInt.asIntN(32, value)));
    show(Number(BigInt.asIntN(32, value >> 32n)));
  } else if (Array.isArray(value)) {
    for (const item of value) if (!Array.isArray(item)) showResult(show, item);
  }
}

class Guards {
  /** Set once the API is patched: without that, the engine could be given a guard. */
  enabled = false;
  /** Whether any guard exists. */
  inUse = false;
  /** @type {WeakMap<Function, Function>} What the application knows each function as. */
  #outer = new WeakMap();
  /** @type {WeakMap<Function, Function>} */
  #inner = new WeakMap();
  /** @type {WeakMap<object, Owner>} By table or global. */
  #holders = new WeakMap();
  /** OPAQUE once a table has a function that no guarded instance gave out. */
  #opaque = 0;

  /**
   * @param {(error: unknown) => void} thrown
   * @param {Callers} callers
   */
  constructor(thrown, callers) {
    this.callers = callers;
    this.thrown = thrown;
  }

  /**
   * What the application gets for a value that comes from an instance.
   * @param {any} value
   * @param {Owner} owner
   */
  outward(value, owner) {
    if (typeof value !== 'function') return value;
    return this.#outer.get(value) ?? this.#guard(value, owner);
  }

  /**
   * What the engine gets for a value of the application's.
   * @param {any} value
   */
  inward = (value) => {
    if (typeof value !== 'function') return value;
    const inner = this.#inner.get(value);
    if (!inner && !this.#outer.has(value)) this.#outer.set(value, value);
    return inner ?? value;
  };

  /**
   * Guards the functions that the application later reads from a table or a global of `owner`'s.
   * @param {unknown} holder
   * @param {Owner} owner
   */
  adopt(holder, owner) {
    if (typeof holder === 'object' && holder) this.#holders.set(holder, owner);
  }

  /**
   * The same as `inward` for an import, which may itself take or return functions.
   * @param {any} value
   * @param {Owner} owner
   */
  imported(value, owner) {
    this.adopt(value, owner);
    const inner = this.inward(value);
    const isScript = typeof value === 'function' && inner === value && !/^\d+$/.test(value.name);
    if (!owner.passesFunctions || !isScript) return inner;
    return (/** @type {any[]} */ ...args) =>
      this.#each(value(...args.map((arg) => this.outward(arg, owner))), this.inward);
  }

  /** @param {typeof WebAssembly} api */
  patch(api) {
    this.enabled = true;
    /** @type {Parameters<typeof wrapFunction>[2]} */
    const write = (original, self, args) => {
      if (args.some((arg) => typeof arg === 'function' && !this.#inner.has(arg))) {
        this.#opaque = OPAQUE;
      }
      return Reflect.apply(original, self, args.map(this.inward));
    };
    /** @type {Parameters<typeof wrapFunction>[2]} */
    const read = (original, self, args) => {
      const value = Reflect.apply(original, self, args);
      const owner = this.#holders.get(self);
      return owner ? this.outward(value, owner) : (this.#outer.get(value) ?? value);
    };
    const value = { ...Object.getOwnPropertyDescriptor(api.Global.prototype, 'value') };
    wrapFunction(value, 'get', read);
    wrapFunction(value, 'set', write);
    Object.defineProperty(api.Global.prototype, 'value', value);
    wrapFunction(api.Global.prototype, 'valueOf', read);
    wrapFunction(api.Table.prototype, 'get', read);
    wrapFunction(api.Table.prototype, 'set', write);
    wrapFunction(api.Table.prototype, 'grow', write);
    for (const name of ['Table', 'Global']) {
      wrapConstructor(api, name, (construct, args) => construct(...args.map(this.inward)));
    }
  }

  /**
   * Converts one result, or each of several.
   * @type {(results: any, convert: (value: any) => any) => any}
   */
  #each(results, convert) {
    const several = Array.isArray(results) && results.some((item) => typeof item === 'function');
    return several ? results.map(convert) : convert(results);
  }

  /**
   * @param {Function} inner
   * @param {Owner} owner
   */
  #guard(inner, owner) {
    const { thrown, callers } = this;
    const outward = (/** @type {unknown} */ value) => this.outward(value, owner);
    const call = owner.passesFunctions
      ? (/** @type {any[]} */ ...args) => this.#each(inner(...args.map(this.inward)), outward)
      : inner;
    const guard = (/** @type {any[]} */ ...args) => {
      owner.wake?.();
      const word = owner.stack && enter(owner, owner.stack);
      const limit = Error.stackTraceLimit;
      const { crossings, crossed, called } = owner;
      const followed = crossings || crossed || called;
      const depth = followed ? callers.push(guard, owner, word ?? 0) : callers.depth;
      let how = THREW;
      let token;
      try {
        crossings?.enter();
        if (callers.asked) crossed?.(NESTED);
        token = called?.();
        // While `args` is only spread, the engine need not make the array.
        const result =
          limit < NEEDED_FRAMES ? withLongerStacks(call, limit, ...args) : call(...args);
        if (crossings?.result) showResult(crossings.result, result);
        how = this.#opaque;
        return result;
      } catch (error) {
        if (owner.stack) owner.calls.abandoned = { before: word, after: owner.stack(0, 0) };
        thrown(error);
        throw error; // node-do-not-add-exception-line
      } finally {
        try {
          crossings?.leave(depth > 0 ? how | NESTED : how);
          if (callers.asked) crossed?.(depth > 0 ? NESTED : 0);
          if (token !== undefined) owner.returned?.(token);
        } finally {
          callers.depth = depth;
          if (depth === 0) callers.asked = false;
        }
      }
    };
    // Like the engine's own, a bound function has no source text and is no constructor.
    const outer = Object.defineProperties(bind.call(guard, undefined), {
      name: { value: inner.name },
      length: { value: inner.length },
    });
    this.inUse = true;
    this.#outer.set(inner, outer).set(outer, outer);
    this.#inner.set(outer, inner);
    return outer;
  }
}

module.exports = { Guards, needsGuards };
