// Under JSPI each call of a `promising` function has a stack of its own. This tells the instances
// whenever the engine changes stacks, through their export "wasmscope.stack" (src/wasm/layout.h).
'use strict';

const { wrapConstructor, wrapFunction } = require('./patch.cjs');

/**
 * @typedef {object} Follower An instance that keeps track of its stack.
 * @property {WeakRef<(word: number, stack: number) => number>} swap
 * @property {number} empty The word of an empty stack.
 * @property {WebAssembly.Memory} [memory] Set if the words are addresses in it.
 *
 * @typedef {object} Stack
 * @property {number} number
 * @property {Map<Follower, {word: number, frames?: Uint8Array}>} saved
 * @property {Promise<unknown>} [awaited] What it has just been suspended on.
 */

const { then } = Promise.prototype;

class Suspensions {
  /** @type {Set<Follower>} */
  #followers = new Set();
  /** @type {Stack} The thread's own. */
  #main = { number: 0, saved: new Map() };
  #current = this.#main;
  #count = 0;
  #enabled = false;

  /**
   * @param {(word: number, stack: number) => number} swap
   * @param {WebAssembly.Memory} [memory]
   */
  follow(swap, memory) {
    if (this.#enabled) this.#followers.add({ swap: new WeakRef(swap), empty: swap(0, 0), memory });
  }

  /**
   * @param {{WebAssembly: any, Promise: PromiseConstructor}} realm
   * @param {(value: unknown) => unknown} inward Gives the engine's own form of a function.
   * @param {(error: unknown) => void} thrown
   */
  patch({ WebAssembly: api, Promise }, inward, thrown) {
    if (!api.Suspending) return;
    this.#enabled = true;
    wrapFunction(api, 'promising', (original, self, [target]) => {
      /** @type {ProxyHandler<Function>['apply']} */
      const apply = (call, receiver, args) => {
        const outer = this.#current;
        this.#enter({ number: ++this.#count, saved: new Map() });
        try {
          return then.call(Reflect.apply(call, receiver, args), undefined, (error) => {
            thrown(error);
            throw error; // node-do-not-add-exception-line
          });
        } finally {
          this.#leave(outer);
        }
      };
      return new Proxy(original.call(self, inward(target)), { apply });
    });
    wrapConstructor(api, 'Suspending', (construct, [target]) => {
      if (typeof target !== 'function') return construct(target);
      return construct((/** @type {unknown[]} */ ...args) => {
        const stack = this.#current;
        const promise = Promise.resolve(target(...args));
        if (stack === this.#main) return promise;
        // A promise's reactions run back to back. This is the one before the engine's.
        const resume = () => this.#enter(stack);
        then.call(promise, resume, resume);
        return (stack.awaited = promise);
      });
    });
  }

  /**
   * The current stack has ended, or has been suspended.
   * @param {Stack} next
   */
  #leave(next) {
    const { awaited } = this.#current;
    this.#current.awaited = undefined;
    // This is the reaction after the engine's.
    const stopped = () => this.#leave(this.#main);
    if (awaited) then.call(awaited, stopped, stopped);
    this.#enter(next);
  }

  /** @param {Stack} next */
  #enter(next) {
    for (const follower of this.#followers) {
      const { empty, memory } = follower;
      const swap = follower.swap.deref();
      const wanted = next.saved.get(follower);
      next.saved.delete(follower);
      if (!swap) {
        this.#followers.delete(follower);
        continue;
      }
      const word = swap(wanted?.word ?? empty, next.number);
      const bytes = memory && new Uint8Array(memory.buffer);
      this.#current.saved.set(follower, { word, frames: bytes?.slice(empty >>> 0, word >>> 0) });
      if (wanted?.frames) bytes?.set(wanted.frames, empty >>> 0);
    }
    this.#current = next;
  }
}

module.exports = { Suspensions };
