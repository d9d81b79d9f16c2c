// Every function, in one table that sorts by any figure.
import { fill, h, toolbar } from '../widgets/dom.js';
import { functionName } from '../widgets/names.js';
import { Table, amountCell, cell, figureWidth, row, shareCell } from '../widgets/table.js';
import { quantity } from '../model/format.js';
import { heaviestFirst } from '../model/sorted.js';

/** @import {App, Panel} from '../app.js' */

/**
 * @param {App} app
 * @returns {Panel}
 */
export function functionsPanel(app) {
  const { profile, data } = app;
  /** @type {Int32Array} */
  let rows = new Int32Array();
  const showsCalls = () => data.hasCalls && !app.selection.filtered;
  const order = () => {
    const { sort } = app.state;
    return sort === 'total' || (sort === 'calls' && showsCalls()) ? sort : 'self';
  };
  const table = new Table({
    label: 'Functions',
    row(index) {
      const func = rows[index];
      const { unit, total: whole, functions } = app.selection;
      const [self, total] = [functions.self[func], functions.total[func]];
      return row(
        amountCell('self', self, unit),
        shareCell(self, self, whole),
        data.hasTotals && amountCell('total', total, unit),
        data.hasTotals && shareCell(total, self, whole),
        showsCalls() && amountCell('calls', data.functions.calls[func], 'calls'),
        cell('.name', ...functionName(app, func)),
        cell('.number.dim', profile.origin(func)),
      );
    },
    select: (index) => app.select(rows[index]),
    open: (index) => app.showSource(rows[index]),
  });
  const count = h('span');

  /**
   * @param {string} title
   * @param {ReturnType<typeof order>} key
   * @param {string} width
   */
  function sortable(title, key, width) {
    return {
      title,
      width,
      number: true,
      sort: () => app.set({ sort: key }),
      sorted: order() === key,
    };
  }

  function update() {
    const { found, selection } = app;
    const { listed, functions } = selection;
    rows = found ? listed.filter((func) => found[func]) : listed.slice();
    const figures = order() === 'total' ? functions.total : data.functions.calls;
    if (order() !== 'self') rows = heaviestFirst(rows, figures);
    const width = figureWidth(selection.total, selection.unit);
    const share = { title: '%', width: '100px', number: true };
    table.setColumns([
      sortable('Self', 'self', width),
      share,
      data.hasTotals && sortable('Total', 'total', width),
      data.hasTotals && share,
      showsCalls() && sortable('Calls', 'calls', figureWidth(1e9)),
      { title: 'Function', width: 'minmax(200px, 1fr)' },
      { title: 'Where', width: 'minmax(0, min(180px, 17%))', number: true },
    ]);
    table.setRows(rows.length, rows.indexOf(app.state.func), app.whyEmpty);
    fill(count, quantity(rows.length, 'functions'));
  }

  const advice = h('span.advice', {}, 'Self includes inlined code. Double-click for the source');
  return {
    element: h('div.panel', {}, toolbar(count, advice), table.element),
    update,
    focus: () => table.element.focus(),
  };
}
