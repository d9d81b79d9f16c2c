// Unpacks the data that `wasmscope view` puts in the page: see docs/formats/page.md.

/** @param {string} text */
function fromBase64(text) {
  const native = /** @type {any} */ (Uint8Array).fromBase64;
  if (native) return /** @type {Uint8Array<ArrayBuffer>} */ (native(text));
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/**
 * @param {Uint8Array} bytes
 * @param {{column: string, at: number, count: number}} where
 */
function readColumn(bytes, { column, at, count }) {
  const ids = column === 'ids';
  const deltas = column === 'deltas';
  const values = ids ? new Int32Array(count) : new Float64Array(count);
  for (let i = 0, last = 0; i < count; i++) {
    let byte = bytes[at++];
    const odd = byte & 1;
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) value += ((byte = bytes[at++]) & 127) * scale;
    if (deltas) value = last += odd ? -(value + 1) / 2 : value / 2;
    values[i] = ids ? value - 1 : value;
  }
  return values;
}

/**
 * @param {any} object
 * @param {Uint8Array} bytes
 */
function readColumns(object, bytes) {
  for (const key of Array.isArray(object) ? object.keys() : Object.keys(object)) {
    const value = object[key];
    if (typeof value !== 'object' || !value) continue;
    if (value.column) object[key] = readColumn(bytes, value);
    else readColumns(value, bytes);
  }
}

/**
 * @param {string} base64
 * @returns {Promise<import('./data.js').Payload>}
 */
export async function unpack(base64) {
  const packed = new Response(fromBase64(base64)).body;
  const plain = packed?.pipeThrough(new DecompressionStream('deflate'));
  const buffer = await new Response(plain).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const payload = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  readColumns(payload, new Uint8Array(buffer, 4 + length));
  return payload;
}
