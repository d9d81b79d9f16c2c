// Makes the application's stack traces read as they would without us, and shows each to `Traps`.
'use strict';

const { originalPlace } = require('../core/offsets.cjs');
const { wrapFunction } = require('../core/patch.cjs');
const { isWasmSite } = require('../core/traps.cjs');
const { OUR_FOLDER } = require('./origins.cjs');

/** @import {Host} from '../core/host.cjs' */

/**
 * The frame with the original's function index and offset; undefined for a function of ours.
 * @param {Host} host
 * @param {NodeJS.CallSite} site
 * @returns {NodeJS.CallSite | undefined}
 */
function originalSite(host, site) {
  const info = (host.instanceInfo(site.getThis()) ?? host.unfinished)?.info;
  const map = info?.offsetMap(host.platform.codec);
  if (!info || !map) return site;
  const place = originalPlace(map, site.getPosition());
  if (!place) return undefined;

  const index = info.firstDefinedFunction + place.body;
  const where = `wasm-function[${index}]:0x${place.offset.toString(16)}`;
  /** @type {Record<string | symbol, () => unknown>} */
  const corrected = {
    toString: () => String(site).replace(/wasm-function\[\d+\]:0x[0-9a-f]+(?=\)?$)/, where),
    getFunction: () => index,
    getPosition: () => place.offset,
    getColumnNumber: () => place.offset + 1,
  };
  return new Proxy(site, {
    get: (_, name) => corrected[name] ?? Reflect.get(site, name)?.bind?.(site),
  });
}

/**
 * @param {Host} host
 * @param {(error: unknown, sites: NodeJS.CallSite[]) => void} seen Told of each stack with wasm.
 */
function patchStackTraces(host, seen) {
  wrapFunction(Error, 'prepareStackTrace', (original, self, [error, sites]) => {
    // A library that wraps this hook may hand on frames of its own making.
    if (!sites?.every?.((/** @type {any} */ site) => site?.getFunction && site.getFileName)) {
      return original.call(self, error, sites);
    }
    if (sites.some(isWasmSite)) seen(error, sites);
    const shown = /** @type {NodeJS.CallSite[]} */ (sites)
      .filter((site) => !site.getFileName()?.startsWith(OUR_FOLDER))
      .map((site) => (isWasmSite(site) ? originalSite(host, site) : site))
      .filter((site) => site !== undefined);
    return original.call(self, error, shown);
  });
}

module.exports = { patchStackTraces };
