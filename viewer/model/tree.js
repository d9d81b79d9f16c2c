// The four call trees, grown a node at a time. They mirror src/analysis/tree.c.
//
// A node stands for a run of adjacent frames, and keeps each place among the contexts where that
// run occurs: `inner` is the context of its innermost frame, and `newest` that of the frame which
// the node added. Its total counts each stack once, however often the run recurs in it.
import { heaviestFirst } from './sorted.js';

/** @import {Selection} from './selection.js' */
/** @typedef {'top-down' | 'bottom-up' | 'callees' | 'callers'} TreeKind */
/** @typedef {{inner: Int32Array, newest: Int32Array}} Matches In order of `inner`. */
/** @typedef {{file: number, line: number, self: number, total: number}} LineHits */

const NO_MATCHES = { inner: new Int32Array(), newest: new Int32Array() };

export class TreeNode {
  /**
   * @param {number} func
   * @param {TreeNode | undefined} parent
   * @param {number} self
   * @param {number} total
   * @param {Matches} matches Its own are `count` of them, from `first`.
   * @param {number} first
   * @param {number} count
   */
  constructor(func, parent, self, total, matches, first, count) {
    this.func = func;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.self = self;
    this.total = total;
    this.matches = matches;
    this.first = first;
    this.count = count;
    /** @type {TreeNode[] | undefined} */
    this.children = undefined;
  }

  /** The functions from the first level down to this node. */
  path() {
    const path = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent)
      path.push(node.func);
    return path.reverse();
  }
}

/** Adds up the weight of matches by some key. They must come in order. */
class Sums {
  /**
   * @param {Tree} tree
   * @param {number} keys
   */
  constructor({ selection, kind }, keys) {
    this.selection = selection;
    this.leavesOnly = kind === 'bottom-up';
    this.self = new Float64Array(keys);
    this.total = new Float64Array(keys);
    this.count = new Int32Array(keys);
    this.countedUntil = new Int32Array(keys);
  }

  /**
   * @param {number} key
   * @param {number} inner
   */
  add(key, inner) {
    const { selves, totals, contexts } = this.selection;
    this.count[key]++;
    this.self[key] += selves[inner];
    if (this.leavesOnly) {
      this.total[key] += selves[inner];
    } else if (inner >= this.countedUntil[key]) {
      this.total[key] += totals[inner];
      this.countedUntil[key] = contexts.end[inner];
    }
  }

  /** @param {number} key */
  clear(key) {
    this.self[key] = this.total[key] = this.count[key] = this.countedUntil[key] = 0;
  }
}

export class Tree {
  /** These two are by function, and in use only while matches are grouped. */
  #sums;
  #starts;

  /**
   * @param {Selection} selection
   * @param {TreeKind} kind
   */
  constructor(selection, kind) {
    this.selection = selection;
    this.kind = kind;
    this.downwards = kind === 'top-down' || kind === 'callees';
    this.#sums = new Sums(this, selection.profile.names.length);
    this.#starts = new Int32Array(selection.profile.names.length);
    this.root = new TreeNode(-1, undefined, 0, selection.total, NO_MATCHES, 0, 0);
  }

  /**
   * Heaviest first.
   * @param {TreeNode} node
   */
  children(node) {
    return (node.children ??= this.#group(node, node.parent ? this.#extend(node) : this.#roots()));
  }

  /**
   * The deepest node along a path of functions.
   * @param {number[]} path
   */
  find(path) {
    let node = this.root;
    for (const func of path) {
      const child = this.children(node).find((each) => each.func === func);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /**
   * Heaviest first.
   * @param {TreeNode} node
   * @returns {LineHits[]}
   */
  lines({ matches, first, count }) {
    const { file, line } = this.selection.profile.data.sites;
    const sums = new Sums(this, count);
    /** @type {Map<number, {id: number, file: number, line: number}>} */
    const places = new Map();
    for (let i = first; i < first + count; i++) {
      const frame = this.selection.contexts.frame[matches.newest[i]];
      if (!line[frame]) continue;
      const key = file[frame] * 2 ** 32 + line[frame];
      const place = places.get(key) ?? { id: places.size, file: file[frame], line: line[frame] };
      places.set(key, place);
      sums.add(place.id, matches.inner[i]);
    }
    return [...places.values()]
      .map(({ id, ...place }) => ({ ...place, self: sums.self[id], total: sums.total[id] }))
      .sort((a, b) => b.total - a.total || a.line - b.line);
  }

  /** @returns {Matches} */
  #roots() {
    const { selves, totals, contexts, filter } = this.selection;
    const weights = this.kind === 'bottom-up' ? selves : totals;
    const only = this.kind === 'bottom-up' ? -1 : filter.focus;
    const outermost = this.kind === 'top-down';
    const found = new Int32Array(contexts.count);
    let count = 0;
    for (let i = 0; i < contexts.count; i++) {
      if (only >= 0 && contexts.func[i] !== only) continue;
      if (weights[i]) found[count++] = i;
      if (outermost) i = contexts.end[i] - 1;
    }
    const inner = found.subarray(0, count);
    return { inner, newest: inner };
  }

  /**
   * The node's matches, each longer by one frame.
   * @param {TreeNode} node
   * @returns {Matches}
   */
  #extend({ matches, first, count }) {
    const { totals, contexts } = this.selection;
    const { parent, end } = contexts;

    const inner = [];
    const newest = [];
    for (let i = first; i < first + count; i++) {
      const context = matches.newest[i];
      if (this.downwards) {
        for (let child = context + 1; child < end[context]; child = end[child])
          if (totals[child]) inner.push(child);
      } else if (parent[context] >= 0) {
        inner.push(matches.inner[i]);
        newest.push(parent[context]);
      }
    }
    const places = new Int32Array(inner);
    // Only where the run recurs can one match lie under another, and their children interleave.
    if (this.kind === 'callees') places.sort();
    return { inner: places, newest: this.downwards ? places : new Int32Array(newest) };
  }

  /**
   * @param {TreeNode} parent
   * @param {Matches} found
   */
  #group(parent, found) {
    const { func } = this.selection.contexts;
    const { inner, newest } = found;
    const [sums, starts] = [this.#sums, this.#starts];
    const seen = [];
    for (let i = 0; i < inner.length; i++) {
      const key = func[newest[i]];
      if (!sums.count[key]) seen.push(key);
      sums.add(key, inner[i]);
    }
    const keys = new Int32Array(seen).sort();
    const matches = this.#gather(keys, found);
    const nodes = [];
    for (const key of heaviestFirst(keys, sums.total)) {
      const { self, total, count } = sums;
      nodes.push(
        new TreeNode(key, parent, self[key], total[key], matches, starts[key], count[key]),
      );
      sums.clear(key);
    }
    return nodes;
  }

  /**
   * Puts each function's matches side by side, in the order that they had, and notes their start.
   * @param {Int32Array} keys
   * @param {Matches} found
   */
  #gather(keys, found) {
    const { func } = this.selection.contexts;
    const starts = this.#starts;
    const inner = new Int32Array(found.inner.length);
    const newest = found.newest === found.inner ? inner : new Int32Array(inner.length);
    for (let i = 0, end = 0; i < keys.length; i++)
      starts[keys[i]] = end += this.#sums.count[keys[i]];
    for (let i = inner.length - 1; i >= 0; i--) {
      const at = --starts[func[found.newest[i]]];
      inner[at] = found.inner[i];
      newest[at] = found.newest[i];
    }
    return { inner, newest };
  }
}
