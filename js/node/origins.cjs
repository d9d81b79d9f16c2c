// Where a module's bytes came from, and who is compiling them.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { URL, fileURLToPath } = require('node:url');
const { isModule } = require('../core/binary.cjs');
const { callSites, identifyInline, identifyUrl } = require('../core/origins.cjs');
const { wrapFunction } = require('../core/patch.cjs');
const { whenLoaded } = require('./builtins.cjs');

/** @import {Identity} from '../core/origins.cjs' */

const { readFileSync, readdirSync, statSync } = fs;
const OUR_FOLDER = path.dirname(__dirname) + path.sep;

/** Scripts whose modules are Node's or a package manager's own. */
const FOREIGN_SCRIPT =
  /^node:internal\/deps\/|\/(node_modules|nodejs)\/(npm|corepack|pnpm|yarn)\/|\/\.yarn\/releases\/|\/\.pnp\.(cjs|loader\.mjs)$/;
const REMEMBERED_FILES = 256;

/** @type {Map<string, number | undefined>} Modules read lately, by path, with any known size. */
const filesRead = new Map();

/** @param {unknown} file */
function toPath(file) {
  try {
    const text = String(file);
    return text.startsWith('file:') ? fileURLToPath(text) : path.resolve(text);
  } catch {
    return undefined;
  }
}

/** @type {(file: unknown, size?: number) => void} */
function noteRead(file, size) {
  const where = toPath(file);
  if (!where) return;
  filesRead.delete(where);
  filesRead.set(where, size);
  if (filesRead.size > REMEMBERED_FILES) filesRead.delete([...filesRead.keys()][0]);
}

/**
 * Calls `original` with room in a stack trace for our two frames, which are left out of it later.
 * @type {(original: Function, self: unknown, args: unknown[]) => unknown}
 */
function withSpareFrames(original, self, args) {
  const limit = Error.stackTraceLimit;
  if (limit > 0) Reflect.set(Error, 'stackTraceLimit', limit + 2);
  try {
    return Reflect.apply(original, self, args);
  } finally {
    if (limit > 0) Reflect.set(Error, 'stackTraceLimit', limit);
  }
}

/** Notes each module that the application reads from a file. */
function watchReads() {
  wrapFunction(fs, 'readFileSync', (original, self, args) => {
    const contents = withSpareFrames(original, self, args);
    if (contents instanceof Uint8Array && isModule(contents)) noteRead(args[0], contents.length);
    return contents;
  });
  // These go by the name alone, so that no callback or promise of ours comes between.
  const watchNames = (/** @type {object} */ owner) =>
    wrapFunction(owner, 'readFile', (original, self, args) => {
      const name = args[0] instanceof URL ? args[0].href : args[0];
      if (typeof name === 'string' && name.endsWith('.wasm')) noteRead(name);
      return Reflect.apply(original, self, args);
    });
  watchNames(fs);
  whenLoaded('internal/fs/promises', () => watchNames(fs.promises));
}

/** The script that called into us, as a path or a `node:` name. */
function callingScript() {
  const files = callSites(12).map((site) => site.getFileName());
  const file = files.find((name) => name && !name.startsWith(OUR_FOLDER));
  return file?.startsWith('file:') ? toPath(file) : (file ?? undefined);
}

/** @param {string | undefined} script */
const isForeign = (script) => script !== undefined && FOREIGN_SCRIPT.test(script);

/** @type {(file: string, bytes: Uint8Array) => boolean} */
function holds(file, bytes) {
  try {
    const status = statSync(file);
    if (!status.isFile() || status.size !== bytes.length) return false;
    // Two large modules of one size are one module, near enough for a name.
    return bytes.length > 1 << 20 || readFileSync(file).equals(bytes);
  } catch {
    return false;
  }
}

/** @type {Map<string, string[]>} */
const listings = new Map();

/** @param {string} folder */
function modulesIn(folder) {
  let files = listings.get(folder);
  if (files) return files;
  try {
    files = readdirSync(folder).filter((name) => name.endsWith('.wasm'));
  } catch {
    files = [];
  }
  files = files.slice(0, REMEMBERED_FILES).map((name) => path.join(folder, name));
  listings.set(folder, files);
  return files;
}

/**
 * @param {Uint8Array} bytes
 * @param {string | undefined} script
 */
function findFile(bytes, script) {
  const read = [...filesRead].filter(([, size]) => (size ?? bytes.length) === bytes.length);
  const found = read.findLast(([file]) => holds(file, bytes));
  if (found) return found[0];
  // It was read by a stream, by Node's loader or by another thread: look in the likely places.
  const scripts = [script, process.argv[1]].filter((file) => file && path.isAbsolute(file));
  const folders = [...scripts.map((file) => path.dirname(String(file))), toPath('.') ?? '.'];
  const named = process.argv.filter((arg) => arg.endsWith('.wasm')).map((arg) => toPath(arg) ?? '');
  return [...named, ...folders.flatMap(modulesIn)].find((file) => holds(file, bytes));
}

/**
 * @param {Uint8Array} bytes
 * @param {string | undefined} script
 * @param {string} [url] That of the response which held it.
 * @returns {Identity}
 */
function identify(bytes, script, url) {
  if (url && /^https?:/.test(url)) return identifyUrl(url);
  const file = url?.startsWith('file:') ? toPath(url) : findFile(bytes, script);
  if (file) return { name: path.basename(file), path: file };
  return identifyInline(bytes, script?.startsWith('node:') ? undefined : script);
}

module.exports = { OUR_FOLDER, callingScript, identify, isForeign, watchReads };
