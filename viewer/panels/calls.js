// The chart of calls, over a table of the same calls with their arguments and results.
import { CallsChart } from './calls-chart.js';
import { button, clamp, facts, fill, h, link, toolbar } from '../widgets/dom.js';
import { splitter } from '../widgets/splitter.js';
import { Table, amountCell, cell, row } from '../widgets/table.js';
import { callStrings } from '../model/call-strings.js';
import { TIME, grouped, moment, printable, quantity } from '../model/format.js';

/** @import {App, Panel} from '../app.js' */
/** @import {Calls} from '../model/tools.js' */

/** @implements {Panel} */
export class CallsPanel {
  /** @type {number[]} */
  #rows = [];
  #count = h('span');
  #whole = h('p.whole-call', { role: 'status' });
  #shown = { filter: '', range: '', item: -1 };

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const calls = (this.calls = /** @type {Calls} */ (app.data.calls));
    this.unit = calls.timed ? TIME : 'calls';
    this.chart = new CallsChart(
      app,
      calls,
      (call) => this.#text(call),
      (call) => this.#tooltip(call),
    );
    this.table = new Table({
      label: 'Calls',
      row: (index) => this.#row(this.#rows[index]),
      select: (index) => app.set({ item: this.#rows[index] }),
      open: (index) => this.chart.zoomTo(this.#rows[index]),
    });
    const longest = calls.results.reduce((most, id) => Math.max(most, calls.texts[id].length), 0);
    this.strings = callStrings(app.profile, calls);
    this.hasStrings = this.strings.some(Boolean);
    this.table.setColumns([
      { title: calls.timed ? 'Start' : 'Number', width: '14ch', number: true },
      { title: calls.timed ? 'Duration' : 'Calls in it', width: '11ch', number: true },
      { title: 'Call', width: 'minmax(130px, 2fr)' },
      this.hasStrings && { title: 'Path or text', width: 'minmax(200px, 3fr)' },
      { title: 'Result', width: `minmax(0, ${clamp(longest + 5, 14, 36)}ch)` },
      { title: 'Called from', width: 'minmax(0, min(200px, 20%))', number: true },
    ]);
    const bar = toolbar(
      button('Zoom in', () => this.press('+'), '+'),
      button('Zoom out', () => this.press('-'), '-'),
      button('Reset zoom', () => this.press('0'), '0'),
      this.#count,
      h('span.advice', {}, 'Drag to pan, Ctrl and the wheel to zoom, double-click to fit a call'),
    );
    this.element = h(
      'div.panel.split',
      {},
      bar,
      this.chart.element,
      splitter(),
      this.table.element,
      this.#whole,
    );
  }

  focus() {
    this.table.element.focus();
  }

  subject() {
    const func = this.calls.func[this.app.state.item];
    return func === undefined ? undefined : { func };
  }

  /** @param {string} key */
  press(key) {
    const { chart } = this;
    if (key === '+' || key === '=') chart.zoom(0.5);
    else if (key === '-') chart.zoom(2);
    else if (key === '0') this.app.set({ zoom: [] });
    else if (key === 'ArrowLeft') chart.pan(-0.2);
    else if (key === 'ArrowRight') chart.pan(0.2);
    else if (key === 'Enter' && document.activeElement === chart.element)
      chart.zoomTo(this.app.state.item);
    else if (key === 'Escape' && this.app.state.item >= 0) this.app.set({ item: -1 });
    else return false;
    return true;
  }

  update() {
    const { from, to, threads, search, item, focus, zoom } = this.app.state;
    const range = `${from} ${to}`;
    if (this.#shown.range && range !== this.#shown.range && zoom.length)
      return this.app.set({ zoom: [] });
    const filter = `${range} ${threads} ${focus} ${search}`;
    if (filter !== this.#shown.filter) this.#filter();
    const moved = item !== this.#shown.item;
    this.#shown = { filter, range, item };
    this.#count.textContent = quantity(this.#rows.length, 'calls');
    this.table.setRows(this.#rows.length, this.#rows.indexOf(item));
    this.#whole.hidden = !(item in this.calls.func);
    fill(this.#whole, !this.#whole.hidden && this.#text(item));
    this.chart.draw();
    if (moved && item in this.calls.func) this.chart.reveal(item);
  }

  /** The search also looks in arguments and results. */
  #filter() {
    const { calls, app } = this;
    const { from, to, threads, search, focus } = app.state;
    const { found } = app;
    const wanted = search.trim().toLowerCase();
    const escaped = wanted.replace(/["\\]/g, '\\$&');
    const says = (/** @type {string} */ text) => text.includes(wanted) || text.includes(escaped);
    const said = found ? calls.texts.map((text) => says(text.toLowerCase())) : [];
    /** For each instance, the depth of the call in focus that is under way. */
    const inFocus = calls.instances.map(() => Infinity);
    this.#rows = [];
    const kept = new Uint8Array(calls.func.length);
    this.chart.wanted = found || focus >= 0 ? kept : undefined;
    calls.func.forEach((func, call) => {
      const [instance, depth] = [calls.instance[call], calls.depth[call]];
      if (depth <= inFocus[instance]) inFocus[instance] = func === focus ? depth : Infinity;
      if (focus >= 0 && depth < inFocus[instance]) return;
      const inValues = said[calls.args[call]] || said[calls.results[call]];
      if (found && !found[func] && !inValues && !says(this.strings[call].toLowerCase())) return;
      kept[call] = 1;
      if (from >= 0 && (calls.start[call] >= to || calls.start[call] + calls.length[call] < from))
        return;
      if (!threads.length || threads.includes(calls.instances[instance].thread))
        this.#rows.push(call);
    });
  }

  /** @param {number} call Its function, without a C++ parameter list. */
  #name(call) {
    return this.app.profile.names[this.calls.func[call]].replace(/(?<=.)\([^()]*\)( const)?$/, '');
  }

  /** @param {number} call */
  #args(call) {
    return printable(this.calls.texts[this.calls.args[call]]);
  }

  /** @param {number} call */
  #ending(call) {
    const { texts, outcome, results } = this.calls;
    const [how, values] = [texts[outcome[call]], printable(texts[results[call]])];
    return how === 'return' ? values && `= ${values}` : `[${how}]`;
  }

  /** @param {number} call */
  #text(call) {
    return `${this.#name(call)}(${this.#args(call)}) ${this.#ending(call)}`;
  }

  /**
   * The strings among its values. They say most about a call, and other values would hide them.
   * @param {number} call
   */
  #stringsCell(call) {
    const strings = printable(this.strings[call]);
    const element = cell('.strings', strings);
    element.title = strings;
    return element;
  }

  /** @param {number} call */
  #start(call) {
    const start = this.calls.start[call];
    return this.calls.timed ? moment(start, start < 1e9 ? 100 : 1000) : grouped(start);
  }

  /** @param {number} call */
  #tooltip(call) {
    const { calls } = this;
    const ending = this.#ending(call).replace(/^= /, '');
    return [
      h('strong', {}, this.app.profile.names[calls.func[call]]),
      facts(
        ['Arguments', this.#args(call) || 'none'],
        !!ending && ['Result', ending],
        [calls.timed ? 'Start' : 'Number', this.#start(call)],
        ['Length', quantity(calls.length[call], this.unit)],
      ),
    ];
  }

  /** @param {number} call */
  #row(call) {
    const { calls, app } = this;
    const location = calls.location[call];
    const site = location < 0 ? undefined : app.profile.framesAt(location)[0];
    const args = h('span.dim', {}, `(${this.#args(call)})`);
    const name = cell(
      '.name',
      h('span.function', { title: this.#args(call) }, this.#name(call), args),
    );
    name.style.setProperty('--depth', String(Math.min(calls.depth[call], 24) * 0.7));
    const from =
      site &&
      link(
        app.profile.place(site.file, site.line) || site.name,
        () => app.showSource(site.owner, site),
        site.name,
      );
    const result = cell('.result', this.#ending(call));
    result.title = this.#ending(call);
    return row(
      cell('.number.dim', this.#start(call)),
      amountCell('length', calls.length[call], this.unit),
      name,
      this.hasStrings && this.#stringsCell(call),
      result,
      cell('.number.dim', from ?? 'the host'),
    );
  }
}
