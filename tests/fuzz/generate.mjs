// Random valid modules that always end. The same seed gives the same module.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { runOk, tool } from '../support/index.mjs';

const on = (...names) => names.map((name) => `--${name}=true`);
const off = (...names) => names.map((name) => `--${name}=false`);

const smithFlags = [
  '--ensure-termination',
  '--fuel=1000',
  '--max-imports=0',
  '--min-types=3',
  '--max-types=12',
  '--min-funcs=3',
  '--max-funcs=10',
  '--max-instructions=300',
  '--max-globals=10',
  '--max-tags=3',
  '--max-memories=2',
  '--max-tables=2',
  '--max-memory32-bytes=262144',
  '--max-memory64-bytes=262144',
  '--max-table-elements=100',
  ...on('export-everything', 'canonicalize-nans', 'limit-arrays-in-const-exprs'),
  ...on('memory-max-size-required', 'table-max-size-required'),
  ...on('simd-enabled', 'tail-call-enabled', 'memory64-enabled', 'extended-const-enabled'),
  ...off('custom-page-sizes-enabled', 'custom-descriptors-enabled', 'compact-imports-enabled'),
  ...off('shared-everything-threads-enabled', 'acquire-release-atomics-enabled'),
  ...off('multibyte-array-access-enabled'),
];

/** Most runs of a module with every feature end at once in a trap, so the seeds take turns. */
const mixes = [
  [...on('gc-enabled', 'exceptions-enabled', 'relaxed-simd-enabled')],
  [...off('gc-enabled', 'exceptions-enabled', 'threads-enabled'), ...on('disallow-traps')],
  [...off('gc-enabled'), ...on('exceptions-enabled', 'threads-enabled'), '--min-tags=1'],
  [
    ...off('gc-enabled', 'threads-enabled'),
    '--allowed-instructions=control,variable,memory,numeric',
  ],
];

/** @param {number} seed */
export const noise = (seed, length) =>
  createHash('shake256', { outputLength: length }).update(String(seed)).digest();

/** Writes the module of `wasm-tools smith` for a seed to `path`. */
export function smith(seed, path, { wideArithmetic = true } = {}) {
  const memory = seed % 5 ? ['--min-memories=1'] : [];
  // Most start functions and active segments trap, and then nothing else runs.
  const start = seed % 7 ? off('allow-start-export') : [];
  const segments = ['data', 'element'].map((kind) => `--max-${kind}-segments=${seed % 3 && 3}`);
  const flags = [...smithFlags, ...mixes[seed % mixes.length], ...memory, ...start, ...segments];
  flags.push(`--wide-arithmetic-enabled=${wideArithmetic}`);
  runOk(tool('wasm-tools'), ['smith', ...flags, '-o', path], { input: noise(seed, 6000) });
}

/** Binaryen's generator adds imports, code that runs longer, and legacy exceptions. */
export function binaryen(seed, path) {
  const features = ['reference-types', 'bulk-memory', 'sign-ext', 'simd', 'exception-handling'];
  const flags = [...features, 'tail-call', 'multivalue', 'mutable-globals'].map(
    (name) => `--enable-${name}`,
  );
  writeFileSync(path, noise(seed, 6000));
  runOk(tool('wasm-opt'), [path, '-ttf', ...flags, '--denan', '-o', path], {
    env: { BINARYEN_CORES: '1' },
  });
}

/** The name and kind of each export. Node refuses some of these modules, so it cannot tell us. */
export function exportsOf(path) {
  const bytes = readFileSync(path);
  let at = 8;
  function number() {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value += (bytes[at] & 127) * 2 ** shift;
      if (bytes[at++] < 128) return value;
    }
  }
  while (at < bytes.length && bytes[at++] !== 7) at = number() + at;
  if (at >= bytes.length) return [];
  number();
  return Array.from({ length: number() }, () => {
    const end = number() + at;
    const name = bytes.toString('utf8', at, end);
    at = end + 1;
    number();
    return { name, kind: ['function', 'table', 'memory', 'global', 'tag'][bytes[end]] };
  });
}
