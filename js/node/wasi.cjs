// Two things that node:wasi would keep from us: a trap that its caller catches, and an exit that
// goes past JavaScript.
'use strict';

const { wrapFunction } = require('../core/patch.cjs');

let patched = false;

/** @param {(error: unknown) => void} thrown */
function watchStart(thrown) {
  // Loading it prints a warning, so the application must have been first.
  if (patched || !Reflect.get(process, 'moduleLoadList')?.includes('NativeModule wasi')) return;
  patched = true;
  for (const name of ['start', 'initialize']) {
    wrapFunction(require('node:wasi').WASI.prototype, name, (original, self, args) => {
      try {
        return Reflect.apply(original, self, args);
      } catch (error) {
        thrown(error);
        throw error;
      }
    });
  }
}

/**
 * A host's `replaceImport`.
 * @param {{thrown: (error: unknown) => void, exiting: () => void}} hooks
 * @returns {(module: string, value: unknown) => unknown}
 */
function wasiImports({ thrown, exiting }) {
  return (module, value) => {
    if (!module.startsWith('wasi_')) return value;
    watchStart(thrown);
    // With `returnOnExit: false`, this calls the C library's exit.
    if (typeof value !== 'function' || value.name !== 'bound proc_exit') return value;
    return (/** @type {number} */ status) => {
      exiting();
      value(status);
    };
  };
}

module.exports = { wasiImports };
