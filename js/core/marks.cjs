// The global through which an application names a moment of its run.
'use strict';

const TOOLS_WITH_MARKS = ['heap', 'check'];

/**
 * @param {string} tool
 * @param {(name: string) => void} setMark
 */
function offerMarks(tool, setMark) {
  if (!TOOLS_WITH_MARKS.includes(tool)) return;
  const value = Object.freeze({ mark: (/** @type {unknown} */ name) => setMark(String(name)) });
  Object.defineProperty(globalThis, 'wasmscope', { value, configurable: true, writable: true });
}

module.exports = { offerMarks };
