// A canvas that fills its box, with what every chart draws: labels, an axis of time and a tooltip.
import { clamp, fill, h } from './dom.js';
import { theme } from './theme.js';
import { moment } from '../model/format.js';

/** @import {Child} from './dom.js' */

export const AXIS_HEIGHT = 20;
const LABEL_PADDING = 4;

export class Surface {
  width = 0;
  height = 0;
  /** @type {Map<string, number>} */
  #widths = new Map();

  /**
   * @param {string} label
   * @param {() => void} draw Called when the size changes.
   */
  constructor(label, draw) {
    this.element = /** @type {HTMLCanvasElement} */ (
      h('canvas', { role: 'img', 'aria-label': label, pointerleave: hideTooltip })
    );
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.element.getContext('2d'));
    new ResizeObserver(() => {
      const { clientWidth, clientHeight } = this.element;
      if (clientWidth && (clientWidth !== this.width || clientHeight !== this.height)) draw();
    }).observe(this.element);
  }

  /** Starts a picture. False if the canvas is not shown. */
  clear() {
    const { element, pen } = this;
    this.width = element.clientWidth;
    this.height = element.clientHeight;
    element.width = Math.round(this.width * devicePixelRatio);
    element.height = Math.round(this.height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = theme.font;
    pen.textBaseline = 'middle';
    return this.width > 0;
  }

  /**
   * Text in a box, shortened to fit.
   * @param {string} text
   * @param {number} x
   * @param {number} y Of its middle.
   * @param {number} width
   */
  label(text, x, y, width) {
    const room = width - 2 * LABEL_PADDING;
    if (room < 18) return;
    let [used, fitting] = [0, 0];
    for (let i = 0; i < text.length && used <= room; i++) {
      if (!this.#widths.has(text[i]))
        this.#widths.set(text[i], this.pen.measureText(text[i]).width);
      used += this.#widths.get(text[i]) ?? 0;
      if (used <= room - 9) fitting = i + 1;
    }
    this.pen.fillText(used <= room ? text : `${text.slice(0, fitting)}…`, x + LABEL_PADDING, y);
  }

  /**
   * Labels along the top, and a line down from each.
   * @param {number} from
   * @param {number} to
   * @param {(value: number, step: number) => string} [format]
   */
  axis(from, to, format = moment) {
    const { pen, width, height } = this;
    const step = roundStep(((to - from) * 90) / width);
    for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
      const x = Math.round(((tick * step - from) / (to - from)) * width);
      pen.fillStyle = theme.line;
      pen.fillRect(x, 0, 1, height);
      pen.fillStyle = theme.dim;
      pen.fillText(format(tick * step, step), x + LABEL_PADDING, AXIS_HEIGHT / 2 + 1);
    }
  }
}

/**
 * The next of 1, 2, 5, 10, 20 and so on.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

const tooltip = h('div.tooltip', { role: 'tooltip' });

/**
 * @param {MouseEvent} event
 * @param {Child[]} children
 */
export function showTooltip(event, ...children) {
  document.body.append(fill(tooltip, ...children));
  const { offsetWidth, offsetHeight } = tooltip;
  const below = event.clientY + 18 + offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - offsetWidth - 8)}px`;
  tooltip.style.top = `${below ? event.clientY + 18 : event.clientY - offsetHeight - 10}px`;
}

export function hideTooltip() {
  tooltip.remove();
}

/**
 * Tells drags from clicks. Positions are fractions of the element's width.
 * @param {HTMLElement} element
 * @param {object} handlers
 * @param {(start: number) => (now: number) => void} handlers.drag Returns what follows the pointer.
 * @param {(event: PointerEvent) => void} [handlers.click]
 * @param {(event: PointerEvent) => void} [handlers.hover]
 */
export function onDrag(element, { drag, click, hover }) {
  /** @type {{x: number, follow?: (now: number) => void} | undefined} */
  let press;
  /** @param {number} x */
  const fraction = (x) => (x - element.getBoundingClientRect().left) / element.clientWidth;
  element.addEventListener('pointerdown', (event) => {
    if (event.button) return;
    press = { x: event.clientX };
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener('pointermove', (event) => {
    if (!press) return hover?.(event);
    if (!press.follow && Math.abs(event.clientX - press.x) < 3) return;
    hideTooltip();
    (press.follow ??= drag(fraction(press.x)))(fraction(event.clientX));
  });
  element.addEventListener('pointerup', (event) => {
    if (press && !press.follow) click?.(event);
    press = undefined;
  });
  element.addEventListener('pointercancel', () => (press = undefined));
}
