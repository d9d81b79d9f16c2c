// The top functions as a plain table, and the details of what is selected.
import { button, facts, h, link, patch } from './widgets/dom.js';
import { functionName, weightFacts } from './widgets/names.js';
import { amount, grouped, percent, printable } from './model/format.js';
import { lineHits } from './model/heat.js';

/** @import {App, Panel} from './app.js' */
/** @import {LineHits} from './model/tree.js' */

const TOP_FUNCTIONS = 50;
const TOP_LINES = 30;

/**
 * @param {string} name
 * @param {number} value
 * @param {string} unit
 */
function figure(name, value, unit) {
  return h(`td.number.${name}`, { title: `${value} ${unit}` }, amount(value, unit));
}

/** @param {string[]} titles The last is of the text. */
function heading(...titles) {
  const cells = titles.map((title, i) =>
    h(i + 1 < titles.length ? 'th.number' : 'th.wide', { scope: 'col' }, title),
  );
  return h('thead', {}, h('tr', {}, ...cells));
}

export class Sidebar {
  #top = /** @type {HTMLTableSectionElement} */ (h('tbody'));
  #empty = h('p.empty');
  #details = h('section.details', { 'aria-label': 'Selection' });
  /** @type {unknown[]} */
  #listed = [];
  /** @type {number[]} */
  #functions = [];

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const table = h('table.plain.top', {}, heading('Self', '%', 'Function'), this.#top);
    const top = h('section.top-functions', {}, h('h2', {}, 'Top functions'), table, this.#empty);
    this.element = h('aside', {}, top, this.#details);
  }

  /** @param {Panel} panel */
  update(panel) {
    const { selection, found, state } = this.app;
    const inputs = [selection, found, state.theme];
    if (inputs.some((input, i) => input !== this.#listed[i])) {
      this.#functions = selection.heaviest(TOP_FUNCTIONS, found ?? selection.functions.self);
      patch(this.#top, ...this.#functions.map((func) => this.#topRow(func)));
      this.#empty.textContent = this.#functions.length ? '' : this.app.whyEmpty;
    }
    this.#listed = inputs;
    // The table is one stop of the Tab key, and the arrows move within it.
    const stop = Math.max(this.#functions.indexOf(state.func), 0);
    this.#functions.forEach((func, i) => {
      this.#top.rows[i].classList.toggle('selected', func === state.func);
      if (i === stop) this.#top.rows[i].tabIndex = 0;
      else if (!this.#top.rows[i].tabIndex) this.#top.rows[i].tabIndex = -1;
    });
    this.#details.hidden = state.func < 0;
    if (state.func >= 0) this.#describe(state.func, panel);
  }

  /** @param {number} func */
  #topRow(func) {
    const { app } = this;
    const { unit, total, functions } = app.selection;
    const self = functions.self[func];
    const share = total ? self / total : 0;
    const choose = () => `${getSelection()}` || app.select(app.state.func === func ? -1 : func);
    const attributes = {
      tabindex: -1,
      click: choose,
      dblclick: () => app.showSource(func),
      mousedown: (/** @type {MouseEvent} */ event) => event.detail > 1 && event.preventDefault(),
      keydown: (/** @type {KeyboardEvent} */ event) =>
        event.key === 'Enter' ? choose() : this.#move(event, func),
    };
    return h(
      'tr',
      attributes,
      figure('self', self, unit),
      h('td.number.share', { style: `--total:${share};--self:${share}` }, percent(self, total)),
      h('td.wide', {}, h('div.name', {}, ...functionName(app, func))),
    );
  }

  /**
   * @param {KeyboardEvent} event
   * @param {number} func Of the row that has the focus.
   */
  #move(event, func) {
    if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    const index = this.#functions.indexOf(func) + (event.key === 'ArrowUp' ? -1 : 1);
    if (!(index in this.#functions)) return;
    this.app.select(this.#functions[index]);
    this.#top.rows[index].focus();
  }

  /**
   * @param {number} func
   * @param {Panel} panel
   */
  #describe(func, panel) {
    const { app } = this;
    const { state, selection, profile, data } = app;
    const tree = state.node.length ? panel.tree?.() : undefined;
    const found = tree?.find(state.node);
    const node = found?.depth === state.node.length ? found : undefined;
    const { self, total } = selection.functions;
    const weights = weightFacts(app, node ?? { self: self[func], total: total[func] });

    const ofNode = (node && tree?.lines(node)) ?? [];
    const lines = ofNode.length
      ? ofNode
      : lineHits(selection, { func }).filter(({ total }) => total);
    const inlined = profile.kind(func) === 'inlined';
    const measured = profile.measured(func) && selection.metric.measured;
    const counted = measured && data.hasCalls && !selection.filtered && !inlined;
    const hint = profile.hints.get(func);
    const focused = state.focus === func;
    patch(
      this.#details,
      h('h2', {}, node ? 'Selected node' : 'Selected function'),
      h('p.selected-name', {}, profile.names[func]),
      facts(
        measured && (data.hasTotals || !!node) && weights[0],
        measured && weights[1],
        !profile.measured(func) && ['Calls', 'not traced'],
        counted && [node ? 'All calls' : 'Calls', grouped(data.functions.calls[func])],
        ['Where', `${profile.origin(func)} (${profile.kind(func)})`],
        !!hint && ['Hint', printable(hint)],
      ),
      h(
        'div.actions',
        {},
        button('Source', () => app.showSource(func), 's'),
        button(focused ? 'Unfocus' : 'Focus', () => app.focusOn(focused ? -1 : func), 'f'),
        data.hasStacks && button('Callers', () => app.set({ view: 'callers', node: [] })),
        data.hasStacks && button('Callees', () => app.set({ view: 'callees', node: [] })),
      ),
      lines.length > 0 &&
        this.#lines(func, lines, node && !ofNode.length ? 'Line, in all calls' : 'Line'),
    );
  }

  /**
   * @param {number} func
   * @param {LineHits[]} lines
   * @param {string} title
   */
  #lines(func, lines, title) {
    const { app } = this;
    const { unit } = app.selection;
    const rows = lines.slice(0, TOP_LINES).map((hits) => {
      const text = printable(
        app.profile.lines(hits.file)?.[hits.line - 1]?.trim().slice(0, 200) ?? '',
      );
      const place = link(app.profile.place(hits.file, hits.line), () => app.showSource(func, hits));
      const where = h('td.wide', { title: text }, place, ' ', h('code.dim', {}, text));
      return h('tr', {}, figure('total', hits.total, unit), figure('self', hits.self, unit), where);
    });
    const more = lines.length - rows.length;
    return h(
      'table.plain.hits',
      {},
      more > 0 && h('caption', {}, `and ${more} lighter lines`),
      heading('Total', 'Self', title),
      h('tbody', {}, ...rows),
    );
  }
}
