// The code and the links in the manual's pages.
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './paths.mjs';

/**
 * @typedef {object} Example
 * @property {'command' | 'span' | 'listing'} kind A line of a shell's block, code within a
 *   sentence, or a whole block of anything else.
 * @property {string} text
 * @property {string} place As `PAGE:LINE`.
 * @property {string[]} shown What a transcript shows a command to print.
 */

/** The manual's pages, relative to the checkout. */
export const pages = () => ['README.md', ...globSync('docs/**/*.md', { cwd: root }).sort()];

/**
 * A block's commands, if it is a transcript or a script, or else the block itself.
 * @param {string} language
 * @param {string[]} lines
 * @param {(line: number) => string} place
 * @returns {Example[]}
 */
function blockExamples(language, lines, place) {
  const transcript = lines[0].startsWith('$ ');
  const script = language === 'sh' || (!language && /^(wasmscope|make|node|cc)\b/.test(lines[0]));
  if (!transcript && !script) {
    return [{ kind: 'listing', text: lines.join('\n'), place: place(0), shown: [] }];
  }
  /** @type {Example[]} */
  const commands = [];
  lines.forEach((line, i) => {
    if (script || line.startsWith('$ ')) {
      const text = line.replace(/^\$ | +# .*/g, '');
      if (text) commands.push({ kind: 'command', text, place: place(i), shown: [] });
    } else if (line) {
      commands[commands.length - 1].shown.push(line);
    }
  });
  return commands;
}

/**
 * A page's examples in order, the targets of its links, and the anchors of its headings.
 * @param {string} page
 */
export function readPage(page) {
  const text = readFileSync(join(root, page), 'utf8');
  const pattern = /^```(\w*)\n([^]*?)\n```$|`([^`]+)`/gm;
  const examples = [...text.matchAll(pattern)].flatMap(
    ({ 1: language, 2: block, 3: span, index }) => {
      const line = text.slice(0, index).split('\n').length;
      if (block)
        return blockExamples(language, block.split('\n'), (i) => `${page}:${line + 1 + i}`);
      const code = span.replace(/\s+/g, ' ').replaceAll('\\|', '|');
      return [
        /** @type {Example} */ ({ kind: 'span', text: code, place: `${page}:${line}`, shown: [] }),
      ];
    },
  );
  const prose = text.replace(/^```[^]*?^```$/gm, '');
  return {
    examples,
    links: [...prose.replace(/`[^`]+`/g, 'code').matchAll(/\]\(([^)]+)\)/g)].map((link) => link[1]),
    anchors: [...prose.matchAll(/^#+ (.*)/gm)].map((heading) =>
      heading[1]
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    ),
  };
}

/**
 * The words of each command in a pipeline, without quotes or redirections.
 * @param {string} line
 */
export function pipeline(line) {
  return line
    .replace(/ > \S+/g, '')
    .split(' | ')
    .map((command) =>
      (command.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []).map((word) => word.replace(/['"]/g, '')),
    );
}
