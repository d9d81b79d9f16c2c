// What a host knows of an instrumented module, and how the original would have looked instead.
'use strict';

const { customSections } = require('./binary.cjs');
const { findPayload } = require('./chunks.cjs');

/** @import {Codec} from './chunks.cjs' */

/**
 * @typedef {{min: number, max?: number, shared: boolean, is64: boolean}} Limits
 *
 * @typedef {object} Layout The section "wasmscope.layout": see src/wasm/layout.h.
 * @property {number} version
 * @property {string} tool
 * @property {string} module
 * @property {Limits} [memory]
 * @property {'instance' | 'pool' | 'guest'} sharing
 * @property {number} instance_pages
 * @property {{id: number, kind: string, begin: number, end: number}[]} regions
 * @property {number} slots
 * @property {number} [imported_functions]
 * @property {boolean} guarded
 * @property {boolean} passes_functions
 * @property {boolean} stack_frames
 * @property {number} [js_stacks]
 * @property {(Limits & {index: number})[]} guest_memories
 * @property {{position: number, module: string, name: string}[]} served
 * @property {string[]} warnings
 */

const HOST_MODULE = 'wasmscope';
const HIDDEN_PREFIX = 'wasmscope.';
const ENDING_EXPORTS = ['wasmscope.finish', 'wasmscope.dump'];
const LAYOUT_SECTION = 'wasmscope.layout';
const LAYOUT_VERSION = 1;

// As they were before anything was patched. They take modules of any realm.
const { customSections: sectionsOf, exports: exportsOf, imports: importsOf } = WebAssembly.Module;

class Instrumented {
  /** @type {Uint8Array | undefined} Set by a host that could not unpack the module's own copy. */
  original;
  /** @type {Map<string, number> | undefined} The original's, set by a host that had its bytes. */
  exportIndices;
  /** @type {Set<string>} The NAME chunks that this thread has written for it. */
  writtenNames = new Set();
  /** @type {{map?: Uint8Array} | undefined} */
  #offsets;

  /**
   * @param {WebAssembly.Module} module
   * @param {Layout} layout
   */
  constructor(module, layout) {
    this.module = module;
    this.layout = layout;
    this.id = BigInt(`0x${layout.module}`);

    const imports = importsOf(module);
    const own = imports.filter((entry) => entry.module !== HOST_MODULE);
    const functions = (/** @type {{kind: string}[]} */ list) =>
      list.filter(({ kind }) => kind === 'function').length;
    /** The import that is the guest's memory 0, if it is one. */
    this.memoryImport = own.find(({ kind }) => kind === 'memory');
    this.needsImports = own.length > 0;
    /** Whether the host has an export to call at the end. */
    this.needsInstance = exportsOf(module).some(({ name }) => ENDING_EXPORTS.includes(name));
    /** The original's first function that is no import. The engine's list omits its built-ins. */
    this.firstDefinedFunction = layout.imported_functions ?? functions(own) + layout.served.length;
    /** How far that function has moved. */
    this.shift = functions(imports) - functions(own) - layout.served.length;
    this.importedFunctions = this.firstDefinedFunction + this.shift;
  }

  /**
   * Null for anything but a module that `wasmscope` instrumented for a JavaScript host.
   * @param {WebAssembly.Module} module
   */
  static of(module) {
    let section;
    try {
      [section] = sectionsOf(module, LAYOUT_SECTION);
    } catch {
      return null;
    }
    if (!section) return null;
    const layout = JSON.parse(new TextDecoder().decode(section));
    if (layout.version !== LAYOUT_VERSION) {
      throw new Error('wasmscope: another release instrumented this module; instrument it again');
    }
    return new Instrumented(module, layout);
  }

  /** The recording chunks that describe the module. */
  chunks() {
    return sectionsOf(this.module, 'wasmscope.chunks').map((buffer) => new Uint8Array(buffer));
  }

  /**
   * Undefined if `codec` cannot unpack it.
   * @param {Codec} codec
   */
  offsetMap(codec) {
    return (this.#offsets ??= { map: this.#payload('OMAP', codec) }).map;
  }

  /** @param {WebAssembly.ModuleImportDescriptor[]} imports The engine's list. */
  originalImports(imports) {
    const list = imports.filter(({ module }) => module !== HOST_MODULE);
    for (const { position, module, name } of this.#served()) {
      list.splice(position, 0, { module, name, kind: 'function' });
    }
    return list;
  }

  /** @param {number} index Of one of the application's imports, as the engine counts. */
  originalImportIndex(index) {
    for (const { position } of this.#served()) if (position <= index) index++;
    return index;
  }

  /**
   * The original's sections of that name. Undefined if `codec` cannot unpack the original.
   * @param {string} name
   * @param {Codec} codec
   */
  originalSections(name, codec) {
    const original = this.original ?? this.#payload('MODL', codec);
    return original && customSections(original, name);
  }

  /**
   * An instance's exports without ours, and with the functions named by their original indices.
   * @param {WebAssembly.Exports} exports
   * @param {WeakSet<object>} imported The functions that came from elsewhere, and keep their names.
   * @returns {WebAssembly.Exports}
   */
  originalExports(exports, imported) {
    const visible = Object.create(null);
    const renamed = new Set();
    for (const [name, value] of Object.entries(exports)) {
      if (name.startsWith(HIDDEN_PREFIX)) continue;
      visible[name] = value;
      if (typeof value !== 'function' || imported.has(value) || renamed.has(value)) continue;
      renamed.add(value);
      // The export may be a wrapper, which only the original's own list sees through.
      const index = this.exportIndices?.get(name) ?? this.#unshifted(Number(value.name));
      if (value.name !== `${index}`) Reflect.defineProperty(value, 'name', { value: `${index}` });
    }
    return visible;
  }

  /** @type {(type: string, codec: Codec) => Uint8Array | undefined} */
  #payload(type, codec) {
    const [chunks] = this.chunks();
    return chunks && findPayload(chunks, type, codec);
  }

  /** @param {number} index Of a function, as the engine counts. */
  #unshifted(index) {
    return index < this.importedFunctions ? index : index - this.shift;
  }

  #served() {
    return [...this.layout.served].sort((a, b) => a.position - b.position);
  }
}

module.exports = { HIDDEN_PREFIX, HOST_MODULE, Instrumented, LAYOUT_SECTION };
