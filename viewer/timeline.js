// A track for each thread. Dragging across them selects the range that the rest of the page shows.
import { AXIS_HEIGHT, Surface, hideTooltip, onDrag, showTooltip } from './widgets/canvas.js';
import { button, clamp, h, swatch } from './widgets/dom.js';
import { kindColor, theme } from './widgets/theme.js';
import { Bars } from './model/bars.js';
import { moment, percent } from './model/format.js';
import { INLINED, KINDS } from './model/profile.js';

/** @import {App} from './app.js' */

const TRACK_HEIGHT = 32;
const MOST_TRACKS = 64;
/** Each bar has a layer for each kind of function, and below them one for what is highlighted. */
const LAYERS = INLINED + 1;
const EDGE_PIXELS = 5;
const BLUR = 3;

/**
 * The threads that have timed samples, heaviest first.
 * @param {App} app
 */
function busyThreads({ data }) {
  const { thread, time } = data.samples;
  const weights = new Float64Array(data.threads.length);
  const counts = new Int32Array(data.threads.length);
  for (let i = 0; i < thread.length; i++) {
    if (time[i] < 0 || thread[i] < 0) continue;
    weights[thread[i]] += data.metrics[0].weights[i];
    counts[thread[i]]++;
  }
  const threads = [...counts.keys()].filter((index) => counts[index]);
  return threads.sort((a, b) => weights[b] - weights[a]);
}

/**
 * Lets a drag across an element select a range of time, or move an edge of the present one.
 * @param {App} app
 * @param {HTMLElement} element
 * @param {() => {from: number, to: number}} span What the element's width stands for.
 * @param {(event: PointerEvent) => void} hover
 */
function selectsRange(app, element, span, hover) {
  /** @param {number} fraction */
  const timeAt = (fraction) => span().from + clamp(fraction, 0, 1) * (span().to - span().from);
  onDrag(element, {
    drag(start) {
      const { from, to } = app.state;
      const reach = ((span().to - span().from) * EDGE_PIXELS) / element.clientWidth;
      const near = (/** @type {number} */ edge) =>
        from >= 0 && Math.abs(timeAt(start) - edge) < reach;
      const anchor = near(from) ? to : near(to) ? from : timeAt(start);
      return (now) => {
        const ends = [anchor, timeAt(now)].map(Math.round).sort((a, b) => a - b);
        if (ends[0] < ends[1]) app.set({ from: ends[0], to: ends[1] });
      };
    },
    click: () => app.set({ from: -1, to: -1 }),
    hover,
  });
}

/**
 * Shades what lies outside the selected range.
 * @param {App} app
 * @param {HTMLElement} element
 * @param {{from: number, to: number}} span
 */
function placeRange({ state }, element, span) {
  const at = (/** @type {number} */ time) =>
    clamp((time - span.from) / (span.to - span.from), 0, 1);
  element.hidden = state.from < 0;
  element.style.left = `${100 * at(state.from)}%`;
  element.style.width = `${100 * (at(state.to) - at(state.from))}%`;
}

/**
 * Averages each bar with its neighbours, since sampling makes steady work look ragged. What
 * spills over an end is folded back.
 * @param {Float64Array} weights
 * @param {number} count Of bars in a track.
 */
function smooth(weights, count) {
  const smoothed = new Float64Array(weights.length);
  weights.forEach((weight, i) => {
    const bar = Math.floor(i / LAYERS) % count;
    for (let by = -BLUR; weight && by <= BLUR; by++) {
      const share = (BLUR + 1 - Math.abs(by)) / (BLUR + 1) ** 2;
      const inside = bar + by >= 0 && bar + by < count;
      const to = inside ? bar + by : clamp((by < 0 ? -1 : 2 * count - 1) - bar - by, 0, count - 1);
      smoothed[i + (to - bar) * LAYERS] += weight * share;
    }
  });
  return smoothed;
}

export class Timeline {
  #range = h('div.range');
  /** @type {unknown[]} */
  #drawn = [];
  #bars = { width: 1, count: 0, weights: new Float64Array() };
  /** @type {{key: string, bars: Bars} | undefined} */
  #sorted;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const busy = busyThreads(app);
    this.threads = busy.slice(0, MOST_TRACKS);
    this.surface = new Surface('Activity of each thread over time', () => this.#draw());
    this.surface.element.style.height = `${AXIS_HEIGHT + this.threads.length * TRACK_HEIGHT}px`;
    this.labels = this.threads.map((thread) => this.#label(thread));
    this.zoomIn = button(
      'Zoom in',
      () => app.set({ span: [app.state.from, app.state.to] }),
      'Fill the timeline with the range',
    );
    this.zoomOut = button('Zoom out', () => app.set({ span: [] }));
    const more = busy.length - this.threads.length;
    const names = h(
      'div.track-names',
      {},
      h('div.track-tools', {}, this.zoomIn, this.zoomOut),
      ...this.labels,
      more > 0 && h('div.dim', {}, `and ${more} lighter threads`),
    );
    const tracks = h('div.tracks', {}, this.surface.element, this.#range);
    this.element = h('section.timeline', { 'aria-label': 'Timeline' }, names, tracks);
    selectsRange(
      app,
      this.surface.element,
      () => this.span,
      (event) => this.#hover(event),
    );
  }

  /** @param {number} index */
  #label(index) {
    const { app } = this;
    const { process, thread } = app.data.threads[index];
    /** @param {MouseEvent} event */
    const click = (event) => {
      const { threads } = app.state;
      const adding = event.ctrlKey || event.metaKey || event.shiftKey;
      const others = adding ? threads.filter((each) => each !== index) : [];
      const dropping = threads.includes(index) && (adding || threads.length === 1);
      app.set({ threads: dropping ? others : [...others, index] });
    };
    const title = 'Click for only this thread; with Ctrl, to add it';
    const name = h('span', {}, app.profile.threadName(index));
    return h('button.track-name', { click, title }, name, h('small', {}, `${process}/${thread}`));
  }

  /** What the width stands for. */
  get span() {
    const [from = 0, to = this.app.profile.duration] = this.app.state.span;
    return { from, to };
  }

  update() {
    const { state, found } = this.app;
    const { threads, span } = state;
    this.labels.forEach(
      (label, i) => (label.ariaPressed = String(threads.includes(this.threads[i]))),
    );
    this.zoomIn.disabled = state.from < 0;
    this.zoomOut.disabled = !span.length;
    placeRange(this.app, this.#range, this.span);
    const inputs = [state.metric, state.func, found, theme.dark, `${span} ${threads}`];
    if (inputs.some((input, i) => input !== this.#drawn[i])) this.#draw();
    this.#drawn = inputs;
  }

  /** The layer of each stack: 0 if it has the function that is selected or searched for. */
  #layers() {
    const { profile, state, found, data } = this.app;
    const layers = new Uint8Array(profile.stackOwner.length);
    const contexts = profile.contexts(true);
    const marked = contexts.under((func) => (found ? found[func] : func === state.func));
    for (let i = 0; i < layers.length; i++)
      layers[i] = marked[contexts.ofStack[i]] ? 0 : 1 + data.functions.kind[profile.stackOwner[i]];
    return layers;
  }

  /** Returns the weight of a full bar, if there is such a thing. */
  #sum() {
    const { data, state } = this.app;
    const { span, threads, surface } = this;
    const count = Math.ceil(surface.width / 2);
    const key = `${state.metric} ${span.from} ${span.to} ${count}`;
    if (this.#sorted?.key !== key)
      this.#sorted = { key, bars: new Bars(data, state.metric, threads, span, count) };
    const { bars } = this.#sorted;
    const weights = smooth(bars.sum(this.#layers(), LAYERS), count);
    this.#bars = { count, weights, width: surface.width / count };
    return bars.full;
  }

  #draw() {
    const { surface, app } = this;
    if (!surface.clear()) return;
    const { pen } = surface;
    surface.axis(this.span.from, this.span.to);
    pen.fillStyle = theme.line;
    this.threads.forEach((_, i) =>
      pen.fillRect(0, AXIS_HEIGHT + i * TRACK_HEIGHT, surface.width, 1),
    );
    let full = this.#sum();
    const { count, weights, width } = this.#bars;
    const tops = new Float64Array(weights.length / LAYERS);
    weights.forEach((weight, i) => (tops[Math.floor(i / LAYERS)] += weight));
    full ||= tops.reduce((most, top) => Math.max(most, top), 1);
    const highlighting = app.found || app.state.func >= 0;
    const { threads } = app.state;
    const used = new Float64Array(tops.length);
    for (let layer = 0; layer < LAYERS; layer++) {
      pen.fillStyle = layer ? kindColor(KINDS[layer - 1]) : theme.accent;
      for (let i = 0; i < tops.length; i++) {
        const height = (weights[i * LAYERS + layer] / Math.max(full, tops[i])) * (TRACK_HEIGHT - 4);
        if (!height) continue;
        const track = Math.floor(i / count);
        const left = Math.round((i % count) * width);
        const muted = threads.length && !threads.includes(this.threads[track]);
        pen.globalAlpha = muted ? 0.2 : layer && highlighting ? 0.35 : 1;
        const y = AXIS_HEIGHT + (track + 1) * TRACK_HEIGHT - (used[i] += height);
        pen.fillRect(left, y, Math.round(((i % count) + 1) * width) - left, height);
      }
    }
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const { count, weights, width } = this.#bars;
    const track = Math.floor((event.offsetY - AXIS_HEIGHT) / TRACK_HEIGHT);
    if (!(track in this.threads)) return hideTooltip();
    const first = (track * count + Math.floor(event.offsetX / width)) * LAYERS;
    const bar = [...weights.subarray(first, first + LAYERS)];
    const sum = bar.reduce((a, b) => a + b, 0);
    const step = (this.span.to - this.span.from) / this.surface.width;
    const parts = bar.map((weight, layer) => {
      const color = layer ? kindColor(KINDS[layer - 1]) : theme.accent;
      const text = `${KINDS[layer - 1] ?? 'highlighted'} ${percent(weight, sum)}`;
      return weight > 0 && h('div', {}, swatch(color), text);
    });
    const time = moment(this.span.from + event.offsetX * step, step);
    showTooltip(event, h('strong', {}, time), ...parts, h('div.dim', {}, 'Drag to select a range'));
  }
}
