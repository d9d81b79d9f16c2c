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
 * @property {number} [idlings] How often its instance has stopped being kept.
 * @property {boolean} [wakes] Whether a call makes its instance one of those kept again.
 */

/** Some state can only be had from a living instance, so the newest few are kept from dying. */
const KEPT_FOR_FINISH = 4;
const KEPT_FOR_DUMP = 32;
/** The work on an idle instance takes time, so one that is used again and again is kept no more. */
const MOST_IDLINGS = 8;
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
   * @param {(state: State) => void} idle Called before an unfinished instance stops being kept.
   */
  constructor(platform, collected, idle) {
    this.platform = platform;
    this.idle = idle;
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

  /** @param {State} state Whose instance is being called, after it stopped being kept. */
  wake(state) {
    state.wakes = false;
    const instance = state.instance?.deref();
    if (instance && this.live.has(state)) this.#keep(state, instance);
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
    oldest.idlings = (oldest.idlings ?? 0) + 1;
    if (!oldest.finished) this.idle(oldest);
    oldest.wakes = !oldest.finished && oldest.idlings < MOST_IDLINGS;
    this.#kept.delete(oldest);
  }
}

module.exports = { Lifetimes };
