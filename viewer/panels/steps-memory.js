// The memory that a trace's window touches. A click on a byte goes to the step that last wrote it.
import { fill, h } from '../widgets/dom.js';
import { Table, cell, row } from '../widgets/table.js';
import { grouped, hex, printable } from '../model/format.js';
import { lowerBound } from '../model/sorted.js';

/** @import {App} from '../app.js' */
/** @import {StepWindow} from '../model/window.js' */

const LINE_BYTES = 16;

export class MemoryPane {
  #row = 0;
  #status = h('p.memory-status', { role: 'status' });
  /** @type {Map<number, string>} What the step does to each byte, by block and offset. */
  #touched = new Map();
  /** The byte that was clicked, as a key of #touched. */
  #followed = -1;

  /**
   * @param {App} app
   * @param {StepWindow} window
   * @param {(row: number) => void} go
   */
  constructor(app, window, go) {
    this.app = app;
    this.window = window;
    this.go = go;
    this.memory = window.trace.memory;
    this.linesPerBlock = this.memory.blockSize / LINE_BYTES;
    this.table = new Table({
      label: 'Memory',
      row: (index) => this.#line(index),
      select: (_, event) => {
        const { byte } = /** @type {HTMLElement} */ (event?.target)?.dataset ?? {};
        if (byte) this.#follow(Number(byte));
      },
    });
    this.table.element.classList.add('code');
    this.table.setColumns([
      { title: 'Memory', width: '11ch', number: true },
      { title: 'Click a byte to go to its last write', width: `${LINE_BYTES * 2.6 + 2}ch` },
      { title: '', width: `${LINE_BYTES + 2}ch` },
    ]);
    this.element = h('div.memory', {}, this.table.element, this.#status);
  }

  /** @param {number} index */
  show(index) {
    const { memory, window } = this;
    this.#row = index;
    this.#touched.clear();
    fill(this.#status);
    for (const access of window.accesses(index)) {
      const first = memory.block[access] * memory.blockSize + memory.offset[access];
      for (let byte = first; byte < first + memory.size[access]; byte++)
        this.#touched.set(byte, memory.writes[access] ? '.writing' : '.reading');
    }
    const lines = window.blocks.length * this.linesPerBlock;
    this.table.setRows(lines, -1, 'These steps touch no memory.');
    const latest = Math.max(lowerBound(memory.row, index + 1) - 1, 0);
    const byte = this.#touched.has(this.#followed)
      ? this.#followed
      : memory.block[latest] * memory.blockSize + memory.offset[latest];
    const place = window.blocks.indexOf(Math.floor(byte / memory.blockSize));
    this.table.reveal(
      place * this.linesPerBlock + Math.floor((byte % memory.blockSize) / LINE_BYTES),
    );
  }

  /**
   * @param {number} block
   * @param {number} offset
   */
  #address(block, offset) {
    const { index, address } = this.memory;
    return (index[block] ? `${index[block]}:` : '') + hex(address[block] + offset);
  }

  /** @param {number} byte */
  #follow(byte) {
    const { blockSize } = this.memory;
    const [block, offset] = [Math.floor(byte / blockSize), byte % blockSize];
    const writer = this.window.bytes(block, this.#row).writers[offset];
    const writesNow = this.#touched.get(byte) === '.writing' && this.#followed !== byte;
    this.#followed = byte;
    if (writesNow) {
      const value = this.window.bytes(block, this.#row + 1).values[offset];
      const write = `This step writes ${hex(value)} to ${this.#address(block, offset)}.`;
      return void fill(this.#status, `${write} Click again for the write before it.`);
    }
    if (writer >= 0) return this.go(writer);
    const { first } = this.window.trace;
    const address = this.#address(block, offset);
    const command = `wasmscope query ${printable(this.app.data.file)} writes ${address} ..${first} --last 1`;
    if (first) fill(this.#status, 'Not written in this window. Try ', h('code', {}, command));
    else fill(this.#status, `No earlier step wrote ${address}.`);
  }

  /** @param {number} index */
  #line(index) {
    const block = this.window.blocks[Math.floor(index / this.linesPerBlock)];
    const start = (index % this.linesPerBlock) * LINE_BYTES;
    const { values, writers } = this.window.bytes(block, this.#row);
    const line = [...values.subarray(start, start + LINE_BYTES)];
    const bytes = line.map((value, i) => {
      const byte = block * this.memory.blockSize + start + i;
      const writer = writers[start + i];
      const step = grouped(this.window.trace.first + writer);
      const title =
        this.#address(block, start + i) + (writer < 0 ? '' : `, written by step ${step}`);
      const style =
        (writer >= 0 ? '.written' : value ? '' : '.dim') + (this.#touched.get(byte) ?? '');
      return h(
        `span.byte${style}`,
        { title, 'data-byte': byte },
        value.toString(16).padStart(2, '0'),
      );
    });
    const text = line.map((value) =>
      value > 31 && value < 127 ? String.fromCharCode(value) : '·',
    );
    return row(
      cell('.number.dim', this.#address(block, start)),
      cell('.bytes', ...bytes),
      cell('.text.dim', text.join('')),
    );
  }
}
