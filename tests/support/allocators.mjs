// Test programs on each allocator, as built for debugging and as shipped.
import { copyFileSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { cached } from './cache.mjs';
import { program } from './compile.mjs';
import { tool } from './paths.mjs';
import { runOk } from './process.mjs';

/**
 * A module after `wasm-opt -O3`, without names.
 * @param {string} module
 */
export function shipped(module) {
  const flags = ['--all-features', '--strip-debug', '--strip-producers', '-O3'];
  const dir = cached([readFileSync(module), flags], (scratch) =>
    runOk(tool('wasm-opt'), [...flags, module, '-o', join(scratch, 'app.wasm')]),
  );
  return join(dir, 'app.wasm');
}

/**
 * The library of tests/programs/check/allocators.
 * @param {string} feature The crate of its allocator, or '' for Rust's own.
 * @param {'dev' | 'release'} profile
 */
export function rustOn(feature, profile) {
  const crate = program('check/allocators');
  const sources = ['Cargo.toml', 'lib.rs'].map((file) => readFileSync(join(crate, file)));
  const rustc = tool('rustc');
  const dir = cached([...sources, rustc, feature, profile], (scratch) => {
    const [cwd, target] = [join(scratch, 'crate'), 'wasm32-unknown-unknown'];
    cpSync(crate, cwd, { recursive: true });
    const args = ['build', `--profile=${profile}`, `--target=${target}`, `--features=${feature}`];
    runOk('cargo', args, { cwd, env: { PATH: dirname(rustc) + delimiter + process.env.PATH } });
    const built = join(cwd, 'target', target, profile === 'dev' ? 'debug' : profile);
    copyFileSync(join(built, 'allocators.wasm'), join(scratch, 'lib.wasm'));
    rmSync(cwd, { recursive: true });
  });
  return join(dir, 'lib.wasm');
}
