// Makes dist/wasmscope.mjs, the npm package's one ES module, from index.cjs and what it requires.
//
// The sources are CommonJS because the preload shares them, and every Node can --require that.
import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import exported from './index.cjs';

const root = dirname(fileURLToPath(import.meta.url));
const out = resolve(process.argv[2] ?? join(root, 'dist'));

execFileSync('esbuild', ['--bundle', '--format=esm', `--outfile=${join(out, 'wasmscope.mjs')}`], {
  cwd: root,
  input: `export { ${Object.keys(exported).join(', ')} } from './index.cjs';`,
});
copyFileSync(join(root, '../LICENSE'), join(out, 'LICENSE'));
