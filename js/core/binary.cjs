// The little that a host needs to read of a module's bytes. Damaged input ends a walk early.
'use strict';

const CUSTOM_SECTION = 0;
const EXPORT_SECTION = 7;
const CODE_SECTION = 10;

const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

class Cursor {
  /** @param {Uint8Array} bytes */
  constructor(bytes, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  /** An unsigned LEB128 number; 0 past the end. */
  uleb() {
    let value = 0;
    for (let scale = 1; scale < 2 ** 49; scale *= 128) {
      const byte = this.bytes[this.at++] ?? 0;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) break;
    }
    return value;
  }

  /** The bytes that follow their length. */
  sized() {
    const size = this.uleb();
    return this.bytes.subarray(this.at, (this.at += size));
  }
}

/** @param {Uint8Array} bytes */
function isModule(bytes) {
  return [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0].every((byte, i) => bytes[i] === byte);
}

/** @param {Uint8Array} bytes */
function* sections(bytes) {
  const cursor = new Cursor(bytes, 8);
  while (cursor.at < bytes.length) {
    const id = bytes[cursor.at++];
    const payload = cursor.sized();
    yield { id, payload };
  }
}

/**
 * Whether these bytes look like a module that defines a function.
 * @param {Uint8Array} bytes
 */
function hasCode(bytes) {
  if (!isModule(bytes)) return false;
  for (const { id, payload } of sections(bytes)) {
    if (id === CODE_SECTION) return new Cursor(payload).uleb() > 0;
  }
  return false;
}

/**
 * The contents of each custom section of that name.
 * @param {Uint8Array} bytes
 * @param {string} name
 */
function customSections(bytes, name) {
  const wanted = new TextEncoder().encode(name);
  const found = [];
  for (const { id, payload } of sections(bytes)) {
    if (id !== CUSTOM_SECTION) continue;
    const cursor = new Cursor(payload);
    const actual = cursor.sized();
    if (actual.length === wanted.length && wanted.every((byte, i) => actual[i] === byte)) {
      found.push(payload.subarray(cursor.at));
    }
  }
  return found;
}

/**
 * The index of each export within its kind, by name.
 * @param {Uint8Array} bytes
 */
function exportIndices(bytes) {
  const indices = [];
  for (const { id, payload } of sections(bytes)) {
    if (id !== EXPORT_SECTION) continue;
    const cursor = new Cursor(payload);
    for (let left = cursor.uleb(); left > 0 && cursor.at < payload.length; left--) {
      const name = decoder.decode(cursor.sized());
      cursor.at++;
      indices.push(/** @type {const} */ ([name, cursor.uleb()]));
    }
  }
  return new Map(indices);
}

/**
 * The name that a module gives itself, if any.
 * @param {Uint8Array} bytes
 */
function ownName(bytes) {
  const [names] = customSections(bytes, 'name');
  if (names?.[0] !== 0) return undefined;
  return decoder.decode(new Cursor(new Cursor(names, 1).sized()).sized()) || undefined;
}

/**
 * A view of what the WebAssembly API would take for a module's bytes, from any realm.
 * @param {unknown} source
 */
function bytesOf(source) {
  try {
    if (ArrayBuffer.isView(source)) {
      return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
    }
    // Unlike a typed array's constructor, this one takes nothing but a buffer.
    return new Uint8Array(new DataView(/** @type {ArrayBuffer} */ (source)).buffer);
  } catch {
    return undefined;
  }
}

module.exports = { Cursor, bytesOf, customSections, exportIndices, hasCode, isModule, ownName };
