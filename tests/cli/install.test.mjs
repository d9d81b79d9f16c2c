// The packages and `make install`, used far from the checkout.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { compile, root, runOk, sandbox, tool } from '../support/index.mjs';

const box = sandbox();
const ok = (command, args, options) => {
  const result = box.exec(command, args, options);
  assert.equal(result.status, 0, `${command} ${args.join(' ')}\n${result.stdout}${result.stderr}`);
  return result.stdout;
};

runOk('cmake', ['--build', join(root, 'build'), '--target', 'installable']);
ok('cpack', ['--config', join(root, 'build/CPackConfig.cmake'), '-B', 'packages']);
const packaged = (ending) =>
  readdirSync(box.path('packages')).find((name) => name.endsWith(ending));
ok('tar', ['xzf', join('packages', packaged('.tar.gz'))]);
const prefix = box.path('moved-é');
renameSync(box.path(packaged('.tar.gz').replace('.tar.gz', '')), prefix);

function useEveryTool(under) {
  const wasmscope = join(under, 'bin/wasmscope');
  const module = compile(join(root, 'examples/sudoku.c'));
  box.write(
    'app.cjs',
    `const wasi = new (require('node:wasi').WASI)({ version: 'preview1' });
    const module_ = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
    wasi.start(new WebAssembly.Instance(module_, wasi.getImportObject()));`,
  );
  const tools = /^Tools.*\n((?: {2}.*\n)+)/m
    .exec(ok(wasmscope, ['--help']))[1]
    .match(/(?<=^ {2})\w+/gm);
  assert.ok(tools.includes('count'));
  for (const name of tools) {
    for (const guest of [[module], ['--', 'node', 'app.cjs', module]]) {
      ok(wasmscope, [name, ...guest]);
      const report = JSON.parse(ok(wasmscope, ['report', '--json']));
      assert.deepEqual([report.tool, report.complete, report.modules.length], [name, true, 1]);
    }
  }
}

test('every tool runs from the tarball, wherever it is moved', () => useEveryTool(prefix));

test('every tool runs from the .deb, which names the libraries that it needs', (t) => {
  if (!packaged('.deb')) return t.skip('this system has no dpkg-shlibdeps');
  const deb = join('packages', packaged('.deb'));
  assert.match(ok('dpkg-deb', ['--field', deb, 'Depends']), /libdw1.*libjansson4.*libzstd1/);
  ok('dpkg-deb', ['--extract', deb, 'deb']);
  useEveryTool(box.path('deb/usr'));
});

test('every tool runs after a clone is installed and deleted', (t) => {
  if (!process.env.CI) return t.skip('it builds everything again; CI runs it');
  ok('git', ['clone', '--quiet', `file://${root}`, 'clone']);
  runOk('make', ['-C', box.path('clone'), 'install', `PREFIX=${box.path('installed')}`]);
  rmSync(box.path('clone'), { recursive: true });
  useEveryTool(box.path('installed'));
});

test('npm installs the packaged recorder, with its types', () => {
  box.write('site/package.json', '{"type": "module"}');
  const options = { cwd: box.path('site'), env: { npm_config_cache: box.cache } };
  ok('npm', ['install', '--offline', join(prefix, 'share/wasmscope/wasmscope.tgz')], options);
  const script = `import('wasmscope').then((exported) => console.log(exported.Recorder.name))`;
  assert.match(ok(process.execPath, ['-e', script], options), /Recorder/);
  assert.match(box.read('site/node_modules/wasmscope/wasmscope.d.ts'), /export class Recorder/);
});

function libraryFlags() {
  const env = { PKG_CONFIG_PATH: box.path('linked/lib/pkgconfig') };
  ok('ln', ['-sfn', prefix, 'linked']); // pkg-config quotes other characters for a shell
  return ok('pkg-config', ['--cflags', '--libs', 'wasmscope'], { env }).trim().split(' ');
}

test('a program builds against the library with pkg-config, and reads what report does', () => {
  ok('cc', [
    join(prefix, 'share/doc/wasmscope/examples/hottest.c'),
    ...libraryFlags(),
    '-o',
    'hottest',
  ]);
  box.ok(['count', compile(join(root, 'examples/sudoku.c'))]);
  const { total, functions } = box.report();
  for (const example of ['./hottest', join(prefix, 'lib/wasmscope/examples/hottest')]) {
    const lines = ok(example, [])
      .split('\n')
      .map((line) => line.trim());
    assert.deepEqual(lines.slice(0, 2), [
      `count: ${total} instructions`,
      `${functions[0].self}  ${functions[0].name}`,
    ]);
  }
  assert.match(box.exec('./hottest', ['missing']).stderr, /^missing: /);
  const symbols = ok('nm', ['-D', '--defined-only', join(prefix, 'lib/libwasmscope.so')]);
  assert.deepEqual(symbols.match(/ T (?!ws_results_|ws_version).*/g), null);
});

test('the rest of the library gives what report --json does', () => {
  const source = box.write(
    'rest.c',
    `#include <stdio.h>
     #include <wasmscope.h>
     int main(void) {
       char error[200];
       ws_results *r = ws_results_open("wasmscope.wscope", error, sizeof error);
       printf("[\\"%s\\", %d, %zu, %s]", ws_version(), ws_results_complete(r),
              ws_results_findings(r), ws_results_json(r));
       ws_results_close(r);
     }`,
  );
  ok('cc', [source, ...libraryFlags(), '-o', 'rest']);
  box.run(['check', compile('check/exits.c'), 'overflow']);
  const version = /[\d.]+/.exec(box.ok(['--version']).stdout)[0];
  assert.deepEqual(JSON.parse(ok('./rest', [])), [version, 1, 1, box.report()]);
});

test('the library says what kind of failure it met, apart from the text', () => {
  const source = box.write(
    'kinds.c',
    `#include <stdio.h>
     #include <wasmscope.h>
     int main(int argc, char **argv) {
       ws_failure f;
       if (ws_results_try_open(argv[1], &f)) return 1;
       printf("%s|%s", f.kind == WS_FAILURE_UNREADABLE ? "unreadable" :
                       f.kind == WS_FAILURE_NOT_A_RECORDING ? "other" :
                       f.kind == WS_FAILURE_UNSUPPORTED ? "unsupported" : "damaged", f.hint);
     }`,
  );
  ok('cc', [source, ...libraryFlags(), '-o', 'kinds']);
  box.write('later', Buffer.from('\x89WSCOPE\n\x63\0\0\0\0\0\0\0', 'latin1'));
  assert.equal(ok('./kinds', ['absent']), 'unreadable|');
  assert.match(ok('./kinds', [compile('report/shapes.c')]), /^other\|run it first/);
  assert.equal(ok('./kinds', ['later']), 'unsupported|use the release that wrote it');
});

test('the man page, the notices and the completions are there, and work', () => {
  const share = (path) => join(prefix, 'share', path);
  const page = box.exec(tool('groff'), [
    '-man',
    '-ww',
    '-Tascii',
    '-P-cbou',
    share('man/man1/wasmscope.1'),
  ]);
  assert.equal(page.stderr, '');
  assert.match(page.stdout, /--weights fuel\|FILE/);
  for (const name of ['LICENSE', 'LICENSE.wasmtime', 'NOTICES.md', 'docs/count.md']) {
    assert.ok(existsSync(share(`doc/wasmscope/${name}`)), name);
  }
  const bash =
    '. "$1"; COMP_WORDS=(wasmscope count --wei) COMP_CWORD=2; _wasmscope; echo "${COMPREPLY[*]}"';
  assert.equal(
    ok('bash', ['-c', bash, 'bash', share('bash-completion/completions/wasmscope')]),
    '--weights\n',
  );
  const zsh = 'compadd() { print -r -- $@ }; words=(wasmscope count --) CURRENT=3 PREFIX=--; . $1';
  assert.match(
    ok(tool('zsh'), ['-fc', zsh, 'zsh', share('zsh/vendor-completions/_wasmscope')]),
    / --weights /,
  );
  const fish = 'source $argv[1]; complete -C "wasmscope count --wei"';
  const script = share('fish/vendor_completions.d/wasmscope.fish');
  assert.match(
    ok(tool('fish'), ['--no-config', '-c', fish, script], { env: { HOME: box.tmp } }),
    /^--weights\t/,
  );
});
