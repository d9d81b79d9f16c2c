// How much of each source file ran.
import { button, h, toolbar } from '../widgets/dom.js';
import { Table, cell, row, shareCell } from '../widgets/table.js';
import { fileCoverage, nextMissedLine } from '../model/coverage.js';
import { grouped, percent } from '../model/format.js';

/** @import {App, Panel} from '../app.js' */
/** @import {Tally} from '../model/coverage.js' */

/**
 * @param {string} name
 * @param {Tally} tally
 */
function tallyCells(name, { run, all }) {
  const figures = cell(`.number.${name}`, `${grouped(run)} / ${grouped(all)}`);
  return [figures, all ? shareCell(run, 0, all) : cell('')];
}

/**
 * @param {App} app
 * @returns {Panel}
 */
export function coveragePanel(app) {
  const { files, sources } = app.profile;
  const all = fileCoverage(app.data).sort(
    (a, b) =>
      +sources.has(b.file) - +sources.has(a.file) || files[a.file].localeCompare(files[b.file]),
  );
  let rows = all;
  const table = new Table({
    label: 'Coverage',
    row(index) {
      const { file, lines, arms, functions } = rows[index];
      const name = cell(sources.has(file) ? '.file' : '.file.dim', files[file]);
      name.title = files[file];
      const tallies = Object.entries({ lines, arms, functions });
      return row(...tallies.flatMap(([key, tally]) => tallyCells(key, tally)), name);
    },
    select: (index) => app.set({ file: rows[index].file, line: 0 }),
    open: (index) => app.showSource(-1, { file: rows[index].file }),
  });
  table.setColumns([
    ...['Lines', 'Branches', 'Functions'].flatMap((title) => [
      { title, width: '16ch', number: true },
      { title: '%', width: '80px', number: true },
    ]),
    { title: 'File', width: 'minmax(200px, 1fr)' },
  ]);
  const summary = h('span');
  const advice = h('span.advice', {}, 'Of the whole run. Double-click for the source');
  const firstMissed = () => nextMissedLine(app.profile, app.state.file, 0);
  const missed = button('Next missed line', () => app.showSource(-1, firstMissed()), 'm');
  return {
    element: h('div.panel', {}, toolbar(missed, summary, advice), table.element),
    press(key) {
      if (key === 'm') missed.click();
      return key === 'm';
    },
    update() {
      missed.disabled = !firstMissed();
      const wanted = app.state.search.trim().toLowerCase();
      rows = all.filter(({ file }) => files[file].toLowerCase().includes(wanted));
      const run = rows.reduce((sum, { lines }) => sum + lines.run, 0);
      const total = rows.reduce((sum, { lines }) => sum + lines.all, 0);
      summary.textContent = `${grouped(run)} of ${grouped(total)} lines ran (${percent(run, total)})`;
      table.setRows(
        rows.length,
        rows.findIndex(({ file }) => file === app.state.file),
      );
    },
    focus: () => table.element.focus(),
  };
}
