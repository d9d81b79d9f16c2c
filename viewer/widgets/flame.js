// A flame graph of any tree, with its root at the top. It visits only the nodes that it can show.
import { Surface, hideTooltip, showTooltip } from './canvas.js';
import { h } from './dom.js';
import { theme } from './theme.js';
import { shortName } from '../model/format.js';

/** @import {Child} from './dom.js' */

const LEVEL_HEIGHT = 19;
const NARROWEST = 1;
const LETTER_WIDTH = 6.5;
/** Levels that are laid out below the visible ones, so that there is room to scroll. */
const LEVELS_AHEAD = 12;

/**
 * @template N
 * @typedef {object} FlameSource
 * @property {N} zoom The node that fills the width.
 * @property {N | undefined} selected
 * @property {(node: N) => Iterable<N>} children Heaviest first.
 * @property {(node: N) => number} weight
 * @property {(node: N) => string} label
 * @property {(node: N) => string} color
 * @property {(node: N) => boolean} faded
 * @property {(node: N) => Child[]} tooltip
 * @property {(node: N) => void} select
 * @property {(node: N) => void} zoomTo
 */

/** @template {{parent?: N, depth: number}} N */
export class FlameGraph {
  /** @type {FlameSource<N> | undefined} */
  #source;
  /** @type {{node: N, x: number, width: number}[][]} */
  #levels = [];
  #spacer = h('div');

  /** @param {string} label */
  constructor(label) {
    this.surface = new Surface(label, () => this.#draw());
    const attributes = {
      tabindex: 0,
      scroll: () => this.#draw(),
      keydown: (/** @type {KeyboardEvent} */ event) => this.#press(event),
    };
    this.element = h('div.chart', attributes, this.surface.element, this.#spacer);
    const canvas = this.surface.element;
    canvas.addEventListener('pointermove', (event) => {
      const node = this.#nodeAt(event);
      canvas.style.cursor = node ? 'pointer' : '';
      if (node && this.#source) showTooltip(event, ...this.#source.tooltip(node));
      else hideTooltip();
    });
    canvas.addEventListener('click', (event) => {
      const node = this.#nodeAt(event);
      if (node) this.#source?.[event.detail > 1 ? 'zoomTo' : 'select'](node);
    });
  }

  /** @param {FlameSource<N>} source */
  show(source) {
    this.#source = source;
    this.#draw();
  }

  /** @param {number} depth Is scrolled near the top, unless it is in the upper half already. */
  reveal(depth) {
    const top = (depth - 2) * LEVEL_HEIGHT;
    if (top < this.element.clientHeight / 2) return;
    this.#spacer.style.height = `${top}px`;
    this.element.scrollTop = top;
    this.#draw();
  }

  /** @param {MouseEvent} event */
  #nodeAt({ offsetX, offsetY }) {
    const level = this.#levels[Math.floor((offsetY + this.element.scrollTop) / LEVEL_HEIGHT)];
    return level?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  /**
   * @param {FlameSource<N>} source
   * @param {number} depth
   */
  #layOut(source, depth) {
    const { width } = this.surface;
    const scale = width / source.weight(source.zoom);
    /** @type {{node: N, x: number, width: number}[][]} */
    const levels = [];
    for (let node = /** @type {N | undefined} */ (source.zoom); node; node = node.parent)
      levels[node.depth] = [{ node, x: 0, width }];
    while (levels.length < depth) {
      const level = [];
      for (const above of levels[levels.length - 1]) {
        let x = above.x;
        for (const node of source.children(above.node)) {
          const box = { node, x, width: source.weight(node) * scale };
          if (!(box.width >= NARROWEST)) break;
          level.push(box);
          x += box.width;
        }
      }
      if (!level.length) break;
      levels.push(level);
    }
    return levels;
  }

  #draw() {
    const { surface } = this;
    const source = this.#source;
    if (!source || !surface.clear()) return;
    const top = this.element.scrollTop;
    const end = Math.ceil((top + surface.height) / LEVEL_HEIGHT);
    this.#levels = this.#layOut(source, end + LEVELS_AHEAD);
    const height = (this.#levels.length + 1) * LEVEL_HEIGHT;
    this.#spacer.style.height = `${Math.max(height - surface.height, 0)}px`;
    for (let depth = Math.floor(top / LEVEL_HEIGHT); depth < end; depth++)
      for (const box of this.#levels[depth] ?? [])
        this.#paint(source, box, depth * LEVEL_HEIGHT - top);
  }

  /**
   * @param {FlameSource<N>} source
   * @param {{node: N, x: number, width: number}} box
   * @param {number} y
   */
  #paint(source, { node, x, width }, y) {
    const { pen } = this.surface;
    const selected = node === source.selected;
    const faded = !selected && (source.faded(node) || node.depth < source.zoom.depth);
    const inner = width > 3 ? width - 1 : width - 0.3;
    pen.globalAlpha = faded ? 0.28 : 1;
    pen.fillStyle = selected ? theme.accent : source.color(node);
    pen.fillRect(x, y, inner, LEVEL_HEIGHT - 1);
    if (width <= 20) return;
    pen.globalAlpha = faded ? 0.6 : 1;
    pen.fillStyle = selected ? theme.paper : theme.ink;
    const label = shortName(source.label(node), width / LETTER_WIDTH);
    this.surface.label(label, x, y + LEVEL_HEIGHT / 2, inner);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const source = this.#source;
    if (!source || event.ctrlKey || event.metaKey || event.altKey) return;
    const node = source.selected ?? source.zoom;
    const level = this.#levels[node.depth] ?? [];
    const [heaviest] = source.children(node);
    const at = level.findIndex((box) => box.node === node);
    /** @type {Record<string, N | undefined>} */
    const moves = {
      ArrowUp: node.parent,
      ArrowDown: heaviest,
      ArrowLeft: level[at - 1]?.node,
      ArrowRight: level[at + 1]?.node,
    };
    const next = moves[event.key];
    if (event.key === 'Enter') source.zoomTo(node);
    else if (event.key === 'Backspace') source.zoomTo(source.zoom.parent ?? source.zoom);
    else if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    if (!next) return;
    const [y, { scrollTop, clientHeight }] = [next.depth * LEVEL_HEIGHT, this.element];
    this.element.scrollTop = Math.max(Math.min(scrollTop, y), y + LEVEL_HEIGHT - clientHeight);
    source.select(next);
  }
}
