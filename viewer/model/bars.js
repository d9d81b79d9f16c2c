// The samples as the bars of the timeline. Which bar each falls in is worked out once, since a
// search or a selection changes only the layer that it is added to.
import { TIME } from './format.js';

/** @import {Recording} from './data.js' */

export class Bars {
  /** By sample; one past the last bar if it is in none, or in several. */
  #bar;
  /** The parts of the samples that are in several. */
  #parts = {
    stack: /** @type {number[]} */ ([]),
    bar: /** @type {number[]} */ ([]),
    weight: /** @type {number[]} */ ([]),
  };

  /**
   * A sample of time is spread over the time before it, so that steady work draws level.
   * @param {Recording} data
   * @param {number} metric
   * @param {number[]} threads One for each track.
   * @param {{from: number, to: number}} span
   * @param {number} count Of bars in a track.
   */
  constructor(data, metric, threads, { from, to }, count) {
    const { stack, thread, time } = data.samples;
    const { weights, unit } = data.metrics[metric];
    const scale = count / (to - from);
    const lasting = unit === TIME;
    this.stack = stack;
    this.weights = weights;
    this.length = threads.length * count;
    /** The weight of a thread that is busy throughout a bar; 0 if the weights are no times. */
    this.full = lasting ? 1 / scale : 0;
    const bars = (this.#bar = new Int32Array(stack.length).fill(this.length));
    const trackOf = new Int32Array(data.threads.length + 1).fill(-1);
    threads.forEach((index, track) => (trackOf[index + 1] = track));
    for (let i = 0; i < stack.length; i++) {
      const track = trackOf[thread[i] + 1];
      if (track < 0 || time[i] < 0) continue;
      const end = (time[i] - from) * scale;
      const start = lasting ? end - weights[i] * scale : end;
      if (Math.floor(start) === Math.floor(end)) {
        if (end >= 0 && end < count) bars[i] = track * count + Math.floor(end);
        continue;
      }
      for (let bar = Math.max(Math.floor(start), 0); bar < Math.min(end, count); bar++) {
        this.#parts.stack.push(stack[i]);
        this.#parts.bar.push(track * count + bar);
        this.#parts.weight.push((Math.min(end, bar + 1) - Math.max(start, bar)) / scale);
      }
    }
  }

  /**
   * The weight of each layer of each bar.
   * @param {Uint8Array} layerOf By stack.
   * @param {number} layers
   */
  sum(layerOf, layers) {
    const sums = new Float64Array((this.length + 1) * layers);
    const { stack, bar, weight } = this.#parts;
    for (let i = 0; i < bar.length; i++) sums[bar[i] * layers + layerOf[stack[i]]] += weight[i];
    this.#addWhole(sums, layerOf, layers);
    return sums.subarray(0, this.length * layers);
  }

  /** @type {(sums: Float64Array, layerOf: Uint8Array, layers: number) => void} */
  #addWhole(sums, layerOf, layers) {
    const { stack, weights } = this;
    const bar = this.#bar;
    for (let i = 0; i < bar.length; i++) sums[bar[i] * layers + layerOf[stack[i]]] += weights[i];
  }
}
