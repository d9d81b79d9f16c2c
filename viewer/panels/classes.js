// A managed heap by class.
import { h } from '../widgets/dom.js';
import { Table, amountCell, cell, row, shareCell } from '../widgets/table.js';
import { BYTES, printable } from '../model/format.js';

/** @import {App, Panel} from '../app.js' */
/** @import {Heap} from '../model/tools.js' */

/**
 * @param {App} app
 * @returns {Panel}
 */
export function classesPanel(app) {
  const { classes, liveBytes, walked, allocationsOnly } = /** @type {Heap} */ (app.data.heap);
  let rows = classes;
  const table = new Table({
    label: 'Classes',
    row(index) {
      const each = rows[index];
      return row(
        !allocationsOnly && amountCell('live', each.liveBytes, BYTES),
        !allocationsOnly && shareCell(each.liveBytes, each.liveBytes, liveBytes),
        !allocationsOnly && amountCell('objects', each.liveBlocks, 'objects'),
        !walked && amountCell('bytes', each.bytes, BYTES),
        !walked && amountCell('allocations', each.allocations, 'allocations'),
        cell('.class', printable(each.name)),
      );
    },
  });
  const figure = (/** @type {string} */ title) => ({ title, width: '16ch', number: true });
  table.setColumns([
    ...(allocationsOnly ? [] : ['Live at the end', '%', 'Live objects'].map(figure)),
    ...(walked ? [] : ['Allocated', 'Allocations'].map(figure)),
    { title: 'Class', width: 'minmax(200px, 1fr)' },
  ]);
  return {
    element: h('div.panel', {}, table.element),
    update() {
      const wanted = app.state.search.trim().toLowerCase();
      rows = classes.filter(({ name }) => name.toLowerCase().includes(wanted));
      table.setRows(rows.length, -1);
    },
    focus: () => table.element.focus(),
  };
}
