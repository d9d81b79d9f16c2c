// Makes dist/wasmscope.mjs, the npm package's one ES module, from index.cjs and what it requires.
//
// The sources are CommonJS because the preload shares them, and every Node can --require that.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = dirname(fileURLToPath(import.meta.url));
const out = resolve(process.argv[2] ?? join(root, 'dist'));

/** @type {Map<string, string>} Each source as a statement, after those that it requires. */
const statements = new Map();

/**
 * Adds a source, and returns the name of the constant that holds its exports.
 * @param {string} path
 * @returns {string}
 */
function add(path) {
  const name = `${relative(root, path).replace(/\W/g, '_')}`;
  if (statements.has(name)) return name;
  const code = readFileSync(path, 'utf8')
    .replace(/^ *\/\*\*[^]*?\*\/\n/gm, (comment) => (/\*\/./.test(comment) ? comment : ''))
    .replace(/^'use strict';\n/m, '')
    .replace(/\brequire\('([^']+)'\)/g, (_, required) => add(resolve(dirname(path), required)))
    .replace(/^module\.exports =/m, 'return');
  statements.set(name, `const ${name} = (() => {\n${code}})();\n`);
  return name;
}

const index = add(join(root, 'index.cjs'));
const exported = Object.keys(createRequire(import.meta.url)('./index.cjs'));
const footer = `export const { ${exported.join(', ')} } = ${index};\n`;
mkdirSync(out, { recursive: true });
writeFileSync(join(out, 'wasmscope.mjs'), [...statements.values(), footer].join('\n'));
copyFileSync(join(root, '../LICENSE'), join(out, 'LICENSE'));
