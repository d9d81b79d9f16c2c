// Our coverage of real libraries, against that of llvm-cov on their native builds.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { lcovOf, parseLcov } from '../support/coverage.mjs';
import { deps, needs, program, sandbox, stb, tool } from '../support/index.mjs';

function must(box, command, args) {
  const result = box.exec(command, args);
  assert.equal(result.status, 0, result.stderr);
  return result.stdout;
}

/** Runs ./native, and compares the files under `folder`. */
function compare(t, box, folder, llvm) {
  must(box, box.path('native'), []);
  const raw = readdirSync(box.dir).filter((name) => name.endsWith('.profraw'));
  must(box, llvm('llvm-profdata'), ['merge', '-o', 'counts', ...raw]);
  const theirs = must(box, llvm('llvm-cov'), [
    'export',
    '--format=lcov',
    '--instr-profile=counts',
    'native',
  ]);
  const ours = lcovOf(box, '--source-dir', folder);
  let both = 0;
  let covered = 0;
  const differences = [];
  for (const [path, { lines }] of parseLcov(theirs)) {
    for (const [line, count] of path.startsWith(folder) ? lines : []) {
      const own = ours.get(path)?.lines.get(line);
      if (own === undefined) continue;
      both++;
      covered += count > 0;
      if (!own !== !count) differences.push(`${path}:${line}: ${own}, not ${count}`);
    }
  }
  t.diagnostic(`${both - differences.length} of ${both} lines agree; ${covered} ran`);
  assert.ok(both > 500 && covered > both / 10 && covered < both * 0.9);
  assert.ok(differences.length <= both * 0.02, differences.join('\n'));
}

test('a C library: stb', needs('clang', 'llvm-cov', 'llvm-profdata'), (t) => {
  const box = sandbox(t);
  const flags = ['-g', '-O0', '-DSTBI_NO_SIMD'];
  box.ok(['count', stb({ flags })]);
  const instrument = ['-fprofile-instr-generate', '-fcoverage-mapping', '-I/usr/include/stb'];
  must(box, tool('clang'), [...flags, ...instrument, program('real/stb.c'), '-lm', '-o', 'native']);
  compare(t, box, '/usr/include/stb', tool);
});

test('a crate: semver', needs('rust-llvm-tools', 'semver-crate'), (t) => {
  const box = sandbox(t);
  const crate = tool('semver-crate');
  const build = (name, kind, flags) => {
    const rustc = (...args) => must(box, join(deps, 'rust/bin/rustc'), ['-g', ...flags, ...args]);
    const library = ['--crate-type=rlib', '--crate-name=semver', '--cfg=feature="std"'];
    rustc('--edition=2018', '--cap-lints=allow', ...library, join(crate, 'src/lib.rs'));
    rustc(
      '--edition=2021',
      `--crate-type=${kind}`,
      '--extern=semver=libsemver.rlib',
      program('coverage/versions.rs'),
      '-o',
      name,
    );
  };
  build('native', 'bin', ['-Cinstrument-coverage']);
  build('app.wasm', 'cdylib', ['--target=wasm32-unknown-unknown']);
  box.ok(['count', '--invoke=run', 'app.wasm']);
  compare(t, box, crate, (name) => join(tool('rust-llvm-tools'), name));
});
