// Lets V8 collect instances while the application is still in the loop that makes them.
'use strict';

const { Script, createContext } = require('node:vm');

const { runInContext } = Script.prototype;

/** @type {{context: object, script: Script} | undefined} */
let empty;
/** @type {(() => void) | undefined} */
let gc;

/**
 * A WeakRef keeps its target until the next microtask checkpoint. A context with a queue of its own
 * has one after each script, and it runs none of the application's microtasks.
 */
function releaseWeakRefs() {
  empty ??= {
    context: createContext({}, { microtaskMode: 'afterEvaluate' }),
    script: new Script(''),
  };
  runInContext.call(empty.script, empty.context);
}

function exposeGc() {
  const read = () => runInContext.call(new Script('globalThis.gc'), createContext({}));
  const exposed = read();
  if (exposed) return exposed;
  const { setFlagsFromString } = require('node:v8');
  setFlagsFromString('--expose-gc');
  const found = read();
  setFlagsFromString('--no-expose-gc');
  return found;
}

function collectGarbage() {
  releaseWeakRefs();
  (gc ??= exposeGc())?.();
}

module.exports = { collectGarbage, releaseWeakRefs };
