// The four call trees, grown a node at a time. They mirror src/analysis/tree.c.
//
// A node stands for a run of adjacent frames, and keeps each place among the contexts where that
// run occurs: `inner` is the context of its innermost frame, and `newest` that of the frame which
// the node added. Its total counts each stack once, however often the run recurs in it.

/** @import {Selection} from './selection.js' */
/** @typedef {'top-down' | 'bottom-up' | 'callees' | 'callers'} TreeKind */
/** @typedef {{inner: Int32Array, newest: Int32Array}} Matches In order of `inner`. */
/** @typedef {{file: number, line: number, self: number, total: number}} LineHits */

export class TreeNode {
  self = 0;
  total = 0;
  /** Its matches are `count` of them, from `first`. */
  first = 0;
  count = 0;
  countedUntil = 0;
  /** @type {Matches | undefined} */
  matches;
  /** @type {TreeNode[] | undefined} */
  children;

  /**
   * @param {number} func
   * @param {TreeNode} [parent]
   */
  constructor(func, parent) {
    this.func = func;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The functions from the first level down to this node. */
  path() {
    const path = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent)
      path.push(node.func);
    return path.reverse();
  }
}

export class Tree {
  root = new TreeNode(-1);
  /** By function, while matches are grouped: its node's position, plus 1. */
  #groups;

  /**
   * @param {Selection} selection
   * @param {TreeKind} kind
   */
  constructor(selection, kind) {
    this.selection = selection;
    this.kind = kind;
    this.downwards = kind === 'top-down' || kind === 'callees';
    this.root.total = selection.total;
    this.#groups = new Int32Array(selection.profile.names.length);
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
  lines(node) {
    const { file, line } = this.selection.profile.data.sites;
    /** @type {Map<number, LineHits & {countedUntil: number}>} */
    const lines = new Map();
    for (let i = node.first; node.matches && i < node.first + node.count; i++) {
      const frame = this.selection.contexts.frame[node.matches.newest[i]];
      if (!line[frame]) continue;
      const key = file[frame] * 2 ** 32 + line[frame];
      let hits = lines.get(key);
      if (!hits) {
        hits = { file: file[frame], line: line[frame], self: 0, total: 0, countedUntil: 0 };
        lines.set(key, hits);
      }
      this.#weigh(hits, node.matches.inner[i]);
    }
    return [...lines.values()].sort((a, b) => b.total - a.total || a.line - b.line);
  }

  /**
   * @param {{self: number, total: number, countedUntil: number}} sum
   * @param {number} inner
   */
  #weigh(sum, inner) {
    const { selves, totals, contexts } = this.selection;
    sum.self += selves[inner];
    if (this.kind === 'bottom-up') {
      sum.total += selves[inner];
    } else if (inner >= sum.countedUntil) {
      sum.total += totals[inner];
      sum.countedUntil = contexts.end[inner];
    }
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
    return { inner: found.subarray(0, count), newest: found.subarray(0, count) };
  }

  /**
   * The node's matches, each longer by one frame.
   * @param {TreeNode} node
   * @returns {Matches}
   */
  #extend({ matches, first, count }) {
    const { totals, contexts } = this.selection;
    const { parent, end } = contexts;
    const from = /** @type {Matches} */ (matches);
    const inner = [];
    const newest = [];
    for (let i = first; i < first + count; i++) {
      const context = from.newest[i];
      if (this.downwards) {
        for (let child = context + 1; child < end[context]; child = end[child])
          if (totals[child]) inner.push(child);
      } else if (parent[context] >= 0) {
        inner.push(from.inner[i]);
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
  #group(parent, { inner, newest }) {
    const { func } = this.selection.contexts;
    const groups = this.#groups;
    /** @type {TreeNode[]} */
    const nodes = [];
    for (let i = 0; i < inner.length; i++) {
      const key = func[newest[i]];
      const node = nodes[(groups[key] ||= nodes.push(new TreeNode(key, parent))) - 1];
      node.count++;
      this.#weigh(node, inner[i]);
    }
    const matches = nodes.length > 1 ? this.#sort(nodes, { inner, newest }) : { inner, newest };
    for (const node of nodes) {
      node.matches = matches;
      groups[node.func] = 0;
    }
    return nodes.sort((a, b) => b.total - a.total || a.func - b.func);
  }

  /**
   * Puts each node's matches side by side, in the order that they had.
   * @param {TreeNode[]} nodes
   * @param {Matches} found
   */
  #sort(nodes, { inner, newest }) {
    const { func } = this.selection.contexts;
    const sorted = { inner: new Int32Array(inner.length), newest: new Int32Array(inner.length) };
    let end = 0;
    for (const node of nodes) node.first = end += node.count;
    for (let i = inner.length - 1; i >= 0; i--) {
      const at = --nodes[this.#groups[func[newest[i]]] - 1].first;
      sorted.inner[at] = inner[i];
      sorted.newest[at] = newest[i];
    }
    return sorted;
  }
}
