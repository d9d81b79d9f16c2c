// The bundler puts these in place of the globals, which worklets lack.

export const TextEncoder =
  globalThis.TextEncoder ??
  class {
    encode = (text = '') =>
      Uint8Array.from(unescape(encodeURIComponent(text.toWellFormed())), (c) => c.charCodeAt(0));
  };

export const TextDecoder =
  globalThis.TextDecoder ??
  class {
    decode = (/** @type {Uint8Array | ArrayBuffer} */ bytes) =>
      decodeURIComponent(
        escape(Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join('')),
      );
  };
