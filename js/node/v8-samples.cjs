// Turns a V8 CPU profile into the tables of docs/formats/samples.md.
'use strict';

const TABLE = { images: 1, places: 2, stacks: 3, samples: 4, names: 5 };
const IMAGE = { label: 0, jit: 2, v8Wasm: 4 };
/** @type {Map<string, string>} */
const LABELS = new Map([
  ['(root)', '[engine]'],
  ['(program)', '[engine]'],
  ['(idle)', '[waiting]'],
  ['(garbage collector)', '[garbage collector]'],
]);

class Rows {
  /** @type {number[]} */
  bytes = [];
  count = 0;

  /** @param {(number | string)[]} fields Whole numbers from 0 up, or text. */
  add(...fields) {
    for (const field of fields) {
      const text = typeof field === 'string' ? Buffer.from(field) : undefined;
      let value = text ? text.length : Number(field);
      for (; value >= 128; value = Math.floor(value / 128)) this.bytes.push(128 + (value % 128));
      this.bytes.push(value);
      for (const byte of text ?? []) this.bytes.push(byte);
    }
  }

  /**
   * Adds a row and returns its number.
   * @param {(number | string)[]} fields
   */
  row(...fields) {
    this.add(...fields);
    return this.count++;
  }

  /** @param {number} value From 0 up, to be read as a signed number. */
  addSigned(value) {
    for (; value >= 64; value = Math.floor(value / 128)) this.bytes.push(128 + (value % 128));
    this.bytes.push(value);
  }
}

/**
 * @param {import('node:inspector').Profiler.Profile} profile
 * @param {{process: number, thread: number}} origin
 */
function encodeSamples(profile, origin) {
  const [images, places, stacks, samples, names] = Object.keys(TABLE).map(() => new Rows());
  const noModule = Array(8).fill(0);
  /** @type {Map<string, number>} */
  const known = new Map();
  const once = (/** @type {string} */ key, /** @type {() => number} */ make) =>
    known.get(key) ?? /** @type {number} */ (known.set(key, make()).get(key));
  const image = (/** @type {number} */ kind, name = '') =>
    once(`image ${kind} ${name}`, () => images.row(kind, origin.process, ...noModule, name));

  /** @param {import('node:inspector').Runtime.CallFrame} frame */
  function newPlace({ functionName, url, lineNumber, columnNumber }) {
    const label = url ? undefined : LABELS.get(functionName);
    if (label) return places.row(image(IMAGE.label, label), 0, 0);
    // V8 gives a wasm function's offset in its module as the column.
    const isWasm = url.startsWith('wasm://') && columnNumber > 0;
    const address = isWasm ? columnNumber : places.count;
    const place = places.row(isWasm ? image(IMAGE.v8Wasm, url) : image(IMAGE.jit), address, 0);
    const where = url && ` ${url}:${lineNumber + 1}:${columnNumber + 1}`;
    names.row(place, address, 1, isWasm ? functionName : `JS:~${functionName}${where}`, '', 0);
    return place;
  }

  // A node comes before its children. The first is the root, which is no frame of theirs.
  const [parents, stackOf] = [new Map(), new Map()];
  for (const [index, { id, callFrame, children = [] }] of profile.nodes.entries()) {
    const place = once(JSON.stringify(callFrame), () => newPlace(callFrame));
    const stack = stacks.row(parents.has(id) ? stacks.count - parents.get(id) : 0, place);
    stackOf.set(id, stack);
    if (index > 0) for (const child of children) parents.set(child, stack);
  }

  let [time, written] = [profile.startTime, 0];
  for (const [index, node] of (profile.samples ?? []).entries()) {
    time += profile.timeDeltas?.[index] ?? 0;
    const since = written || profile.startTime;
    if (time <= since) continue;
    samples.add(origin.process, origin.thread);
    samples.addSigned(time - written);
    samples.add(stackOf.get(node), (time - since) * 1000);
    written = time;
  }

  const tables = Object.entries({ images, places, stacks, samples, names });
  return Buffer.concat(
    tables.flatMap(([name, { bytes }]) => {
      const head = new Rows();
      head.add(TABLE[/** @type {keyof TABLE} */ (name)], bytes.length);
      return [Buffer.from(head.bytes), Buffer.from(bytes)];
    }),
  );
}

module.exports = { encodeSamples };
