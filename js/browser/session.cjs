// One thread's part of the recording: what it saves, and when. The agent has no timers, which a
// background tab or a busy worker would hold up. wasmscope orders each save.
'use strict';

const { Host } = require('../core/host.cjs');
const { publicPart } = require('../core/origins.cjs');
const { callSites } = require('../core/origins.cjs');
const { Traps, isWasmSite } = require('../core/traps.cjs');
const { squeeze } = require('./squeeze.cjs');

/** @import {Put} from '../core/chunks.cjs' */
/** @import {Head, Link} from './link.cjs' */
/** @import {Config} from './main.cjs' */

/** Smaller payloads are sent as they are. */
const SMALL = 4096;
/** A thread that still runs so long after its page began to unload is taken to be staying. */
const STAYED_NS = 10e9;

const { profile, profileEnd } = console;

/**
 * The recording's clock, in nanoseconds. Worklets have only `Date`.
 * @param {number} epoch
 */
function clockSince(epoch) {
  const source = globalThis.performance ?? Date;
  const read = source.now.bind(source);
  const offset = (globalThis.performance?.timeOrigin ?? 0) - epoch;
  return () => (read() + offset) * 1e6;
}

/** Whether an order has interrupted a module, whose state may then be half changed. */
const isInsideWasm = () => callSites(Infinity).some(isWasmSite);

class Session {
  /** @type {number | undefined} By which the thread that made this worker knows it. */
  token;
  #ended = false;
  #saving = false;
  /** @type {number | undefined} */
  #leftAt;
  /** @type {number[]} Marks that came while a module was running. */
  #lateMarks = [];
  /** Counts the engine's profiles from 1; 0 if this thread is not sampled. */
  #profiles = 0;

  /**
   * @param {Config} config
   * @param {Link} link
   */
  constructor(config, link) {
    this.config = config;
    this.link = link;
    this.now = clockSince(config.epoch);
    this.host = new Host({
      // wasmscope fills in the origin, and records each module as it instruments it.
      origin: { process: 0, thread: 0 },
      describe() {},
      codec: {},
      put: this.#put,
      now: this.now,
      locate: (frame) => {
        link.tell({ op: 'locate', url: frame.file, line: frame.line, column: frame.column });
        return { ...frame, file: publicPart(frame.file) };
      },
      halt: () => {
        this.end(true);
        link.tell({ op: 'halt' });
        throw new Error('wasmscope: halted at the first finding');
      },
    });
    this.traps = new Traps(this.host, { defer: false });
    link.onOrder = (order) => this.#obey(order);
  }

  startSampling() {
    // A frame of the same origin shares its parent's thread.
    if (globalThis.frameElement) return;
    profile(`wasmscope ${++this.#profiles}`);
    this.link.tell({ op: 'sampling' });
  }

  /** @param {string} name Returns once the other threads have the mark too. */
  mark(name) {
    const reply = this.link.askNow({ op: 'mark', time: this.now() }, name);
    if (reply) this.host.passMark(reply.head.number);
  }

  /** The page is about to unload, and its workers will stop without notice. */
  leave() {
    this.link.tell({ op: 'leaving', whole: !globalThis.frameElement });
    this.#saveAsLast();
  }

  /** @param {boolean} finishes Whether the tool may do its work for the end of a run. */
  end(finishes) {
    if (this.#ended || this.#saving) return;
    this.#exclusively(() => {
      if (finishes && !isInsideWasm()) this.host.finish('return');
      this.host.close();
      if (this.#profiles) profileEnd(`wasmscope ${this.#profiles}`);
    });
    this.#ended = true;
  }

  /** @type {Put} */
  #put = ({ type, instance, region, position, module }, payload) => {
    if (this.#ended) return;
    const head = { type, instance, region, position, module: module?.toString(16) };
    const squeezed = typeof payload === 'object' && payload.length >= SMALL && squeeze(payload);
    this.link.tell(
      { op: 'put', ...head, time: this.now(), squeezed: Boolean(squeezed) },
      squeezed || payload,
    );
  };

  /** @param {Head} order */
  #obey({ op, number, token, stopped }) {
    if (op === 'mark') this.#lateMarks.push(number);
    this.#passMarks();
    if (op === 'end' || (op === 'terminate' && token === this.token)) this.end(!stopped);
    else if (op === 'leave') this.#saveAsLast();
    else if (op !== 'mark') this.#save();
  }

  #passMarks() {
    if (this.#lateMarks.length === 0) return;
    if (!isInsideWasm()) for (const number of this.#lateMarks.splice(0)) this.host.passMark(number);
    // Another thread has put the mark in a shared heap's log, where a late copy would mislead.
    else if (this.#hasSharedHeap()) this.#lateMarks = [];
  }

  #hasSharedHeap() {
    return [...this.host.lifetimes.live].some(({ threaded }) => threaded);
  }

  #saveAsLast() {
    if (this.#ended || this.#saving) return;
    if (!isInsideWasm()) this.#exclusively(() => this.host.finish('return'));
    if (this.host.lifetimes.live.size > 0) this.#leftAt = this.now();
    this.#save(true);
  }

  #save(whole = false) {
    if (this.#ended || this.#saving) return;
    this.#exclusively(() => {
      this.host.save(whole);
      if (!this.#profiles) return;
      // While profiles overlap, the engine keeps its profiler and need not list all code again.
      profile(`wasmscope ${this.#profiles + 1}`);
      profileEnd(`wasmscope ${this.#profiles++}`);
    });
    if (this.config.tool === 'check' && this.now() - (this.#leftAt ?? Infinity) > STAYED_NS) {
      this.host.warn(
        'leaks were sought when a page began to unload; it then stayed, and later leaks are missed',
      );
    }
  }

  /** @param {() => void} work Which an order must not repeat in its midst. */
  #exclusively(work) {
    this.#saving = true;
    try {
      work();
    } finally {
      this.#saving = false;
    }
  }
}

module.exports = { Session };
