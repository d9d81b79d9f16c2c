// Our symbols and llvm-symbolizer's in one form, and edits to a module's custom sections.
import { normalize } from 'node:path';
import { tool } from './paths.mjs';

/** @import {Sandbox} from './sandbox.mjs' */
/** @typedef {{function: string, file: string | null, line: number, column: number}} Frame */

/** @param {string} text */
export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/**
 * The rows of `wasmscope symbolize ARGS...`.
 * @param {Sandbox} box
 * @param {string[]} args
 */
export const symbolize = (box, ...args) => jsonLines(box.ok(['symbolize', ...args]).stdout);

/**
 * The frames at each of these DWARF addresses, with names left mangled.
 * @param {Sandbox} box
 * @param {string} module
 * @param {number[]} addresses
 * @returns {Frame[][]}
 */
export function llvmFrames(box, module, addresses) {
  const args = ['--output-style=JSON', '--no-demangle', `--obj=${module}`];
  const { stdout } = box.exec(tool('llvm-symbolizer'), args, {
    input: addresses.join('\n') + '\n',
  });
  return jsonLines(stdout).map((row) =>
    row.Symbol.map((/** @type {any} */ frame) => ({
      function: frame.FunctionName,
      file: frame.FileName ? normalize(frame.FileName) : null,
      line: frame.Line,
      column: frame.Column,
    })),
  );
}

/**
 * @param {number} value
 * @returns {number[]}
 */
const leb = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...leb(value >>> 7)]);

/** @param {string | Uint8Array} content */
export function sized(content) {
  const bytes = Buffer.from(content);
  return Buffer.concat([Buffer.from(leb(bytes.length)), bytes]);
}

/**
 * @param {string} name
 * @param {Uint8Array} payload
 */
export const customSection = (name, payload) =>
  Buffer.concat([Buffer.of(0), sized(Buffer.concat([sized(name), payload]))]);

/**
 * A copy of a module in which each custom section has the payload that `edit` returns for it, or
 * is left out if that is null.
 * @param {Buffer} module
 * @param {(name: string, payload: Buffer) => Uint8Array | null} edit
 */
export function editCustom(module, edit) {
  const parts = [module.subarray(0, 8)];
  let at = 8;
  const number = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value |= (module[at] & 127) << shift;
      if (module[at++] < 128) return value;
    }
  };
  while (at < module.length) {
    const start = at++;
    const end = number() + at;
    if (module[start] === 0) {
      const nameEnd = number() + at;
      const name = module.toString('utf8', at, nameEnd);
      const payload = edit(name, Buffer.from(module.subarray(nameEnd, end)));
      if (payload) parts.push(customSection(name, payload));
    } else {
      parts.push(module.subarray(start, end));
    }
    at = end;
  }
  return Buffer.concat(parts);
}

/** @param {Buffer} module */
export const stripped = (module) => editCustom(module, () => null);
