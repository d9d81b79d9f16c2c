// Calls an export from JavaScript with a runner's values (see values.mjs).
//
// JavaScript cannot hold a v128 and may change a NaN's bits, so a function of numbers is called
// through a small generated module that passes them in its memory, 16 bytes each.
import { readFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { wat } from '../support/index.mjs';
import { isNumber } from './values.mjs';

const { Instance, LinkError, Module } = WebAssembly;

const types = {
  i32: { code: 0x7f, size: 4, load: [0x28], store: [0x36], view: 'Int32' },
  i64: { code: 0x7e, size: 8, load: [0x29], store: [0x37], view: 'BigInt64' },
  f32: { code: 0x7d, size: 4, load: [0x2a], store: [0x38], view: 'Float32' },
  f64: { code: 0x7c, size: 8, load: [0x2b], store: [0x39], view: 'Float64' },
  v128: { code: 0x7b, size: 16, load: [0xfd, 0x00], store: [0xfd, 0x0b] },
};

const leb = (n) => (n < 0x80 ? [n] : [(n & 0x7f) | 0x80, ...leb(n >> 7)]);
const sized = (bytes) => [...leb(bytes.length), ...bytes];
const vector = (items) => [...leb(items.length), ...items.flat()];
const section = (id, ...items) => [id, ...sized(vector(items))];
const name = (text) => sized([...Buffer.from(text)]);

/** Imports `.f` and `.memory`; its export `call` passes the slots to `f` and stores the results. */
function adapterBytes(params, results) {
  const codes = (list) => vector(list.map((type) => types[type].code));
  const address = [0x41, 0]; // i32.const 0
  const slot = (i) => [0, ...leb(16 * i)];
  const body = [
    vector(results.map((type) => [1, types[type].code])),
    params.map((type, i) => [address, types[type].load, slot(i)]),
    [0x10, 0], // call f
    results.map((_, i) => [0x21, leb(i)]).reverse(), // local.set
    results.map((type, i) => [address, 0x20, leb(i), types[type].store, slot(i)]), // local.get
    0x0b,
  ];
  return new Uint8Array([
    ...Buffer.from('\0asm\x01\0\0\0'),
    ...section(1, [0x60, ...codes(params), ...codes(results)], [0x60, 0, 0]),
    ...section(2, [...name(''), ...name('f'), 0, 0], [...name(''), ...name('memory'), 2, 0, 1]),
    ...section(3, [1]),
    ...section(7, [...name('call'), 0, 1]),
    ...section(10, sized(body.flat(Infinity))),
  ]);
}

const memory = new WebAssembly.Memory({ initial: 1 });
const slots = Buffer.from(memory.buffer);
const adapterModules = new Map();
const adapters = new WeakMap();

/** Finds which of the candidate result lists `f` has, by trying to link it. */
function adapterFor(f, params, candidates) {
  for (const results of adapters.has(f) ? [] : candidates) {
    const key = `${params}:${results}`;
    if (!adapterModules.has(key))
      adapterModules.set(key, new Module(adapterBytes(params, results)));
    try {
      const { call } = new Instance(adapterModules.get(key), { '': { f, memory } }).exports;
      adapters.set(f, { call, results });
      break;
    } catch (error) {
      if (!(error instanceof LinkError)) throw error;
    }
  }
  return adapters.get(f);
}

const { isStruct } = new Instance(
  new Module(
    readFileSync(
      wat(`(func (export "isStruct") (param anyref) (result i32)
             (ref.test (ref struct) (local.get 0)))`),
    ),
  ),
).exports;

const hostReferences = new Map();

function toJs({ type, bits, ref, host }) {
  if (ref === 'null') return null;
  if (ref) return hostReferences.get(host) ?? hostReferences.set(host, { host }).get(host);
  const bytes = Uint8Array.from(Buffer.from(bits, 'hex'));
  return new DataView(bytes.buffer)[`get${types[type].view}`](0, true);
}

/** `expected` tells only the type, which a JavaScript number has lost. */
export function fromJs(value, expected) {
  if (isNumber(expected)) {
    const { size, view } = types[expected.type];
    const bytes = new ArrayBuffer(size);
    new DataView(bytes)[`set${view}`](0, value, true);
    return { type: expected.type, bits: Buffer.from(bytes).toString('hex') };
  }
  if (value === null) return { ref: 'null' };
  if (typeof value === 'function') return { ref: 'func' };
  if (typeof value === 'number') return { ref: 'i31' };
  if (Object.getPrototypeOf(value)) return { ref: 'extern', host: value.host };
  return { ref: isStruct(value) ? 'struct' : 'array' };
}

/** Returns the results; `expected` is absent where the script does not look at them. */
export function call(f, args, expected) {
  const patterns = expected?.map((pattern) => pattern.values?.[0] ?? pattern);
  const typesOf = (values) => values.map(({ type }) => type);
  const candidates = patterns ? [typesOf(patterns)] : [[], ...Object.keys(types).map((t) => [t])];
  const adapter =
    [...args, ...(patterns ?? [])].every(isNumber) && adapterFor(f, typesOf(args), candidates);
  if (!adapter) {
    const result = f(...args.map(toJs));
    return patterns?.map((pattern, i) => fromJs(patterns.length > 1 ? result[i] : result, pattern));
  }
  args.forEach(({ bits }, i) => slots.write(bits, 16 * i, 'hex'));
  adapter.call();
  return adapter.results.map((type, i) => ({
    type,
    bits: slots.toString('hex', 16 * i, 16 * i + types[type].size),
  }));
}

/** Text for a value, a global, a table or a memory, which is equal where they are. */
export function describe(item) {
  if (Array.isArray(item)) return item.map(describe).join();
  if (item instanceof WebAssembly.Global) return describe(item.value);
  if (item instanceof WebAssembly.Table) return `${item.length} elements`;
  if (!(item instanceof WebAssembly.Memory)) return Object(item) === item ? typeof item : `${item}`;
  return `${item.buffer.byteLength} bytes, checksum ${crc32(new Uint8Array(item.buffer))}`;
}

/** Calls a function of unknown type: digits in a string convert to every type of number. */
export const callWithSeed = (f, seed) =>
  describe(f(...Array.from({ length: f.length }, (_, i) => `${(seed * 7919 * (i + 1)) % 251}`)));
