// Where things are, and why a test must skip when one is missing.
import { execFileSync } from 'node:child_process';
import { existsSync, globSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';

const { env } = process;

export const root = resolve(import.meta.dirname, '../..');
export const deps = resolve(
  env.WASMSCOPE_DEPS || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'wasmscope-deps'),
);
export const shared = resolve(env.WASMSCOPE_SHARED || join(root, '../shared'));
export const wasmscopeBin = resolve(env.WASMSCOPE_BIN || join(root, 'build/wasmscope'));

/**
 * A file of the installed corpus, such as `sqlite.mjs`.
 * @param {string[]} parts
 */
export const corpus = (...parts) => join(deps, 'corpus', ...parts);

/** @param {string} name */
function onPath(name) {
  return (env.PATH ?? '')
    .split(delimiter)
    .map((dir) => join(dir, name))
    .filter((path) => existsSync(path));
}

/** A Node without multi-memory, if the system has one. */
function oldNode() {
  const major = (/** @type {string} */ node) =>
    parseInt(execFileSync(node, ['--version'], { encoding: 'utf8' }).slice(1));
  return onPath('node').filter((node) => major(node) < 22);
}

/** @type {Record<string, () => string[]>} Things that are not simply a command of their name. */
const places = {
  corpus: () => [corpus('node_modules')],
  sweep: () => [join(deps, 'sweep/drive.mjs')],
  spec: () => [join(shared, 'spec')],
  asc: () => [join(deps, 'npm/node_modules/assemblyscript/bin/asc.js')],
  emcc: () => [join(deps, 'emscripten/bin/emcc')],
  'old-node': oldNode,
  bun: () => globSync(join(deps, 'runners/node_modules/@oven/bun-linux-{x64,aarch64}/bin/bun')),
  deno: () => globSync(join(deps, 'runners/node_modules/@deno/linux-*-glibc/deno')),
  'cargo-wasi': () => (rustWasiTarget() ? ['/usr/bin/cargo'] : []),
  'cargo-nextest': () => [join(deps, 'nextest/bin/cargo-nextest')],
  'rust-llvm-tools': () =>
    globSync(join(deps, 'rust/lib/rustlib/*/bin/llvm-cov')).map((path) => dirname(path)),
  'semver-crate': () => globSync('/usr/share/cargo/registry/semver-1.*'),
  jco: () => [join(deps, 'jco/node_modules/.bin/jco')],
  'componentize-py': () => [join(deps, 'python/bin/componentize-py')],
  'python-wasmtime': () => [join(deps, 'python/wasmtime')],
  dart: () => [join(deps, 'dart/bin/dart')],
  rustc: () => [join(deps, 'rust/bin/rustc'), '/usr/bin/rustc'],
  'rustc-wasi': () => (rustWasiTarget() ? ['/usr/bin/rustc'] : []),
};

/** The name of the WASI target that Debian's Rust has a standard library for. */
export function rustWasiTarget() {
  return ['wasm32-wasip1', 'wasm32-wasi'].find((name) => existsSync(`/usr/lib/rustlib/${name}`));
}

/** @param {string} name */
function find(name) {
  const candidates = places[name]?.() ?? [
    ...['bin', 'binaryen/bin', 'wasmer/bin', 'dart/bin'].map((dir) => join(deps, dir, name)),
    ...onPath(`${name}-19`),
    ...onPath(name),
  ];
  return candidates.find((path) => existsSync(path));
}

/**
 * The path of a command (`clang`, `llvm-symbolizer`, `wasm-opt`, `wasmer`, ...) or of one of
 * `places`. Throws if it is missing.
 * @param {string} name
 */
export function tool(name) {
  const path = find(name);
  if (!path) throw new Error(`${name} is missing; run scripts/setup test`);
  return path;
}

/**
 * Options for `test` that skip it, with the reason, unless `tool` finds each of `names`:
 * `test('...', needs('corpus', 'wasmer'), (t) => ...)`. With $WASMSCOPE_NO_SKIPS, as in CI, it throws
 * instead.
 * @param {string[]} names
 * @returns {{skip: string | false}}
 */
export function needs(...names) {
  const missing = names.find((name) => !find(name));
  if (!missing) return { skip: false };
  const skip =
    missing === 'spec'
      ? `needs ${join(shared, missing)} (set WASMSCOPE_SHARED)`
      : `needs ${missing}, which is not installed`;
  if (env.WASMSCOPE_NO_SKIPS) throw new Error(`a test ${skip}`);
  return { skip };
}
