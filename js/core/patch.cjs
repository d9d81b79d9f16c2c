// Replacing a built-in so that it still looks like itself.
'use strict';

/**
 * Makes calls of `owner[name]` go through `around`. The function keeps its name, length and
 * properties, and the property keeps its attributes.
 * @param {any} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => unknown} around
 */
function wrapFunction(owner, name, around) {
  if (typeof owner[name] !== 'function') return;
  Reflect.defineProperty(owner, name, { value: new Proxy(owner[name], { apply: around }) });
}

/**
 * The same for `new owner[name](...)`, subclasses included.
 * @param {any} owner
 * @param {string} name
 * @param {(construct: (...args: any[]) => any, args: any[]) => object} around
 */
function wrapConstructor(owner, name, around) {
  /** @type {Function} */
  const wrapped = new Proxy(owner[name], {
    construct(original, args, target) {
      const newTarget = target === wrapped ? original : target;
      return around((...actual) => Reflect.construct(original, actual, newTarget), args);
    },
  });
  Reflect.defineProperty(wrapped.prototype, 'constructor', { value: wrapped });
  Reflect.defineProperty(owner, name, { value: wrapped });
}

/**
 * The same for reads of the accessor `owner[name]`.
 * @param {object | undefined} owner
 * @param {string} name
 * @param {(value: any, self: any) => unknown} convert Gives what the reader gets.
 */
function wrapGetter(owner, name, convert) {
  const descriptor = owner && Object.getOwnPropertyDescriptor(owner, name);
  if (!descriptor) return;
  wrapFunction(descriptor, 'get', (original, self) => convert(original.call(self), self));
  Object.defineProperty(owner, name, descriptor);
}

module.exports = { wrapConstructor, wrapFunction, wrapGetter };
