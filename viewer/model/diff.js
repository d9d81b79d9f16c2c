// Two recordings side by side. As in `wasmscope diff`, functions are paired by name.
import { Selection } from './selection.js';
import { Tree } from './tree.js';

/** @import {Profile} from './profile.js' */
/** @import {TreeNode} from './tree.js' */

/**
 * Each pair of figures is the old one, then the new.
 * @typedef {object} DiffNode
 * @property {string} name
 * @property {number} id The name's number.
 * @property {number} depth
 * @property {DiffNode} [parent]
 * @property {number[]} self
 * @property {number[]} total
 * @property {TreeNode[][]} nodes
 * @property {DiffNode[]} [children]
 */

export class Comparison {
  /**
   * @param {Profile[]} profiles The old one, then the new.
   * @param {number} metric Of the new one.
   * @param {boolean} inline
   * @param {number} focus A function of the new one, or -1.
   */
  constructor(profiles, metric, inline, focus) {
    const { name } = profiles[1].data.metrics[metric];
    const { names: oldNames } = profiles[0];
    const namesake = oldNames.indexOf(profiles[1].names[focus]);
    // No stack has the function that is one past the last.
    const foci = [focus >= 0 && namesake < 0 ? oldNames.length : namesake, focus];
    this.selections = profiles.map((profile, side) => {
      const own = Math.max(
        profile.data.metrics.findIndex((each) => each.name === name),
        0,
      );
      return new Selection(profile, {
        metric: own,
        from: -1,
        to: -1,
        threads: [],
        focus: foci[side],
        inline,
      });
    });
    this.trees = this.selections.map((selection) => new Tree(selection, 'top-down'));
    const names = new Set([...profiles[1].names, ...profiles[0].names]);
    /** Of both runs, by id. */
    this.names = [...names];
    this.ids = new Map(this.names.map((each, id) => [each, id]));
    const total = this.selections.map((selection) => selection.total);
    const nodes = this.trees.map((tree) => [tree.root]);
    /** @type {DiffNode} */
    this.root = { name: 'all', id: -1, depth: 0, self: [0, 0], total, nodes };
    const functions = this.#functions();
    /** Of each function's `self`, largest first. */
    this.changes = functions
      .filter(({ change }) => change)
      .sort((a, b) => Math.abs(b.change) - Math.abs(a.change) || (a.name < b.name ? -1 : 1));
    /** If only one run has stacks, the trees cannot be paired, and the graph has one level. */
    this.flat = profiles[0].data.hasStacks !== profiles[1].data.hasStacks;
    if (this.flat)
      this.root.children = functions.map(({ name, self }) => ({
        ...this.#node(name, this.root),
        self,
        total: self,
      }));
  }

  #functions() {
    /** @type {Map<string, {name: string, self: number[], change: number}>} */
    const byName = new Map();
    this.selections.forEach(({ functions, listed, profile }, side) => {
      for (const func of listed) {
        const name = profile.names[func];
        const sums = byName.get(name) ?? { name, self: [0, 0], change: 0 };
        sums.self[side] += functions.self[func];
        sums.change = sums.self[1] - sums.self[0];
        byName.set(name, sums);
      }
    });
    return [...byName.values()];
  }

  /** @param {DiffNode} parent */
  children(parent) {
    if (parent.children) return parent.children;
    /** @type {Map<string, DiffNode>} */
    const byName = new Map();
    this.trees.forEach((tree, side) => {
      for (const node of parent.nodes[side].flatMap((each) => [...tree.children(each)])) {
        const name = tree.selection.profile.names[node.func];
        const pair = byName.get(name) ?? this.#node(name, parent);
        byName.set(name, pair);
        pair.self[side] += node.self;
        pair.total[side] += node.total;
        pair.nodes[side].push(node);
      }
    });
    return (parent.children = [...byName.values()]);
  }

  /**
   * @param {string} name
   * @param {DiffNode} parent
   * @returns {DiffNode}
   */
  #node(name, parent) {
    const id = this.ids.get(name) ?? -1;
    return {
      name,
      id,
      parent,
      depth: parent.depth + 1,
      self: [0, 0],
      total: [0, 0],
      nodes: [[], []],
    };
  }

  /**
   * The deepest node along a path of ids.
   * @param {number[]} path
   */
  find(path) {
    let node = this.root;
    for (const id of path) {
      const child = this.children(node).find((each) => each.id === id);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/** @param {DiffNode} node */
export function pathOf(node) {
  const path = [];
  for (; node.parent; node = node.parent) path.push(node.id);
  return path.reverse();
}
