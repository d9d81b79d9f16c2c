// Calls over time, each under its caller, with a lane for each instance. It zooms and pans.
import { AXIS_HEIGHT, Surface, hideTooltip, onDrag, showTooltip } from '../widgets/canvas.js';
import { clamp, h } from '../widgets/dom.js';
import { functionColor, theme } from '../widgets/theme.js';
import { grouped, printable } from '../model/format.js';
import { lowerBound } from '../model/sorted.js';

/** @import {App} from '../app.js' */
/** @import {Calls} from '../model/tools.js' */
/** @import {Child} from '../widgets/dom.js' */
/** @typedef {{title?: string, calls: number[], ends: number[]}} Level Its calls do not overlap. */

const LEVEL_HEIGHT = 19;
const SHORTEST_SPAN = 10;

/**
 * @param {App} app
 * @param {Calls} calls
 */
function levelsOf({ profile, state }, calls) {
  /** @type {Map<number, Level[]>} */
  const lanes = new Map();
  calls.instance.forEach((instance, call) => {
    if (state.threads.length && !state.threads.includes(calls.instances[instance].thread)) return;
    const lane = lanes.get(instance) ?? [];
    lanes.set(instance, lane);
    const level = (lane[calls.depth[call]] ??= { calls: [], ends: [] });
    level.calls.push(call);
    level.ends.push(calls.start[call] + calls.length[call]);
  });
  return [...lanes].flatMap(([instance, lane]) => {
    const { thread, module } = calls.instances[instance];
    const title = `${printable(module)}, instance ${instance}, on ${profile.threadName(thread)}`;
    return lanes.size > 1 ? [{ title, calls: [], ends: [] }, ...lane] : lane;
  });
}

export class CallsChart {
  #spacer = h('div');
  /** @type {Level[]} */
  #levels = [];
  /** @type {string | undefined} */
  #threads;
  /** @type {Uint8Array | undefined} 1 for each call that the search and the focus keep. */
  wanted;

  /**
   * @param {App} app
   * @param {Calls} calls
   * @param {(call: number) => string} label
   * @param {(call: number) => Child[]} tooltip
   */
  constructor(app, calls, label, tooltip) {
    this.app = app;
    this.calls = calls;
    this.label = label;
    const to = calls.start.reduce((end, start, i) => Math.max(end, start + calls.length[i]), 1);
    this.whole = { from: calls.start.reduce((a, b) => Math.min(a, b), to - 1), to };

    this.surface = new Surface('Calls over time. The table below lists them.', () => this.draw());
    const canvas = this.surface.element;
    this.element = h('div.chart', { tabindex: 0, scroll: () => this.draw() }, canvas, this.#spacer);
    onDrag(canvas, {
      drag: (start) => {
        const { from, to } = this.span;
        return (now) => this.show(from + (start - now) * (to - from), to - from);
      },
      click: (event) => app.set({ item: this.#callAt(event) }),
      hover: (event) => {
        const call = this.#callAt(event);
        if (call < 0) hideTooltip();
        else showTooltip(event, ...tooltip(call));
      },
    });
    canvas.addEventListener('dblclick', (event) => this.zoomTo(this.#callAt(event)));
    canvas.addEventListener('wheel', (event) => this.#wheel(event), { passive: false });
  }

  /**
   * @param {number} from
   * @param {number} length
   */
  show(from, length) {
    const { whole } = this;
    length = Math.min(Math.max(length, SHORTEST_SPAN), whole.to - whole.from);
    from = clamp(from, whole.from, whole.to - length);
    this.app.set({ zoom: [Math.round(from), Math.round(from + length)] });
  }

  /** What the width stands for: the zoom, or else the selected range, or else every call. */
  get span() {
    const { zoom, from, to } = this.app.state;
    if (zoom[0] < zoom[1]) return { from: zoom[0], to: zoom[1] };
    return from < 0 ? this.whole : { from, to };
  }

  /**
   * @param {number} factor
   * @param {number} [centre] The fraction of the width that stays in place.
   */
  zoom(factor, centre = 0.5) {
    const length = this.span.to - this.span.from;
    const wanted = Math.max(length * factor, SHORTEST_SPAN);
    this.show(this.span.from + (length - wanted) * centre, wanted);
  }

  /** @param {number} widths */
  pan(widths) {
    const length = this.span.to - this.span.from;
    this.show(this.span.from + widths * length, length);
  }

  /** @param {number} call */
  zoomTo(call) {
    const { start, length } = this.calls;
    if (call >= 0) this.show(start[call] - length[call] * 0.05, length[call] * 1.1);
  }

  /** @param {number} call Is brought into sight. */
  reveal(call) {
    const { from, to } = this.span;
    const [start, length] = [this.calls.start[call], this.calls.length[call]];
    if (start > to || start + length < from) this.show(start - (to - from) / 2, to - from);
    const y = LEVEL_HEIGHT * this.#levels.findIndex((level) => level?.calls.includes(call));
    const room = this.element.clientHeight - AXIS_HEIGHT - LEVEL_HEIGHT;
    this.element.scrollTop = clamp(this.element.scrollTop, y - room, y);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const { deltaX, deltaY, offsetX } = event;
    const { width } = this.surface;
    if (event.ctrlKey || event.metaKey)
      this.zoom(2 ** clamp(deltaY / 80, -0.7, 0.7), offsetX / width);
    else if (Math.abs(deltaX) > Math.abs(deltaY)) this.pan(deltaX / width);
    else return;
    event.preventDefault();
  }

  /** @param {MouseEvent} event */
  #callAt({ offsetX, offsetY }) {
    const y = offsetY - AXIS_HEIGHT + this.element.scrollTop;
    const level = this.#levels[Math.floor(y / LEVEL_HEIGHT)];
    if (!level || offsetY < AXIS_HEIGHT) return -1;
    const pixel = (this.span.to - this.span.from) / this.surface.width;
    const time = this.span.from + offsetX * pixel;
    const call = level.calls[lowerBound(level.ends, time - pixel)];
    return this.calls.start[call] <= time + pixel ? call : -1;
  }

  draw() {
    const { surface, app, span } = this;
    if (this.#threads !== String(app.state.threads)) this.#levels = levelsOf(app, this.calls);
    this.#threads = String(app.state.threads);
    const height = AXIS_HEIGHT + (this.#levels.length + 1) * LEVEL_HEIGHT;
    this.element.style.maxHeight = `${height + LEVEL_HEIGHT}px`;
    if (!surface.clear()) return;
    this.#spacer.style.height = `${Math.max(height - surface.height, 0)}px`;
    surface.axis(span.from, span.to, this.calls.timed ? undefined : (call) => `#${grouped(call)}`);
    surface.pen.rect(0, AXIS_HEIGHT, surface.width, surface.height);
    surface.pen.clip();
    const top = this.element.scrollTop;
    for (let i = Math.floor(top / LEVEL_HEIGHT); i * LEVEL_HEIGHT < top + surface.height; i++)
      if (this.#levels[i]) this.#drawLevel(this.#levels[i], AXIS_HEIGHT + i * LEVEL_HEIGHT - top);
  }

  /**
   * Of the calls that share a pixel, only the first is drawn.
   * @param {Level} level
   * @param {number} y
   */
  #drawLevel({ title, calls, ends }, y) {
    const { surface } = this;
    const { from, to } = this.span;
    const scale = surface.width / (to - from);
    surface.pen.globalAlpha = 1;
    surface.pen.fillStyle = theme.dim;
    if (title) surface.label(title, 0, y + LEVEL_HEIGHT / 2, surface.width);
    for (let i = lowerBound(ends, from); i < calls.length && this.calls.start[calls[i]] < to;) {
      const x = Math.max((this.calls.start[calls[i]] - from) * scale, 0);
      const width = Math.max(Math.min((ends[i] - from) * scale, surface.width) - x, 1);
      this.#drawCall(calls[i], x, y, width);
      i = width > 1 ? i + 1 : Math.max(i + 1, lowerBound(ends, from + (x + 1) / scale));
    }
  }

  /**
   * @param {number} call
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  #drawCall(call, x, y, width) {
    const { profile, found, state } = this.app;
    const { pen } = this.surface;
    const func = this.calls.func[call];
    const selected = call === state.item;
    const faded =
      !selected &&
      (this.wanted?.[call] === 0 || (!found && state.func >= 0 && func !== state.func));
    const inner = width > 3 ? width - 1 : width;
    pen.globalAlpha = faded ? 0.28 : 1;
    pen.fillStyle = selected
      ? theme.accent
      : functionColor(profile.kind(func), profile.names[func]);
    pen.fillRect(x, y, inner, LEVEL_HEIGHT - 1);
    if (width < 20) return;
    pen.globalAlpha = faded ? 0.6 : 1;
    pen.fillStyle = selected ? theme.paper : theme.ink;
    this.surface.label(this.label(call), x, y + LEVEL_HEIGHT / 2, inner);
  }
}
