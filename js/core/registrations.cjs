// Learns the names of a stripped module's functions as it registers them with embind or N-API.
'use strict';

const { checksum } = require('./chunks.cjs');

/** @import {Put} from './chunks.cjs' */

/**
 * @typedef {[slot: number, name: string, params?: number]} Entry A function by its place in the
 *   table. One with a result in memory has a parameter more than `params`.
 * @typedef {(guest: Guest, args: number[]) => Entry[]} Reader
 */

const LONGEST_NAME = 200;
const DESCRIPTOR_BYTES = 32;
const { toString: sourceOf } = Function.prototype;

/** What is known of one instance. */
class Guest {
  /** @type {WebAssembly.Memory | undefined} */
  memory;
  /** @type {Map<number, string>} By embind's id of the type. */
  classes = new Map();

  /** @type {(address: number, length: number) => Uint8Array} A copy. */
  #bytes(address, length) {
    const all = new Uint8Array(this.memory?.buffer ?? new ArrayBuffer(0));
    return all.slice(address >>> 0, (address >>> 0) + length);
  }

  /** @param {number} address */
  word(address) {
    return new DataView(this.#bytes(address, 4).buffer).getUint32(0, true);
  }

  /** @param {number} address */
  text(address, length = -1) {
    const bytes = this.#bytes(address, address ? Math.min(length >>> 0, LONGEST_NAME) : 0);
    const end = bytes.indexOf(0);
    return new TextDecoder().decode(end < 0 ? bytes : bytes.subarray(0, end));
  }

  /** @type {(type: number, slot: number, member: string, params: number) => Entry[]} */
  member(type, slot, member, params) {
    const owner = this.classes.get(type);
    return owner ? [[slot, `${owner}.${member}`, params]] : [];
  }

  /** @type {(prefix: string, count: number, first: number) => Entry[]} N-API's descriptors. */
  properties(prefix, count, first) {
    return Array.from({ length: count }, (_, i) => first + i * DESCRIPTOR_BYTES).flatMap((at) =>
      ['', 'get ', 'set '].map((role, field) => {
        const name = this.text(this.word(at));
        return /** @type {Entry} */ ([
          this.word(at + 8 + 4 * field),
          name && role + prefix + name,
          2,
        ]);
      }),
    );
  }
}

/** @type {Record<string, Reader>} By the name of the import. */
const READERS = {
  _embind_register_class(guest, args) {
    guest.classes.set(args[0], guest.text(args[10]));
    return [];
  },
  _embind_register_class_constructor: (guest, [type, count, , , , slot]) =>
    guest.member(type, slot, 'constructor', count - 1),
  // A virtual method's pointer has an odd second word, and its first is no slot.
  _embind_register_class_function: (guest, [type, name, count, , , , pointer]) =>
    guest.word(pointer + 4) & 1
      ? []
      : guest.member(type, guest.word(pointer), guest.text(name), count - 1),
  _embind_register_class_class_function: (guest, [type, name, count, , , , slot]) =>
    guest.member(type, slot, guest.text(name), count - 1),
  _embind_register_function: (guest, [name, count, , , , slot]) => [
    [slot, guest.text(name), count - 1],
  ],
  napi_create_function: (guest, [, name, length, slot]) => [[slot, guest.text(name, length), 2]],
  napi_define_properties: (guest, [, , count, first]) => guest.properties('', count, first),
  napi_define_class(guest, [, name, length, slot, , count, first]) {
    const owner = guest.text(name, length);
    return [[slot, `${owner}.constructor`, 2], ...guest.properties(`${owner}.`, count, first)];
  },
};

/**
 * Which of embind's functions a minified import is, by the messages in its source.
 * @param {Function} script
 */
function unminify(script) {
  const source = script.length >= 6 ? sourceOf.call(script) : '';
  if (!source.includes(' due to unbound types')) return '';
  if (source.includes('multiple constructors')) return '_embind_register_class_constructor';
  if (source.includes('Cannot construct ') && script.length === 13) return '_embind_register_class';
  if (!source.includes('Cannot call ')) return '';
  if (source.includes('.className')) return '_embind_register_class_function';
  if (source.includes('.constructor')) return '_embind_register_class_class_function';
  return source.includes('@@') ? '' : '_embind_register_function';
}

/**
 * Puts names in the recording: a NAME chunk of docs/formats/recording.md.
 * @type {(put: Put, module: bigint, names: {exports?: object, table?: Entry[]}, written?: Set<string>) => void}
 */
function putNames(put, module, names, written) {
  const text = JSON.stringify(names);
  if (written?.has(text)) return;
  written?.add(text);
  const payload = new TextEncoder().encode(text);
  put({ type: 'NAME', module, region: checksum(payload, {}) }, payload);
}

/** Watches the imports of one instance. */
class Registrations {
  guest = new Guest();

  /** @param {(table: Entry[]) => void} found */
  constructor(found) {
    this.found = found;
  }

  /**
   * What the engine gets for an import.
   * @param {string} name
   * @param {any} value
   */
  watch(name, value) {
    if (typeof value !== 'function') return value;
    const known = name.length <= 3 ? unminify(value) : name;
    if (!Object.hasOwn(READERS, known)) return value;
    return (/** @type {number[]} */ ...args) => {
      try {
        const entries = READERS[known](this.guest, args).filter(([slot]) => slot > 0);
        if (entries.length > 0) this.found(entries);
      } catch {
        // The arguments are not those of a 32-bit module. The import is left to judge them.
      }
      return value(...args);
    };
  }
}

module.exports = { Registrations, putNames };
