// Building test programs. Results are cached by content: read them, never write beside them.
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, extname, join, parse, resolve } from 'node:path';
import { cached } from './cache.mjs';
import { deps, root, rustWasiTarget, tool } from './paths.mjs';
import { runOk } from './process.mjs';

/**
 * @typedef {object} BuildOptions
 * @property {'wasi' | 'bare' | 'native' | 'emscripten'} [target] `wasi` by default. `bare` is wasm32
 *   with no libc (for Rust, wasm32-unknown-unknown). `emscripten` gives NAME.js, beside NAME.wasm.
 * @property {string[]} [flags] For the compiler. By default `-g -O2`, or the language's equivalent.
 * @property {string[]} [link] For the linker (C and C++).
 * @property {NodeJS.ProcessEnv} [env] For the compiler (Rust).
 * @property {string} [name] The output's file name, without extension; by default the source's.
 */

/**
 * The path of a file in tests/programs. An absolute path stays as it is.
 * @param {string} name
 */
export const program = (name) => resolve(root, 'tests/programs', name);

/**
 * The path and text of a source, and of the files beside it that it may include.
 * @param {string} source
 */
function sourceKey(source) {
  const dir = dirname(source);
  const text = readFileSync(source, 'utf8');
  const included = readdirSync(dir, { withFileTypes: true })
    .filter((file) => file.isFile() && /\.(h|hpp|inc|def|ts|rs)$/.test(file.name))
    .filter(({ name }) => name.endsWith('.h') || text.includes(parse(name).name))
    .map(({ name }) => readFileSync(join(dir, name)));
  return [source, text, ...included];
}

/**
 * Runs one compiler command, unless its output is cached, and returns the output's path.
 * @param {string} command
 * @param {string[]} args
 * @param {string} output A file name, which goes after `-o`.
 * @param {unknown[]} inputs
 * @param {{env?: NodeJS.ProcessEnv, cwd?: string}} [options]
 */
function build(command, args, output, inputs, options) {
  const dir = cached([command, statSync(command).mtimeMs, args, output, ...inputs], (scratch) =>
    runOk(command, [...args, '-o', join(scratch, output)], { cwd: deps, ...options }),
  );
  return join(dir, output);
}

const clangTargets = {
  wasi: { both: ['--target=wasm32-wasi'], link: [] },
  bare: { both: ['--target=wasm32'], link: ['-nostdlib', '-Wl,--no-entry,--allow-undefined'] },
  native: { both: [], link: ['-lm', '-pthread'] },
};

/** @typedef {(sources: string[], name: string, options: BuildOptions) => string} Builder */

/**
 * Compiles and links in two steps: given -O at link time, clang runs any wasm-opt on the PATH,
 * which drops names and debug info.
 * @type {Builder}
 */
function buildC(sources, name, { target = 'wasi', flags = ['-g', '-O2'], link = [] }) {
  if (target === 'emscripten') return buildEmscripten(sources, name, { flags, link });
  const isCxx = (/** @type {string} */ source) => extname(source) !== '.c';
  const { both, link: targetLink } = clangTargets[target];
  const objects = sources.map((source) => {
    // Debian's libc++ for WASI is built without exceptions.
    const language = isCxx(source) && target === 'wasi' ? ['-fno-exceptions'] : [];
    const args = [...both, ...language, ...flags, '-c', source];
    return build(tool('clang'), args, `${parse(source).name}.o`, sourceKey(source));
  });
  const linkFlags = flags.filter((flag) => /^-(f|m|pthread|-target)/.test(flag));
  const args = [...both, ...linkFlags, ...objects, ...targetLink, ...link];
  const linker = tool(sources.some(isCxx) ? 'clang++' : 'clang');
  return build(linker, args, target === 'native' ? name : `${name}.wasm`, []);
}

/** @type {Builder} */
function buildEmscripten(sources, name, { flags = [], link = [] }) {
  const emcc = tool('emcc');
  // The Binaryen that conda-forge installs with this Emscripten is too old for it.
  const env = {
    PATH: dirname(emcc) + delimiter + process.env.PATH,
    EM_BINARYEN_ROOT: join(deps, 'binaryen'),
  };
  const args = ['-Wno-version-check', ...flags, ...sources, ...link];
  const extension = args.some((arg) => /SIDE_MODULE|STANDALONE_WASM/.test(arg)) ? 'wasm' : 'js';
  const driver = sources.every((source) => source.endsWith('.c')) ? 'emcc' : 'em++';
  const inputs = sources.flatMap(sourceKey);
  return build(join(dirname(emcc), driver), args, `${name}.${extension}`, inputs, { env });
}

/** @type {Builder} */
function buildRust([source], name, { target = 'wasi', flags = ['-g', '-O'], env }) {
  const targetFlags = {
    // A newer linker warns about the metadata in an older Rust's libraries.
    wasi: [
      `--target=${rustWasiTarget()}`,
      `-Clinker=${tool('wasm-ld')}`,
      '-Clink-arg=--no-fatal-warnings',
    ],
    bare: ['--target=wasm32-unknown-unknown', '--crate-type=cdylib'],
    native: ['-Clinker=cc'],
  }[/** @type {'wasi' | 'bare' | 'native'} */ (target)];
  const rustc = tool(target === 'wasi' ? 'rustc-wasi' : 'rustc');
  const args = ['--edition=2021', ...targetFlags, ...flags, source];
  return build(rustc, args, target === 'native' ? name : `${name}.wasm`, sourceKey(source), {
    env,
  });
}

/** @type {Builder} */
function buildAssemblyScript([source], name, { flags = ['--debug', '--sourceMap'] }) {
  const { base, dir } = parse(source);
  const args = [tool('asc'), base, ...flags];
  return build(process.execPath, args, `${name}.wasm`, sourceKey(source), { cwd: dir });
}

/** @type {Builder} */
function buildWat([source], name, { flags = [] }) {
  return build(tool('wasm-tools'), ['parse', ...flags, source], `${name}.wasm`, sourceKey(source));
}

/** @type {Record<string, Builder>} */
const builders = {
  '.c': buildC,
  '.cc': buildC,
  '.cpp': buildC,
  '.rs': buildRust,
  '.ts': buildAssemblyScript,
  '.wat': buildWat,
};

/**
 * Builds a program of tests/programs (C, C++, Rust, AssemblyScript or .wat) and returns its path.
 * @param {string | string[]} source Several only for C and C++.
 * @param {BuildOptions} [options]
 */
export function compile(source, options = {}) {
  const sources = [source].flat().map(program);
  const { name, ext } = parse(sources[0]);
  if (!builders[ext]) throw new Error(`no compiler for ${sources[0]}`);
  return builders[ext](sources, options.name ?? name, options);
}

/**
 * Like `compile`, for a source given as text.
 * @param {string} fileName Its extension tells the language.
 * @param {string} text
 * @param {BuildOptions} [options]
 */
export function compileText(fileName, text, options) {
  const dir = cached([fileName, text], (scratch) => writeFileSync(join(scratch, fileName), text));
  return compile(join(dir, fileName), options);
}

/**
 * Assembles a module in the text format, and returns the path of NAME.wasm.
 * @param {string} text
 */
export const wat = (text, name = 'module') => compileText(`${name}.wat`, text);
