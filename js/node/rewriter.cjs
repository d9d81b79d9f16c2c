// Gets a module's instrumented form: from the cache, or else from `wasmscope rewrite`.
'use strict';

const { spawnSync } = require('node:child_process');
const { readFileSync, renameSync, writeFileSync } = require('node:fs');
const { threadId } = require('node:worker_threads');
const { customSections } = require('../core/binary.cjs');

/** @import {Config} from './config.cjs' */
/** @import {Identity} from './origins.cjs' */

/** Above this size, starting the program costs little beside the rest, and it has its own cache. */
const SMALL = 1 << 20;
const DEBUG_FILE_SECTIONS = ['sourceMappingURL', 'external_debug_info'];

/** Two empty memories. */
const TWO_MEMORIES = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0);
const hasMultiMemory = WebAssembly.validate(TWO_MEMORIES);

/** As it was before the application could change it. */
const env = { ...process.env };

/** @type {(config: Config, identity: Identity) => string[]} */
function argumentsFor({ tool, settings }, { name, path }) {
  const options = settings.map(([key, value]) => (value ? `--${key}=${value}` : `--${key}`));
  const single = !hasMultiMemory || options.includes('--single-memory');
  options.push(single ? '--single-memory' : '--shared-memory', `--name=${name}`);
  if (path) options.push(`--path=${path}`);
  return ['rewrite', `--tool=${tool}`, ...options].map((word) => word.replaceAll('\0', ''));
}

/**
 * Where the result is kept, unless it depends on files that only the program would look at.
 * @type {(config: Config, args: string[], bytes: Uint8Array) => string | undefined}
 */
function cachePath({ cache, key }, args, bytes) {
  if (bytes.length > SMALL) return undefined;
  if (DEBUG_FILE_SECTIONS.some((name) => customSections(bytes, name).length > 0)) return undefined;
  const hash = require('node:crypto').createHash('sha256');
  hash.update(JSON.stringify([key, args])).update(bytes);
  return `${cache}/${hash.digest('hex').slice(0, 40)}.wasm`;
}

/** An entry ends with this, because a damaged one may still be a valid module. */
const digest = (/** @type {Uint8Array} */ bytes) =>
  require('node:crypto').createHash('sha256').update(bytes).digest();
const DIGEST_BYTES = 32;

/** @param {string} path */
function recall(path) {
  try {
    const entry = readFileSync(path);
    const bytes = entry.subarray(0, -DIGEST_BYTES);
    return digest(bytes).equals(entry.subarray(-DIGEST_BYTES)) ? bytes : undefined;
  } catch {
    return undefined;
  }
}

/** @type {(path: string, bytes: Uint8Array) => void} */
function store(path, bytes) {
  const scratch = `${path}.${process.pid}.${threadId}`;
  try {
    writeFileSync(scratch, Buffer.concat([bytes, digest(bytes)]), { mode: 0o600 });
    renameSync(scratch, path);
  } catch {
    // The next run rewrites it again.
  }
}

/**
 * @param {Config} config
 * @param {Uint8Array} bytes
 * @param {Identity} identity
 * @returns {{bytes?: Uint8Array<ArrayBuffer>, refusal?: string}}
 */
function rewrite(config, bytes, identity) {
  const args = argumentsFor(config, identity);
  const cached = cachePath(config, args, bytes);
  const known = cached && recall(cached);
  if (known) return { bytes: known };
  let result;
  try {
    const options = { input: bytes, maxBuffer: Infinity, cwd: config.cwd, env };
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
  if (cached) store(cached, stdout);
  return { bytes: stdout };
}

module.exports = { hasMultiMemory, rewrite };
