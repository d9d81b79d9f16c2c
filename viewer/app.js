// The state that all parts of the page share, and the selection that follows from it.
import { Profile } from './model/profile.js';
import { Selection } from './model/selection.js';
import { Tree } from './model/tree.js';
import { DEFAULTS, fromFragment, panelFields, toFragment } from './state.js';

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
 * @property {() => Subject | undefined} [subject] What its selected row is about, if choosing a
 *   row selects no function.
 */

/**
 * A function, or a place in one.
 * @typedef {{func: number, owner?: number, file?: number, line?: number, offset?: number}} Subject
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
  /** @type {Map<string, State>} For each panel, the state in which it was left. */
  #left = new Map();
  /** The panel that shows if the state names none. */
  firstView = '';

  /** @param {Payload} payload */
  constructor(payload) {
    this.notes = payload.notes;
    this.data = payload.recording;
    this.profile = new Profile(payload.recording);
    this.before = payload.before && new Profile(payload.before);
    const { from = -1, to = -1 } = this.data;
    if (!location.href.includes('#') && from >= 0) {
      const range = { from, to: Math.min(to, this.profile.duration) };
      history.replaceState(null, '', toFragment({ ...DEFAULTS, ...range }));
    }
    this.state = this.#read();
    addEventListener('popstate', () => {
      clearTimeout(this.#saveTimer);
      this.#left.set(this.view, this.state);
      this.state = this.#read();
      this.update();
    });
  }

  /** A fragment may have been edited, or be another recording's. */
  #read() {
    const state = fromFragment(location.hash);
    const { names, files, data, duration } = this.profile;
    if (!data.metrics[state.metric]?.measured)
      state.metric = Math.max(
        data.metrics.findIndex(({ measured }) => measured),
        0,
      );
    if (names[state.func] === undefined) state.func = -1;
    if (names[state.focus] === undefined) state.focus = -1;
    if (files[state.file] === undefined) state.file = -1;
    if (state.from < 0 || state.from >= Math.min(state.to, duration)) state.from = state.to = -1;
    const [start, end] = state.span;
    if (!(start >= 0 && start < Math.min(end, duration))) state.span = [];
    state.threads = state.threads.filter((thread) => data.threads[thread]);
    return state;
  }

  get view() {
    return this.state.view || this.firstView;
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
    this.state = { ...old, ...this.#switchTo(changes.view), ...changes };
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
   * A panel is found again as it was left, but for paths that no longer mean the same.
   * @param {string | undefined} view
   */
  #switchTo(view) {
    const { state } = this;
    if (!view || view === this.view) return {};
    this.#left.set(this.view, state);
    const left = this.#left.get(view) ?? DEFAULTS;
    const fields = panelFields(left);
    if (left.focus !== state.focus || left.inline !== state.inline) fields.zoom = fields.node = [];
    if (left.func !== state.func) fields.node = [];
    return fields;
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

  /** What to say in place of a list of functions that has none. */
  get whyEmpty() {
    const { measured, name } = this.selection.metric;
    if (!measured) return `This run did not measure ${name}.`;
    if (this.found && this.selection.total) return 'Nothing matches.';
    return this.selection.filtered ? 'Nothing was recorded in this part.' : 'Nothing was recorded.';
  }

  /** 1 for each function that the search finds; undefined if there is no search. */
  get found() {
    const text = this.state.search.trim();
    if (text !== this.#search.text)
      this.#search = { text, found: text ? this.profile.search(text) : undefined };
    return this.#search.found;
  }
}
