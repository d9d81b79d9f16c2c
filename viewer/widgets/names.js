// How a function appears in tables and tooltips.
import { facts, h, swatch } from './dom.js';
import { kindColor } from './theme.js';
import { percent, printable, quantity } from '../model/format.js';

/** @import {App} from '../app.js' */

/**
 * Its colour, and its name with what the search found marked.
 * @param {App} app
 * @param {number} func
 */
export function functionName(app, func) {
  const { profile } = app;
  const name = profile.names[func];
  const wanted = app.state.search.trim().toLowerCase();
  const at = wanted ? name.toLowerCase().indexOf(wanted) : -1;
  const end = at + wanted.length;
  const parts =
    at < 0 ? [name] : [name.slice(0, at), h('mark', {}, name.slice(at, end)), name.slice(end)];
  const kind = profile.kind(func);
  const hint = profile.hints.get(func);
  return [
    swatch(kindColor(kind)),
    h('span.function', { title: name }, ...parts),
    kind !== 'wasm' && h('span.badge', {}, kind),
    hint && h('span.hint', { title: printable(hint) }, printable(hint)),
  ];
}

/**
 * @param {App} app
 * @param {{self: number, total: number}} figures
 * @returns {[string, string][]}
 */
export function weightFacts({ selection }, { self, total }) {
  /** @param {number} value */
  const share = (value) =>
    `${quantity(value, selection.unit)} · ${percent(value, selection.total)}`;
  return [
    ['Total', share(total)],
    ['Self', share(self)],
  ];
}

/**
 * @param {App} app
 * @param {number} func
 * @param {Parameters<typeof facts>} rows
 */
export function functionTooltip({ profile }, func, ...rows) {
  const where = `${profile.origin(func)} (${profile.kind(func)})`;
  return [h('strong', {}, profile.names[func]), h('div.dim', {}, where), facts(...rows)];
}
