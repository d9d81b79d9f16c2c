// Gives a JavaScript frame its place in the sources, through its script's source map.
'use strict';

const { readFileSync, statSync } = require('node:fs');
const { SourceMap, findSourceMap } = require('node:module');
const { isAbsolute } = require('node:path');
const { URL, fileURLToPath, pathToFileURL } = require('node:url');
const { publicPart } = require('../core/origins.cjs');
const { OUR_FOLDER } = require('./origins.cjs');

/** @import {Frame} from '../core/callers.cjs' */

const MAP_COMMENT = /\/\/[#@] sourceMappingURL=(\S+)\s*$/;

/** @type {Map<string, {map: SourceMap, base: URL} | undefined>} By script. */
const maps = new Map();

/** @param {string | URL} file Empty unless it is a regular file: reading a pipe would empty it. */
const textOf = (file) => (statSync(file).isFile() ? readFileSync(file, 'utf8') : '');

/** @param {string} name */
const asPath = (name) => (name.startsWith('file:') ? fileURLToPath(name) : publicPart(name));

/** @param {string} script A path. Only local maps are read. */
function readMap(script) {
  const base = pathToFileURL(script);
  // Node has the maps of code that a loader compiled.
  const known = findSourceMap?.(script);
  if (known) return { map: known, base };
  const text = textOf(script);
  const link = MAP_COMMENT.exec(text.slice(text.lastIndexOf('sourceMappingURL=') - 4))?.[1];
  if (!link) return undefined;
  const url = new URL(link, base);
  const inline = /^data:[^,]*;base64,(.*)/.exec(link)?.[1];
  const payload = JSON.parse(inline ? Buffer.from(inline, 'base64').toString() : textOf(url));
  const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, '/') : '';
  return { map: new SourceMap(payload), base: new URL(root, inline ? base : url) };
}

/**
 * Nothing for a frame of ours. A frame stays as it is if its map is missing or broken.
 * @param {Frame} frame
 * @returns {Frame | undefined}
 */
function locate(frame) {
  try {
    frame = { ...frame, file: isAbsolute(frame.file) ? frame.file : asPath(frame.file) };
    const { file, line, column } = frame;
    if (file.startsWith(OUR_FOLDER)) return undefined;
    if (isAbsolute(file) && !maps.has(file)) maps.set(file, undefined).set(file, readMap(file));
    const found = maps.get(file);
    const entry = found?.map.findEntry(line - 1, column - 1);
    if (!found || !entry || !('originalSource' in entry) || entry.generatedLine !== line - 1) {
      return frame;
    }
    const source = asPath(new URL(entry.originalSource, found.base).href);
    // A package's map may lead out of node_modules, and its code would pass for the application's.
    if (file.includes('/node_modules/') && !source.includes('/node_modules/')) return frame;
    return {
      ...frame,
      file: source,
      line: entry.originalLine + 1,
      column: entry.originalColumn + 1,
    };
  } catch {
    return frame;
  }
}

module.exports = { locate };
