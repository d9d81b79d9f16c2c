// The left half of the source panel: a file, with heat and coverage by line.
import { CHANGED, highlight } from '../widgets/code.js';
import { h } from '../widgets/dom.js';
import { heatCell, largest } from '../widgets/heat.js';
import { Table, amountCell, cell, figureWidth, row } from '../widgets/table.js';
import { lineCoverage, nextMissedLine } from '../model/coverage.js';
import { lineHits, usesCounts } from '../model/heat.js';

/** @import {App} from '../app.js' */
/** @import {LineHits} from '../model/tree.js' */

export class LinesPane {
  #title = h('h3');
  #file = -1;
  #line = 0;
  /** @type {unknown} */
  #selection;
  /** @type {string[] | undefined} */
  #text;
  /** Without the text, the rows are only the lines that have figures. @type {number[]} */
  #numbers = [];
  /** @type {Map<number, LineHits>} */
  #hits = new Map();
  /** @type {ReturnType<typeof lineCoverage>} */
  #coverage = new Map();
  #hottest = 0;
  #showsTotal = false;

  /**
   * @param {App} app
   * @param {(file: number, line: number) => void} choose
   */
  constructor(app, choose) {
    this.app = app;
    this.choose = choose;
    this.table = new Table({
      label: 'Source',
      row: (index) => this.#row(this.#numbers[index]),
      select: (index) => choose(this.#file, this.#numbers[index]),
    });
    this.table.element.classList.add('code');
    this.element = h('section.pane.lines', {}, this.#title, this.table.element);
  }

  /**
   * @param {number} file
   * @param {number} line
   */
  show(file, line) {
    const { selection, data } = this.app;
    const moved = file !== this.#file || line !== this.#line;
    if (file !== this.#file || selection !== this.#selection) this.#load(file);
    this.#line = line;
    this.element.classList.toggle('bare', !this.#text);
    const advice = data.sources ? 'text not found: try --source-dir' : 'text left out: --no-source';
    const path = this.app.profile.files[file];
    const changed = this.app.profile.changed.has(file);
    const remark = !this.#text ? ` (${advice})` : changed ? ` (${CHANGED})` : '';
    this.#title.textContent = file < 0 ? 'Source' : path + remark;
    this.#title.classList.toggle('worse', changed);
    this.#title.title = this.#title.textContent;
    const index = this.#numbers.indexOf(line);
    this.table.setRows(this.#numbers.length, index, 'There is no line information for this code.');
    if (moved) this.table.reveal(Math.max(index, 0));
  }

  /** @param {number} file */
  #load(file) {
    const { selection, data, profile } = this.app;
    this.#file = file;
    this.#selection = selection;
    const hits = lineHits(selection, { file });
    this.#hits = new Map(hits.map((each) => [each.line, each]));
    this.#coverage = lineCoverage(data, file);
    this.#text = profile.lines(file);
    const known = [...new Set([...this.#hits.keys(), ...this.#coverage.keys()])];
    this.#numbers = this.#text?.map((_, i) => i + 1) ?? known.sort((a, b) => a - b);
    this.#hottest = largest(hits.map(({ self, total }) => Math.max(self, total)));
    this.#showsTotal = hits.some(({ self, total }) => self !== total);
    const width = figureWidth(this.#hottest, selection.unit);
    const runs = largest([...this.#coverage.values()].map(({ count }) => count));
    this.table.setColumns([
      this.#showsTotal && {
        title: usesCounts(selection) ? '+ Inlined' : 'Total',
        width: `max(${width}, 12ch)`,
        number: true,
      },
      { title: 'Self', width, number: true },
      this.#coverage.size > 0 && { title: 'Runs', width: figureWidth(runs), number: true },
      { title: 'Line', width: `${String(this.#numbers.at(-1)).length + 3}ch`, number: true },
      { title: '', width: '1fr' },
    ]);
  }

  /** @param {number} func */
  nextHottest(func) {
    const hits = lineHits(this.app.selection, { func }).filter(({ total }) => total);
    const at = hits.findIndex(({ file, line }) => file === this.#file && line === this.#line);
    const next = hits[(at + 1) % hits.length];
    if (next) this.choose(next.file, next.line);
  }

  nextMissed() {
    const next = nextMissedLine(this.app.profile, this.#file, this.#line);
    if (next) this.choose(next.file, next.line);
  }

  /** @param {number} line */
  #row(line) {
    const { selection } = this.app;
    const hits = this.#hits.get(line);
    const covered = this.#coverage.get(line);
    const partly = !!covered?.count && covered.arms.run < covered.arms.all;
    const verdict = !covered ? '' : !covered.count ? '.missed' : partly ? '.partly' : '.covered';
    const number = cell(`.number.line-number${verdict}`, String(line));
    if (partly) number.title = `${covered.arms.run} of ${covered.arms.all} branch arms were taken`;
    const element = row(
      this.#showsTotal && heatCell(selection, 'total', hits?.total ?? 0, this.#hottest),
      heatCell(selection, 'self', hits?.self ?? 0, this.#hottest),
      this.#coverage.size > 0 && (covered ? amountCell('runs', covered.count, 'runs') : cell('')),
      number,
      cell('.text', ...highlight(this.#text?.[line - 1] ?? '')),
    );
    element.classList.toggle('never', verdict === '.missed');
    return element;
  }
}
