// A made-up `profile` recording of any size, the same on every run: docs/formats/samples.md.
import { crc32 } from 'node:zlib';
import { FILE_HEADER, encodeChunk } from '../../js/core/chunks.cjs';

const PROCESS = 7;
const START_US = 5_000_000;
const PLACES_PER_FUNCTION = 3;
const MOST_DEPTH = 40;

/** One table of an SMPL chunk. */
class Rows {
  /** @type {number[]} */
  bytes = [];

  /** @param {(number | string)[]} fields */
  add(...fields) {
    for (const field of fields) {
      const text = typeof field === 'string' ? Buffer.from(field) : undefined;
      let value = text ? text.length : Number(field);
      for (; value > 127; value = Math.floor(value / 128)) this.bytes.push((value % 128) + 128);
      this.bytes.push(value, ...(text ?? []));
    }
    return this;
  }

  /** @param {number} value Not negative, but in the signed form. */
  addSigned(value) {
    for (; value > 63; value = Math.floor(value / 128)) this.bytes.push((value % 128) + 128);
    this.bytes.push(value);
    return this;
  }

  /** @param {number} table */
  section(table) {
    return Buffer.from([new Rows().add(table, this.bytes.length).bytes, this.bytes].flat());
  }
}

/**
 * Each function has a few places on different lines, and some of those are in inlined code.
 * @param {number} functions
 */
function placeTables(functions) {
  const [places, names] = [new Rows(), new Rows()];
  for (let place = 0; place < functions * PLACES_PER_FUNCTION; place++) {
    const func = Math.floor(place / PLACES_PER_FUNCTION);
    const start = 4096 + func * 64;
    const frames = [[`function_${func}`, `part_${func % 97}.c`, 1 + place]];
    if (place % 5 === 0) frames.unshift([`helper_${place % 3}`, 'helpers.h', 1 + (place % 4)]);
    places.add(0, start + (place % PLACES_PER_FUNCTION) * 8, 0);
    names.add(place, start, frames.length, ...frames.flat());
  }
  return [places.section(2), names.section(5)];
}

/**
 * Every function is in some stack, and every stack in some sample if there are enough of those.
 * The rest of the samples favour a few stacks, which change as the run goes on.
 * @param {{samples: number, functions: number, stacks: number, threads: number}} size
 */
export function syntheticProfile({ samples, functions, stacks, threads }) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const stackRows = new Rows().add(0, 0);
  const depths = [0];
  for (let stack = 1; stack < stacks; stack++) {
    let parent = Math.floor(stack * random() ** 0.5);
    while (depths[parent] >= MOST_DEPTH) parent >>= 1;
    depths.push(depths[parent] + 1);
    const func = stack < functions ? stack : Math.floor(functions * random() ** 2);
    stackRows.add(stack - parent, Math.floor((func + random()) * PLACES_PER_FUNCTION));
  }
  const sampleRows = new Rows();
  const interval = Math.floor(1000 / threads);
  for (let i = 0; i < samples; i++) {
    const phase = Math.floor((i / samples) * 8) / 8;
    const stack = i % 2 ? (i >> 1) % stacks : Math.floor(((phase + random() ** 12) % 1) * stacks);
    sampleRows.add(PROCESS, 100 + (i % threads)).addSigned(i ? interval : START_US + interval);
    sampleRows.add(stack, 500_000 + Math.floor(random() * 500_000));
  }
  const image = new Rows().add(1, PROCESS, 0, 0, 0, 0, 0, 0, 0, 0, '/nowhere/synthetic').section(1);
  const [places, names] = placeTables(functions);
  const tables = [image, places, stackRows.section(3), sampleRows.section(4), names];
  const end = (START_US + (samples + 1) * interval) * 1000;
  const run = JSON.stringify({ tool: 'profile', command: ['synthetic'] });
  return Buffer.concat([
    FILE_HEADER,
    encodeChunk({ type: 'RUN ', time: START_US * 1000 }, run),
    ...Array.from({ length: threads }, (_, i) =>
      encodeChunk({ type: 'TNAM', process: PROCESS, thread: 100 + i }, `worker ${i}`),
    ),
    encodeChunk({ type: 'SMPL', process: PROCESS }, Buffer.concat(tables), { crc32 }),
    encodeChunk({ type: 'END ', time: end }, '{"status":0,"reason":"exit"}'),
  ]);
}
