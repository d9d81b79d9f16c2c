// One thread's host for instrumented modules: the other side of src/wasm/layout.h. It knows no tool.
'use strict';

const { Callers } = require('./callers.cjs');
const { Guards } = require('./guards.cjs');
const { HOST_MODULE, Instrumented } = require('./instrumented.cjs');
const { Lifetimes } = require('./lifetimes.cjs');
const { DumpSaver, MemorySaver, writeDirectory } = require('./regions.cjs');
const { Registrations, putNames } = require('./registrations.cjs');
const { Suspensions } = require('./suspensions.cjs');

/** @import {Frame} from './callers.cjs' */
/** @import {Codec, Put} from './chunks.cjs' */
/** @import {CallStack, Owner} from './guards.cjs' */
/** @import {Limits} from './instrumented.cjs' */
/** @import {State} from './lifetimes.cjs' */
/** @import {Saver, Source} from './regions.cjs' */

/**
 * @typedef {object} Platform What differs between Node and a browser.
 * @property {{process: number, thread: number}} origin
 * @property {Codec} codec
 * @property {Put} put
 * @property {(info: Instrumented) => void} describe Puts a module in the recording, if it is new.
 * @property {() => number} now In nanoseconds.
 * @property {() => never} halt
 * @property {(info: Instrumented) => void} [starting] An instance is about to run.
 * @property {(source: Source, guest?: WebAssembly.Memory) => Saver | undefined} [saveElsewhere]
 * @property {(guest: WebAssembly.Memory, probe: WebAssembly.Memory) => WebAssembly.Memory} [share]
 *   The probe memory that all threads use with `guest`: `probe`, unless they have one.
 * @property {(module: string, value: unknown) => unknown} [replaceImport]
 * @property {(frame: Frame) => Frame | undefined} [locate] See `Callers`.
 * @property {() => void} [releaseWeakRefs] Lets go of what WeakRefs keep for the current job.
 * @property {() => void} [collectGarbage]
 */

const ENDING = { return: 0, exit: 1, trap: 2 };
const WASM_PAGE = 65536;
/** So many instances of a module are told apart; where the tool allows it, later ones add up. */
const POOL_AFTER = 32;

const { Global, Memory } = WebAssembly;
const exportsGetter = Object.getOwnPropertyDescriptor(
  WebAssembly.Instance.prototype,
  'exports',
)?.get;
const bufferGetter = Object.getOwnPropertyDescriptor(Memory.prototype, 'buffer')?.get;

/**
 * The export "wasmscope.NAME", if the instance is alive and has it.
 * @param {WebAssembly.Instance | undefined} instance
 * @param {string} name
 * @returns {((...args: number[]) => any) | undefined}
 */
const service = (instance, name) => instance && exportsGetter?.call(instance)[`wasmscope.${name}`];

/** @type {(value: unknown) => value is Record<string, any>} */
const isObject = (value) => Object(value) === value;

/** @type {(value: unknown) => value is WebAssembly.Memory} */
function isMemory(value) {
  try {
    return Boolean(bufferGetter?.call(value));
  } catch {
    return false;
  }
}

/** @param {WebAssembly.Memory} memory */
const isShared = (memory) => memory.buffer[Symbol.toStringTag] !== 'ArrayBuffer';

/**
 * @param {Limits} limits
 * @param {typeof Memory} [Constructor] That of the application's realm.
 */
function createMemory({ min, max, shared, is64 }, Constructor = Memory) {
  const size = is64 ? BigInt : Number;
  /** @type {any} */
  const descriptor = { initial: size(min), shared, address: is64 ? 'i64' : 'i32' };
  if (max !== undefined) descriptor.maximum = size(max);
  return new Constructor(descriptor);
}

/**
 * An object that passes each read on, so that the engine still does the reading, in its own order.
 * @param {(name: string) => unknown} read
 */
const reader = (read) => new Proxy({}, { get: (_, name) => read(String(name)) });

class Host {
  /** @type {WeakMap<object, Instrumented | null>} */
  #modules = new WeakMap();
  /** @type {WeakMap<object, {state: State, info: Instrumented, exports: WebAssembly.Exports}>} */
  #instances = new WeakMap();
  /** @type {WeakMap<WebAssembly.Memory, WebAssembly.Memory>} By guest memory. */
  #probeMemories = new WeakMap();
  /** @type {WeakMap<WebAssembly.Memory, CallStack>} By probe memory. */
  #linkedStacks = new WeakMap();
  /** @type {Map<bigint, {made: number, pool?: State}>} */
  #populations = new Map();
  /** @type {Set<string>} */
  #warned = new Set();
  #instanceCount = 0;
  /** @type {((error: unknown) => void) | undefined} Told what a module's function threw. */
  onError;
  suspensions = new Suspensions();
  /** @type {{state: State, info: Instrumented} | undefined} In `onError`: the instance which nobody got. */
  unfinished;

  /** @param {Platform} platform */
  constructor(platform) {
    this.platform = platform;
    this.callers = new Callers(platform.put, platform.locate);
    this.guards = new Guards((error) => this.onError?.(error), this.callers);
    this.lifetimes = new Lifetimes(
      platform,
      (state) => this.#collected(state),
      (state) => this.#serve(state, 'idle'),
    );
  }

  /**
   * Null unless `module` is an instrumented module, which may have come from another thread.
   * @param {any} module
   */
  moduleInfo(module) {
    if (!isObject(module)) return null;
    let info = this.#modules.get(module);
    if (info === undefined) this.#modules.set(module, (info = Instrumented.of(module)));
    return info;
  }

  /**
   * Leaves a module to the application, even if it is instrumented.
   * @param {WebAssembly.Module} module
   */
  ignore(module) {
    this.#modules.set(module, null);
    return module;
  }

  /** @param {any} instance */
  instanceInfo(instance) {
    return this.#instances.get(instance);
  }

  /**
   * Prepares an instantiation. Give the engine `imports`, then call `start` or `fail`.
   * @param {Instrumented} info
   * @param {Record<string, any> | undefined} imports The application's.
   * @param {typeof Memory} [GuestMemory]
   */
  link(info, imports, GuestMemory) {
    /** @type {WeakSet<object>} */
    const imported = new WeakSet();
    /** @type {WebAssembly.Memory | undefined} The guest's memory 0. */
    let guest;
    /** @type {State | undefined} */
    let state;
    /** @type {CallStack | undefined} */
    let linked;
    /** @type {Owner | undefined} */
    const owner =
      (info.layout.guarded || info.layout.js_stacks) && this.guards.enabled
        ? { passesFunctions: info.layout.passes_functions, calls: { base: 0 } }
        : undefined;
    // Our imports follow the application's, so the guest's memory is known when this first runs.
    const getState = () => (state ??= this.#open(this.#stateFor(info, guest), info, guest));

    const registrations = new Registrations((table) =>
      putNames(this.platform.put, info.id, { table }, info.writtenNames),
    );

    /** @type {(module: string, name: string, value: any) => unknown} */
    const theirs = (module, name, value) => {
      const { memoryImport } = info;
      if (memoryImport?.module === module && memoryImport.name === name && isMemory(value)) {
        guest ??= value;
      }
      if (typeof value === 'function') imported.add(this.guards.inward(value));
      const replaced = this.platform.replaceImport?.(module, value) ?? value;
      const watched = registrations.watch(name, replaced);
      return owner ? this.guards.imported(watched, owner) : this.guards.inward(watched);
    };
    const ours = reader((name) => {
      const limits = info.layout.guest_memories.find(({ index }) => name === `guest${index}`);
      if (name === 'word') return (linked ??= this.#linkedStack(getState())).word;
      if (name === 'first_base') return (linked ??= this.#linkedStack(getState())).base;
      if (!limits) return this.#hostImport(getState(), name);
      const memory = createMemory(limits, GuestMemory);
      if (limits.index === 0) guest = memory;
      return memory;
    });
    return {
      imports: reader((module) => {
        if (module === HOST_MODULE) return ours;
        const namespace = imports?.[module];
        if (!isObject(namespace)) return namespace;
        return reader((name) => theirs(module, name, namespace[name]));
      }),
      start: (/** @type {WebAssembly.Instance} */ instance) => {
        const exports = info.originalExports(exportsGetter?.call(instance), imported);
        registrations.guest.memory = guest ?? Object.values(exports).find(isMemory);
        const stack = service(instance, 'stack');
        const calls = (getState().calls = linked ?? { base: getState().base });
        if (stack && calls.emptyWord === undefined) {
          this.suspensions.follow(stack, info.layout.stack_frames ? state?.memory : undefined);
        }
        if (owner) {
          owner.calls = calls;
          this.#connect(owner, instance, getState());
          for (const [name, value] of Object.entries(exports)) {
            this.guards.adopt(value, owner);
            exports[name] = this.guards.outward(value, owner);
          }
        }
        this.#instances.set(instance, { state: getState(), info, exports: Object.freeze(exports) });
        this.lifetimes.add(getState(), instance, info.needsInstance);
        service(instance, 'start')?.();
        calls.emptyWord ??= stack?.(0, 0);
        return instance;
      },
      fail: (/** @type {any} */ error) => {
        if (state) this.#failed(state, info, error);
        return error;
      },
    };
  }

  /**
   * Gives an instance's guards the exports that they call.
   * @type {(owner: Owner, instance: WebAssembly.Instance, state: State) => void}
   */
  #connect(owner, instance, state) {
    const names = ['stack', 'enter', 'result', 'leave', 'crossed', 'called', 'returned'];
    const [stack, enter, result, leave, crossed, called, returned] = names.map((name) =>
      service(instance, name),
    );
    if (state.layout.guarded) owner.stack = stack;
    if (enter && leave) owner.crossings = { enter, leave, result };
    if (service(instance, 'idle')) owner.wake = () => state.wakes && this.lifetimes.wake(state);
    owner.crossed = crossed;
    if (leave || crossed) owner.memory = state.memory;
    if (!called) return;
    owner.returned = returned;
    owner.called = () => {
      const number = this.callers.latest(state);
      return number ? called(number) : undefined;
    };
  }

  /**
   * The imports for a module that is not instrumented.
   * @param {any} imports The application's.
   */
  plainImports(imports) {
    if (!this.guards.inUse || !isObject(imports)) return imports;
    return reader((module) => {
      const namespace = imports[module];
      return isObject(namespace)
        ? reader((name) => this.guards.inward(namespace[name]))
        : namespace;
    });
  }

  /**
   * Saves what this thread is to save, and releases the state of collected instances.
   * @param {boolean} [whole] Whether this may be the last save.
   */
  save(whole) {
    this.lifetimes.sweep();
    for (const { saver } of this.lifetimes.live) saver?.save(whole);
  }

  /**
   * Lets each tool do its last work, once for each instance.
   * @param {keyof typeof ENDING} ending
   */
  finish(ending) {
    for (const state of this.lifetimes.live) {
      if (state.finished) continue;
      state.finished = true;
      this.#serve(state, 'finish', ENDING[ending]);
    }
  }

  /**
   * Calls an export with which a tool ends its work, if the instance has it.
   * @param {State} state
   * @param {string} name
   * @param {number[]} args
   */
  #serve(state, name, ...args) {
    try {
      service(state.instance?.deref(), name)?.(...args);
    } catch (error) {
      this.warn(`${state.layout.tool} could not finish its work on an instance: ${error}`);
    }
  }

  /** Makes every instance's final save. */
  close() {
    this.lifetimes.sweep();
    for (const { saver } of this.lifetimes.live) saver?.close();
    this.lifetimes.clear();
    this.#populations.clear();
  }

  /**
   * @param {string} name
   * @param {number} number Counts the marks of the process from 1.
   */
  mark(name, number) {
    this.platform.put({ ...this.platform.origin, type: 'MARK', position: number }, name);
    this.passMark(number);
  }

  /** @param {number} number Of a mark that is in the recording. The instances learn of it. */
  passMark(number) {
    const told = new Set();
    for (const { instance, memory } of this.lifetimes.live) {
      const mark = service(instance?.deref(), 'mark');
      if (!mark || told.has(memory)) continue;
      told.add(memory);
      mark(number);
    }
  }

  /** @param {string} text A sentence for the report. */
  warn(text) {
    if (this.#warned.has(text)) return;
    this.#warned.add(text);
    this.platform.put({ type: 'WARN' }, text);
  }

  /**
   * @param {Instrumented} info
   * @param {WebAssembly.Memory | undefined} guest
   * @returns {State}
   */
  #stateFor({ id, layout }, guest) {
    const population = this.#populations.get(id) ?? { made: 0 };
    this.#populations.set(id, population);
    if (population.pool) return population.pool;

    const origin = { ...this.platform.origin, instance: ++this.#instanceCount, module: id };
    /** @type {State} */
    const state = { origin, layout, pooled: false, base: 0 };
    if (!layout.memory) return state;
    if (layout.sharing === 'guest') {
      Object.assign(state, this.#blockIn(guest, layout.memory, layout.instance_pages));
      state.threaded = guest && isShared(guest);
    } else {
      state.memory = createMemory(layout.memory);
    }
    writeDirectory(/** @type {WebAssembly.Memory} */ (state.memory), state.base, layout.regions);
    if (layout.sharing === 'pool' && ++population.made > POOL_AFTER) {
      state.pooled = true;
      population.pool = state;
    }
    return state;
  }

  /**
   * An instance's block in the one probe memory of all instances that have this guest memory. A new
   * memory that no other thread can have starts with it, because V8 visits every shared memory
   * whenever one of them grows.
   * @param {WebAssembly.Memory | undefined} guest
   * @param {Limits} limits
   * @param {number} pages
   */
  #blockIn(guest, limits, pages) {
    let memory = guest && this.#probeMemories.get(guest);
    if (!memory && !(guest && isShared(guest))) {
      memory = createMemory({ ...limits, min: limits.min + pages });
      if (guest) this.#probeMemories.set(guest, memory);
      return { memory, base: limits.min * WASM_PAGE };
    }
    memory ??= createMemory(limits);
    if (guest) {
      memory = this.platform.share?.(guest, memory) ?? memory;
      this.#probeMemories.set(guest, memory);
    }
    const missing = limits.min - memory.buffer.byteLength / WASM_PAGE;
    if (missing > 0) memory.grow(missing);
    return { memory, base: memory.grow(pages) * WASM_PAGE };
  }

  /**
   * The stack of calls of all the dynamically linked instances that have this one's probe memory.
   * @param {State} state
   */
  #linkedStack({ memory, base }) {
    const key = /** @type {WebAssembly.Memory} */ (memory);
    const calls = this.#linkedStacks.get(key) ?? {
      base,
      word: new Global({ value: 'i32', mutable: true }),
    };
    this.#linkedStacks.set(key, calls);
    return calls;
  }

  /**
   * @param {State} state
   * @param {string} name
   */
  #hostImport(state, name) {
    /** @type {Record<string, unknown>} */
    const imports = {
      memory: state.memory,
      base: state.base,
      now: this.platform.now,
      halt: () => this.platform.halt(),
      callers: (/** @type {number} */ take) => this.callers.number(state, take),
      drain: (/** @type {number} */ entry) => state.saver?.drain(entry),
      put: (/** @type {number} */ index, /** @type {bigint} */ value) => {
        if (state.counters) state.counters[index] = value;
      },
    };
    return imports[name];
  }

  /**
   * Starts to record. It comes before there is an instance, as a start function does.
   * @param {State} state
   * @param {Instrumented} info
   * @param {WebAssembly.Memory | undefined} guest
   */
  #open(state, info, guest) {
    if (state.saver) return state;
    const { platform } = this;
    platform.describe(info);
    for (const warning of info.layout.warnings) this.warn(warning);
    platform.put({ ...state.origin, type: 'INST' });
    platform.starting?.(info);
    state.saver = this.#saverFor(state, info.layout.sharing === 'guest' ? guest : undefined);
    this.lifetimes.live.add(state);
    return state;
  }

  /**
   * After a link error nothing has run. After any other, the module's functions may be in a table
   * that outlives it, so its state stays.
   * @param {State} state
   * @param {Instrumented} info
   * @param {any} error
   */
  #failed(state, info, error) {
    if (error?.constructor?.name === 'LinkError' && !state.pooled) {
      this.lifetimes.live.delete(state);
      state.saver?.close();
      return;
    }
    this.unfinished = { state, info };
    this.onError?.(error);
    this.unfinished = undefined;
  }

  /**
   * @param {State} state
   * @param {WebAssembly.Memory | undefined} guest
   * @returns {Saver}
   */
  #saverFor(state, guest) {
    const { origin, memory, base } = state;
    const { put } = this.platform;
    if (!memory) return new DumpSaver(origin, () => this.#dump(state), put);
    const source = { origin, memory, base };
    return this.platform.saveElsewhere?.(source, guest) ?? new MemorySaver(source, put);
  }

  /** @param {State} state */
  #dump(state) {
    const dump = service(state.instance?.deref(), 'dump');
    if (!dump) return undefined;
    const counters = (state.counters = new BigInt64Array(state.layout.slots));
    dump();
    state.counters = undefined;
    return new Uint8Array(counters.buffer);
  }

  /** @param {State} state */
  #collected(state) {
    state.saver?.close();
    if (state.memory) return;
    this.warn(
      'some instances were collected with their counters in globals, so anything they ran after ' +
        'their last save is missing; an engine with multi-memory, such as Node 22, loses nothing',
    );
  }
}

module.exports = { Host, createMemory, isMemory, isObject, isShared };
