// One of the four call trees, as a table.
import { button, h, toolbar } from '../widgets/dom.js';
import { functionName } from '../widgets/names.js';
import { Table, amountCell, cell, figureWidth, row, shareCell } from '../widgets/table.js';

/** @import {App} from '../app.js' */
/** @import {Children, Tree, TreeKind, TreeNode} from '../model/tree.js' */
/** @typedef {{open?: boolean, below: Map<number, Fold>}} Fold What the reader opened or closed. */

const EXPLANATIONS = {
  'top-down': 'From the entry point to what it calls',
  'bottom-up': 'From the hottest code to its callers',
  callees: 'Every function, and what it calls',
  callers: 'Every function, and what calls it',
};
/** How many nodes a search or "expand all" opens at once. */
const MOST_OPENED = 1000;
/** Deeper than this, the rows move left as the selection goes down. */
const DEEPEST_INDENT = 26;

/** @returns {Fold} */
const newFold = () => ({ below: new Map() });

/** The nodes that have a row. Each is made only when it is asked for. */
class Rows {
  /** @type {Children[]} */
  #siblings = [];
  /** @type {number[]} */
  #ranks = [];

  get length() {
    return this.#ranks.length;
  }

  /** @type {(siblings: Children, rank: number) => void} */
  push(siblings, rank) {
    this.#siblings.push(siblings);
    this.#ranks.push(rank);
  }

  /** @param {number} index */
  at(index) {
    return this.#siblings[index]?.at(this.#ranks[index]);
  }

  /** @param {TreeNode} node */
  indexOf({ parent, func }) {
    return this.#siblings.findIndex(
      (siblings, i) => siblings === parent?.children && siblings.funcs[this.#ranks[i]] === func,
    );
  }
}

export class TreePanel {
  #rows = new Rows();
  /** @type {Set<TreeNode>} */
  #opened = new Set();
  /** Kept by function, so that they outlast a change of range. A search has its own. */
  #folds = { plain: newFold(), searching: newFold() };
  /** @type {unknown[]} */
  #shown = [];
  #indentFrom = 0;

  /**
   * @param {App} app
   * @param {TreeKind} kind
   */
  constructor(app, kind) {
    this.app = app;
    this.kind = kind;
    this.table = new Table({
      label: EXPLANATIONS[kind],
      role: 'treegrid',
      row: (index) => this.#row(this.#rows.at(index)),
      select: (index, event) => {
        const node = this.#rows.at(index);
        if (/** @type {Element} */ (event?.target)?.closest('.twisty')) this.#toggle(node);
        else this.#select(node);
      },
      open: (index) => this.#toggle(this.#rows.at(index)),
      press: (key) => this.#step(key),
    });
    const bar = toolbar(
      button('Expand the hottest path', () => this.press('h'), 'h'),
      button('Collapse all', () => this.press('-'), '-'),
      h('span.advice', {}, EXPLANATIONS[kind]),
    );
    this.element = h('div.panel', {}, bar, this.table.element);
  }

  tree() {
    return this.app.tree(this.kind);
  }

  focus() {
    this.table.element.focus();
  }

  update() {
    const { state, found, selection } = this.app;
    const tree = this.tree();
    const [lastTree, lastFound, lastPath, lastFocus] = this.#shown;
    if (found !== lastFound) this.#folds.searching = newFold();
    if (state.focus !== lastFocus && (this.kind === 'top-down' || state.focus >= 0))
      this.#unfold(this.#hottest(tree.root, this.kind === 'top-down' ? 16 : 2));
    const wanted =
      state.func < 0 ? tree.root : tree.find(state.node.length ? state.node : [state.func]);
    const node = wanted.parent && wanted.func === state.func ? wanted : undefined;
    if (state.node !== lastPath && node) this.#unfold(node);
    if (tree !== lastTree || found !== lastFound || (node && this.#rows.indexOf(node) < 0))
      this.#flatten(tree);
    this.#shown = [tree, found, state.node, state.focus];
    this.#indentFrom = Math.max((node?.depth ?? 0) - DEEPEST_INDENT, 1);
    const width = figureWidth(selection.total, selection.unit);
    this.table.setColumns([
      { title: 'Total', width, number: true },
      { title: '%', width: '110px', number: true },
      { title: 'Self', width, number: true },
      { title: 'Function', width: 'minmax(200px, 1fr)' },
      { title: 'Where', width: 'minmax(0, min(180px, 17%))', number: true },
    ]);
    this.table.setRows(this.#rows.length, node ? this.#rows.indexOf(node) : -1, this.app.whyEmpty);
  }

  /** @param {string} key */
  press(key) {
    const tree = this.tree();
    const node = this.#rows.at(this.table.selected) ?? tree.root;
    if (!this.#rows.length) return false;
    if (key === 'h') {
      this.#select(this.#hottest(node.parent ? node : (this.#rows.at(0) ?? node), Infinity));
    } else if (key === '*') {
      const queue = [node];
      for (let i = 0; i < Math.min(queue.length, MOST_OPENED); i++) {
        this.#fold(queue[i]).open = true;
        for (const child of tree.children(queue[i])) queue.push(child);
      }
      this.#refold(node);
    } else if (key === '-') {
      this.#fold(tree.root).below.clear();
      for (const top of this.app.found ? tree.children(tree.root) : [])
        this.#fold(top).open = false;
      this.#refold(tree.root);
    } else {
      return false;
    }
    this.focus();
    return true;
  }

  /** @param {string} key */
  #step(key) {
    const node = this.#rows.at(this.table.selected);
    if (!node || (key !== 'ArrowLeft' && key !== 'ArrowRight')) return false;
    const open = this.#opened.has(node);
    const next = this.#rows.at(this.table.selected + 1);
    if (open === (key === 'ArrowLeft')) this.#toggle(node);
    else if (open && next?.parent === node) this.#select(next);
    else if (!open && node.parent?.parent) this.#select(node.parent);
    return true;
  }

  /** @param {TreeNode} node */
  #select(node) {
    this.app.select(node.func, node.path());
  }

  /** @param {TreeNode} node */
  #toggle(node) {
    this.#fold(node).open = !this.#opened.has(node);
    this.#refold(node);
  }

  /** @param {TreeNode} selected */
  #refold(selected) {
    this.#flatten(this.tree());
    this.#select(selected);
  }

  /**
   * Follows the heaviest child, for as long as it outweighs its caller's own work.
   * @param {TreeNode} node
   * @param {number} levels
   */
  #hottest(node, levels) {
    const tree = this.tree();
    for (let level = 0; level < levels; level++) {
      const [child] = tree.children(node);
      if (!child || (level && tree.downwards && child.total < node.self)) break;
      node = child;
    }
    return node;
  }

  /** @param {TreeNode} node */
  #fold(node) {
    let fold = this.app.found ? this.#folds.searching : this.#folds.plain;
    for (const func of node.path()) fold = foldBelow(fold, func);
    return fold;
  }

  /** @param {TreeNode} node Is made visible. */
  #unfold(node) {
    let fold = this.#fold(this.tree().root);
    for (const func of node.path().slice(0, -1)) (fold = foldBelow(fold, func)).open = true;
  }

  /** @param {Tree} tree */
  #flatten(tree) {
    const { found } = this.app;
    const leads = found && this.kind === 'top-down' ? leadsTo(tree, found) : undefined;
    this.#rows = new Rows();
    this.#opened.clear();
    // `inside` is true at and under a match, where every node shows.
    const levels = [
      {
        nodes: tree.children(tree.root),
        at: 0,
        fold: /** @type {Fold | undefined} */ (this.#fold(tree.root)),
        inside: !found,
      },
    ];
    while (levels.length) {
      const level = levels[levels.length - 1];
      const rank = level.at++;
      if (rank === level.nodes.funcs.length) {
        levels.pop();
        continue;
      }
      const func = level.nodes.funcs[rank];
      const inside = level.inside || !!found?.[func];
      if (!inside && !leads?.(level.nodes.at(rank))) continue;
      this.#rows.push(level.nodes, rank);
      const fold = level.fold?.below.get(func);
      const open = fold?.open ?? (!inside && this.#opened.size < MOST_OPENED);
      const node = open && level.nodes.at(rank);
      if (!node || !tree.hasChildren(node)) continue;
      this.#opened.add(node);
      levels.push({ nodes: tree.children(node), at: 0, fold, inside });
    }
  }

  /** @param {TreeNode} node */
  #row(node) {
    const { app } = this;
    const { unit, total } = app.selection;
    const parent = this.tree().hasChildren(node);
    const name = cell(
      '.name',
      h(parent ? 'span.twisty' : 'span.leaf'),
      ...functionName(app, node.func),
    );
    name.style.setProperty('--depth', String(Math.max(node.depth - this.#indentFrom, 0)));
    const element = row(
      amountCell('total', node.total, unit),
      shareCell(node.total, node.self, total),
      amountCell('self', node.self, unit),
      name,
      cell('.number.dim', app.profile.origin(node.func)),
    );
    element.ariaLevel = String(node.depth);
    if (parent) element.ariaExpanded = String(this.#opened.has(node));
    return element;
  }
}

/**
 * @param {Fold} fold
 * @param {number} func
 */
function foldBelow(fold, func) {
  const below = fold.below.get(func) ?? newFold();
  fold.below.set(func, below);
  return below;
}

/**
 * Makes a test of whether a top-down node has a found function under it.
 * @param {Tree} tree
 * @param {Uint8Array} found
 */
function leadsTo({ selection }, found) {
  const { func, parent } = selection.contexts;
  const above = new Uint8Array(func.length);
  for (let i = func.length - 1; i >= 0; i--)
    if (parent[i] >= 0 && (above[i] || (found[func[i]] && selection.totals[i])))
      above[parent[i]] = 1;
  return (/** @type {TreeNode} */ { matches, first, count }) => {
    for (let i = first; i < first + count; i++) if (above[matches.inner[i]]) return true;
    return false;
  };
}
