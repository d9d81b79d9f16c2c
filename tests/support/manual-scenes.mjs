// What the reader of each page of the manual is taken to have at hand.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { compile, program, wat } from './compile.mjs';
import { adapted, pythonEnv, storeComponent } from './components.mjs';
import { corpus, deps, root } from './paths.mjs';
import { duktape, stb } from './programs.mjs';

/**
 * @typedef {object} Scene
 * @property {Record<string, string>} [env]
 * @property {string[]} [needs] For `needs`, beside clang.
 * @property {Record<string, () => string>} [files] The files to copy in, by their new names.
 * @property {Record<string, () => string>} [links] The same for directories, which are only read.
 * @property {Record<string, string>} [texts] The files to write.
 * @property {Record<string, string>} [before] For a command that starts so, one to run first.
 * @property {Record<string, number>} [statuses] For a command that starts so, its exit status.
 * @property {boolean} [sampled] The rows of its tables differ from run to run.
 */

/**
 * Builds a C program as if in its own directory.
 * @param {string} source
 */
function built(source, optimisation = '-O2') {
  const paths = [`-ffile-prefix-map=${dirname(program(source))}/=`, '-fdebug-compilation-dir=.'];
  return compile(source, { flags: ['-g', optimisation, ...paths] });
}

const sudokuSource = () => resolve(root, 'examples/sudoku.c');
const sudoku = { 'sudoku.wasm': () => built(sudokuSource()), 'sudoku.c': sudokuSource };
const workloads = () => compile('assemblyscript/workloads.ts');
const ledger = { 'ledger.wasm': () => built('trace/ledger.c') };
const app = { 'app.wasm': () => built('manual/app.c'), 'app.c': () => program('manual/app.c') };

/** @type {(name: string) => [string, () => string][]} */
function bug(name) {
  const source = resolve(root, `examples/bugs/${name}.c`);
  return [
    [`${name}.c`, () => source],
    [`${name}.wasm`, () => built(source, '-O0')],
  ];
}

function plugin() {
  const hosts = resolve(root, 'examples/hosts');
  const flags = ['-g', '-O1', `-ffile-prefix-map=${hosts}/=`, '-fdebug-compilation-dir=.'];
  return compile(resolve(hosts, 'plugin.c'), { target: 'bare', flags });
}

/** @param {string} script */
const testedBy = (script) => ({
  'package.json': JSON.stringify({ type: 'module', scripts: { test: `node ${script}` } }),
});

const nodeApp = {
  ...testedBy('app.js'),
  'app.js': `process.argv[2] = 'app.wasm';\n${readFileSync(program('engine/wasi.mjs'), 'utf8')}`,
};

const memories = `(module ${'(memory 1)'.repeat(100)} (func (export "_start")))`;
const add = `(module (func (export "add") (param i32 i32) (result i32)
  (i32.add (local.get 0) (local.get 1))))`;

/** @type {Record<string, Scene>} */
export const scenes = {
  'README.md': { files: app, texts: nodeApp },
  'docs/assemblyscript.md': {
    needs: ['asc'],
    files: {
      'faults.ts': () => program('assemblyscript/faults.ts'),
      'workloads.wasm': workloads,
      'workloads.wasm.map': () => `${workloads()}.map`,
      'traced.wasm': () =>
        compile('assemblyscript/workloads.ts', {
          flags: ['--importMemory', '--use', 'ASC_RTRACE=1'],
        }),
    },
    texts: {
      'test.js': `const bytes = require('node:fs').readFileSync('workloads.wasm');
        const env = { abort() {}, trace() {}, seed: Date.now };
        new WebAssembly.Instance(new WebAssembly.Module(bytes), { env }).exports.all(1);`,
    },
    statuses: { 'wasmscope check --invoke': 99 },
  },
  'docs/browsers.md': { files: app, texts: { 'public/index.html': '' } },
  'docs/calls.md': {
    files: {
      ...app,
      'files.wasm': () => built('calls/files.c', '-O0'),
      'in.wasm': app['app.wasm'],
    },
  },
  'docs/check.md': {
    files: { ...app, 'exits.wasm': () => built('check/exits.c') },
    texts: nodeApp,
    statuses: { 'wasmscope check exits.wasm': 99 },
  },
  'docs/components.md': {
    needs: ['jco'],
    files: { 'app.wasm': () => adapted(app['app.wasm']()), 'store.wasm': storeComponent },
  },
  'docs/count.md': {
    files: { ...app, ...sudoku },
    before: { 'wasmscope diff': 'wasmscope count --deterministic -o old.wscope app.wasm' },
  },
  'docs/coverage.md': { needs: ['genhtml'], files: app },
  'docs/debug.md': {
    files: app,
    before: { 'wasmscope debug': 'wasmscope trace -o run.wscope app.wasm' },
  },
  'docs/deep.md': {
    files: Object.fromEntries(bug('login')),
    statuses: { 'wasmscope check --deep': 99 },
  },
  'docs/exports.md': { needs: ['callgrind_annotate'], files: app },
  'docs/formats/zk.md': {
    files: ledger,
    before: { 'wasmscope export': 'printf Bartholomew | wasmscope trace ledger.wasm; [ $? = 3 ]' },
  },
  'docs/go.md': {
    needs: ['go'],
    files: { 'main.go': () => program('go/work.go') },
    env: { GOCACHE: resolve(deps, 'go-cache') },
  },
  'docs/heap.md': {
    files: { ...app, 'growth.wasm': () => built('check/growth.c') },
    texts: nodeApp,
  },
  'docs/instrument.md': { needs: ['wasmer'], files: sudoku },
  'docs/limits.md': {
    needs: ['wasm-tools'],
    files: { 'big.wasm': () => wat(memories) },
    statuses: { 'wasmscope instrument': 1 },
  },
  'docs/node.md': {
    needs: ['corpus', 'bun', 'deno'],
    env: { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1' },
    links: { node_modules: () => corpus('node_modules') },
    texts: {
      ...testedBy('query.js'),
      'app.ts': "import './query.js';",
      'query.js': `import init from 'sql.js';
        new (await init()).Database().exec('SELECT 1');`,
      'app.js': "import './query.js';",
      'open.js': `import init from 'sql.js';
        const { Database } = await init();
        function version() {
          return new Database().exec('SELECT sqlite_version()');
        }
        for (let i = 0; i < 50; i++) version();`,
      'hash.mjs': `import { digest } from '@chainsafe/as-sha256';
        console.log(Buffer.from(digest(new Uint8Array(1e6))).toString('hex'));`,
    },
  },
  'docs/plugins.md': {
    needs: ['python-wasmtime'],
    env: pythonEnv,
    files: { 'plugin.wasm': plugin, 'host.py': () => resolve(root, 'examples/hosts/host.py') },
  },
  'docs/profile.md': {
    files: {
      ...app,
      'stb.wasm': stb,
      program: () => compile('manual/app.c', { target: 'native' }),
    },
    texts: nodeApp,
    sampled: true,
  },
  'docs/reports.md': {
    files: { 'duktape.wasm': duktape },
    before: {
      'wasmscope diff': 'cp wasmscope.wscope main.wscope && cp wasmscope.wscope branch.wscope',
    },
  },
  'docs/running.md': {
    needs: ['wasm-tools'],
    files: { 'avg.wasm': () => built('manual/avg.c'), 'add.wasm': () => wat(add) },
    statuses: { 'wasmscope count --quiet avg.wasm': 134 },
  },
  'docs/suites.md': { files: app },
  'docs/symbols.md': {
    needs: ['llvm-strip'],
    files: { 'sudoku.debug.wasm': sudoku['sudoku.wasm'], 'app.debug.wasm': app['app.wasm'] },
    before: {
      'wasmscope count --symbols': 'llvm-strip app.debug.wasm -o app.wasm',
      'wasmscope report --symbols app.js.symbols': `wasmscope symbolize --functions app.debug.wasm |
        sed -E 's/.*"index":([0-9]+).*"name":"([^"]*)".*/\\1:\\2/' > app.js.symbols`,
    },
  },
  'docs/trace.md': {
    files: Object.fromEntries(bug('bank')),
    before: { 'wasmscope heap': 'wasmscope trace -o run.wscope bank.wasm Ann' },
  },
  'docs/view.md': { files: sudoku },
  'docs/walkthroughs.md': {
    files: Object.fromEntries(['slow', 'table', 'config', 'names', 'server', 'bank'].flatMap(bug)),
    statuses: { 'wasmscope check': 99 },
    sampled: true,
  },
  'docs/wasm-gc.md': {
    needs: ['dart'],
    texts: {
      'app.dart': 'void main() { print([for (var i = 0; i < 9; i++) "$i"]); }',
      'run.mjs': `import { readFileSync } from 'node:fs';
        import { compile } from './app.mjs';
        (await (await compile(readFileSync('app.wasm'))).instantiate({})).invokeMain();`,
    },
  },
};
