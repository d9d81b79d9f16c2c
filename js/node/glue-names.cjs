// Reads the names of minified exports from Emscripten's glue: `_malloc = exports.La`.
'use strict';

const { readFileSync, statSync } = require('node:fs');
const { exportIndices } = require('../core/binary.cjs');

const LONGEST_MINIFIED = 3;
const ASSIGNMENT = new RegExp(
  [
    /(?<![\w$]|this\.)_(\w{3,200})(?:["']\])?\s*=\s*(?:[\w$]{1,200}\s*=\s*)?/,
    /(?:function\s*\(\)\s*\{\s*return\s+)?/, // as Emscripten 1 wraps them
    /([\w$]{1,40}(?:\.asm|\[["']asm["']\])?)/,
    /(?:\.([\w$]{1,3})|\[["']([\w$]{1,3})["']\])(?=\s*[;,)}]|[ \t]*\n|\.apply\(null,\s*arguments\))/,
  ]
    .map(({ source }) => source)
    .join(''),
  'g',
);

/**
 * The names of `minified` exports, by export. A script that names too few of them is not their glue,
 * and one that names any in two ways may be a bundle with another module's: both give nothing.
 * @param {string} source
 * @param {string[]} minified
 */
function namesInGlue(source, minified) {
  /** @type {Map<string, [string, string][]>} By the object that holds the exports. */
  const holders = new Map();
  for (const [, name, holder, dotted, quoted] of source.matchAll(ASSIGNMENT)) {
    if (!holders.has(holder)) holders.set(holder, []);
    holders.get(holder)?.push([dotted ?? quoted, name]);
  }
  const known = new Set(minified);
  const candidates = [...holders.values()].filter(
    (pairs) => 2 * new Set(pairs.map(([key]) => key)).size >= known.size,
  );
  const fitting = candidates.filter((pairs) => pairs.every(([key]) => known.has(key)));
  if (candidates.length !== 1 || fitting.length !== 1) return undefined;
  const names = new Map(fitting[0]);
  if (fitting[0].some(([key, name]) => names.get(key) !== name)) return undefined;
  return new Set(names.values()).size === names.size ? Object.fromEntries(names) : undefined;
}

/**
 * @param {Uint8Array} bytes A module.
 * @param {string | undefined} script The one that compiles it.
 */
function glueNames(bytes, script) {
  try {
    const all = [...exportIndices(bytes).keys()];
    const minified = all.filter((name) => name.length <= LONGEST_MINIFIED);
    if (!script || 2 * minified.length <= all.length || !statSync(script).isFile())
      return undefined;
    return namesInGlue(readFileSync(script, 'latin1'), minified);
  } catch {
    return undefined; // The script is no file, or the engine will refuse the module.
  }
}

module.exports = { glueNames, namesInGlue };
