// The heap's figures and its chart, over the sites that allocated.
import { HeapChart } from './heap-chart.js';
import { stackList } from '../widgets/code.js';
import { choice, fill, h, swatch, toolbar } from '../widgets/dom.js';
import { splitter } from '../widgets/splitter.js';
import { Table, amountCell, cell, figureWidth, row, shareCell } from '../widgets/table.js';
import { BYTES, TIME, amount, grouped, hex, quantity } from '../model/format.js';

/** @import {App, Panel} from '../app.js' */
/** @import {Frame} from '../model/profile.js' */
/** @import {Heap} from '../model/tools.js' */

/** Positions among the metrics, as in ws_heap_metric. */
const [TOTAL, ALLOCATIONS, PEAK, LIVE, LIVE_BLOCKS, SHORT_LIVED, GROWTH] = [0, 1, 2, 3, 4, 5, 6];

/** Many programs allocate all through one such function, which tells no site from another. */
const WRAPPER = /^[^(<]*alloc(?![a-z])/i;

/**
 * @param {string} title
 * @param {number} value
 * @param {string} unit
 * @param {string} remark
 * @param {string} [color] In the chart.
 */
function tile(title, value, unit, remark, color) {
  return h(
    'div.tile',
    { role: 'group', 'aria-label': title },
    h('div.dim', {}, color && swatch(`var(--${color})`), title),
    h('strong', { title: `${value} ${unit}` }, amount(value, unit)),
    h('div.dim', {}, remark),
  );
}

/** @param {Heap} heap */
function tiles(heap) {
  const { gc } = heap;
  const frees = `${quantity(heap.frees, 'frees')}, ${quantity(heap.resizes, 'resizes')}`;
  const pauses =
    gc && `${quantity(gc.pauses, 'pauses')}, ${quantity(gc.collections, 'collections')}`;
  const growths = `grew ${quantity(heap.growths, 'times')}`;
  const memory = tile('Memory', heap.memoryBytes, BYTES, growths, 'dim');
  if (!heap.watched) return h('div.tiles', {}, memory);
  if (heap.allocationsOnly) {
    const made = tile('Allocations', heap.allocations, 'allocations', 'frees are not seen');
    return h('div.tiles', {}, made, heap.memoryBytes > 0 && memory);
  }
  return h(
    'div.tiles',
    {},
    tile('Live at the peak', heap.peakBytes, BYTES, `at ${amount(heap.peakTime, TIME)}`, 'accent'),
    memory,
    tile('Live at the end', heap.liveBytes, BYTES, `in ${quantity(heap.liveBlocks, 'blocks')}`),
    tile('Allocations', heap.allocations, 'allocations', frees),
    gc && tile('Longest GC pause', gc.longest, TIME, pauses ?? '', 'warm'),
  );
}

/** @implements {Panel} */
export class HeapPanel {
  /** Each is a sample. @type {number[]} */
  #rows = [];
  #stack = h('div.detail');

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.heap = /** @type {Heap} */ (app.data.heap);
    this.chart = new HeapChart(app, this.heap);
    /** @type {[number, string][]} */
    const orders = [
      [PEAK, 'Peak'],
      [TOTAL, 'Total'],
      [LIVE, 'Leaked'],
      [ALLOCATIONS, 'Allocations'],
      [SHORT_LIVED, 'Short-lived'],
      [GROWTH, 'Growth'],
    ];
    const measured = orders.filter(([metric]) => app.data.metrics[metric].measured);
    this.order = choice('Sites by', measured, (metric) => app.set({ metric, item: -1 }));
    this.table = new Table({
      label: 'Allocation sites',
      row: (index) => this.#row(this.#rows[index]),
      select: (index) => app.set({ item: this.#rows[index] }),
      open: (index) => {
        const [frame] = this.#ownFrames(this.#rows[index]);
        app.showSource(frame.owner, frame);
      },
    });
    const advice =
      app.data.metrics[LIVE].measured &&
      h('span.advice', {}, 'Leaked is what was still live at the end');
    this.element = h(
      'div.panel',
      {},
      tiles(this.heap),
      this.heap.memoryBytes > 0 && this.chart.element,
      toolbar('Allocation sites by', this.order.element, advice),
      h(
        'div.panes',
        {},
        h('section.pane.wider', {}, this.table.element),
        splitter(),
        h('section.pane', {}, this.#stack),
      ),
    );
  }

  focus() {
    this.table.element.focus();
  }

  subject() {
    const site = this.#rows[this.table.selected];
    return site === undefined ? undefined : this.#ownFrames(site)[0];
  }

  /**
   * A site's frames, from the first that is neither a library's nor a wrapper of the allocator.
   * @param {number} site
   */
  #ownFrames(site) {
    const frames = this.app.profile
      .frames(this.app.data.samples.stack[site])
      .slice(this.heap.own[site]);
    return frames.slice(
      Math.max(
        frames.findIndex(({ name }) => !WRAPPER.test(name)),
        0,
      ),
    );
  }

  update() {
    const { app } = this;
    const { selection, state, found, data, profile } = app;
    const { weights } = selection.metric;
    const { stack } = data.samples;
    const contexts = profile.contexts(true);
    const matching = found && contexts.under((func) => found[func]);
    this.#rows = [...weights.keys()]
      .filter((site) => weights[site] && selection.stackWeights[stack[site]])
      .filter((site) => !matching || matching[contexts.ofStack[stack[site]]])
      .sort((a, b) => weights[b] - weights[a] || a - b);
    const width = figureWidth(selection.total, selection.unit);
    this.table.setColumns([
      { title: selection.unit === BYTES ? 'Bytes' : 'Count', width, number: true },
      { title: '%', width: '80px', number: true },
      this.heap.watched && {
        title: state.metric === LIVE ? 'Blocks' : 'Calls',
        width: '11ch',
        number: true,
      },
      { title: 'Allocated in', width: 'minmax(120px, 1fr)' },
    ]);
    const index = Math.max(this.#rows.indexOf(state.item), 0);
    const site = this.#rows[index];
    this.table.setRows(
      this.#rows.length,
      index,
      selection.metric.measured && !selection.total ? 'No site has any of this.' : app.whyEmpty,
    );
    this.order.show(state.metric);
    this.chart.draw();
    if (site === undefined) fill(this.#stack);
    else fill(this.#stack, stackList(app, profile.frames(stack[site]), this.heap.own[site]));
  }

  /** @param {number} site */
  #row(site) {
    const { selection, data, state, profile } = this.app;
    const weight = selection.metric.weights[site];
    const [own, ...callers] = this.#ownFrames(site);
    /** @param {Frame} frame */
    const at = ({ file, line, offset }) =>
      line || offset < 0 ? profile.place(file, line) : hex(offset);
    const trail = callers.slice(0, 4).map((frame) => ` ← ${frame.name} ${at(frame)}`);
    const place = h('span.dim', {}, ` ${at(own)}${trail.join('')}`);
    return row(
      amountCell('self', weight, selection.unit),
      shareCell(weight, weight, selection.total),
      this.heap.watched &&
        cell(
          '.number.dim',
          grouped(data.metrics[state.metric === LIVE ? LIVE_BLOCKS : ALLOCATIONS].weights[site]),
        ),
      cell('.name', h('span.function', {}, own.name, place)),
    );
  }
}
