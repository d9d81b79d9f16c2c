// The agent: the script that wasmscope runs first in each page, frame, worker and worklet.
//
// The build bundles it, and src/run/hosts/browser/watch.c calls `start`. In a worker it runs before
// the global object is complete: there are no timers yet, and reading `location` crashes the tab.
'use strict';

const { patchWebAssembly } = require('../core/api.cjs');
const { offerMarks } = require('../core/marks.cjs');
const { passProbeMemories } = require('../core/threads.cjs');
const { browserCompiler } = require('./compiler.cjs');
const { Link } = require('./link.cjs');
const { Session } = require('./session.cjs');

const { watchWorkers } = require('./workers.cjs');

/**
 * @typedef {object} Config
 * @property {string} tool
 * @property {boolean} takesStacks Whether --js-stacks was given.
 * @property {string[]} globs
 * @property {number} epoch When the recording's clock was 0, in milliseconds since 1970.
 * @property {number} largestModule In bytes.
 * @property {boolean} hasExtensions Whether the browser knows the scheme of extensions.
 * @property {boolean} ownsRun Whether `window.close()` ends the run.
 */

/** @type {(session: Session, config: Config) => void} */
function watchDocument(session, { ownsRun }) {
  // What a page sends during `pagehide` is lost if another document is taking its place.
  addEventListener('beforeunload', () => session.leave(), true);
  // A new window's blank document hands its global object, and so this agent, to the next one.
  const hide = () => (location.href === 'about:blank' ? session.leave() : session.end(true));
  addEventListener('pagehide', hide, true);
  if (!ownsRun || window !== window.top || window.opener) return;
  // The browser lets a script close only the windows that a script has opened.
  const apply = () => session.link.tell({ op: 'close' });
  window.close = new Proxy(window.close, { apply });
}

/** @param {Config} config */
function start(config) {
  const link = Link.open(config);
  if (!link) return;
  const session = new Session(config, link);
  const { host, traps } = session;
  const instruments = config.tool !== 'profile';
  if (instruments) passProbeMemories(host);
  patchWebAssembly(globalThis, host, browserCompiler(config, link, host));
  if (instruments) {
    traps.addRealm(globalThis);
    traps.watchUses(WebAssembly);
    globalThis.addEventListener?.('error', (event) => traps.note(event.error));
    globalThis.addEventListener?.('unhandledrejection', (event) => traps.note(event.reason));
  } else {
    session.startSampling();
  }
  offerMarks(config.tool, (name) => session.mark(name));
  watchWorkers(session);
  if (link.inDocument) watchDocument(session, config);
}

module.exports = { start };
