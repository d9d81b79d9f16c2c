// The programs. Each repeats a short workload, a lap, and writes `@lap` to stderr between laps.
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile, corpus, duktape, needs, stb, yosys } from '../../tests/support/index.mjs';

/** @import {BuildOptions, Sandbox} from '../../tests/support/index.mjs' */

/**
 * @typedef {object} Program
 * @property {string} name
 * @property {'node' | 'embedded'} engine
 * @property {() => string} module The path of its .wasm.
 * @property {(laps: number) => string[]} args Node's script and arguments, or the guest's arguments.
 * @property {(options: BuildOptions) => string} [build] Builds it otherwise, if we have its source.
 * @property {string[]} [dirs] What the guest needs of `--dir`.
 * @property {(box: Sandbox) => void} [prepare] Before each run.
 * @property {(box: Sandbox) => string} [written] Output other than stdout, to be checked too.
 * @property {string | false} [skip] Why it cannot run here.
 * @property {string} [extreme] The worst case that it is. It stays out of the means.
 * @property {boolean} [large] It takes about a minute to compile.
 */

const workload = (/** @type {string} */ name) => join(import.meta.dirname, '../workloads', name);

/**
 * @param {string} name
 * @param {string} module
 * @returns {Program}
 */
function underNode(name, module) {
  return {
    name,
    engine: 'node',
    module: () => corpus('node_modules', module),
    args: (laps) => [workload(`${name}.mjs`), corpus('node_modules'), `${laps}`],
    ...needs('corpus'),
  };
}

/**
 * @param {string} name
 * @param {(options?: BuildOptions) => string} build
 * @param {Program['args']} args
 * @returns {Program}
 */
function fromSource(name, build, args = (laps) => [`${laps}`]) {
  return { name, engine: 'embedded', module: () => build(), build, args };
}

const fromFile = (/** @type {string} */ name) =>
  fromSource(name, (options) => compile(workload(`${name}.c`), options));

const duktapeScript = readFileSync(workload('duktape.js'), 'utf8');

/** Each lap writes a netlist of its own. Later ones differ, since Yosys goes on numbering its wires. */
function yosysScript(/** @type {number} */ laps) {
  const mark = 'log -stderr @lap';
  const lap = (/** @type {number} */ i) =>
    `${yosys.args.at(-1)?.replace(yosys.output, `lap-${i}.v`)}; design -reset; ${mark}`;
  return [mark, ...Array.from({ length: laps }, (_, i) => lap(i))].join('; ');
}

/** @type {Program[]} */
export const programs = [
  underNode('sqlite', 'sql.js/dist/sql-wasm.wasm'),
  underNode('resvg', '@resvg/resvg-wasm/index_bg.wasm'),
  underNode('webp', '@jsquash/webp/codec/enc/webp_enc_simd.wasm'),
  underNode('sha256', '@chainsafe/as-sha256/build/optimized.simd.wasm'),
  {
    name: 'yosys',
    engine: 'embedded',
    large: true,
    module: () => yosys.module,
    args: (laps) => yosys.args.with(-1, yosysScript(laps)),
    dirs: ['.'],
    prepare: (box) => copyFileSync(yosys.input, box.path('yosys.v')),
    written: (box) => box.read('lap-0.v'),
    ...needs('corpus'),
  },
  fromSource('duktape', duktape, (laps) => [`var LAPS = ${laps};${duktapeScript}`]),
  fromSource('stb', stb, (laps) => ['384', `${laps}`]),
  fromFile('gemm'),
  { ...fromFile('fib'), extreme: 'tiny recursive function' },
  { ...fromFile('churn'), extreme: 'only malloc and free' },
];
