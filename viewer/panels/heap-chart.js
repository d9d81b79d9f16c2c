// Live bytes against the size of the memory over time, with the collector's pauses and the marks.
import { AXIS_HEIGHT, Surface, onDrag, showTooltip } from '../widgets/canvas.js';
import { clamp, facts, h } from '../widgets/dom.js';
import { theme } from '../widgets/theme.js';
import { BYTES, TIME, amount, moment, printable } from '../model/format.js';
import { lowerBound } from '../model/sorted.js';

/** @import {App} from '../app.js' */
/** @import {Heap} from '../model/tools.js' */

const HEADROOM = 16;
const PAUSE_HEIGHT = 12;

export class HeapChart {
  #band = h('div.range', { hidden: '' });
  #most = 1;

  /**
   * @param {App} app
   * @param {Heap} heap
   */
  constructor(app, heap) {
    this.app = app;
    this.heap = heap;
    const { time } = heap.points;
    this.whole = { from: time[0] ?? 0, to: Math.max(time.at(-1) ?? 0, (time[0] ?? 0) + 1) };
    this.span = this.whole;
    this.surface = new Surface('Live bytes and memory size over time', () => this.draw());
    this.element = h('div.heap-chart', {}, this.surface.element, this.#band);
    /** @type {number[]} */
    let dragged = [];
    onDrag(this.surface.element, {
      drag: (start) => (now) => {
        dragged = [start, clamp(now, 0, 1)].sort((a, b) => a - b);
        this.#band.hidden = false;
        this.#band.style.left = `${100 * dragged[0]}%`;
        this.#band.style.width = `${100 * (dragged[1] - dragged[0])}%`;
      },
      hover: (event) => this.#hover(event),
    });
    this.surface.element.addEventListener('pointerup', () => {
      const [from, to] = dragged.map((fraction) => Math.round(this.#timeAt(fraction)));
      dragged = [];
      this.#band.hidden = true;
      app.set({ zoom: from < to ? [from, to] : [] });
    });
  }

  /** @param {number} fraction */
  #timeAt(fraction) {
    return this.span.from + fraction * (this.span.to - this.span.from);
  }

  /** @param {number} time */
  #x(time) {
    return ((time - this.span.from) / (this.span.to - this.span.from)) * this.surface.width;
  }

  /** @param {number} bytes */
  #y(bytes) {
    const floor = this.surface.height - (this.heap.gc ? PAUSE_HEIGHT + 2 : 1);
    return floor - (bytes / this.#most) * (floor - AXIS_HEIGHT - HEADROOM);
  }

  draw() {
    const { surface, heap } = this;
    const [from, to] = this.app.state.zoom;
    this.span = from < to ? { from, to } : this.whole;
    if (!surface.clear()) return;
    const { memory, live, most } = heap.points;
    this.#most = memory.reduce((a, b) => Math.max(a, b), Math.max(heap.peakBytes, 1));
    surface.axis(this.span.from, this.span.to);
    this.#area(theme.dim, 0.1, (i) => [memory[Math.max(i - 1, 0)], memory[i]]);
    if (heap.watched && !heap.allocationsOnly)
      this.#area(theme.accent, 0.25, (i) => [
        live[Math.max(i - 1, 0)],
        Math.max(most[i], live[i]),
        live[i],
      ]);
    this.#scale();
    this.#pauses();
    for (const { name, time } of heap.marks)
      this.#flag(time, AXIS_HEIGHT + 6, printable(name), theme.good);
    const peak = `peak ${amount(heap.peakBytes, BYTES)}`;
    if (heap.watched && heap.peakBytes)
      this.#flag(heap.peakTime, this.#y(heap.peakBytes) - 9, peak, theme.accent);
  }

  /**
   * @param {string} color
   * @param {number} alpha
   * @param {(point: number) => number[]} values The heights that the line goes through at a point.
   */
  #area(color, alpha, values) {
    const { pen } = this.surface;
    const { time } = this.heap.points;
    pen.beginPath();
    time.forEach((at, i) => values(i).forEach((bytes) => pen.lineTo(this.#x(at), this.#y(bytes))));
    pen.strokeStyle = pen.fillStyle = color;
    pen.lineWidth = 1.25;
    pen.lineJoin = 'round';
    pen.stroke();
    pen.lineTo(this.#x(this.whole.to), this.#y(0));
    pen.lineTo(this.#x(this.whole.from), this.#y(0));
    pen.globalAlpha = alpha;
    pen.fill();
    pen.globalAlpha = 1;
  }

  #scale() {
    const { pen, width } = this.surface;
    const step = 2 ** Math.ceil(Math.log2(Math.max(this.#most / 5, 1)));
    for (let bytes = step; bytes <= this.#most; bytes += step) {
      pen.fillStyle = theme.dim;
      pen.fillText(amount(bytes, BYTES), 4, this.#y(bytes) - 7);
      pen.globalAlpha = 0.18;
      pen.fillRect(0, Math.round(this.#y(bytes)), width, 1);
      pen.globalAlpha = 1;
    }
  }

  #pauses() {
    const { pen, height } = this.surface;
    const { gc } = this.heap;
    pen.fillStyle = theme.warm;
    gc?.start.forEach((start, i) => {
      const x = this.#x(start);
      pen.fillRect(
        x,
        height - PAUSE_HEIGHT,
        Math.max(this.#x(start + gc.length[i]) - x, 1),
        PAUSE_HEIGHT,
      );
    });
  }

  /**
   * @param {number} time
   * @param {number} y
   * @param {string} text
   * @param {string} color
   */
  #flag(time, y, text, color) {
    const { pen, width } = this.surface;
    const x = this.#x(time);
    const size = pen.measureText(text).width;
    pen.fillStyle = color;
    pen.fillRect(x - 0.5, y - 5, 1, this.#y(0) - y + 5);
    pen.fillText(text, x + size + 8 < width ? x + 4 : x - size - 4, y);
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const { points, gc } = this.heap;
    const time = this.#timeAt(event.offsetX / this.surface.width);
    const pixel = (this.span.to - this.span.from) / this.surface.width;
    const at = Math.max(lowerBound(points.time, time + pixel / 2) - 1, 0);
    const pause = gc ? lowerBound(gc.start, time + 2 * pixel) - 1 : -1;
    const paused = gc && gc.start[pause] + gc.length[pause] >= time - 2 * pixel;
    showTooltip(
      event,
      h('strong', {}, moment(time, pixel)),
      facts(
        this.heap.watched &&
          !this.heap.allocationsOnly && ['Live', amount(points.live[at] ?? 0, BYTES)],
        ['Memory', amount(points.memory[at] ?? 0, BYTES)],
        paused && ['GC pause', amount(gc.length[pause], TIME)],
      ),
      h('div.dim', {}, this.span === this.whole ? 'Drag to zoom in' : 'Click to zoom out'),
    );
  }
}
