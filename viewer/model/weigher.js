// Adds up the samples of a range by stack. A drag moves one edge at a time, so each result starts
// from the last, and only the blocks of samples that may have come or gone are looked at.

/** @import {Recording} from './data.js' */
/** @import {Filter} from './selection.js' */
/** @typedef {{from: number, to: number}} Range */

const BLOCK = 1024;
const NOTHING = { from: Infinity, to: Infinity };
/** Samples without a time too. */
const EVERYTHING = { from: -Infinity, to: Infinity };

/** @param {Float64Array} weights Whole numbers. */
function addsExactly(weights) {
  let sum = 0;
  for (let i = 0; i < weights.length; i++) sum += weights[i];
  return sum <= Number.MAX_SAFE_INTEGER;
}

export class Weigher {
  /** The metric and the threads of the last result. */
  #key = '';
  #range = NOTHING;
  #sums;
  /** @type {boolean[]} By metric. */
  #exact = [];
  /** The first and the last time in each block. Samples come in no certain order. */
  #earliest;
  #latest;

  /** @param {Recording} data */
  constructor(data) {
    this.data = data;
    const { time } = data.samples;
    this.#sums = new Float64Array(data.stacks.parent.length);
    const blocks = Math.ceil(time.length / BLOCK);
    const earliest = (this.#earliest = new Float64Array(blocks).fill(Infinity));
    const latest = (this.#latest = new Float64Array(blocks).fill(-Infinity));
    for (let block = 0, i = 0; block < blocks; block++) {
      for (const end = Math.min(i + BLOCK, time.length); i < end; i++) {
        if (time[i] < earliest[block]) earliest[block] = time[i];
        if (time[i] > latest[block]) latest[block] = time[i];
      }
    }
  }

  /**
   * The weight of each stack.
   * @param {Filter} filter Its focus plays no part.
   */
  weigh({ metric, from, to, threads }) {
    const key = `${metric} ${threads}`;
    if (key !== this.#key) {
      this.#sums.fill(0);
      this.#range = NOTHING;
    }
    const wanted = new Uint8Array(this.data.threads.length + 1).fill(+!threads.length);
    for (const index of threads) wanted[index + 1] = 1;
    const { weights } = this.data.metrics[metric];
    const range = from < 0 ? EVERYTHING : { from, to };
    for (let block = 0; block < this.#latest.length; block++) {
      const share = this.#share(block, range);
      if (share === 'some' || share !== this.#share(block, this.#range))
        this.#revise(block, range, weights, wanted);
    }
    this.#range = range;
    // What was rounded cannot be taken away again.
    this.#exact[metric] ??= addsExactly(weights);
    this.#key = this.#exact[metric] ? key : '';
    return this.#sums.slice();
  }

  /** @type {(block: number, range: Range) => 'none' | 'some' | 'all'} */
  #share(block, { from, to }) {
    if (this.#latest[block] < from || this.#earliest[block] >= to) return 'none';
    return this.#earliest[block] >= from && this.#latest[block] < to ? 'all' : 'some';
  }

  /**
   * @param {number} block
   * @param {Range} range
   * @param {Float64Array} weights By sample.
   * @param {Uint8Array} wanted By thread + 1.
   */
  #revise(block, { from, to }, weights, wanted) {
    const { stack, thread, time } = this.data.samples;
    const { from: oldFrom, to: oldTo } = this.#range;
    const sums = this.#sums;
    const end = Math.min((block + 1) * BLOCK, time.length);
    for (let i = block * BLOCK; i < end; i++) {
      const isIn = time[i] >= from && time[i] < to;
      const wasIn = time[i] >= oldFrom && time[i] < oldTo;
      if (isIn !== wasIn && wanted[thread[i] + 1])
        sums[stack[i]] += isIn ? weights[i] : -weights[i];
    }
  }
}
