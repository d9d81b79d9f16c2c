// The variables and the memory before any step of a trace's window.
import { lowerBound } from './sorted.js';

/** @import {Changes, Trace} from './tools.js' */

/** @param {string} text "TYPE:VALUE" */
function typed(text) {
  const colon = text.indexOf(':');
  return { type: text.slice(0, colon), value: text.slice(colon + 1) };
}

export class StepWindow {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.rows = trace.location.length;
    const { index, address, block, size, writes } = trace.memory;
    /** In order of address. */
    this.blocks = [...address.keys()].sort(
      (a, b) => index[a] - index[b] || address[a] - address[b],
    );
    /** For each block, its writes in order. */
    this.writes = this.blocks.map(() => /** @type {{access: number, at: number}[]} */ ([]));
    for (let access = 0, at = 0; access < block.length; access++) {
      if (!writes[access]) continue;
      this.writes[block[access]].push({ access, at });
      at += size[access];
    }
  }

  /** @param {number} row Top first. */
  operands(row) {
    return this.trace.texts[this.trace.operands[row]]
      .split('\n')
      .filter(Boolean)
      .map(typed)
      .reverse();
  }

  /** @param {number} row */
  locals(row) {
    return this.#variables(this.trace.locals, this.trace.fresh.lastIndexOf(1, row), row);
  }

  /**
   * The source's variables. One in memory has an `address` and a `size`; one in a local, its index.
   * @param {number} row
   */
  sourceVariables(row) {
    const { texts, variables, variableTexts, fresh } = this.trace;
    const idsOf = (/** @type {number} */ at) => texts[variables[at]].split(' ').filter(Boolean);
    const before = idsOf(fresh[row] ? row : row - 1);
    return idsOf(row).map((id) => {
      const [name, type, value, place] = variableTexts[Number(id)].split('\t');
      const [first, size] = place.split('+').map(Number);
      const where = place.includes('+') ? { address: first, size } : place ? { local: first } : {};
      return { name, type, value, changed: !before.includes(id), ...where };
    });
  }

  /**
   * The last row before `row` that wrote any of these bytes of memory 0, or -1.
   * @param {number} address
   * @param {number} size
   * @param {number} row
   */
  lastWrite(address, size, row) {
    const { memory } = this.trace;
    for (let access = lowerBound(memory.row, row); access-- > 0;) {
      const block = memory.block[access];
      const first = memory.address[block] + memory.offset[access];
      const overlaps = first < address + size && first + memory.size[access] > address;
      if (memory.writes[access] && !memory.index[block] && overlaps) return memory.row[access];
    }
    return -1;
  }

  /**
   * The last row before `row` that set a local of its frame, or else the frame's call, or -1.
   * @param {number} local
   * @param {number} row
   */
  lastSet(local, row) {
    const { depth, text, texts } = this.trace;
    const setters = [`local.set ${local}`, `local.tee ${local}`];
    for (let at = row; at-- > 0;) {
      if (depth[at] < depth[row]) return at;
      if (depth[at] === depth[row] && setters.includes(texts[text[at]])) return at;
    }
    return -1;
  }

  /** @param {number} row */
  globals(row) {
    return this.#variables(this.trace.globals, 0, row);
  }

  /**
   * @param {Changes} changes
   * @param {number} since The row that lists them all.
   * @param {number} row
   */
  #variables(changes, since, row) {
    const latest = [];
    for (let i = lowerBound(changes.row, since); changes.row[i] <= row; i++)
      latest[changes.index[i]] = i;
    return latest.map((i) => ({
      ...typed(this.trace.texts[changes.value[i]]),
      changed: changes.row[i] === row && row !== since,
    }));
  }

  /**
   * A block's bytes, and for each the row that last wrote it, or -1.
   * @param {number} block
   * @param {number} row
   */
  bytes(block, row) {
    const { memory } = this.trace;
    const values = memory.firstBytes.slice(
      block * memory.blockSize,
      (block + 1) * memory.blockSize,
    );
    const writers = new Int32Array(memory.blockSize).fill(-1);
    for (const { access, at } of this.writes[block]) {
      if (memory.row[access] >= row) break;
      const [offset, size] = [memory.offset[access], memory.size[access]];
      values.set(memory.bytes.subarray(at, at + size), offset);
      writers.fill(memory.row[access], offset, offset + size);
    }
    return { values, writers };
  }

  /** @param {number} row */
  accesses(row) {
    const rows = this.trace.memory.row;
    const first = lowerBound(rows, row);
    return Array.from({ length: lowerBound(rows, row + 1) - first }, (_, i) => first + i);
  }

  /**
   * The nearest row in a direction that is no deeper than `depth`, or else the window's end.
   * @param {number} row
   * @param {number} direction
   * @param {number} depth
   */
  nextAtDepth(row, direction, depth) {
    do row += direction;
    while (row > 0 && row < this.rows - 1 && this.trace.depth[row] > depth);
    return row;
  }
}
