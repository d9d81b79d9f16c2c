// The state that all parts of the page share, and the selection that follows from it.
import { Profile } from './model/profile.js';
import { Selection } from './model/selection.js';
import { Tree } from './model/tree.js';
import { DEFAULTS, fromFragment, toFragment } from './state.js';

/** @import {Payload} from './model/data.js' */
/** @import {TreeKind} from './model/tree.js' */
/** @import {State} from './state.js' */

/**
 * @typedef {object} Panel
 * @property {HTMLElement} element
 * @property {() => void} update Called after each change, while it is shown.
 * @property {() => void} [focus]
 * @property {(key: string) => boolean} [press] Takes a key that nothing else did, or declines it.
 * @property {() => Tree} [tree] The one that `state.node` is a path in.
 */

const SAVE_DELAY_MS = 150;

export class App {
  /** @type {(() => void)[]} */
  #listeners = [];
  /** @type {Map<TreeKind, Tree>} */
  #trees = new Map();
  /** @type {Selection | undefined} */
  #selection;
  #search = { text: '', found: /** @type {Uint8Array | undefined} */ (undefined) };
  #saveTimer = 0;

  /** @param {Payload} payload */
  constructor(payload) {
    this.notes = payload.notes;
    this.data = payload.recording;
    this.profile = new Profile(payload.recording);
    this.before = payload.before && new Profile(payload.before);
    const { from = -1, to = -1 } = this.data;
    if (!location.hash && from >= 0) {
      const range = { from, to: Math.min(to, this.profile.duration) };
      history.replaceState(null, '', toFragment({ ...DEFAULTS, ...range }));
    }
    this.state = this.#read();
    addEventListener('popstate', () => {
      clearTimeout(this.#saveTimer);
      this.state = this.#read();
      this.update();
    });
  }

  /** A fragment may have been edited, or be another recording's. */
  #read() {
    const state = fromFragment(location.hash);
    const { names, files, data, duration } = this.profile;
    if (!data.metrics[state.metric]) state.metric = 0;
    if (names[state.func] === undefined) state.func = -1;
    if (names[state.focus] === undefined) state.focus = -1;
    if (files[state.file] === undefined) state.file = -1;
    if (state.from < 0 || state.from >= Math.min(state.to, duration)) state.from = state.to = -1;
    state.threads = state.threads.filter((thread) => data.threads[thread]);
    return state;
  }

  /** @param {() => void} listener */
  listen(listener) {
    this.#listeners.push(listener);
  }

  update() {
    for (const listener of this.#listeners) listener();
  }

  /**
   * A change of panel or focus is a step in the browser's history.
   * @param {Partial<State>} changes
   */
  set(changes) {
    const old = this.state;
    this.state = { ...old, ...changes };
    clearTimeout(this.#saveTimer);
    if (this.state.view !== old.view || this.state.focus !== old.focus) {
      history.replaceState(null, '', toFragment(old));
      history.pushState(null, '', toFragment(this.state));
    } else {
      // Browsers refuse too many changes of address, as a drag would make.
      const save = () => history.replaceState(null, '', toFragment(this.state));
      this.#saveTimer = window.setTimeout(save, SAVE_DELAY_MS);
    }
    this.update();
  }

  /**
   * @param {number} func
   * @param {number[]} [node]
   */
  select(func, node = []) {
    this.set({ func, node, file: -1, line: 0, offset: -1 });
  }

  /** @param {number} focus */
  focusOn(focus) {
    this.set({ focus, zoom: [], node: [] });
  }

  /**
   * @param {number} func
   * @param {{file?: number, line?: number, offset?: number}} [place]
   */
  showSource(func, { file = -1, line = 0, offset = -1 } = {}) {
    this.set({ view: 'source', func, node: [], file, line, offset });
  }

  get selection() {
    const { metric, from, to, threads, focus, inline } = this.state;
    const filter = { metric, from, to, threads, focus, inline };
    if (!this.#selection || JSON.stringify(filter) !== JSON.stringify(this.#selection.filter)) {
      this.#selection = new Selection(this.profile, filter);
      this.#trees.clear();
    }
    return this.#selection;
  }

  /** @param {TreeKind} kind */
  tree(kind) {
    const { selection } = this;
    const tree = this.#trees.get(kind) ?? new Tree(selection, kind);
    this.#trees.set(kind, tree);
    return tree;
  }

  /** 1 for each function that the search finds; undefined if there is no search. */
  get found() {
    const text = this.state.search.trim();
    if (text !== this.#search.text)
      this.#search = { text, found: text ? this.profile.search(text) : undefined };
    return this.#search.found;
  }
}
