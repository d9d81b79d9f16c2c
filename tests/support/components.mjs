// Making components with the usual toolchains. Results are cached by content.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cached } from './cache.mjs';
import { compile, program } from './compile.mjs';
import { deps, tool } from './paths.mjs';
import { runOk } from './process.mjs';

/** The environment in which Python finds the packages that scripts/setup installed. */
export const pythonEnv = { PYTHONPATH: join(deps, 'python') };

/** @type {(args: string[], cwd: string) => unknown} */
const jco = (args, cwd) => runOk(process.execPath, [tool('jco'), ...args], { cwd });

/**
 * A preview 1 command as a component, with the adapter.
 * @param {string} module
 */
export function adapted(module) {
  const name = basename(module);
  const dir = cached(['adapted', name, readFileSync(module)], (scratch) =>
    jco(['new', module, '--wasi-command', '-o', name], scratch),
  );
  return join(dir, name);
}

/**
 * A core module that follows the canonical ABI of a world, as a component.
 * @param {string} module
 * @param {string} world The path of a .wit file.
 * @param {string[]} flags For `jco new`.
 */
export function embedded(module, world, ...flags) {
  const name = basename(module);
  const key = ['embedded', name, flags, readFileSync(module), readFileSync(world)];
  const dir = cached(key, (scratch) => {
    jco(['embed', module, '--wit', world, '-o', 'core.wasm'], scratch);
    jco(['new', 'core.wasm', ...flags, '-o', name], scratch);
  });
  return join(dir, name);
}

/** A library with a resource and with faults to choose from: tests/programs/component/store.c. */
export const storeComponent = () =>
  embedded(
    compile('component/store.c', { flags: ['-g', '-O0'], link: ['-mexec-model=reactor'] }),
    program('component/store.wit'),
    '--wasi-reactor',
  );

/**
 * The path of the JavaScript module that `jco transpile` makes of a component.
 * @param {string} component
 */
export function transpiled(component) {
  const dir = cached(['transpiled', readFileSync(component)], (scratch) => {
    jco(['transpile', component, '--name', 'app', '--base64-cutoff', '0', '-o', '.'], scratch);
    writeFileSync(join(scratch, 'package.json'), '{"type": "module"}');
    symlinkSync(join(deps, 'jco/node_modules'), join(scratch, 'node_modules'));
  });
  return join(dir, 'app.js');
}

/**
 * A Python or JavaScript source as a component, with its interpreter.
 * @param {string} source
 * @param {string} world The path of a .wit file.
 */
export function componentized(source, world) {
  const dir = cached(['componentized', readFileSync(source), readFileSync(world)], (scratch) => {
    if (source.endsWith('.py')) {
      writeFileSync(join(scratch, 'app.py'), readFileSync(source));
      const args = ['-d', world, 'componentize', 'app', '-o', 'app.wasm'];
      runOk(tool('componentize-py'), args, { cwd: scratch, env: pythonEnv });
    } else {
      jco(['componentize', source, '--wit', world, '-o', 'app.wasm'], scratch);
    }
  });
  return join(dir, 'app.wasm');
}
