// The programs. Each repeats a short workload, a lap, and writes `@lap` to stderr between laps.
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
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
 * @property {boolean} [tiny] Not a real program: it stays out of the means.
 * @property {boolean} [large] It has one long lap and takes about a minute to compile.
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

const duktapeScript = readFileSync(workload('duktape.js'), 'utf8');
const mark = 'log -stderr @lap';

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
    args: () => yosys.args.with(-1, `${mark}; ${yosys.args.at(-1)}; ${mark}`),
    dirs: ['.'],
    prepare(box) {
      copyFileSync(yosys.input, box.path('yosys.v'));
      rmSync(box.path(yosys.output), { force: true });
    },
    written: (box) => box.read(yosys.output),
    ...needs('corpus'),
  },
  fromSource('duktape', duktape, (laps) => [`var LAPS = ${laps};${duktapeScript}`]),
  fromSource('stb', stb, (laps) => ['384', `${laps}`]),
  fromSource('gemm', (options) => compile(workload('gemm.c'), options)),
  { ...fromSource('fib', (options) => compile(workload('fib.c'), options)), tiny: true },
  { ...fromSource('churn', (options) => compile(workload('churn.c'), options)), tiny: true },
];
