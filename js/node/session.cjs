// Puts the pieces of the preload together, for one thread.
'use strict';

const { basename } = require('node:path');
// Taken before the application, or its fake timers, can replace it.
const { setInterval } = require('node:timers');
const { isMainThread, threadId } = require('node:worker_threads');
const { patchWebAssembly } = require('../core/api.cjs');
const { Host } = require('../core/host.cjs');
const { offerMarks } = require('../core/marks.cjs');
const { Traps } = require('../core/traps.cjs');
const { listingCompiler, rewritingCompiler } = require('./compiler.cjs');
const { patchContexts } = require('./contexts.cjs');
const { patchDescendants } = require('./descendants.cjs');
const { awaitDeath, patchEndings } = require('./endings.cjs');
const { collectGarbage, releaseWeakRefs } = require('./garbage.cjs');
const { noteThatWasmRuns } = require('./head-start.cjs');
const { watchReads } = require('./origins.cjs');
const { RecordingFile, now, say } = require('./recording-file.cjs');
const { saveElsewhere, share } = require('./remote-saver.cjs');
const { hasMultiMemory } = require('./rewriter.cjs');
const { LAST_SAVE, Word, claimModule, words } = require('./shared.cjs');
const { locate } = require('./source-maps.cjs');
const { patchStackTraces } = require('./stacks.cjs');
const { wasiImports } = require('./wasi.cjs');
const watcher = require('./watcher-link.cjs');
const { codec } = require('./zlib-codec.cjs');

/** @import {Compiler} from '../core/api.cjs' */
/** @import {Instrumented} from '../core/instrumented.cjs' */
/** @import {Config} from './config.cjs' */

const STATUS_FOUND = 99;
const STATUS_FAILED = 125;
const SIGKILL = 9;
const SAVE_INTERVAL_MS = 1000;

const { reallyExit, _kill: kill } = /** @type {any} */ (process);

class Session {
  origin = { process: process.pid, thread: threadId };
  #running = false;
  #reachable = false;
  #trapped = false;

  /** @param {Config} config */
  constructor(config) {
    this.config = config;
    this.file = new RecordingFile(config.recording);
    this.host = new Host({
      origin: this.origin,
      codec,
      put: this.file.put,
      now,
      describe: (info) => {
        if (claimModule(info.id)) for (const chunks of info.chunks()) this.file.write(chunks);
      },
      halt: () => this.#halt(),
      starting: (info) => this.#starting(info),
      saveElsewhere,
      share,
      locate,
      replaceImport: wasiImports({
        thrown: (error) => this.noteError(error, false),
        exiting: () => this.endProcess(),
      }),
      releaseWeakRefs,
      collectGarbage,
    });
    // Only the main thread's trap can still end the run, and a worker may be gone at any moment.
    this.traps = new Traps(this.host, { defer: isMainThread });
  }

  /** @type {(error: unknown, fatal: boolean) => void} */
  noteError(error, fatal) {
    if (this.traps.note(error, fatal) && fatal) this.#trapped = true;
  }

  /** @param {'return' | 'exit'} ending */
  endThread(ending) {
    this.#finish(ending);
    if (isMainThread && Atomics.load(words, Word.named)) watcher.request('exit');
  }

  endProcess() {
    this.#finish('exit');
    watcher.request('exit');
  }

  /** @param {'return' | 'exit'} ending */
  #finish(ending) {
    if (!this.#running) return;
    this.host.finish(this.#trapped ? 'trap' : ending);
    this.#close();
    watcher.notify('finished');
  }

  #close() {
    this.traps.flush();
    this.host.close();
    if (!isMainThread) return;
    Atomics.store(words, Word.inGlobals, 0);
    Atomics.notify(words, Word.inGlobals);
  }

  /** @returns {never} */
  #halt() {
    this.endProcess();
    if (isMainThread) reallyExit.call(process, STATUS_FOUND);
    // A worker has no other way to end its process.
    kill.call(process, process.pid, SIGKILL);
    throw new Error('wasmscope: halted');
  }

  /** @param {Instrumented} info */
  #starting({ layout, needsInstance }) {
    if (!this.#running) {
      this.#running = true;
      this.#introduce();
      noteThatWasmRuns();
      // From here on a signal must find the watcher in place.
      watcher.startWatcher(this.config.recording);
      watcher.watcherReady();
      setInterval(() => {
        this.traps.flush();
        this.host.save();
      }, SAVE_INTERVAL_MS).unref();
    }
    if (isMainThread && !layout.memory) this.#offerLastSave();
    const needsThread = needsInstance || !layout.memory?.shared;
    if (this.#reachable || !(needsThread || isMainThread)) return;
    this.#reachable = true;
    watcher.onLastChance((dying) => {
      this.#finish('exit');
      if (dying && isMainThread) awaitDeath();
    });
  }

  /** For the watcher to call in the midst of whatever this thread is running. */
  #offerLastSave() {
    if (Atomics.exchange(words, Word.inGlobals, 1)) return;
    const value = () => {
      this.#close();
      awaitDeath();
    };
    Object.defineProperty(process, Symbol.for(LAST_SAVE), { value, configurable: true });
  }

  #introduce() {
    const { put } = this.file;
    put({ ...this.origin, type: 'TNAM' }, isMainThread ? 'main' : `worker ${threadId}`);
    if (Atomics.exchange(words, Word.named, 1)) return;
    const script = isMainThread && process.argv[1] ? ` ${basename(process.argv[1])}` : '';
    put({ process: process.pid, type: 'PNAM' }, basename(process.execPath) + script);
  }
}

/** @type {(session: Session, compiler: Compiler) => void} */
function patchRealms({ host, traps }, compiler) {
  const patchRealm = (/** @type {any} */ realm) => {
    if (!patchWebAssembly(realm, host, compiler)) return;
    traps.addRealm(realm);
    traps.watchUses(realm.WebAssembly);
  };
  patchRealm(globalThis);
  patchContexts(patchRealm);
  watchReads();
}

/** @param {Session} session */
function watchModules(session) {
  const { config, host, traps } = session;
  const startWatcher = () => watcher.startWatcher(config.recording);
  patchRealms(session, rewritingCompiler(config, host, startWatcher));
  patchDescendants(config, startWatcher);
  patchEndings({
    uncaught: (error, fatal) => session.noteError(error, fatal),
    threadEnds: (ending) => session.endThread(ending),
    processEnds: () => session.endProcess(),
  });
  patchStackTraces(host, (error, sites) => traps.noteSites(error, sites));
  offerMarks(config.tool, (name) => host.mark(name, Atomics.add(words, Word.marks, 1) + 1));
}

/**
 * `profile` samples the modules as they are: it only needs them in the recording.
 * @param {Session} session
 */
function listModules(session) {
  const { config } = session;
  patchRealms(session, listingCompiler(config, session.file));
  patchDescendants(config);
  require('./sampler.cjs').start(config);
}

/**
 * Stops the command before it runs anything. Once it is under way, only warns.
 * @param {Session} session
 */
function refuseOldNode({ config, host }) {
  const text =
    `${config.tool}${config.tool === 'count' ? ' with these options' : ''} needs multi-memory, ` +
    `which came with Node 22, and ${process.execPath} is Node ${process.versions.node}`;
  if (config.nested || !isMainThread) {
    host.warn(`a process was not watched: ${text}`);
    return patchDescendants(config);
  }
  say(`${text}; put a newer one first on PATH, or use plain \`count\`, which works here`);
  reallyExit.call(process, STATUS_FAILED);
}

/** @param {Config} config */
function start(config) {
  const session = new Session(config);
  if (config.tool === 'profile') listModules(session);
  else if (hasMultiMemory || config.fitsSingleMemory) watchModules(session);
  else refuseOldNode(session);
  require('node:module').syncBuiltinESMExports();
}

module.exports = { start };
