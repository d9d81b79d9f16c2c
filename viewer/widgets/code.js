// Source text with some colour, and the stacks that point into it.
import { h, link } from './dom.js';
import { hex, printable } from '../model/format.js';

/** @import {App} from '../app.js' */
/** @import {Frame} from '../model/data.js' */

const LONGEST_LINE = 400;
const KEYWORDS =
  'as|auto|bool|break|case|catch|char|class|const|continue|default|defer|delete|do|double|else|' +
  'enum|export|extern|float|fn|for|func|function|goto|if|impl|import|inline|int|let|long|loop|' +
  'match|mod|mut|namespace|new|pub|return|short|signed|sizeof|static|struct|switch|template|' +
  'throw|trait|try|typedef|union|unsafe|unsigned|use|var|void|volatile|while';
/** One line at a time, for the C-like languages that compile to wasm. A group for each of STYLES. */
const TOKEN = new RegExp(
  [
    /(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$))/.source,
    /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.+?)')/.source,
    /(\b\d[\w.]*)/.source,
    `(\\b(?:${KEYWORDS})\\b|^\\s*#\\s*\\w+)`,
  ].join('|'),
  'g',
);
const STYLES = ['comment', 'string', 'literal', 'keyword'];

/** @param {string} line */
export function highlight(line) {
  const text = printable(line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line);
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(TOKEN)) {
    const style = STYLES[match.slice(1).findIndex(Boolean)];
    parts.push(text.slice(at, match.index), h(`span.${style}`, {}, match[0]));
    at = match.index + match[0].length;
  }
  return [...parts, text.slice(at)];
}

/**
 * A few lines round one, if the page has them.
 * @param {App} app
 * @param {{file: number, line: number}} place
 * @param {number} [around]
 */
export function snippet(app, { file, line }, around = 2) {
  const lines = app.profile.lines(file);
  if (!lines || !line || line > lines.length) return undefined;
  const first = Math.max(line - around, 1);
  const rows = lines.slice(first - 1, line + around).map((text, i) => {
    const number = h('span.line-number', {}, String(first + i));
    return h(first + i === line ? 'div.marked' : 'div', {}, number, ...highlight(text));
  });
  return h('div.snippet', {}, ...rows);
}

/**
 * A stack, innermost first, with the source of the first frame that has any.
 * @param {App} app
 * @param {Frame[]} frames
 * @param {boolean} [withSource]
 */
export function stackList(app, frames, withSource = true) {
  let quoted = !withSource;
  const items = frames.map((frame) => {
    const place =
      app.profile.place(frame.file, frame.line) || (frame.offset < 0 ? '' : hex(frame.offset));
    const source = quoted ? undefined : snippet(app, frame);
    quoted ||= !!source;
    return h(
      'li',
      {},
      h('span.function', {}, printable(frame.function)),
      frame.inlined && h('span.badge', {}, 'inlined'),
      place && link(place, () => app.showSource(frame.owner, frame), app.profile.files[frame.file]),
      source,
    );
  });
  return h('ol.stack', { start: 0 }, ...items);
}
