// A window of a trace, to step through in both directions.
import { instructionText } from './source-disassembly.js';
import { MemoryPane } from './steps-memory.js';
import { snippet, stackList } from '../widgets/code.js';
import { button, clamp, fill, h, toolbar } from '../widgets/dom.js';
import { splitter } from '../widgets/splitter.js';
import { Table, cell, figureWidth, row } from '../widgets/table.js';
import { grouped, hex, printable } from '../model/format.js';
import { StepWindow } from '../model/window.js';

/** @import {App, Panel} from '../app.js' */
/** @import {Trace} from '../model/tools.js' */

/**
 * @param {string} title
 * @param {{type: string, value: string, changed?: boolean}[]} values
 * @param {(index: number) => string} label
 */
function valueList(title, values, label) {
  const items = values.map(({ type, value, changed }, i) => {
    const bits = type === 'i32' ? 32 : 64;
    const inHex = /^i\d/.test(type) ? ` ${hex(BigInt.asUintN(bits, BigInt(value)))}` : '';
    const parts = [h('span.dim', {}, label(i)), h('span.value', {}, value)];
    return h(
      changed ? 'li.changed' : 'li',
      { title: `${label(i)}: ${type} ${value}${inHex}` },
      ...parts,
    );
  });
  const list = items.length ? h('ul.values', {}, ...items) : h('p.faint', {}, 'none');
  return h('section', { 'aria-label': title }, h('h2', {}, title), list);
}

/** @implements {Panel} */
export class StepsPanel {
  #state = h('div.step-state');
  #row = -1;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const trace = (this.trace = /** @type {Trace} */ (app.data.trace));
    this.window = new StepWindow(trace);
    const { rows } = this.window;
    this.table = new Table({
      label: 'Steps',
      row: (index) => this.#line(index),
      select: (index) => this.#go(index),
      press: (key) => (key === 'ArrowUp' || key === 'ArrowDown') && this.press(key),
      open: (index) => app.showSource(this.#frame(index).owner, this.#frame(index)),
    });
    this.table.element.classList.add('steps');
    this.table.setColumns([
      { title: 'Step', width: figureWidth(trace.first + rows), number: true },
      { title: 'Function', width: 'minmax(0, 0.7fr)' },
      { title: 'Instruction', width: 'minmax(0, 1.2fr)' },
      { title: 'Values', width: 'minmax(0, 1.1fr)' },
    ]);
    this.memory = new MemoryPane(app, this.window, (index) => this.#go(index));
    this.slider = /** @type {HTMLInputElement} */ (
      h('input', { type: 'range', min: 0, max: rows, 'aria-label': 'Step' })
    );
    this.slider.addEventListener('input', () => this.#go(this.slider.valueAsNumber));
    const span = `${grouped(trace.first)} to ${grouped(trace.first + rows - 1)}`;
    const bar = toolbar(
      button('Back', () => this.#go(this.#row - 1), '↑'),
      button('Forward', () => this.#go(this.#row + 1), '↓'),
      button('Over', () => this.press('ArrowRight'), '→, or ← backwards'),
      button('Out', () => this.press('o'), 'o, or u backwards'),
      this.slider,
      h(
        'span.advice',
        { title: '--steps chooses another window' },
        `Steps ${span} of ${grouped(trace.length)}`,
      ),
    );
    const panes = h(
      'div.panes',
      {},
      h('section.pane.wider', {}, this.table.element),
      splitter(),
      h('section.pane.state', {}, this.#state, splitter(), this.memory.element),
    );
    this.element = h('div.panel', {}, bar, panes);
  }

  focus() {
    this.table.element.focus();
  }

  subject() {
    return this.#frame(Math.min(this.#row, this.window.rows - 1));
  }

  /** @param {number} index One past the last row stands for the state after the last step. */
  #go(index) {
    this.app.set({ item: this.trace.first + clamp(index, 0, this.window.rows) });
  }

  /** @param {number} index */
  #frame(index) {
    return this.app.profile.framesAt(this.trace.location[index])[0];
  }

  /** @param {string} key */
  press(key) {
    const depth = this.trace.depth[this.#row] ?? Infinity;
    /** @type {Record<string, [number, number] | undefined>} */
    const moves = {
      ArrowUp: [-1, Infinity],
      ArrowDown: [1, Infinity],
      ArrowLeft: [-1, depth],
      ArrowRight: [1, depth],
      u: [-1, depth - 1],
      o: [1, depth - 1],
    };
    const move = moves[key];
    if (move) this.#go(this.window.nextAtDepth(this.#row, ...move));
    else if (key === 'n') this.#go(this.#nextFound());
    return !!move || key === 'n';
  }

  /** The next step that enters a function which the search found, going round at the end. */
  #nextFound() {
    const { found, profile } = this.app;
    const { rows } = this.window;
    for (let i = 1; found && i < rows; i++) {
      const index = (this.#row + i) % rows;
      if (this.trace.fresh[index] && found[profile.owner[this.trace.location[index]]]) return index;
    }
    return this.#row;
  }

  update() {
    const { trace, app } = this;
    const { rows } = this.window;
    const { item } = app.state;
    const index = clamp(item >= 0 ? item - trace.first : trace.chosen ? 0 : rows - 1, 0, rows);
    this.table.setRows(rows, Math.min(index, rows - 1));
    if (index === this.#row) return;
    this.#row = index;
    this.table.reveal(this.table.selected);
    this.slider.value = String(index);
    this.memory.show(index);
    const globalName = (/** @type {number} */ i) => printable(trace.globalNames[i]) || String(i);
    const globals = valueList('Globals', this.window.globals(index), globalName);
    if (index === rows) {
      fill(this.#state, h('h2', {}, `After step ${grouped(trace.first + rows - 1)}`), globals);
      return;
    }
    const frames = app.profile.framesAt(trace.location[index]);
    const effects = printable(trace.texts[trace.effects[index]].trim().replaceAll('\n', '; '));
    fill(
      this.#state,
      h('h2', {}, `Before step ${grouped(trace.first + index)}`),
      h('p.instruction', {}, ...instructionText(trace.texts[trace.text[index]])),
      h(effects.includes('trap: ') ? 'p.effects.worse' : 'p.effects', { title: effects }, effects),
      frames.map((frame) => snippet(app, frame, 2)).find(Boolean),
      this.#variables(index),
      valueList('Operands', this.window.operands(index), (i) => (i ? `top−${i}` : 'top')),
      valueList('Locals', this.window.locals(index), String),
      globals,
      h('h2', {}, 'Call stack'),
      stackList(app, [...frames, ...app.profile.frames(trace.callers[index])], Infinity),
    );
  }

  /** @param {number} index */
  #variables(index) {
    const { window, trace } = this;
    const status = h('p.dim', { role: 'status' });
    const items = window.sourceVariables(index).map((variable) => {
      const { name, type, value, changed, address, size = 0, local } = variable;
      const follow = () => {
        const writer =
          address === undefined
            ? window.lastSet(local ?? -1, index)
            : window.lastWrite(address, size, index);
        if (writer >= 0) this.#go(writer);
        else fill(status, `No earlier step ${trace.first ? 'of this window ' : ''}wrote ${name}.`);
      };
      const stored = address !== undefined || local !== undefined;
      const shown = stored
        ? h('button.value', { title: 'Go to the step that wrote it' }, value)
        : h('span.value', {}, value);
      if (stored) shown.addEventListener('click', follow);
      return h(changed ? 'li.changed' : 'li', { title: type }, h('span.dim', {}, name), shown);
    });
    if (!items.length) return undefined;
    const list = h('ul.values', {}, ...items);
    return h('section', { 'aria-label': 'Variables' }, h('h2', {}, 'Variables'), list, status);
  }

  /** @param {number} index */
  #line(index) {
    const { trace, app } = this;
    const { texts } = trace;
    const func = app.profile.owner[trace.location[index]];
    const name = cell(
      trace.fresh[index] ? '.name' : '.name.faint',
      h('span.function', { title: `Depth ${trace.depth[index]}` }, app.profile.names[func]),
    );
    const [inputs, outputs] = [texts[trace.inputs[index]], texts[trace.outputs[index]]];
    const element = row(
      cell('.number.step.dim', grouped(trace.first + index)),
      name,
      cell('.instruction', ...instructionText(texts[trace.text[index]])),
      cell('.flow', inputs, outputs && h('span.dim', {}, ' → '), outputs),
    );
    element.classList.toggle('related', !!app.found?.[func]);
    element.classList.toggle('entry', !!trace.fresh[index]);
    element.classList.toggle('worse', texts[trace.effects[index]].includes('trap: '));
    return element;
  }
}
