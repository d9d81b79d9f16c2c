// Patches a realm's WebAssembly API, so that instrumented modules pass for their originals.
//
// Whatever the engine would refuse is handed to it untouched: its errors are then its own.
'use strict';

const { bytesOf } = require('./binary.cjs');
const { isObject } = require('./host.cjs');
const { HIDDEN_PREFIX } = require('./instrumented.cjs');
const { wrapConstructor, wrapFunction, wrapGetter } = require('./patch.cjs');

/** @import {Host} from './host.cjs' */
/** @import {Instrumented} from './instrumented.cjs' */

/**
 * @typedef {object} Realm
 * @property {typeof WebAssembly} WebAssembly
 * @property {PromiseConstructor} Promise
 * @property {ObjectConstructor} Object
 * @property {Uint8ArrayConstructor} Uint8Array
 *
 * @typedef {object} Substitute What to compile in place of the application's bytes.
 * @property {Uint8Array<ArrayBuffer>} [bytes] Absent if the module could not be instrumented.
 * @property {Promise<Substitute>} [later] In place of all other members, if they are not known yet.
 * @property {<T>(compile: () => T) => T} [around] Makes the call that compiles `bytes`.
 * @property {(module: WebAssembly.Module) => void} [compiled] Told when `bytes` were accepted.
 * @property {(reason?: unknown) => void} [unused] Told when only the original was.
 *
 * @typedef {object} Compiler
 * @property {(canWait: boolean) => ((bytes: Uint8Array, url?: string) => Substitute | undefined) | undefined} begin
 *   Called on the application's stack. Undefined, from either, leaves the module alone. Only
 *   with `canWait` may the substitute come later.
 * @property {boolean} instruments Whether the engine may be given instrumented modules.
 * @property {boolean} guards Whether those may ask for guards (guards.cjs).
 * @property {boolean} rewrites Whether a substitute's bytes may differ from the application's.
 * @property {boolean} synchronous Whether `new Instance` is allowed for a module of any size.
 */

const MESSAGE_PREFIX = /^WebAssembly\.Instance\(\)/;

/**
 * Rewords an instantiation's error as the original module would have got it from `api`.
 * @param {any} error
 * @param {Instrumented} info
 * @param {string} api
 */
function reword(error, info, api) {
  if (!isObject(error) || !/^WebAssembly\.\w+\(\): /.test(error.message)) return error;
  error.message = String(error.message)
    .replace(MESSAGE_PREFIX, `WebAssembly.${api}()`)
    .replace(/(?<=: Import #)\d+/, (index) => String(info.originalImportIndex(Number(index))));
  return error;
}

/** @type {(info: Instrumented, imports: unknown) => boolean} */
const acceptsImports = (info, imports) =>
  isObject(imports) || (imports === undefined && !info.needsImports);

/** @type {<T>(substitute: Substitute, compile: () => T) => T} */
const compileWith = ({ around }, compile) => (around ? around(compile) : compile());

/** Whether streaming compilation would go on to read this. */
function isWasmResponse(/** @type {any} */ response) {
  return (
    typeof Response === 'function' &&
    response instanceof Response &&
    response.ok &&
    !response.bodyUsed &&
    response.headers.get('content-type') === 'application/wasm'
  );
}

/** Compiles and instantiates in one realm, with the engine's own functions. */
class Loader {
  /**
   * @param {Realm} realm
   * @param {Host} host
   * @param {Compiler} compiler
   */
  constructor(realm, host, compiler) {
    this.realm = realm;
    this.host = host;
    this.compiler = compiler;
    const { Instance, Memory, compile, compileStreaming, instantiate } = realm.WebAssembly;
    /** @type {any} */
    this.native = { Instance, Memory, compile, compileStreaming, instantiate };
  }

  /**
   * @param {(...args: any[]) => WebAssembly.Module} construct
   * @param {any[]} args
   */
  newModule(construct, args) {
    const bytes = bytesOf(args[0]);
    const substitute = bytes && this.compiler.begin(false)?.(bytes);
    let reason;
    if (substitute?.bytes) {
      let module;
      try {
        module = compileWith(substitute, () => construct(substitute.bytes, ...args.slice(1)));
      } catch (error) {
        reason = error;
      }
      if (module) {
        substitute.compiled?.(module);
        return module;
      }
    }
    const module = this.host.ignore(construct(...args));
    substitute?.unused?.(reason);
    return module;
  }

  /**
   * @param {(...args: any[]) => WebAssembly.Instance} construct
   * @param {any[]} args
   */
  newInstance(construct, args, api = 'Instance') {
    const [module, imports] = args;
    const info = this.host.moduleInfo(module);
    if (!info && isObject(imports)) return construct(module, this.host.plainImports(imports));
    if (!info || !acceptsImports(info, imports)) return construct(...args);
    const link = this.host.link(info, imports, this.native.Memory);
    let instance;
    try {
      instance = construct(module, link.imports);
    } catch (error) {
      throw link.fail(reword(error, info, api));
    }
    return link.start(instance);
  }

  /**
   * `instantiate` for a compiled module.
   * @param {WebAssembly.Module} module
   * @param {any} imports
   * @returns {Promise<WebAssembly.Instance>}
   */
  instantiateModule(module, imports) {
    const { native, realm } = this;
    const info = this.host.moduleInfo(module);
    if (!info || !acceptsImports(info, imports)) {
      return native.instantiate(module, this.host.plainImports(imports));
    }
    if (this.compiler.synchronous) {
      // V8 does all of it at once too, the start function included.
      const construct = (/** @type {any[]} */ ...args) => new native.Instance(...args);
      return new realm.Promise((resolve) =>
        resolve(this.newInstance(construct, [module, imports], 'instantiate')),
      );
    }
    const link = this.host.link(info, imports, native.Memory);
    return native.instantiate(module, link.imports).then(link.start, (/** @type {any} */ error) => {
      throw link.fail(reword(error, info, 'instantiate'));
    });
  }

  /**
   * Compiles, and instantiates too if `imports` is given.
   * @param {Substitute | undefined} substitute
   * @param {() => Promise<any>} plain Does the same with the original, by the application's route.
   * @param {{value: unknown} | undefined} imports
   * @param {(bytes: Uint8Array<ArrayBuffer>) => Promise<any>} compile For the substitute.
   * @returns {Promise<any>}
   */
  load(substitute, plain, imports, compile) {
    const later = substitute?.later;
    if (later) return later.then((known) => this.load(known, plain, imports, compile));
    const fallBack = (/** @type {unknown} */ reason) =>
      plain().then((result) => {
        this.host.ignore(imports ? result.module : result);
        substitute?.unused?.(reason);
        return result;
      });
    const bytes = substitute?.bytes;
    if (!bytes) return fallBack(undefined);
    const compiling = compileWith(substitute, () => compile(bytes));
    return compiling.then((/** @type {any} */ module) => {
      substitute.compiled?.(module);
      if (!imports) return module;
      return this.instantiateModule(module, imports.value).then((instance) =>
        Object.assign(new this.realm.Object(), { module, instance }),
      );
    }, fallBack);
  }

  /**
   * `compile` or `instantiate` for bytes.
   * @param {Function} original
   * @param {any[]} args
   * @param {boolean} instantiating
   */
  loadBytes(original, [source, ...rest], instantiating) {
    const bytes = bytesOf(source);
    const refused = instantiating && rest[0] !== undefined && !isObject(rest[0]);
    const substitute = bytes && !refused ? this.compiler.begin(true)?.(bytes) : undefined;
    // The application may change its bytes before we learn that we need them after all.
    const replaced = substitute?.later || (substitute?.bytes && substitute.bytes !== bytes);
    const kept = replaced ? bytes?.slice() : source;
    const imports = instantiating ? { value: rest[0] } : undefined;
    const plain = () => original(kept, ...this.#plainArguments(rest, instantiating));
    return this.load(substitute, plain, imports, (ours) =>
      this.native.compile(ours, rest[imports ? 1 : 0]),
    );
  }

  /** @type {(rest: any[], instantiating: boolean) => any[]} */
  #plainArguments(rest, instantiating) {
    return rest.map((arg, i) => (instantiating && i === 0 ? this.host.plainImports(arg) : arg));
  }

  /**
   * `compileStreaming` or `instantiateStreaming`.
   * @param {Function} original
   * @param {any[]} args
   * @param {boolean} instantiating
   */
  loadStream(original, [source, ...rest], instantiating) {
    const substituteFor = this.compiler.begin(true);
    const refused = instantiating && rest[0] !== undefined && !isObject(rest[0]);
    const plainRest = this.#plainArguments(rest, instantiating);
    if (!substituteFor || refused) return original(source, ...plainRest);
    return this.realm.Promise.resolve(source).then(async (response) => {
      if (!isWasmResponse(response)) return original(response, ...rest);
      // Stack traces name a streamed module by its URL. A browser takes that only from a real
      // response, and Node from the property.
      const spare = this.compiler.rewrites ? undefined : response.clone();
      const { headers, url } = response;
      const respond = (/** @type {Uint8Array<ArrayBuffer>} */ body) =>
        spare?.clone() ??
        Object.defineProperty(new Response(body, { headers }), 'url', { value: url });
      const bytes = new Uint8Array(await response.arrayBuffer());
      const plain = () => original(respond(bytes), ...plainRest);
      const imports = instantiating ? { value: rest[0] } : undefined;
      return this.load(substituteFor(bytes, url), plain, imports, (ours) =>
        this.native.compileStreaming(respond(ours), rest[imports ? 1 : 0]),
      );
    });
  }
}

/**
 * @param {Realm} realm
 * @param {Host} host
 */
function patchReflection(realm, host) {
  const { Instance, Module } = realm.WebAssembly;
  wrapFunction(Module, 'imports', (original, self, args) => {
    const imports = Reflect.apply(original, self, args);
    return host.moduleInfo(args[0])?.originalImports(imports) ?? imports;
  });
  wrapFunction(Module, 'exports', (original, self, args) => {
    /** @type {{name: string}[]} */
    const exports = Reflect.apply(original, self, args);
    if (!host.moduleInfo(args[0])) return exports;
    return exports.filter(({ name }) => !name.startsWith(HIDDEN_PREFIX));
  });
  wrapFunction(Module, 'customSections', (original, self, args) => {
    const info = args[1] === undefined ? null : host.moduleInfo(args[0]);
    if (!info) return Reflect.apply(original, self, args);
    const name = `${args[1]}`;
    /** @type {ArrayBuffer[]} */
    const sections = original(args[0], name);
    const originals = name.startsWith(HIDDEN_PREFIX)
      ? []
      : info.originalSections(name, host.platform.codec);
    if (!originals) return sections;
    sections.length = 0;
    for (const bytes of originals) sections.push(new realm.Uint8Array(bytes).buffer);
    return sections;
  });

  wrapGetter(Instance.prototype, 'exports', (own, self) => host.instanceInfo(self)?.exports ?? own);
}

/** @type {WeakSet<object>} */
const patched = new WeakSet();

/**
 * @param {Realm} realm
 * @param {Host} host
 * @param {Compiler} compiler
 * @returns {boolean} False if the realm was patched before.
 */
function patchWebAssembly(realm, host, compiler) {
  const api = realm.WebAssembly;
  if (patched.has(api)) return false;
  patched.add(api);
  const loader = new Loader(realm, host, compiler);

  patchReflection(realm, host);
  if (compiler.guards) host.guards.patch(api);
  if (compiler.instruments) host.suspensions.patch(realm, host.guards.inward, host.guards.thrown);
  wrapConstructor(api, 'Module', (construct, args) => loader.newModule(construct, args));
  wrapConstructor(api, 'Instance', (construct, args) => loader.newInstance(construct, args));
  wrapFunction(api, 'compile', (original, _, args) => loader.loadBytes(original, args, false));
  wrapFunction(api, 'instantiate', (original, _, args) =>
    bytesOf(args[0])
      ? loader.loadBytes(original, args, true)
      : loader.instantiateModule(args[0], args[1]),
  );
  wrapFunction(api, 'compileStreaming', (original, _, args) =>
    loader.loadStream(original, args, false),
  );
  wrapFunction(api, 'instantiateStreaming', (original, _, args) =>
    loader.loadStream(original, args, true),
  );
  return true;
}

module.exports = { Loader, patchWebAssembly };
