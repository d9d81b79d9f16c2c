// The preload's work under Bun and Deno, for one thread.
//
// They have Node's file and process modules, so modules are rewritten and chunks are written as
// under Node. They lack the internals on which Node's watcher thread and its endings rely.
'use strict';

const { basename } = require('node:path');
const threads = require('node:worker_threads');
const { patchWebAssembly } = require('../core/api.cjs');
const { Host } = require('../core/host.cjs');
const { offerMarks } = require('../core/marks.cjs');
const { wrapFunction } = require('../core/patch.cjs');
const { passProbeMemories } = require('../core/threads.cjs');
const { Traps } = require('../core/traps.cjs');
const { listingCompiler, rewritingCompiler } = require('../node/compiler.cjs');
const { readConfig } = require('../node/config.cjs');
const { watchReads } = require('../node/origins.cjs');
const { RecordingFile, alignClock, now, say } = require('../node/recording-file.cjs');
const { locate } = require('../node/source-maps.cjs');
const { codec } = require('../node/zlib-codec.cjs');
const { Keeper } = require('./keeper-link.cjs');
const { isMainThread, watchWorkers } = require('./workers.cjs');

/** @import {Config} from '../node/config.cjs' */

const STATUS_FOUND = 99;
const runtime = process.versions.bun ? 'Bun' : 'Deno';

/** Threads have no counter in common, and Deno gives its web workers no id. */
const uniqueNumber = () => 1 + (crypto.getRandomValues(new Uint32Array(1))[0] >>> 1);

class Session {
  origin = { process: process.pid, thread: isMainThread ? 0 : threads.threadId || uniqueNumber() };
  #running = false;

  /** @param {Config} config */
  constructor(config) {
    this.file = new RecordingFile(config.recording);
    this.keeper = new Keeper(config, this.file.put);
    this.host = new Host({
      origin: this.origin,
      codec,
      put: this.file.put,
      now,
      describe: (info) => this.#describe(info),
      halt: () => {
        this.end('exit');
        if (isMainThread) process.exit(STATUS_FOUND);
        process.kill(process.pid, 'SIGKILL');
        throw new Error('wasmscope: halted');
      },
      starting: () => this.#introduce(),
      locate,
      saveElsewhere: (source) => this.keeper.saverFor(source),
    });
    this.traps = new Traps(this.host, { defer: false });
  }

  /** @param {'return' | 'exit'} ending */
  end(ending) {
    this.host.finish(ending);
    this.host.close();
    this.keeper.finish();
  }

  /** @type {Set<bigint>} */
  #described = new Set();

  /** @param {import('../core/instrumented.cjs').Instrumented} info */
  #describe(info) {
    if (this.#described.has(info.id)) return;
    this.#described.add(info.id);
    for (const chunks of info.chunks()) this.file.write(chunks);
  }

  #introduce() {
    if (this.#running) return;
    this.#running = true;
    const { put } = this.file;
    put({ ...this.origin, type: 'TNAM' }, isMainThread ? 'main' : 'worker');
    if (!isMainThread) return;
    const command = [process.execPath, process.argv[1] ?? ''].map((path) => basename(path));
    put({ process: process.pid, type: 'PNAM' }, command.join(' '));
  }
}

/** @param {Session} session */
function watchEndings(session) {
  const end = () => session.end('return');
  if (runtime === 'Deno' && isMainThread) addEventListener('unload', end);
  else process.on('exit', end);
  if (isMainThread) return;
  wrapFunction(globalThis, 'close', (original, self) => {
    end();
    return original.call(self);
  });
}

/** @type {(session: Session, config: Config) => void} */
function watchTraps({ host, traps }, { tool }) {
  traps.addRealm(globalThis);
  traps.watchUses(WebAssembly);
  if (runtime !== 'Bun') return;
  host.onError = (error) => {
    if (!(error instanceof WebAssembly.RuntimeError)) return;
    const effect = tool === 'count' ? ', and the counts of the functions that it left are off' : '';
    host.warn(`a module trapped; Bun does not tell where${effect}`);
  };
}

/** @param {Config} config */
function start(config) {
  alignClock(config.epoch);
  const session = new Session(config);
  const { host, file, keeper } = session;
  watchReads();
  if (config.tool === 'profile') {
    if (runtime === 'Bun' && isMainThread) {
      say(
        'Bun does not name the code that it compiles, so profile shows it all as [jit]; `wasmscope count` works',
      );
    }
    patchWebAssembly(globalThis, host, listingCompiler(config, file));
    watchWorkers(keeper);
    require('../node/sampler.cjs').start(config);
    return;
  }
  watchWorkers(keeper, passProbeMemories(host));
  patchWebAssembly(
    globalThis,
    host,
    rewritingCompiler(config, host, () => {}),
  );
  watchTraps(session, config);
  watchEndings(session);
  offerMarks(config.tool, (name) => host.mark(name, uniqueNumber()));
}

const config = readConfig();
if (config) start(config);
