// A table of any length that keeps only its visible rows in the document.
import { clamp, h, patch } from './dom.js';
import { amount, percent } from '../model/format.js';

/** @import {Child} from './dom.js' */

export const ROW_HEIGHT = 20;
const SPARE_ROWS = 6;

/**
 * @typedef {object} ColumnSpec
 * @property {string} title
 * @property {string} width As a grid track.
 * @property {boolean} [number]
 * @property {() => void} [sort]
 * @property {boolean} [sorted]
 */

/**
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {string} [role]
 * @property {(index: number) => HTMLElement} row
 * @property {(index: number, event?: MouseEvent) => void} [select]
 * @property {(index: number) => void} [open] On a double click, or Enter.
 * @property {(key: string) => boolean} [press] Comes before the table's own keys.
 */

let tables = 0;

export class Table {
  count = 0;
  selected = -1;
  #id = `table${tables++}`;
  #head = h('div.head', { role: 'row' });
  #body = h('div.rows', { role: 'rowgroup' });
  #empty = h('p.empty');
  /** A row to scroll to, once the table has a size. */
  #wanted = { index: -1, centre: false };
  /** The index of the first row in the document. */
  #first = 0;

  /** @param {TableOptions} options */
  constructor(options) {
    this.options = options;
    const attributes = {
      role: options.role ?? 'grid',
      tabindex: 0,
      'aria-label': options.label,
      scroll: () => this.draw(),
      keydown: (/** @type {KeyboardEvent} */ event) => this.#press(event),
      click: (/** @type {MouseEvent} */ event) => this.#click(event),
      mousedown: (/** @type {MouseEvent} */ event) => event.detail > 1 && event.preventDefault(),
    };
    this.element = h('div.table', attributes, this.#head, this.#body, this.#empty);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** @param {(ColumnSpec | false)[]} all */
  setColumns(all) {
    const columns = all.filter((column) => !!column);
    this.element.style.setProperty('--columns', columns.map((column) => column.width).join(' '));
    const cells = columns.map(({ title, number, sort, sorted }) =>
      h(
        number ? 'span.number' : 'span',
        { role: 'columnheader', 'aria-sort': sorted ? 'descending' : undefined },
        sort ? h('button.link', { click: sort }, title) : title,
      ),
    );
    patch(this.#head, ...cells);
  }

  /**
   * @param {number} count
   * @param {number} selected
   * @param {string} [ifEmpty]
   */
  setRows(count, selected, ifEmpty = 'Nothing matches.') {
    if (selected !== this.selected && selected >= 0) this.#wanted.index = selected;
    this.count = count;
    this.selected = selected;
    this.#empty.textContent = ifEmpty;
    this.#empty.hidden = count > 0;
    this.element.ariaRowCount = String(count + 1);
    this.#body.style.height = `${count * ROW_HEIGHT}px`;
    this.draw();
  }

  /**
   * Scrolls a row to the middle, unless it is in sight.
   * @param {number} index
   */
  reveal(index) {
    this.#wanted = { index, centre: true };
    this.draw();
  }

  #scrollToWanted() {
    const { index, centre } = this.#wanted;
    const { element } = this;
    if (index < 0 || !element.clientHeight) return;
    const top = index * ROW_HEIGHT;
    const room = element.clientHeight - this.#head.offsetHeight - ROW_HEIGHT;
    const margin = centre ? Math.min(2 * ROW_HEIGHT, room / 2) : 0;
    const nearest = clamp(element.scrollTop, top - room + margin, top - margin);
    const far =
      Math.abs(nearest - element.scrollTop) > 2 * ROW_HEIGHT || (centre && !element.scrollTop);
    element.scrollTop = far ? top - room / 2 : nearest;
    this.#wanted = { index: -1, centre: false };
  }

  draw() {
    this.#scrollToWanted();
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = Math.min(
      Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS,
      this.count,
    );
    const rows = [];
    for (let index = first; index < end; index++) {
      const row = this.options.row(index);
      row.id = `${this.#id}-${index}`;
      row.ariaRowIndex = String(index + 2);
      row.ariaSelected = String(index === this.selected);
      rows.push(row);
    }
    this.#body.style.paddingTop = `${Math.min(first, this.count) * ROW_HEIGHT}px`;
    this.#shiftTo(first, rows.length);
    patch(this.#body, ...rows);
    this.element.setAttribute('aria-activedescendant', `${this.#id}-${this.selected}`);
  }

  /**
   * An element stays with its row as the table scrolls, and so do the focus and selected text.
   * @param {number} first
   * @param {number} count How many rows are about to be drawn.
   */
  #shiftTo(first, count) {
    const shift = clamp(first - this.#first, -count, this.#body.childElementCount);
    for (let i = 0; i < shift; i++) this.#body.firstChild?.remove();
    for (let i = 0; i > shift; i--) this.#body.prepend(row());
    this.#first = first;
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const row = /** @type {Element} */ (event.target).closest('.row');
    const selectingText = row?.contains(getSelection()?.focusNode ?? null) && `${getSelection()}`;
    if (!row || selectingText) return;
    const index = Number(row.ariaRowIndex) - 2;
    const twisty = /** @type {Element} */ (event.target).closest('.twisty');
    if (event.detail === 2 && this.options.open && !twisty) this.options.open(index);
    else this.options.select?.(index, event);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target !== this.element) return;
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2;
    /** @type {Record<string, number>} */
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const move = { ...moves, Home: -Infinity, End: Infinity }[event.key];
    const { press, select, open } = this.options;
    if (press?.(event.key)) event.preventDefault();
    if (event.defaultPrevented || !this.count) return;
    if (move && select) select(clamp(this.selected + move, 0, this.count - 1));
    else if (event.key === 'Enter' && open && this.selected >= 0) open(this.selected);
    else return;
    event.preventDefault();
  }
}

/** @param {(HTMLElement | false)[]} cells */
export function row(...cells) {
  return h('div.row', { role: 'row' }, ...cells);
}

/**
 * @param {string} classes Such as '.number.dim'.
 * @param {Child[]} children
 */
export function cell(classes, ...children) {
  return h(`span${classes}`, { role: 'gridcell' }, ...children);
}

/**
 * A figure that may be rounded; the exact one is in its title.
 * @param {string} name
 * @param {number} value
 * @param {string} unit
 */
export function amountCell(name, value, unit) {
  const element = cell(`.number.${name}${value ? '' : '.faint'}`, amount(value, unit));
  element.title = `${value} ${unit}`;
  return element;
}

/**
 * A percentage over a bar, whose darker part is `self`.
 * @param {number} total
 * @param {number} self
 * @param {number} whole
 */
export function shareCell(total, self, whole) {
  const element = cell('.number.share', percent(total, whole));
  element.style.setProperty('--total', String(whole ? total / whole : 0));
  element.style.setProperty('--self', String(whole ? self / whole : 0));
  return element;
}

/**
 * The width of a column for figures up to `largest`.
 * @param {number} largest
 * @param {string} [unit]
 */
export function figureWidth(largest, unit) {
  return `${Math.max(amount(largest, unit).length, 7) + 2.5}ch`;
}
