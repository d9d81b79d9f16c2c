// The JavaScript stacks that call into modules: `callers` of src/wasm/layout.h.
'use strict';

const { callSites, publicPart } = require('./origins.cjs');

/** @import {Put} from './chunks.cjs' */
/** @import {Owner} from './guards.cjs' */
/** @import {State} from './lifetimes.cjs' */

/**
 * @typedef {{function: string, file: string, line: number, column: number}} Frame
 *
 * @typedef {object} Call One from JavaScript that is under way.
 * @property {Function} guard
 * @property {Owner} owner
 * @property {number} word Of the owner's stack, as the call began.
 * @property {Frame[] | undefined} frames Up to the next frame of wasm, once they are taken.
 *
 * @typedef {{numbers: Map<Frame[] | string, number>, count: number, position: number}} Written
 */

// As in src/format/callers.h.
const [NONE, NOT_TAKEN, FIRST] = [0, 1, 2];
const FLEETING = 1 << 30;
const REGION = 0x100;

const MOST_FRAMES = 16;
const USUAL_DEPTH = 64;
const FRAME_BYTES = 8;
/** Emscripten sends a module's calls to itself through these, to catch its exceptions. */
const TRAMPOLINE = /^invoke_[a-z]+$/;

/** @type {Frame[]} */
const NO_FRAMES = [];

/** @param {NodeJS.CallSite} site */
const isWasm = (site) => typeof site.getFunction() === 'number';

/**
 * The JavaScript frames that called `guard`, up to the next of wasm. V8 leaves out the JavaScript
 * below the guard, but not the wasm.
 * @param {Function} guard
 * @returns {NodeJS.CallSite[]}
 */
function sitesAbove(guard, limit = USUAL_DEPTH) {
  const sites = callSites(limit, guard);
  let first = 0;
  while (first < sites.length && isWasm(sites[first])) first++;
  if (sites.length === limit && limit - first < MOST_FRAMES) return sitesAbove(guard, Infinity);
  const scripts = sites.slice(first, first + MOST_FRAMES);
  const end = scripts.findIndex(isWasm);
  return end < 0 ? scripts : scripts.slice(0, end);
}

class Callers {
  depth = 0;
  /** Whether a module has asked for a stack since the outermost call began. */
  asked = false;
  /** @type {Call[]} Outermost first. Those from `depth` on are kept for reuse. */
  #calls = [];
  /** @type {WeakSet<Function>} Guards that a trampoline calls. */
  #bounced = new WeakSet();
  /** @type {Map<string, Frame[]>} By the places of their calls. */
  #known = new Map();
  /** @type {WeakMap<State, Written>} */
  #written = new WeakMap();
  /** How many stacks `latest` has taken. */
  #taken = 0;

  /**
   * @param {Put} put
   * @param {(frame: Frame) => Frame | undefined} [locate] Gives a frame's place in the sources, or
   *   nothing for a frame that is not the application's.
   */
  constructor(put, locate = (frame) => ({ ...frame, file: publicPart(frame.file) })) {
    this.put = put;
    this.locate = locate;
  }

  /**
   * Starts a call. It is ended by setting `depth` to the result.
   * @type {(guard: Function, owner: Owner, word: number) => number}
   */
  push(guard, owner, word) {
    const call = (this.#calls[this.depth] ??= { guard, owner, word, frames: undefined });
    call.guard = guard;
    call.owner = owner;
    call.word = word;
    call.frames = undefined;
    return this.depth++;
  }

  /**
   * The import `callers`.
   * @param {State} state
   * @param {number} take
   */
  number(state, take) {
    if (this.depth === 0) return NONE;
    this.asked = true;
    const fleeting = this.#calls[this.depth - 1].owner.memory === state.memory ? 0 : FLEETING;
    let number = NONE;
    for (let level = 0; level < this.depth; level++) {
      const call = this.#calls[level];
      if (level > 0 && this.#bounced.has(call.guard)) continue;
      if (!call.frames && !take) return NOT_TAKEN | fleeting;
      call.frames ??= this.#take(level);
      if (call.frames.length > 0) number = this.#write(state, number, call, call.frames);
    }
    return number | fleeting;
  }

  /**
   * The number of the latest call's own frames, for "wasmscope.called".
   * @param {State} state
   */
  latest(state) {
    const level = this.depth - 1;
    const call = this.#calls[level];
    if (level > 0 && this.#bounced.has(call.guard)) return NONE;
    if (this.#taken >= (state.layout.js_stacks ?? 0)) return NOT_TAKEN;
    this.#taken++;
    const frames = this.#take(level);
    return frames.length > 0 ? this.#write(state, NONE, call, frames) : NONE;
  }

  /** @param {number} level */
  #take(level) {
    const { guard } = this.#calls[level];
    // The engine can only start at the latest call of a function.
    for (let inner = level + 1; inner < this.depth; inner++) {
      if (this.#calls[inner].guard === guard) return NO_FRAMES;
    }
    const sites = sitesAbove(guard);
    if (level > 0 && TRAMPOLINE.test(sites[0]?.getFunctionName() ?? '')) {
      this.#bounced.add(guard);
      return NO_FRAMES;
    }
    let key = '';
    const scripts = [];
    for (const site of sites) {
      const file = site.getScriptNameOrSourceURL?.() ?? site.getFileName();
      if (!file || file.startsWith('node:') || file.startsWith('wasmscope:')) continue;
      const [line, column] = [site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
      key += `${line}:${column}:${file}\n`;
      scripts.push({ site, file, line, column });
    }
    let frames = this.#known.get(key);
    if (frames) return frames;
    frames = scripts
      .map(({ site, ...at }) => this.locate({ function: site.getFunctionName() ?? '', ...at }))
      .filter((frame) => frame !== undefined);
    this.#known.set(key, frames);
    return frames;
  }

  /**
   * Gives a stack its number, and puts it in the recording if it is new.
   * @type {(state: State, outer: number, call: Call, frames: Frame[]) => number}
   */
  #write(state, outer, { owner, word }, frames) {
    let written = this.#written.get(state);
    if (!written)
      this.#written.set(state, (written = { numbers: new Map(), count: 0, position: 0 }));
    const depth =
      owner.memory && owner.calls === state.calls
        ? (word - (owner.calls.emptyWord ?? word)) / FRAME_BYTES
        : 0;
    const key = outer || depth ? JSON.stringify([outer, depth, frames]) : frames;
    let number = written.numbers.get(key);
    if (number) return number;
    written.numbers.set(key, (number = FIRST + written.count++));
    const line = new TextEncoder().encode(`${JSON.stringify({ outer, depth, frames })}\n`);
    this.put({ ...state.origin, type: 'DATA', region: REGION, position: written.position }, line);
    written.position += line.length;
    return number;
  }
}

module.exports = { Callers };
