// Keeps each instance's probe state until the instance is collected, and no longer.
//
// A FinalizationRegistry would not do: it stays silent for as long as the application does not
// return to the event loop. So instances are held weakly, and looked over as more are made.
'use strict';

/** @import {Origin} from './chunks.cjs' */
/** @import {CallStack} from './guards.cjs' */
/** @import {Platform} from './host.cjs' */
/** @import {Layout} from './instrumented.cjs' */
/** @import {Saver} from './regions.cjs' */

/**
 * @typedef {object} State What the recording calls an instance. A pool's instances have one.
 * @property {Origin} origin
 * @property {Layout} layout
 * @property {boolean} pooled
 * @property {WebAssembly.Memory} [memory]
 * @property {number} base
 * @property {CallStack} [calls] Of its latest instance.
 * @property {boolean} [threaded] Whether instances on other threads may have the same `memory`.
 * @property {Saver} [saver] Set once it is in the recording.
 * @property {BigInt64Array} [counters] Where `put` stores, during a dump.
 * @property {WeakRef<WebAssembly.Instance>} [instance]
 * @property {boolean} [finished]
 */

/** Some state can only be had from a living instance, so the newest few are kept from dying. */
const KEPT_FOR_FINISH = 4;
const KEPT_FOR_DUMP = 32;
const SWEEP_STEP = 128;

class Lifetimes {
  /** @type {Set<State>} */
  live = new Set();
  /** @type {Map<State, WebAssembly.Instance>} Oldest first. */
  #kept = new Map();
  #nextSweep = SWEEP_STEP;

  /**
   * @param {Platform} platform
   * @param {(state: State) => void} collected Called once for a state whose instance is gone.
   */
  constructor(platform, collected) {
    this.platform = platform;
    this.collected = collected;
  }

  /**
   * @param {State} state
   * @param {WebAssembly.Instance} instance
   * @param {boolean} needed Whether the host has an export to call at the end.
   */
  add(state, instance, needed) {
    if (state.pooled && !needed) return;
    state.instance = new WeakRef(instance);
    if (needed) this.#keep(state, instance);
    if (this.live.size > KEPT_FOR_FINISH) this.platform.releaseWeakRefs?.();
    if (this.live.size < this.#nextSweep) return;
    this.platform.collectGarbage?.();
    this.sweep();
    this.#nextSweep = this.live.size + Math.max(SWEEP_STEP, this.live.size);
  }

  sweep() {
    for (const state of this.live) {
      if (state.pooled || !state.instance || state.instance.deref()) continue;
      this.live.delete(state);
      this.collected(state);
    }
  }

  clear() {
    this.live.clear();
    this.#kept.clear();
  }

  /**
   * @param {State} state
   * @param {WebAssembly.Instance} instance
   */
  #keep(state, instance) {
    this.#kept.set(state, instance);
    if (this.#kept.size <= (state.memory ? KEPT_FOR_FINISH : KEPT_FOR_DUMP)) return;
    const [oldest] = this.#kept.keys();
    if (!oldest.memory) oldest.saver?.save();
    this.#kept.delete(oldest);
  }
}

module.exports = { Lifetimes };
