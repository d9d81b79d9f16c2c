// Gets a module's instrumented form: from the cache, or else from `wasmscope rewrite`.
'use strict';

const { customSections } = require('../core/binary.cjs');
const { whenLoaded } = require('./builtins.cjs');
const { CacheEntry } = require('./cache.cjs');
const { toolArguments } = require('./config.cjs');

/** @import {Config} from './config.cjs' */
/** @import {Identity} from '../core/origins.cjs' */

/** Above this size, starting the program costs little beside the rest, and it has its own cache. */
const SMALL = 8 << 20;
const DEBUG_FILE_SECTIONS = ['sourceMappingURL', 'external_debug_info'];

/** Two empty memories. */
const TWO_MEMORIES = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0);
const hasMultiMemory = WebAssembly.validate(TWO_MEMORIES);

/** As it was before the application could change it. */
const env = { ...process.env };
/** @type {typeof import('node:child_process').spawnSync} As it was before anyone's patch. */
let spawnSync;
whenLoaded('child_process', () => ({ spawnSync } = require('node:child_process')));

/** @type {(config: Config, identity: Identity) => string[]} */
function argumentsFor(config, { name, path }) {
  const options = toolArguments(config);
  const single = !hasMultiMemory || options.includes('--single-memory');
  options.push(single ? '--single-memory' : '--shared-memory', `--name=${name}`);
  if (path) options.push(`--path=${path}`);
  return ['rewrite', ...options].map((word) => word.replaceAll('\0', ''));
}

/**
 * Where the result is kept, unless it depends on files that only the program would look at.
 * @type {(config: Config, args: string[], bytes: Uint8Array) => CacheEntry | undefined}
 */
function cacheEntry({ cache, key }, args, bytes) {
  if (bytes.length > SMALL) return undefined;
  if (DEBUG_FILE_SECTIONS.some((name) => customSections(bytes, name).length > 0)) return undefined;
  return new CacheEntry(cache, 'module', [Buffer.from(JSON.stringify([key, args])), bytes]);
}

/**
 * @param {Config} config
 * @param {Uint8Array} bytes
 * @param {Identity} identity
 * @returns {{bytes?: Uint8Array<ArrayBuffer>, refusal?: string}}
 */
function rewrite(config, bytes, identity) {
  const args = argumentsFor(config, identity);
  const cached = cacheEntry(config, args, bytes);
  const known = cached?.read();
  if (known) return { bytes: known };
  let result;
  try {
    const options = { input: bytes, maxBuffer: Infinity, cwd: config.cwd, env };
    require('node:child_process');
    result = spawnSync(config.program, args, options);
  } catch (error) {
    return { refusal: `the rewriter could not be started: ${error}` };
  }
  const { status, signal, error, stdout, stderr } = result;
  if (status !== 0) {
    const [line] = String(stderr ?? '').split('\n');
    const said = line.replace(/^wasmscope: /, '').replace(`${identity.name}: `, '');
    return { refusal: said || error?.message || `the rewriter ended with ${signal ?? status}` };
  }
  cached?.write(stdout);
  return { bytes: stdout };
}

module.exports = { hasMultiMemory, rewrite };
