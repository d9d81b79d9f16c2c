// The right half of the source panel: a function's instructions, with their heat.
import { h } from '../widgets/dom.js';
import { heatCell, largest } from '../widgets/heat.js';
import { Table, amountCell, cell, figureWidth, row } from '../widgets/table.js';
import { hex, printable } from '../model/format.js';
import { codeOf, instructionAt, instructionHits } from '../model/heat.js';

/** @import {App} from '../app.js' */

const DEEPEST_INDENT = 6;

/**
 * An instruction, with its opcode set off from its immediates.
 * @param {string} text
 */
export function instructionText(text) {
  const [, opcode, rest] = /** @type {string[]} */ (printable(text).match(/^(\S*)(.*)/s));
  const control = /^(br|call|return|if|else|loop|block|end|unreachable|t[hr]|catch)/.test(opcode);
  return [h(control ? 'span.keyword' : 'span', {}, opcode), h('span.literal', {}, rest)];
}

export class DisassemblyPane {
  #title = h('h3');
  #func = -2;
  /** @type {unknown} */
  #selection;
  #rows = { first: 0, count: 0 };
  /** @type {ReturnType<typeof instructionHits>} */
  #hits = { self: new Float64Array(), total: new Float64Array() };
  #hottest = 0;
  #showsTotal = false;
  #place = { file: -1, line: 0, offset: -1 };

  /**
   * @param {App} app
   * @param {(offset: number, place: {file: number, line: number}) => void} choose
   */
  constructor(app, choose) {
    this.app = app;
    this.table = new Table({
      label: 'Disassembly',
      row: (index) => this.#row(index),
      select: (index) =>
        choose(app.data.code.offset[this.#rows.first + index], this.#placeOf(index)),
    });
    this.table.element.classList.add('code');
    this.element = h('section.pane.disassembly', {}, this.#title, this.table.element);
  }

  /**
   * @param {number} func
   * @param {number} file
   * @param {number} line
   * @param {number} offset
   */
  show(func, file, line, offset) {
    const { profile, selection } = this.app;
    const old = this.#place;
    const moved = func !== this.#func || file !== old.file || line !== old.line;
    if (func !== this.#func || selection !== this.#selection) this.#load(func);
    this.#place = { file, line, offset };
    this.#title.textContent = func < 0 ? 'Disassembly' : `Disassembly of ${profile.names[func]}`;
    const selected = offset < 0 ? -1 : instructionAt(profile, this.#rows, offset);
    this.table.setRows(this.#rows.count, selected, this.#whyEmpty(func));
    if (moved && selected < 0) this.table.reveal(this.#hottestOnLine());
  }

  /** @param {number} func */
  #whyEmpty(func) {
    if (func < 0) return 'Choose a line that ran to see its instructions.';
    const kind = this.app.profile.kind(func);
    if (kind !== 'wasm') return `This is ${kind} code, so it has no wasm instructions.`;
    return 'The page does not hold this code; `wasmscope report --function NAME` shows it.';
  }

  /** @param {number} func */
  #load(func) {
    const { profile, selection, data } = this.app;
    this.#func = func;
    this.#selection = selection;
    const { first, count } = (this.#rows = codeOf(profile, func));
    this.#hits = instructionHits(selection, func);
    this.#hottest = largest(this.#hits.total);
    this.#showsTotal = this.#hits.total.some((total, i) => total !== this.#hits.self[i]);
    const width = figureWidth(this.#hottest, selection.unit);
    const runs = largest(data.code.count.subarray(first, first + count));
    const last = hex(data.code.offset[first + count - 1] ?? 0);
    this.table.setColumns([
      this.#showsTotal && { title: 'Total', width, number: true },
      { title: 'Self', width, number: true },
      this.#showsRuns() && { title: 'Runs', width: figureWidth(runs), number: true },
      { title: 'Offset', width: `${Math.max(last.length, 6) + 2}ch`, number: true },
      { title: 'Line', width: '7ch', number: true },
      { title: '', width: '1fr' },
    ]);
  }

  /** Where the unit is instructions, the weight says how often each ran. */
  #showsRuns() {
    return this.app.data.hasCounts && this.app.selection.unit !== 'instructions';
  }

  /**
   * The innermost frame of an instruction that is in the file on show, or else its outermost.
   * @param {number} index
   */
  #placeOf(index) {
    const { code, sites } = this.app.data;
    const site = code.site[this.#rows.first + index];
    let frame = sites.first[site];
    while (frame + 1 < sites.first[site + 1] && sites.file[frame] !== this.#place.file) frame++;
    const { file } = this.#place;
    return { file: sites.line[frame] ? sites.file[frame] : file, line: sites.line[frame] };
  }

  /** @param {number} index */
  #onLine(index) {
    const { code, sites } = this.app.data;
    const { file, line } = this.#place;
    const site = code.site[this.#rows.first + index];
    for (let frame = sites.first[site]; line && frame < sites.first[site + 1]; frame++)
      if (sites.line[frame] === line && sites.file[frame] === file) return true;
    return false;
  }

  #hottestOnLine() {
    const { total } = this.#hits;
    let best = -1;
    for (let i = 0; i < total.length; i++)
      if (this.#onLine(i) && (best < 0 || total[i] > total[best])) best = i;
    return best < 0 ? total.indexOf(this.#hottest) : best;
  }

  /** @param {number} index */
  #row(index) {
    const { selection, data, profile } = this.app;
    const { code } = data;
    const at = this.#rows.first + index;
    const { file, line } = this.#placeOf(index);
    const number = cell('.number.line-number', line ? String(line) : '');
    number.title = profile.place(file, line);
    const runs = code.count[at];
    const element = row(
      this.#showsTotal && heatCell(selection, 'total', this.#hits.total[index], this.#hottest),
      heatCell(selection, 'self', this.#hits.self[index], this.#hottest),
      this.#showsRuns() && (runs < 0 ? cell('') : amountCell('runs', runs, 'runs')),
      cell('.number.offset.dim', hex(code.offset[at])),
      number,
      cell(
        '.text',
        ' '.repeat(Math.min(code.nesting[at], DEEPEST_INDENT)),
        ...instructionText(code.texts[code.text[at]]),
        code.texts[code.arms[at]] && h('span.comment', {}, `  ${code.texts[code.arms[at]]}`),
      ),
    );
    element.classList.toggle('related', this.#onLine(index));
    element.classList.toggle('never', data.hasCounts && runs === 0);
    return element;
  }
}
