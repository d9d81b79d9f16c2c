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

export class Selection {
  total = 0;
  /** @type {{self: Float64Array, total: Float64Array, listed: Int32Array} | undefined} */
  #functions;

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
    this.stackWeights = new Float64Array(data.stacks.parent.length);
    /** These two are by context. */
    this.selves = new Float64Array(this.contexts.count);
    this.totals = new Float64Array(this.contexts.count);
    this.#weighStacks();
    if (filter.focus >= 0) this.#keepFocus();
    this.#weighContexts();
  }

  #weighStacks() {
    const { stack, thread, time } = this.profile.data.samples;
    const { stackWeights, filter } = this;
    const { weights } = this.metric;
    if (filter.from < 0 && !filter.threads.length) {
      for (let i = 0; i < stack.length; i++) stackWeights[stack[i]] += weights[i];
      return;
    }
    const from = filter.from;
    const to = from < 0 ? Number.MAX_SAFE_INTEGER : filter.to;
    const wanted = new Uint8Array(this.profile.data.threads.length + 1);
    if (!filter.threads.length) wanted.fill(1);
    for (const index of filter.threads) wanted[index + 1] = 1;
    for (let i = 0; i < stack.length; i++)
      if (time[i] >= from && time[i] < to && wanted[thread[i] + 1])
        stackWeights[stack[i]] += weights[i];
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

  /**
   * Figures by function. `listed` has those of `report`, heaviest first; it leaves out the inlined
   * ones, whose weight is also their containers'.
   */
  get functions() {
    return (this.#functions ??= this.#sumFunctions());
  }

  #sumFunctions() {
    const { stackOwner, data } = this.profile;
    const { kind, calls } = data.functions;
    const { stackWeights, selves, totals } = this;
    const { func, end } = this.contexts;
    const self = new Float64Array(kind.length);
    const total = new Float64Array(kind.length);
    const countedUntil = new Int32Array(kind.length);
    for (let i = 0; i < stackWeights.length; i++) self[stackOwner[i]] += stackWeights[i];
    for (let i = 0; i < func.length; i++) {
      if (!totals[i]) continue;
      if (kind[func[i]] === INLINED) self[func[i]] += selves[i];
      if (i < countedUntil[func[i]]) continue;
      total[func[i]] += totals[i];
      countedUntil[func[i]] = end[i];
    }
    const ids = new Int32Array(kind.length);
    let count = 0;
    for (let i = 0; i < kind.length; i++)
      if (kind[i] !== INLINED && (total[i] || (!this.filtered && calls[i]))) ids[count++] = i;
    return {
      self,
      total,
      listed: heaviestFirst(heaviestFirst(ids.subarray(0, count), total), self),
    };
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
