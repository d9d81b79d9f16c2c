// Gives a worker the time for its final save, when it is terminated or closes itself.
'use strict';

const { wrapConstructor, wrapFunction } = require('../core/patch.cjs');

/** @import {Session} from './session.cjs' */

const TOKEN = '__wasmscopeWorker';

/** @param {Session} session */
function watchChildren({ link }) {
  const { addEventListener, postMessage } = Worker.prototype;
  /** @type {WeakMap<Worker, {token: number, terminated: boolean}>} */
  const children = new WeakMap();

  wrapConstructor(globalThis, 'Worker', (construct, args) => {
    const worker = construct(...args);
    const token = crypto.getRandomValues(new Uint32Array(1))[0];
    const child = { token, terminated: false };
    children.set(worker, child);
    const silence = (/** @type {Event} */ event) => {
      if (!child.terminated) return;
      event.stopImmediatePropagation();
      event.preventDefault();
    };
    for (const type of ['message', 'messageerror', 'error']) {
      addEventListener.call(worker, type, silence, true);
    }
    postMessage.call(worker, { [TOKEN]: token });
    return worker;
  });
  // To the application the worker is gone at once: nothing more passes in either direction.
  wrapFunction(Worker.prototype, 'terminate', (original, self) => {
    const child = children.get(self);
    if (!child) return original.call(self);
    if (child.terminated) return undefined;
    child.terminated = true;
    link.ask({ op: 'terminate', token: child.token }).then(() => original.call(self));
    return undefined;
  });
  wrapFunction(Worker.prototype, 'postMessage', (original, self, args) =>
    children.get(self)?.terminated ? undefined : Reflect.apply(original, self, args),
  );
}

/** @param {Session} session */
function watchSelf(session) {
  const takeToken = (/** @type {MessageEvent} */ event) => {
    if (session.token !== undefined || event.data?.[TOKEN] === undefined) return;
    session.token = event.data[TOKEN];
    event.stopImmediatePropagation();
  };
  if ('postMessage' in globalThis) addEventListener('message', takeToken, true);
  // The task that calls close() still runs to its end.
  wrapFunction(globalThis, 'close', (original, self) => {
    Promise.resolve().then(() => session.end(true));
    return original.call(self);
  });
}

/** @param {Session} session */
function watchWorkers(session) {
  if (globalThis.Worker) watchChildren(session);
  if (!session.link.inDocument) watchSelf(session);
}

module.exports = { watchWorkers };
