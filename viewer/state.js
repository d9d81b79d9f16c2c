// What the page shows, and its form in the URL's fragment.

export const DEFAULTS = {
  /** The panel. */
  view: '',
  metric: 0,
  /** The selected range of time; negative if there is none. */
  from: -1,
  to: -1,
  /** The two ends of the timeline, if it is zoomed in. */
  span: /** @type {number[]} */ ([]),
  threads: /** @type {number[]} */ ([]),
  focus: -1,
  inline: true,
  search: '',
  /** The selected function, and the path to its selected node, if the panel is a tree. */
  func: -1,
  node: /** @type {number[]} */ ([]),
  /** The path to the node that fills a flame graph, or the two ends of a chart over time. */
  zoom: /** @type {number[]} */ ([]),
  inverted: false,
  /** The column that the functions are sorted by. */
  sort: 'self',
  /** The place to show in the source panel. */
  file: -1,
  line: 0,
  offset: -1,
  /** The selected finding, site, call or step, or a function that is gone. */
  item: -1,
  theme: '',
};

/** @typedef {typeof DEFAULTS} State */

/**
 * The fields to which each panel gives a meaning of its own.
 * @param {State} state
 */
export function panelFields({ node, zoom, inverted, item }) {
  return { node, zoom, inverted, item };
}

/** @param {State} state */
export function toFragment(state) {
  const fields = new URLSearchParams();
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    const value = state[/** @type {keyof State} */ (key)];
    if (String(value) !== String(fallback))
      fields.set(key, Array.isArray(value) ? value.join('.') : String(value));
  }
  return `#${fields}`;
}

/**
 * @param {string} fragment
 * @returns {State}
 */
export function fromFragment(fragment) {
  const fields = new URLSearchParams(fragment.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, fallback]) => {
    const text = fields.get(key);
    if (!text) return [key, fallback];
    if (Array.isArray(fallback)) return [key, text.split('.').map(Number).filter(Number.isInteger)];
    if (typeof fallback === 'number') return [key, Number.isInteger(+text) ? +text : fallback];
    return [key, typeof fallback === 'boolean' ? text === 'true' : text];
  });
  return Object.fromEntries(entries);
}
