// Source text with some colour, and the stacks that point into it.
import { h, link } from './dom.js';
import { hex, printable } from '../model/format.js';

/** @import {App} from '../app.js' */
/** @import {Frame} from '../model/profile.js' */

export const CHANGED = 'modified after the build, so its lines may not match';

const LONGEST_LINE = 400;
const MOST_FRAMES = 200;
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
  const changed = app.profile.changed.has(file) && h('div.worse', {}, `This file was ${CHANGED}.`);
  return h('div.snippet', {}, changed, ...rows);
}

/**
 * A stack, innermost first, with the source of one frame: the first from `quoted` on that has any.
 * @param {App} app
 * @param {Frame[]} frames
 * @param {number} [quoted]
 */
export function stackList(app, frames, quoted = 0) {
  const { profile } = app;
  const shown = frames.findIndex(
    (frame, i) => i >= quoted && frame.line && profile.sources.has(frame.file),
  );
  const items = frames.slice(0, MOST_FRAMES).map((frame, i) => {
    const place =
      profile.place(frame.file, frame.line) || (frame.offset < 0 ? '' : hex(frame.offset));
    return h(
      'li',
      {},
      h('span.function', {}, frame.name),
      frame.func !== frame.owner && h('span.badge', {}, 'inlined'),
      place && link(place, () => app.showSource(frame.owner, frame), profile.files[frame.file]),
      i === shown && snippet(app, frame),
    );
  });
  const more = frames.length - items.length;
  return h(
    'ol.stack',
    { start: 0 },
    ...items,
    more > 0 && h('li.dim', {}, `and ${more} more frames`),
  );
}
