// Makes dist/wasmscope.mjs, the npm package's one ES module, from index.mjs and what it requires.
//
// The sources are CommonJS because the preload shares them, and every Node can --require that.
import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = dirname(fileURLToPath(import.meta.url));
const out = resolve(process.argv[2] ?? join(root, 'dist'));

const bundle = join(out, 'wasmscope.mjs');
execFileSync('esbuild', ['index.mjs', '--bundle', '--format=esm', `--outfile=${bundle}`], {
  cwd: root,
});
copyFileSync(join(root, '../LICENSE'), join(out, 'LICENSE'));
