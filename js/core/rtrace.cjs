// A stand-in for AssemblyScript's Rtrace, for harnesses that want each fault reported at once.
'use strict';

const BLOCK_OVERHEAD = 4;
const OBJECT_OVERHEAD = 16;
const TOTAL_OVERHEAD = BLOCK_OVERHEAD + OBJECT_OVERHEAD;

const PAST_MEMORY = 2 ** 32;
const TAGS = ['', 'FREE', 'LEFTFREE', 'FREE+LEFTFREE'];
const COLORS = ['BLACK/WHITE', 'WHITE/BLACK', 'GRAY', 'INVALID'];
const HOOKS = /** @type {const} */ ([
  'oninit',
  'onalloc',
  'onresize',
  'onmove',
  'onvisit',
  'onfree',
  'oncollect',
  'oninterrupt',
  'onyield',
  'onload',
  'onstore',
]);

/** @typedef {import('../wasmscope.d.ts').BlockInfo} BlockInfo */
/** @typedef {import('../wasmscope.d.ts').RtraceOptions} RtraceOptions */

/**
 * Engines turn a stack into text only when it is read, so a site is kept as its Error.
 * @typedef {{ptr: number, size: number, allocated: Error, freed?: Error}} Block
 */

/**
 * The frames of an Error that a hook made, without the hook's own.
 * @param {Error} site
 */
const framesOf = (site) => (site.stack ?? '').split('\n').slice(2).join('\n');

class Rtrace {
  allocCount = 0;
  resizeCount = 0;
  moveCount = 0;
  freeCount = 0;
  heapBase = PAST_MEMORY;
  /** @type {[time: number, total: number, pause: number][]} */
  gcProfile = [];
  /** @type {Map<number, Block>} The live ones, by the address of their header. */
  blocks = new Map();

  /** @type {Map<number, Block>} */
  #freed = new Map();
  /** For each word of memory, the block that it is in, or 0. */
  #owners = new Uint32Array(0);
  #lowest = PAST_MEMORY;
  #words = new Uint32Array(0);
  #profileStart = 0;
  #pauseStart = 0;
  #options;

  /** @param {RtraceOptions} options */
  constructor(options) {
    this.#options = { ...options };
    this.onerror = options?.onerror ?? (() => {});
    this.oninfo = options?.oninfo ?? (() => {});
  }

  get active() {
    return this.allocCount + this.resizeCount + this.moveCount + this.freeCount > 0;
  }

  /** @param {Record<string, any>} [imports] */
  install(imports) {
    imports ??= {};
    imports.rtrace ??= {};
    for (const hook of HOOKS) imports.rtrace[hook] = this[hook].bind(this);
    return imports;
  }

  check() {
    for (const { ptr, allocated } of this.blocks.values()) {
      this.oninfo(`LIVE ${ptr}\n${framesOf(allocated)}`);
    }
    return this.blocks.size;
  }

  /**
   * @param {number} ptr
   * @returns {BlockInfo}
   */
  getBlockInfo(ptr) {
    const [word, link, prev, rtId, rtSize] = [0, 4, 8, 12, 16].map((at) => this.#load(ptr + at));
    return {
      ptr,
      size: this.#sizeAt(ptr),
      mmInfo: { tags: TAGS[word % 4], size: word - (word % 4) },
      gcInfo: { color: COLORS[link % 4], next: link & ~3, prev },
      rtId,
      rtSize,
    };
  }

  /** @param {number} heapBase */
  oninit(heapBase) {
    this.heapBase = heapBase;
    this.gcProfile.length = 0;
    this.oninfo(`INIT heapBase=${heapBase}`);
  }

  /** @param {number} ptr */
  onalloc(ptr) {
    this.allocCount++;
    if (this.blocks.has(ptr)) return this.#fail(`duplicate alloc: ${ptr}`, ptr);
    const size = this.#sizeAt(ptr);
    this.oninfo(`ALLOC ${ptr}..${ptr + size}`);
    this.#transfer(ptr, 0, size, 0, ptr);
    this.#lowest = Math.min(this.#lowest, ptr);
    this.blocks.set(ptr, { ptr, size, allocated: new Error() });
  }

  /**
   * @param {number} ptr
   * @param {number} oldSize
   */
  onresize(ptr, oldSize) {
    this.resizeCount++;
    const block = this.blocks.get(ptr);
    if (!block) return this.#fail(`orphaned resize: ${ptr}`, ptr);
    this.#expectSize('resize', block, oldSize);
    const size = this.#sizeAt(ptr);
    this.oninfo(`RESIZE ${ptr}..${ptr + size} (${oldSize}->${size})`);
    if (size > block.size) this.#transfer(ptr, block.size, size, 0, ptr);
    else this.#transfer(ptr, size, block.size, ptr, 0);
    block.size = size;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  onmove(from, to) {
    this.moveCount++;
    const block = this.blocks.get(from);
    if (!block) return this.#fail(`orphaned move (old): ${from}`, from);
    if (!this.blocks.has(to)) return this.#fail(`orphaned move (new): ${to}`, to);
    const size = this.#sizeAt(from);
    this.#expectSize('move', block, size);
    this.oninfo(`MOVE ${from}..${from + size} -> ${to}..${to + this.#sizeAt(to)}`);
  }

  /** @param {number} ptr */
  onvisit(ptr) {
    if (ptr <= this.heapBase || this.blocks.has(ptr)) return true;
    const error = new Error(`orphaned visit: ${ptr}`);
    const block = this.#freed.get(ptr);
    if (block?.freed) {
      error.stack += `\n^ allocated at:\n${framesOf(block.allocated)}`;
      error.stack += `\n^ freed at:\n${framesOf(block.freed)}`;
    }
    this.onerror(error, null);
    return false;
  }

  /** @param {number} ptr */
  onfree(ptr) {
    this.freeCount++;
    const block = this.blocks.get(ptr);
    if (!block) return this.#fail(`orphaned free: ${ptr}`, ptr);
    const size = this.#sizeAt(ptr);
    this.#expectSize('free', block, size);
    this.oninfo(`FREE ${ptr}..${ptr + size}`);
    this.#transfer(ptr, 0, block.size, ptr, 0);
    block.freed = new Error();
    this.blocks.delete(ptr);
    this.#freed.set(ptr, block);
  }

  /** @param {number} total */
  oncollect(total) {
    this.oninfo(`COLLECT at ${total}`);
    this.#plot(total, 0);
    this.#options.oncollect?.();
  }

  /** @param {number} total */
  oninterrupt(total) {
    this.#plot(total, 0);
    this.#pauseStart = performance.now();
  }

  /** @param {number} total */
  onyield(total) {
    this.#plot(total, performance.now() - this.#pauseStart);
  }

  /** @type {(ptr: number, offset: number, bytes: number, isRT: boolean | number) => number} */
  onload(ptr, offset, bytes, isRT) {
    if (!isRT && this.#isOutside(ptr + offset)) this.#failAccess('load', ptr + offset, bytes);
    return ptr;
  }

  /** @type {(ptr: number, offset: number, bytes: number, isRT: boolean | number) => number} */
  onstore(ptr, offset, bytes, isRT) {
    if (!isRT && this.#isOutside(ptr + offset)) this.#failAccess('store', ptr + offset, bytes);
    return ptr;
  }

  /** @param {number} address */
  #isOutside(address) {
    return address >= this.#lowest && !this.#owners[address >>> 2];
  }

  /**
   * @param {string} verb
   * @param {number} address
   * @param {number} bytes
   */
  #failAccess(verb, address, bytes) {
    const frames = framesOf(new Error()).replace(/.*\n?/, '');
    this.onerror(new Error(`OOB ${verb}${8 * bytes} at address ${address}\n${frames}`));
  }

  /**
   * @param {string} message
   * @param {number} ptr
   */
  #fail(message, ptr) {
    this.onerror(new Error(message), this.getBlockInfo(ptr));
  }

  /**
   * @param {string} event
   * @param {Block} block
   * @param {number} size
   */
  #expectSize(event, { ptr, size: known }, size) {
    if (size !== known)
      this.#fail(`size mismatch upon ${event}: ${ptr} (${known} != ${size})`, ptr);
  }

  /**
   * A view goes empty when its memory grows.
   * @param {number} address
   */
  #load(address) {
    if (address >>> 2 >= this.#words.length) {
      this.#words = new Uint32Array(this.#options.getMemory().buffer);
    }
    return this.#words[address >>> 2] ?? 0;
  }

  /** @param {number} ptr */
  #sizeAt(ptr) {
    const word = this.#load(ptr);
    return word - (word % 4) + BLOCK_OVERHEAD;
  }

  /**
   * Hands part of a block from one owner to another, and reports a word that had a third.
   * @type {(ptr: number, from: number, to: number, before: number, after: number) => void}
   */
  #transfer(ptr, from, to, before, after) {
    if (this.#owners.length < this.#words.length) {
      const larger = new Uint32Array(this.#words.length);
      larger.set(this.#owners);
      this.#owners = larger;
    }
    const part = this.#owners.subarray((ptr + from) >>> 2, (ptr + to) >>> 2);
    const other = part.find((owner) => owner !== before);
    part.fill(after);
    if (other === undefined) return;
    this.#fail(
      `shadow region ${before ? 'mismatch' : 'already in use'}: ${other} != ${before}`,
      ptr,
    );
  }

  /**
   * @param {number} total
   * @param {number} pause
   */
  #plot(total, pause) {
    const now = Date.now();
    if (!this.gcProfile.length) this.#profileStart = now;
    this.gcProfile.push([now - this.#profileStart, total, pause]);
  }
}

module.exports = { Rtrace, BLOCK_OVERHEAD, OBJECT_OVERHEAD, TOTAL_OVERHEAD };
