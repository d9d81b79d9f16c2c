// Test suites run with no configuration: wasmscope becomes their runner.
import assert from 'node:assert/strict';
import { copyFileSync, chmodSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { compileText, deps, needs, sandbox, tool } from '../support/index.mjs';
import { rustWasiTarget } from '../support/paths.mjs';

const callsOf = (report, pattern) =>
  report.functions.filter(({ name }) => pattern.test(name)).reduce((sum, f) => sum + f.calls, 0);

// ---- Cargo ----

/** A crate with two test binaries, which call `triple` twice and three times. */
function crate(t) {
  const box = sandbox(t);
  box.write('Cargo.toml', '[package]\nname = "demo"\nversion = "0.0.0"\nedition = "2021"\n');
  box.write('data.txt', 'seven');
  box.write(
    'src/lib.rs',
    `pub fn triple(n: u32) -> u32 { n * 3 }
     #[test] fn twice() { assert_eq!(triple(triple(1)), 9); }
     #[test] fn surroundings() {
       assert_eq!(std::fs::read_to_string("data.txt").unwrap(), "seven");
       assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "demo");
       assert!(std::env::var("API_TOKEN").is_err());
     }`,
  );
  box.write('tests/more.rs', '#[test] fn thrice() { for n in 0..3 { demo::triple(n); } }');
  const path = [dirname(tool('cargo-wasi')), join(deps, 'nextest/bin'), box.env.PATH];
  Object.assign(box.env, { PATH: path.join(':'), CARGO_HOME: box.tmp, API_TOKEN: 'secret' });
  return box;
}

const cargo = (...words) => ['--', 'cargo', ...words, '--target', rustWasiTarget()];

test('cargo test puts every test binary in one recording', needs('cargo-wasi'), (t) => {
  const box = crate(t);
  const { stdout } = box.ok(['count', ...cargo('test')]);
  assert.match(stdout, /2 passed[^]*1 passed/);
  const report = box.report();
  assert.deepEqual([report.complete, report.modules.length], [true, 2]);
  assert.equal(callsOf(report, /^demo::triple$/), 5);
  assert.deepEqual(readdirSync(join(box.cache, 'wasmscope/runs')), []);

  box.ok(['count', '--module=more-*', ...cargo('test')]);
  assert.equal(callsOf(box.report(), /^demo::triple$/), 3);
  box.ok(['profile', '--rate=20000', ...cargo('test')]);
  assert.ok(box.report().functions.some(({ kind, total }) => kind === 'wasm' && total));
  box.ok(['check', ...cargo('test')]);
  assert.equal(box.report().heap_checked, true);

  box.write('tests/more.rs', '#[test] fn fails() { assert_eq!(demo::triple(1), 4); }');
  const failed = box.run(['count', ...cargo('test')]);
  assert.notEqual(failed.status, 0);
  assert.match(failed.stderr, /trap: .*unreachable[^]*more::fails/);
});

test('nextest runs its tests in parallel', needs('cargo-wasi', 'cargo-nextest'), (t) => {
  const box = crate(t);
  box.ok(['count', ...cargo('nextest', 'run', '--test-threads=3')]);
  assert.equal(callsOf(box.report(), /^demo::triple$/), 5);
  // Seven processes ran, and each module is stored once.
  assert.equal(box.read('wasmscope.wscope').match(/MODL/g).length, 2);
});

test('a runner that the user has set stays', needs('cargo-wasi'), (t) => {
  const box = crate(t);
  for (const target of [rustWasiTarget(), `'cfg(target_arch = "wasm32")'`]) {
    box.write('.cargo/config.toml', `[target.${target}]\nrunner = "echo mine"\n`);
    const { stdout, stderr } = box.ok(['count', ...cargo('test', '--lib')]);
    assert.match(stdout, /^mine .*\.wasm/);
    assert.match(stderr, /a runner that the project sets/);
  }
});

test('profile keeps the samples of binaries that run at the same time', needs('clang'), (t) => {
  const box = sandbox(t);
  box.write('go.mod', '');
  for (const name of ['left', 'right']) {
    const text = `#include <time.h>
      int main(void) {
        struct timespec pause = {0, 300000000};
        for (int i = 0; i < 5; i++) {
          for (volatile int n = 0; n < 5000000; n++) {}
          nanosleep(&pause, 0);
        }
        return *"${name}" == 0;
      }`;
    copyFileSync(compileText(`${name}.c`, text), box.path(`${name}.wasm`));
  }
  const script = 'go_wasip1_wasm_exec left.wasm & go_wasip1_wasm_exec right.wasm; wait';
  box.ok(['profile', '--', 'sh', '-c', script]);
  assert.equal(box.report().complete, true);
  for (const name of ['left', 'right']) {
    const { functions } = box.report(`--module=${name}.wasm`, '--focus=nanosleep');
    assert.ok(functions.find((each) => each.name === '[waiting]').self > 1.4e9, name);
  }
});

test('the report tells of a process that could not be watched', (t) => {
  const box = sandbox(t);
  const spoiled = 'WASMSCOPE_RUN=$(printf %s "$WASMSCOPE_RUN" | sed s/others/lost/)';
  box.ok(['count', '--', 'sh', '-c', `${spoiled} node -e 0 2>/dev/null`]);
  assert.match(box.report().warnings.join(), /a process was not watched/);
  assert.match(box.run(['report', '--coverage']).stderr, /no WebAssembly module ran/);
});

// ---- Go ----

for (const os of ['wasip1', 'js']) {
  test(`go test ./... works for ${os}, also a second time`, needs('go'), (t) => {
    const box = sandbox(t);
    box.write('go.mod', 'module demo\n\ngo 1.21\n');
    for (const name of ['one', 'two']) {
      box.write(`${name}/data.txt`, name);
      box.write(
        `${name}/a_test.go`,
        `package ${name}
         import ("os"; "testing")
         func TestData(t *testing.T) {
           if data, err := os.ReadFile("data.txt"); string(data) != "${name}" { t.Fatal(err) }
         }`,
      );
    }
    // Go's wasm_exec.js has room for only 8 KB of variables.
    const env = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
    const own = { PATH: box.env.PATH, HOME: box.tmp, GOCACHE: join(deps, 'go-cache') };
    Object.assign(env, own, { TMPDIR: box.tmp, GOOS: os, GOARCH: 'wasm' });
    for (const round of [1, 2]) {
      const { stdout } = box.ok(['count', '--', 'go', 'test', './...'], { env });
      assert.match(stdout, /^ok\s+demo\/one.*\nok\s+demo\/two/);
      const { complete, modules } = box.report();
      assert.deepEqual([complete, modules.length], [true, 2], `round ${round}`);
    }
  });
}

// ---- CTest ----

test('ctest runs modules that have no emulator', needs('clang', 'ctest'), (t) => {
  const box = sandbox(t);
  const module = compileText(
    'greet.c',
    `#include <stdio.h>
     #include <stdlib.h>
     __attribute__((noinline)) void greet(const char *who) { printf("%s %s\\n", getenv("WORD"), who); }
     int main(int argc, char **argv) { greet(argv[1]); return argc > 2; }`,
  );
  copyFileSync(module, box.path('greet'));
  chmodSync(box.path('greet'), 0o755);
  box.write(
    'CTestTestfile.cmake',
    `add_test(passes "${box.path('greet')}" "big world")
     set_tests_properties(passes PROPERTIES ENVIRONMENT WORD=hi PASS_REGULAR_EXPRESSION "hi big world")
     add_test(fails "${box.path('greet')}" a b)
     set_tests_properties(fails PROPERTIES WILL_FAIL ON)
     add_test(native true)`,
  );
  assert.match(box.ok(['count', '--', 'ctest', '-j2']).stdout, /0 tests failed out of 3/);
  assert.equal(callsOf(box.report(), /^greet$/), 2);
});

test("a Node command gets none of a suite's variables", (t) => {
  const box = sandbox(t);
  box.write('Cargo.toml', '');
  const script = 'Object.keys(process.env).sort() + process.env.PATH';
  assert.equal(
    box.ok(['count', '--', 'node', '-p', script]).stdout,
    box.exec('node', ['-p', script]).stdout,
  );
});
