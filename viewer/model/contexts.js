// Every stack of a recording as one tree of source frames. It is built once; selections weigh it.

/** @import {Recording} from './data.js' */

/** Adds nodes, and finds equal ones again through an open-addressed table. */
class Builder {
  count = 0;

  /**
   * @param {Recording['sites']} sites
   * @param {number} most Nodes.
   */
  constructor(sites, most) {
    this.sites = sites;
    this.parent = new Int32Array(most);
    this.frame = new Int32Array(most);
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * most + 2)));
  }

  /**
   * @param {number} parent
   * @param {number} frame
   */
  child(parent, frame) {
    const { func, file, line } = this.sites;
    const mask = this.slots.length - 1;
    const hash =
      Math.imul(parent, 0x9e3779b1) ^
      Math.imul(func[frame], 0x85ebca6b) ^
      Math.imul(line[frame], 0xc2b2ae35);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const node = this.slots[slot] - 1;
      if (node < 0) {
        this.parent[this.count] = parent;
        this.frame[this.count] = frame;
        return (this.slots[slot] = ++this.count) - 1;
      }
      const other = this.frame[node];
      if (this.parent[node] !== parent || func[other] !== func[frame]) continue;
      if (line[other] === line[frame] && file[other] === file[frame]) return node;
    }
  }

  /**
   * @param {number} node
   * @param {number} site
   * @param {boolean} inlined
   */
  descend(node, site, inlined) {
    const outermost = this.sites.first[site + 1] - 1;
    const innermost = inlined ? this.sites.first[site] : outermost;
    for (let frame = outermost; frame >= innermost; frame--) node = this.child(node, frame);
    return node;
  }

  /** Each node's place in preorder, and the size of its subtree. Parents come before children. */
  preorder() {
    const { count, parent } = this;
    const size = new Int32Array(count);
    for (let i = count - 1; i >= 0; i--) {
      size[i]++;
      if (parent[i] >= 0) size[parent[i]] += size[i];
    }
    const place = new Int32Array(count);
    const next = new Int32Array(count + 1); // by parent + 1
    for (let i = 0; i < count; i++) {
      place[i] = next[parent[i] + 1];
      next[parent[i] + 1] += size[i];
      next[i + 1] = place[i] + 1;
    }
    return { place, size };
  }
}

/** Nodes are numbered in preorder, so those under `i` are `i + 1` up to `end[i]`. */
export class Contexts {
  /** @type {{first: Int32Array, nodes: Int32Array} | undefined} */
  #byFunction;

  /**
   * @param {Recording} data
   * @param {boolean} inlined Whether inlined functions get nodes.
   */
  constructor(data, inlined) {
    const { stacks, locations, sites, counted } = data;
    this.functionCount = data.functions.kind.length;
    const siteOfStack = Int32Array.from(stacks.location);
    for (let i = 0; i < siteOfStack.length; i++) siteOfStack[i] = locations.site[siteOfStack[i]];
    const siteOfCounted = Int32Array.from(data.hasStacks ? [] : counted.site);
    let most = 0;
    for (const list of [siteOfStack, siteOfCounted])
      for (let i = 0; i < list.length; i++) most += sites.first[list[i] + 1] - sites.first[list[i]];

    const builder = new Builder(sites, most);
    const ofStack = new Int32Array(siteOfStack.length);
    for (let i = 0; i < ofStack.length; i++) {
      const parent = stacks.parent[i];
      ofStack[i] = builder.descend(parent < 0 ? -1 : ofStack[parent], siteOfStack[i], inlined);
    }
    const ofCounted = siteOfCounted.map((site) => builder.descend(-1, site, inlined));

    const { place, size } = builder.preorder();
    const count = (this.count = builder.count);
    this.ofStack = ofStack.map((node) => place[node]);
    this.ofCounted = ofCounted.map((node) => place[node]);
    this.parent = new Int32Array(count);
    this.end = new Int32Array(count);
    this.func = new Int32Array(count);
    /** In `sites`, for the file and the line. */
    this.frame = new Int32Array(count);
    for (let i = 0; i < count; i++) {
      this.parent[place[i]] = builder.parent[i] < 0 ? -1 : place[builder.parent[i]];
      this.end[place[i]] = place[i] + size[i];
      this.frame[place[i]] = builder.frame[i];
      this.func[place[i]] = sites.func[builder.frame[i]];
    }
    /** 1 for a node whose function is not further out in its stack too. */
    this.outermost = this.#findOutermost();
  }

  #findOutermost() {
    const { func, end, count } = this;
    const marks = new Uint8Array(count);
    const until = new Int32Array(this.functionCount);
    for (let i = 0; i < count; i++) {
      if (i < until[func[i]]) continue;
      marks[i] = 1;
      until[func[i]] = end[i];
    }
    return marks;
  }

  /**
   * A function's nodes, in order.
   * @param {number} func
   */
  of(func) {
    const { first, nodes } = (this.#byFunction ??= this.#index());
    return nodes.subarray(first[func], first[func + 1]);
  }

  #index() {
    const { func, count } = this;
    const first = new Int32Array(this.functionCount + 1);
    const nodes = new Int32Array(count);
    for (let i = 0; i < count; i++) first[func[i]]++;
    for (let i = 1; i < first.length; i++) first[i] += first[i - 1];
    for (let i = count - 1; i >= 0; i--) nodes[--first[func[i]]] = i;
    return { first, nodes };
  }

  /**
   * 1 for each node whose stack has a function that is wanted.
   * @param {(func: number) => unknown} wanted
   */
  under(wanted) {
    const marks = new Uint8Array(this.count);
    for (let i = 0; i < this.count; i++) {
      if (!wanted(this.func[i])) continue;
      marks.fill(1, i, this.end[i]);
      i = this.end[i] - 1;
    }
    return marks;
  }
}
