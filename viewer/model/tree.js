// The four call trees, grown a node at a time. They mirror src/analysis/derived/tree.c.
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
    /** @type {Children | undefined} */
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

/**
 * @param {Int32Array} ids
 * @param {Float64Array} weights By id.
 */
function withWeight(ids, weights) {
  const kept = new Int32Array(ids.length);
  let count = 0;
  for (let i = 0; i < ids.length; i++) if (weights[ids[i]]) kept[count++] = ids[i];
  return kept.subarray(0, count);
}

/** A node's children, heaviest first. There may be one for every function, so each is made late. */
export class Children {
  /** @type {TreeNode[]} By rank. */
  #made = [];
  #make;

  /**
   * @param {Int32Array} funcs
   * @param {(rank: number) => TreeNode} make
   */
  constructor(funcs, make) {
    this.funcs = funcs;
    this.#make = make;
  }

  /** @param {number} rank Of a child that there is. */
  at(rank) {
    return (this.#made[rank] ??= this.#make(rank));
  }

  *[Symbol.iterator]() {
    for (let rank = 0; rank < this.funcs.length; rank++) yield this.at(rank);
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

  /** @param {TreeNode} node */
  children(node) {
    return (node.children ??= node.parent ? this.#group(node, this.#extend(node)) : this.#roots());
  }

  /**
   * Says so without making them.
   * @param {TreeNode} node Not the root.
   */
  hasChildren({ matches, first, count }) {
    const { totals, contexts } = this.selection;
    const { parent, end } = contexts;
    return matches.newest.subarray(first, first + count).some((context) => {
      if (!this.downwards) return parent[context] >= 0;
      for (let child = context + 1; child < end[context]; child = end[child])
        if (totals[child]) return true;
      return false;
    });
  }

  /**
   * The deepest node along a path of functions.
   * @param {number[]} path
   */
  find(path) {
    let node = this.root;
    for (const func of path) {
      const children = this.children(node);
      const rank = children.funcs.indexOf(func);
      if (rank < 0) break;
      node = children.at(rank);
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

  #roots() {
    const { totals, contexts, filter } = this.selection;
    if (this.kind === 'bottom-up' || (this.kind !== 'top-down' && filter.focus < 0))
      return this.#everyFunction();
    const found = [];
    for (let i = 0; i < contexts.count; i++) {
      if (filter.focus >= 0 && contexts.func[i] !== filter.focus) continue;
      if (totals[i]) found.push(i);
      if (this.kind === 'top-down') i = contexts.end[i] - 1;
    }
    const inner = new Int32Array(found);
    return this.#group(this.root, { inner, newest: inner });
  }

  /** A first level whose figures the selection has already. */
  #everyFunction() {
    const { selves, totals, contexts, functions } = this.selection;
    const { innermost } = functions;
    const [weights, total] =
      this.kind === 'bottom-up' ? [selves, innermost] : [totals, functions.total];
    const ids = new Int32Array(total.length);
    let count = 0;
    for (let i = 0; i < total.length; i++) if (total[i]) ids[count++] = i;
    const funcs = heaviestFirst(ids.subarray(0, count), total);
    return new Children(funcs, (rank) => {
      const func = funcs[rank];
      const inner = withWeight(contexts.of(func), weights);
      const matches = { inner, newest: inner };
      return new TreeNode(func, this.root, innermost[func], total[func], matches, 0, inner.length);
    });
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
    const funcs = heaviestFirst(keys, sums.total);
    /** @type {number[]} */
    const figures = [];
    for (let rank = 0; rank < funcs.length; rank++) {
      const key = funcs[rank];
      figures.push(sums.self[key], sums.total[key], starts[key], sums.count[key]);
      sums.clear(key);
    }
    return new Children(funcs, (rank) => {
      const [self, total, first, count] = figures.slice(4 * rank, 4 * rank + 4);
      return new TreeNode(funcs[rank], parent, self, total, matches, first | 0, count | 0);
    });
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
