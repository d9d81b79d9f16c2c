// The differential flame graph, over a table of the functions that changed.
import { button, choice, facts, fill, h, swatch, toolbar } from '../widgets/dom.js';
import { FlameGraph } from '../widgets/flame.js';
import { splitter } from '../widgets/splitter.js';
import { Table, amountCell, cell, row } from '../widgets/table.js';
import { changeColor } from '../widgets/theme.js';
import { Comparison, pathOf } from '../model/diff.js';
import { amount, printable, quantity, signed } from '../model/format.js';

/** @import {App, Panel} from '../app.js' */
/** @import {DiffNode} from '../model/diff.js' */
/** @import {ColumnSpec} from '../widgets/table.js' */
/** @import {Profile} from '../model/profile.js' */

/** @param {number[]} pair */
function growth([old, now]) {
  if (!old !== !now) return now ? 'new' : 'gone';
  const change = old ? (100 * (now - old)) / old : 0;
  if (change >= 1000) return `×${amount(now / old)}`;
  return `${change < 0 ? '−' : '+'}${Math.abs(change).toFixed(2)}%`;
}

/**
 * @param {number[]} pair
 * @param {string} unit
 */
function describe(pair, unit) {
  return `${amount(pair[0], unit)} → ${quantity(pair[1], unit)} (${growth(pair)})`;
}

/** @param {number[]} pair */
const tone = ([old, now]) => (now > old ? '.worse' : now < old ? '.better' : '');

/** @implements {Panel} */
export class DiffPanel {
  /** @type {FlameGraph<DiffNode>} */
  #graph = new FlameGraph('Differential flame graph. The table below has the changes as text.');
  #summary = h('span');
  #legend = h('span.advice');
  #key = '';
  /** @type {Comparison['changes']} */
  #rows = [];

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.profiles = [/** @type {Profile} */ (app.before), app.profile];
    this.comparison = this.#compare();
    const [old, now] = this.profiles.map(({ data }) => printable(data.file));
    /** @type {[boolean, string][]} */
    const sides = [
      [true, `Old: ${old}`],
      [false, `New: ${now}`],
    ];
    this.side = choice('Widths', sides, (inverted) => app.set({ inverted, zoom: [] }));
    this.reset = button('Reset zoom', () => app.set({ zoom: [] }), 'Esc');
    this.table = new Table({
      label: 'Changes in self',
      row: (index) => this.#row(this.#rows[index]),
      select: (index) => this.#select(this.#rows[index].name),
      open: () => app.state.func >= 0 && app.showSource(app.state.func),
    });
    const bar = toolbar(this.side.element, this.reset, this.#summary, this.#legend);
    this.element = h(
      'div.panel.split',
      {},
      bar,
      this.#graph.element,
      splitter(),
      this.table.element,
    );
  }

  focus() {
    this.#graph.element.focus();
  }

  #compare() {
    const { metric, inline, focus } = this.app.state;
    this.#key = `${metric} ${inline} ${focus}`;
    return new Comparison(this.profiles, metric, inline, focus);
  }

  /**
   * @param {string} name
   * @param {DiffNode} [node]
   */
  #select(name, node) {
    const func = this.app.profile.names.indexOf(name);
    const item = func < 0 ? (this.comparison.ids.get(name) ?? -1) : -1;
    this.app.set({ func, item, node: node ? pathOf(node) : [], file: -1, line: 0, offset: -1 });
  }

  /** The name that is selected, which may be that of a function that is gone. */
  get #name() {
    const { state, profile } = this.app;
    return profile.names[state.func] ?? this.comparison.names[state.item] ?? '';
  }

  /** @param {string} key */
  press(key) {
    const { func, item, search, zoom } = this.app.state;
    const clears = key === 'Escape' && func < 0 && item >= 0 && !search && !zoom.length;
    if (clears) this.#select('');
    return clears;
  }

  update() {
    const { state, selection } = this.app;
    if (this.#key !== `${state.metric} ${state.inline} ${state.focus}`)
      this.comparison = this.#compare();
    const { root, changes } = this.comparison;
    const wanted = state.search.trim().toLowerCase();
    const matches = (/** @type {{name: string}} */ { name }) => name.toLowerCase().includes(wanted);
    this.side.show(state.inverted);
    this.reset.disabled = !state.zoom.length;
    fill(
      this.#summary,
      h(`strong${tone(root.total)}`, {}, describe(root.total, selection.unit)),
      (state.from >= 0 || state.threads.length > 0) && h('span.dim', {}, ' over the whole runs'),
      this.comparison.flat && h('span.dim', {}, ' by function, since only one run has stacks'),
    );
    fill(this.#legend, swatch(changeColor(-0.7)), 'less ', swatch(changeColor(0.7)), 'more');
    this.#drawGraph(matches);
    this.#rows = changes.filter(matches);
    /** @type {(title: string, text: (change: Comparison['changes'][number]) => string) => ColumnSpec} */
    const column = (title, text) => {
      const longest = changes.reduce((most, each) => Math.max(most, text(each).length), 8);
      return { title, width: `calc(${longest + 1}ch + 16px)`, number: true };
    };
    this.table.setColumns([
      column('Old self', ({ self }) => amount(self[0], selection.unit)),
      column('New self', ({ self }) => amount(self[1], selection.unit)),
      column('Change', ({ change }) => signed(change, selection.unit)),
      column('%', ({ self }) => growth(self)),
      { title: 'Function', width: 'minmax(200px, 1fr)' },
    ]);
    const selected = this.#rows.findIndex(({ name }) => name === this.#name);
    this.table.setRows(
      this.#rows.length,
      selected,
      changes.length ? undefined : 'No function changed.',
    );
  }

  /** @param {(node: DiffNode) => boolean} matches */
  #drawGraph(matches) {
    const { app, comparison } = this;
    const { unit } = app.selection;
    const side = app.state.inverted ? 0 : 1;
    const last = comparison.find(app.state.node);
    const selected = last.parent && last.name === this.#name ? last : undefined;
    this.#graph.show({
      zoom: comparison.find(app.state.zoom),
      selected,
      children: (node) => comparison.children(node).sort((a, b) => b.total[side] - a.total[side]),
      weight: (node) => node.total[side],
      label: ({ name, total }) => (total[0] === total[1] ? name : `${name}  ${growth(total)}`),
      color: ({ total: [old, now] }) => changeColor((now - old) / Math.max(old, now, 1)),
      faded: (node) => !matches(node) || (!selected && !!this.#name && node.name !== this.#name),
      tooltip: ({ name, self, total }) => [
        h('strong', {}, name),
        facts(['Total', describe(total, unit)], ['Self', describe(self, unit)]),
      ],
      select: (node) => this.#select(node.parent ? node.name : '', node),
      zoomTo: (node) => app.set({ zoom: pathOf(node) }),
    });
  }

  /** @param {Comparison['changes'][number]} change */
  #row({ name, self, change }) {
    const { unit } = this.app.selection;
    return row(
      amountCell('old', self[0], unit),
      amountCell('new', self[1], unit),
      cell(`.number${tone(self)}`, signed(change, unit)),
      cell(`.number${tone(self)}`, growth(self)),
      cell('.name', h('span.function', { title: name }, name)),
    );
  }
}
