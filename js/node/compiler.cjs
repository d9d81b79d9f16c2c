// Decides what the engine compiles in place of each module that the application gives it.
'use strict';

const { customSections, exportIndices, hasCode } = require('../core/binary.cjs');
const { checksum, encodeChunk } = require('../core/chunks.cjs');
const { needsGuards } = require('../core/guards.cjs');
const { LAYOUT_SECTION } = require('../core/instrumented.cjs');
const { isChosen } = require('../core/origins.cjs');
const { putNames } = require('../core/registrations.cjs');
const { glueNames } = require('./glue-names.cjs');
const { callingScript, identify, isForeign } = require('./origins.cjs');
const { now } = require('./recording-file.cjs');
const { rewrite } = require('./rewriter.cjs');
const { claimModule } = require('./shared.cjs');
const { watcherReady } = require('./watcher-link.cjs');
const { codec, hasZstd } = require('./zlib-codec.cjs');

/** @import {Compiler, Substitute} from '../core/api.cjs' */
/** @import {Host} from '../core/host.cjs' */
/** @import {Config} from './config.cjs' */
/** @import {Identity} from '../core/origins.cjs' */
/** @import {RecordingFile} from './recording-file.cjs' */

/**
 * @param {Config} config
 * @param {(bytes: Uint8Array, identity: Identity, exports?: object) => Substitute | undefined} take
 *   Is given each module that the run is about, with the names that its glue has for its exports.
 * @returns {Compiler}
 */
function choosingCompiler(config, take) {
  return {
    instruments: config.tool !== 'profile',
    guards: needsGuards(
      config.tool,
      config.settings.some(([name]) => name === 'js-stacks'),
    ),
    rewrites: true,
    synchronous: true,
    begin() {
      const script = callingScript();
      if (isForeign(script)) return undefined;
      return (bytes, url) => {
        // Emscripten makes hundreds of modules that only wrap an import.
        if (!hasCode(bytes)) return undefined;
        const identity = identify(bytes, script, url);
        if (!isChosen(config.globs, identity, script)) return undefined;
        return take(bytes, identity, glueNames(bytes, script));
      };
    },
  };
}

/**
 * Probes mark their slow paths. V8 ignores that before 13.7, and NODE_OPTIONS refuses the flag.
 * @param {Uint8Array} bytes
 */
function needsHintFlag(bytes) {
  const [major, minor] = process.versions.v8.split('.').map(Number);
  const old = major < 13 || (major === 13 && minor < 7);
  return old && customSections(bytes, 'metadata.code.branch_hint').length > 0;
}

/**
 * The flag is set only for a moment: while any is changed, V8 refuses Node's cache of compiled
 * built-ins, and a thread takes several times as long to start.
 * @type {<T>(compile: () => T) => T}
 */
function withBranchHints(compile) {
  const { setFlagsFromString } = require('node:v8');
  watcherReady();
  setFlagsFromString('--experimental-wasm-branch-hinting');
  try {
    return compile();
  } finally {
    setFlagsFromString('--no-experimental-wasm-branch-hinting');
  }
}

/**
 * @param {Config} config
 * @param {Host} host
 * @param {() => void} compiling Told of each module, before the slow part.
 */
function rewritingCompiler(config, host, compiling) {
  return choosingCompiler(config, (original, identity, exports) => {
    compiling();
    const { bytes, refusal } =
      customSections(original, LAYOUT_SECTION).length > 0
        ? { bytes: undefined, refusal: 'it is instrumented already' }
        : rewrite(config, original, identity);
    const known = bytes && {
      exportIndices: exportIndices(original),
      original: hasZstd ? undefined : original.slice(),
    };
    return {
      bytes,
      around: bytes && needsHintFlag(bytes) ? withBranchHints : undefined,
      compiled(module) {
        const info = host.moduleInfo(module);
        Object.assign(info ?? {}, known);
        if (info && exports) putNames(host.platform.put, info.id, { exports });
      },
      unused(reason) {
        const why = refusal ?? `the engine rejected its instrumented form (${reason})`;
        host.warn(`${identity.name} ran as it is, and is not in this report: ${why}`);
      },
    };
  });
}

/**
 * Only puts the modules in the recording, each under an id made of its size and its CRC. Loading
 * node:crypto for a better one would show in the profile.
 * @param {Config} config
 * @param {RecordingFile} file
 */
function listingCompiler(config, file) {
  return choosingCompiler(config, (bytes, identity, exports) => {
    const id = (BigInt(bytes.length) << 32n) | BigInt(checksum(bytes, codec));
    if (!claimModule(id)) return undefined;
    const origin = { process: process.pid, module: id, time: now() };
    // Not compressed, since the time would go into the profile.
    const chunk = encodeChunk({ ...origin, type: 'MODL' }, bytes, { crc32: codec.crc32 });
    return {
      unused() {
        file.write(chunk);
        file.put({ ...origin, type: 'MINF' }, JSON.stringify(identity));
        if (exports) putNames(file.put, id, { exports });
      },
    };
  });
}

module.exports = { listingCompiler, rewritingCompiler };
