// Patches a built-in module only when something loads it. Loading two that many scripts never use
// took a third of the preload's time.
//
// Every route to a built-in, Node's own included, ends with a push to process.moduleLoadList, before
// anyone has the exports. A push consults the array's prototype, and so can be seen.
'use strict';

/** @type {unknown} */
const list = Reflect.get(process, 'moduleLoadList');
/** @type {Map<unknown, (() => void)[]>} By the entry that the list will get. */
const waiting = new Map();

const entryFor = (/** @type {string} */ id) => `NativeModule ${id}`;

/** @type {ProxyHandler<object>} */
const handler = {
  set(target, key, value, receiver) {
    const done = Reflect.set(target, key, value, receiver);
    const actions = waiting.get(value) ?? [];
    waiting.delete(value);
    for (const action of actions) action();
    return done;
  },
};

/** Tries it on a small module, as the list is undocumented, and is a stub in Bun and Deno. */
function watchList() {
  if (!Array.isArray(list) || !list.includes(entryFor('fs'))) return false;
  let seen = false;
  waiting.set(entryFor('constants'), [() => (seen = true)]);
  Reflect.setPrototypeOf(list, new Proxy(Object.create(Array.prototype), handler));
  require('node:constants');
  return seen;
}

const isWatched = watchList();

/**
 * Calls `action` as soon as a built-in is loaded, after those that were given earlier. It may also
 * be called at once, so it must load the module itself.
 * @param {string} id As Node lists it.
 * @param {() => void} action
 */
function whenLoaded(id, action) {
  const entry = entryFor(id);
  if (!isWatched || /** @type {string[]} */ (list).includes(entry)) action();
  else waiting.set(entry, [...(waiting.get(entry) ?? []), action]);
}

module.exports = { whenLoaded };
