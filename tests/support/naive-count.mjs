// An instruction counter that shares nothing with ours: it edits wasm-tools' text, adds to a
// global before every instruction, and runs in this process.
import { readFileSync } from 'node:fs';
import { wat } from './compile.mjs';
import { tool } from './paths.mjs';
import { runOk } from './process.mjs';

const markers = /^(block|loop|else|end|nop|try|try_table|catch|catch_all|delegate)\b/;

/**
 * Instantiates a counting copy of a module, and hands its exports to `use`. Returns each function
 * that ran, in order of index.
 * @param {string} module
 * @param {WebAssembly.Imports} imports
 * @param {(exports: any) => void} use
 */
export function naiveCount(module, imports, use) {
  const text = runOk(tool('wasm-tools'), ['strip', '--all', '--wat', module]).stdout;
  /** @param {string} name */
  const bump = (name) => `global.get $${name} i64.const 1 i64.add global.set $${name}\n`;
  /** @type {number[]} */
  const funcs = [];
  let entry = '';
  const lines = text
    .trimEnd()
    .slice(0, -1)
    .split('\n')
    .map((line) => {
      const func = /^ {2}\(func \(;(\d+);\)/.exec(line);
      const index = func ? Number(func[1]) : funcs.at(-1);
      if (func) {
        funcs.push(Number(func[1]));
        entry = bump(`calls${index}`);
        const empty = line.split('(').length === line.split(')').length;
        return empty ? `${line.slice(0, -1)}\n${entry})` : line;
      }
      if (!/^ {4,}[a-z]/.test(line) && line !== '  )') return line;
      const before =
        entry + (line === '  )' || markers.test(line.trim()) ? '' : bump(`self${index}`));
      entry = '';
      return before + line;
    });
  for (const name of funcs.flatMap((index) => [`self${index}`, `calls${index}`])) {
    lines.push(`(global $${name} (export "naive.${name}") (mut i64) (i64.const 0))`);
  }
  const bytes = readFileSync(wat(lines.join('\n') + ')'));
  const exports = /** @type {any} */ (
    new WebAssembly.Instance(new WebAssembly.Module(bytes), imports).exports
  );
  use(exports);
  /** @param {string} name */
  const read = (name) => Number(exports[`naive.${name}`].value);
  return funcs
    .map((index) => ({ index, self: read(`self${index}`), calls: read(`calls${index}`) }))
    .filter((func) => func.calls);
}
