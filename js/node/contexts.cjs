// Each vm context has a WebAssembly object of its own; Jest runs every test file in one.
'use strict';

const vm = require('node:vm');
const { wrapFunction } = require('../core/patch.cjs');

const { runInContext } = vm.Script.prototype;

/** @param {(realm: any) => void} patchRealm */
function patchContexts(patchRealm) {
  /** @type {WeakSet<object>} */
  const seen = new WeakSet();
  /** @type {vm.Script | undefined} */
  let script;

  /** @param {any} context */
  function visit(context) {
    try {
      if (seen.has(context) || !vm.isContext(context)) return;
      seen.add(context);
      script ??= new vm.Script('({ WebAssembly, Promise, Object, Uint8Array, Error, RangeError })');
      patchRealm(runInContext.call(script, context));
    } catch {
      // It is no context, or was given something else under one of these names.
    }
  }

  wrapFunction(vm, 'createContext', (original, self, args) => {
    const context = Reflect.apply(original, self, args);
    visit(context);
    return context;
  });
  // The functions that make a context themselves all end here.
  wrapFunction(vm.Script.prototype, 'runInContext', (original, self, args) => {
    visit(args[0]);
    return Reflect.apply(original, self, args);
  });
}

module.exports = { patchContexts };
