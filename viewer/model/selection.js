// The part of a profile that the page shows, weighed as `wasmscope report` weighs it.
import { INLINED } from './profile.js';
import { heaviestFirst } from './sorted.js';

/** @import {Profile} from './profile.js' */

/**
 * @typedef {object} Filter
 * @property {number} metric
 * @property {number} from Negative if there is no range.
 * @property {number} to
 * @property {number[]} threads Empty for all.
 * @property {number} focus A function, or -1.
 * @property {boolean} inline
 */

/**
 * Zeros to add to. A fresh page of memory that is first read and then written faults twice, which
 * takes longer than the adding.
 * @param {number} length
 */
const sums = (length) => new Float64Array(length).fill(0);

export class Selection {
  total = 0;
  /** @type {{self: Float64Array, total: Float64Array, innermost: Float64Array} | undefined} */
  #functions;
  /** @type {Int32Array | undefined} */
  #listed;
  /** @type {Float64Array | undefined} */
  #locationWeights;

  /**
   * @param {Profile} profile
   * @param {Filter} filter
   */
  constructor(profile, filter) {
    const { data } = profile;
    this.profile = profile;
    this.filter = filter;
    this.metric = data.metrics[filter.metric];
    this.unit = this.metric.unit;
    this.filtered = filter.from >= 0 || filter.threads.length > 0 || filter.focus >= 0;
    /** Whether the figures of each instruction describe just what is selected. */
    this.hasCounts = data.hasCounts && !this.filtered && filter.metric === 0;
    this.contexts = profile.contexts(filter.inline);
    this.stackWeights = profile.weigher.weigh(filter);
    /** These two are by context. */
    this.selves = sums(this.contexts.count);
    this.totals = sums(this.contexts.count);
    if (filter.focus >= 0) this.#keepFocus();
    this.#weighContexts();
  }

  #keepFocus() {
    const contexts = this.profile.contexts(true);
    const kept = contexts.under((func) => func === this.filter.focus);
    for (let i = 0; i < this.stackWeights.length; i++)
      if (!kept[contexts.ofStack[i]]) this.stackWeights[i] = 0;
  }

  #weighContexts() {
    const { selves, totals, stackWeights } = this;
    const { ofStack, ofCounted, parent } = this.contexts;
    const { counted, hasStacks } = this.profile.data;
    const [nodes, weights] =
      this.hasCounts && !hasStacks ? [ofCounted, counted.weight] : [ofStack, stackWeights];
    for (let i = 0; i < nodes.length; i++) selves[nodes[i]] += weights[i];
    for (let i = selves.length - 1; i >= 0; i--) {
      totals[i] += selves[i];
      if (parent[i] >= 0) totals[parent[i]] += totals[i];
    }
    let total = 0;
    for (let i = 0; i < stackWeights.length; i++) total += stackWeights[i];
    this.total = total;
  }

  get locationWeights() {
    return (this.#locationWeights ??= this.#weighLocations());
  }

  #weighLocations() {
    const { stacks, locations } = this.profile.data;
    const { stackWeights } = this;
    const weights = sums(locations.site.length);
    for (let i = 0; i < stackWeights.length; i++) weights[stacks.location[i]] += stackWeights[i];
    return weights;
  }

  /**
   * Figures by function. `self` includes the code that was inlined into it, and `innermost` does
   * not, where inlined functions have frames.
   */
  get functions() {
    return (this.#functions ??= this.#sumFunctions());
  }

  #sumFunctions() {
    const { stackOwner, data } = this.profile;
    const { kind } = data.functions;
    const { stackWeights, selves, totals } = this;
    const { func, outermost } = this.contexts;
    const self = sums(kind.length);
    const total = sums(kind.length);
    const innermost = sums(kind.length);
    for (let i = 0; i < stackWeights.length; i++) self[stackOwner[i]] += stackWeights[i];
    for (let i = 0; i < func.length; i++) {
      innermost[func[i]] += selves[i];
      total[func[i]] += totals[i] * outermost[i];
    }
    for (let i = 0; i < kind.length; i++) if (kind[i] === INLINED) self[i] += innermost[i];
    return { self, total, innermost };
  }

  /**
   * The functions of `report`, heaviest first. It leaves out the inlined ones, whose weight is also
   * their containers'.
   */
  get listed() {
    const { self, total } = this.functions;
    return (this.#listed ??= heaviestFirst(heaviestFirst(this.#unsorted(), total), self));
  }

  #unsorted() {
    const { kind, calls } = this.profile.data.functions;
    const { total } = this.functions;
    const ids = new Int32Array(kind.length);
    let count = 0;
    for (let i = 0; i < kind.length; i++)
      if (kind[i] !== INLINED && (total[i] || (!this.filtered && calls[i]))) ids[count++] = i;
    return ids.subarray(0, count);
  }

  /**
   * The first few of `listed`, found without sorting the rest.
   * @param {number} count
   * @param {ArrayLike<number>} [wanted] By function: 0 for those to pass over.
   */
  heaviest(count, wanted) {
    const { self, total } = this.functions;
    /** @type {(a: number, b: number) => boolean} */
    const outweighs = (a, b) => (self[a] === self[b] ? total[a] > total[b] : self[a] > self[b]);
    const ids = this.#unsorted();
    /** @type {number[]} */
    const best = [];
    for (let i = 0; i < ids.length; i++) {
      if (wanted && !wanted[ids[i]]) continue;
      let at = best.length;
      while (at > 0 && outweighs(ids[i], best[at - 1])) at--;
      if (at === count) continue;
      best.splice(at, 0, ids[i]);
      if (best.length > count) best.pop();
    }
    return best;
  }

  /**
   * The weight of the stacks that have any of these functions.
   * @param {Uint8Array} found
   */
  weightOf(found) {
    const { func, end } = this.contexts;
    let sum = 0;
    for (let i = 0; i < func.length; i++) {
      if (!found[func[i]]) continue;
      sum += this.totals[i];
      i = end[i] - 1;
    }
    return sum;
  }
}
