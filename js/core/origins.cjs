// Who is compiling a module, what reports call it, and whether the run is about it.
'use strict';

const { ownName } = require('./binary.cjs');

/** @typedef {{name: string, path?: string}} Identity A name for reports, and a path or URL. */

const LONGEST_NAME = 200;

/**
 * The innermost frames of the current stack. There are none if `Error` is frozen, or while a stack
 * is being formatted.
 * @param {number} limit
 * @param {Function} [above] The frames up to its latest call are left out.
 * @returns {NodeJS.CallSite[]}
 */
function callSites(limit, above) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = limit;
    Error.prepareStackTrace = (_, sites) => sites;
    /** @type {{stack?: unknown}} */
    const holder = above ? {} : new Error();
    if (above) Error.captureStackTrace(holder, above);
    const sites = holder.stack;
    return Array.isArray(sites) ? sites : [];
  } catch {
    return [];
  } finally {
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
}

/** @param {string} path */
const baseName = (path) => path.slice(path.lastIndexOf('/') + 1);

/** @param {string} url Its query and credentials may hold a secret, so no recording keeps them. */
const publicPart = (url) => url.replace(/[?#].*/s, '').replace(/^(\w+:\/\/)[^/]*@/, '$1');

/**
 * @param {string} url Of the response that held a module.
 * @returns {Identity}
 */
function identifyUrl(url) {
  const path = publicPart(url);
  return { name: baseName(path) || path, path };
}

/**
 * For a module that came from no file. Most scripts are called index.js, so a package's name is
 * preferred to its script's.
 * @param {Uint8Array} bytes
 * @param {string | undefined} script The path or URL of the one that compiles it.
 * @returns {Identity}
 */
function identifyInline(bytes, script) {
  const inPackage = /^.*\/node_modules\/((?:@[^/]+\/)?[^/.][^/]*)\//.exec(script ?? '');
  const owner = inPackage?.[1] ?? (script && (baseName(script) || script));
  const name = ownName(bytes) ?? (owner ? `wasm in ${owner}` : 'unnamed module');
  return { name: name.slice(0, LONGEST_NAME) };
}

/** @param {string} glob `*` is any run of characters, and `?` any one. */
function globToRegExp(glob) {
  const escaped = glob.replace(/^\.\//, '').replace(/[\\^$.+()[\]{}|]/g, '\\$&');
  return new RegExp(`(^|/)${escaped.replace(/\*+/g, '.*').replaceAll('?', '.')}$`, 's');
}

/**
 * Whether a module is watched.
 * @param {string[]} globs The values of --module.
 * @param {Identity} identity
 * @param {string | undefined} script
 */
function isChosen(globs, { name, path }, script) {
  const labels = [name, path ?? script ?? ''];
  const matches = (/** @type {string} */ glob) => labels.some((l) => globToRegExp(glob).test(l));
  return globs.length === 0 || globs.some(matches);
}

module.exports = { callSites, identifyInline, identifyUrl, isChosen, publicPart };
