// Reading coverage, and comparing it with another tool's.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { deps } from './paths.mjs';

/** @import {Sandbox} from './sandbox.mjs' */

/**
 * The records of an lcov file, by path. Fails if a path has two.
 * @param {string} text
 */
export function parseLcov(text) {
  const files = new Map();
  for (const record of text.split('end_of_record\n').filter(Boolean)) {
    const rows = (/** @type {RegExp} */ pattern) => [...record.matchAll(pattern)];
    const path = rows(/^SF:(.*)/gm)[0][1];
    assert.ok(!files.has(path), `${path} has two records`);
    files.set(path, {
      lines: new Map(rows(/^DA:(\d+),(\d+)/gm).map((row) => [+row[1], +row[2]])),
      calls: rows(/^FNDA:(\d+),(.*)/gm).map((row) => [row[2], +row[1]]),
    });
  }
  return files;
}

/**
 * `wasmscope export --format lcov`, parsed.
 * @param {Sandbox} box
 * @param {string[]} args
 */
export const lcovOf = (box, ...args) =>
  parseLcov(box.ok(['export', '--format=lcov', ...args]).stdout);

/**
 * The lines of a record that never ran.
 * @param {{lines: Map<number, number>}} record
 */
export const missedLines = ({ lines }) => [...lines.keys()].filter((line) => !lines.get(line));

/**
 * The numbers of the lines of a text that end with a comment.
 * @param {string} text
 * @param {string} comment
 */
export const markedLines = (text, comment) =>
  text.split('\n').flatMap((line, i) => (line.endsWith(`// ${comment}`) ? [i + 1] : []));

/**
 * Gives a sandbox what `go` needs to build for wasm. Go's wasm_exec.js has room for only 8 KB of
 * variables, so all others are removed.
 * @param {Sandbox} box
 * @param {string} [os]
 */
export function useGo(box, os = 'wasip1') {
  const removed = Object.keys(process.env).map((name) => [name, undefined]);
  const own = { HOME: box.tmp, GOCACHE: join(deps, 'go-cache'), GOOS: os, GOARCH: 'wasm' };
  Object.assign(box.env, Object.fromEntries(removed), { ...box.env }, own);
  return box;
}
