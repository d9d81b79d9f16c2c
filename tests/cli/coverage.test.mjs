// Coverage by source file: what is listed, whose it is, and the formats that carry it.
import assert from 'node:assert/strict';
import { renameSync } from 'node:fs';
import { dirname } from 'node:path';
import test from 'node:test';
import { lcovOf, markedLines, missedLines } from '../support/coverage.mjs';
import { needs, sandbox, tool } from '../support/index.mjs';
import { rustWasiTarget } from '../support/paths.mjs';

const library = `mod unused;

pub fn shipping(grams: u32) -> u32 {
    if grams > 5000 {
        return 99; // missed
    }
    let steps = [1u8, 2].iter().map(|&step| widen(step)).sum::<u32>();
    scale::doubled(widen(grams)) + steps
}

fn widen<T: Into<u32>>(value: T) -> u32 {
    value.into()
}

pub fn refund(cents: u32) -> u32 {
    /* } */
    cents / 2 // missed
}

#[cfg(windows)]
pub fn elsewhere() -> u32 {
    1
}

#[test]
fn light() {
    assert_eq!(shipping(1), 5);
    assert_eq!(Parcel(1).clone(), Parcel(1));
}

#[derive(Debug)]
#[derive(
    Clone,
    PartialEq,
    Default,
)]
pub struct Parcel(u32);
`;

test('a crate has one record for each of its files', needs('cargo-wasi'), (t) => {
  const box = sandbox(t);
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "0.0.0"\nedition = "2021"\n`;
  box.write('Cargo.toml', `${manifest('post')}[dependencies]\nscale = { path = "scale" }\n`);
  box.write('scale/Cargo.toml', manifest('scale'));
  box.write(
    'scale/src/lib.rs',
    '#[inline(always)]\npub fn doubled(n: u32) -> u32 {\n    n.wrapping_add(n)\n}\n',
  );
  box.write('src/lib.rs', library);
  box.write(
    'src/unused.rs',
    "#[allow(dead_code)]\nfn brace<'a>(_: &'a str) -> char {\n    '{'\n}\n",
  );
  box.write('tests/zero.rs', '#[test]\nfn zero() {\n    assert_eq!(post::shipping(0), 3);\n}\n');
  Object.assign(box.env, {
    PATH: `${dirname(tool('cargo-wasi'))}:${box.env.PATH}`,
    CARGO_HOME: box.tmp,
  });

  // One binary has the unused function in its debug info, and the other only in its source.
  for (const [only, runs] of [
    [['--lib'], 1],
    [['--test=zero'], 1],
    [[], 2],
  ]) {
    box.ok(['count', '--', 'cargo', 'test', '--target', rustWasiTarget(), ...only]);
    const files = lcovOf(box);
    assert.ok([...files.keys()].every((path) => path.startsWith(box.dir)));
    assert.ok(!files.has(box.path('tests/zero.rs')));
    assert.equal(lcovOf(box, '--all-sources').has(box.path('tests/zero.rs')), only[0] !== '--lib');
    const own = files.get(box.path('src/lib.rs'));
    assert.deepEqual(missedLines(own), markedLines(library, 'missed'));
    assert.ok([...own.lines.keys()].every((line) => line >= 3 && line <= 29));
    const calls = (pattern) => own.calls.filter(([name]) => pattern.test(name)).map(([, n]) => n);
    assert.deepEqual([/widen/, /refund/, /shipping/].map(calls), [[3 * runs], [0], [runs]]);
    assert.deepEqual(missedLines(files.get(box.path('src/unused.rs'))), [3]);
    const inlined = files.get(box.path('scale/src/lib.rs'));
    assert.deepEqual([inlined.calls, inlined.lines.get(3)], [[['scale::doubled', runs]], runs]);
  }
});

const program = `static inline __attribute__((always_inline)) int total(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += i;
  return sum;
}
int exported(int n) {
  return n + 1; // missed
}
static int never_emitted(int n) {
  return n - 1; // missed
}
#ifdef _WIN32
static int elsewhere(void) {
  return 1;
}
#endif
int main(int argc, char **argv) {
  if (argc > 5)
    return argv[1] ? 1 : 2; // missed
  total(10);
  return 0;
}
`;

function build(box, source, output, ...flags) {
  const compiled = box.exec(tool('clang'), [
    '--target=wasm32-wasi',
    '-g',
    '-w',
    ...flags,
    source,
    '-o',
    output,
  ]);
  assert.equal(compiled.status, 0, compiled.stderr);
}

function counted(t, name = 'src/app.c') {
  const box = sandbox(t);
  build(box, box.write(name, program), 'app.wasm');
  box.ok(['count', 'app.wasm']);
  return box;
}

test('inlined, dropped and disabled functions in C', needs('clang'), (t) => {
  const box = counted(t);
  const own = lcovOf(box).get(box.path('src/app.c'));
  assert.deepEqual(missedLines(own), markedLines(program, 'missed'));
  assert.deepEqual([own.lines.get(20), own.lines.get(3), own.lines.has(14)], [1, 11, false]);
  assert.deepEqual(own.calls.slice(0, 3), [
    ['total', 1],
    ['exported', 0],
    ['never_emitted', 0],
  ]);
});

test('a function that the optimiser folded away is not called missed', needs('clang'), (t) => {
  const box = sandbox(t);
  const text =
    'static int zero(void) {\n  return 0;\n}\nint main(int argc, char **argv) {\n  return zero() + (argc > 1);\n}\n';
  build(box, box.write('app.c', text), 'app.o', '-c', '-O2');
  build(box, 'app.o', 'app.wasm');
  box.ok(['count', 'app.wasm']);
  assert.deepEqual(missedLines(lcovOf(box).get(box.path('app.c'))), []);
});

test(
  "a file from another machine is found by its tail, but another's namesake is not",
  needs('clang'),
  (t) => {
    const box = sandbox(t);
    box.write('other/src/app.c', 'int unrelated(void) {\n  return 3;\n}\n');
    build(box, 'other/src/app.c', 'other.o', '-c', `-fdebug-prefix-map=${box.dir}=/ci`);
    box.write('src/app.c', program);
    build(box, 'src/app.c', 'app.wasm', `-fdebug-prefix-map=${box.dir}=/ci`, 'other.o');
    renameSync(box.path('other'), `${box.tmp}/other`);
    box.ok(['count', 'app.wasm']);
    const files = lcovOf(box, '--all-sources');
    assert.deepEqual(missedLines(files.get(box.path('src/app.c'))), markedLines(program, 'missed'));
    assert.deepEqual(files.get('/ci/other/src/app.c').calls, [['unrelated', 0]]);
  },
);

test('report --coverage lists missed lines, and --fail-under gates', needs('clang'), (t) => {
  const box = counted(t);
  assert.match(box.ok(['report', '--coverage']).stdout, /2\/4 .*src\/app\.c\n +missed: 7-10, 19\n/);
  const { lines, files } = box.report('--coverage').coverage;
  assert.deepEqual(
    [files.length, files[0].missed, lines.total - lines.covered],
    [1, [7, 10, 19], 3],
  );
  const percent = (100 * lines.covered) / lines.total;
  box.ok(['report', `--fail-under=${Math.floor(percent)}`]);
  const failed = box.run(['report', '--json', `--fail-under=${percent + 0.1}%`]);
  assert.deepEqual([failed.status, JSON.parse(failed.stdout).under_minimum], [99, true]);

  renameSync(box.path('src'), `${box.tmp}/src`);
  const blind = box.run(['report', '--fail-under=0']);
  assert.equal(blind.status, 1);
  assert.match(blind.stderr, /none of the project's source files/);
  box.ok(['calls', 'app.wasm']);
  assert.match(box.run(['report', '--coverage']).stderr, /record with `wasmscope count`/);
});

test('--module gives the coverage of that module alone', needs('clang'), (t) => {
  const box = sandbox(t);
  for (const name of ['one', 'two']) {
    box.write(
      `${name}.c`,
      `int ${name}(void) {\n  return 0;\n}\nint main(void) { return ${name}(); }`,
    );
    build(box, `${name}.c`, `${name}.wasm`);
    box.ok(['count', '-o', 'runs/', `${name}.wasm`]);
  }
  box.ok(['count', 'two.wasm']);
  assert.deepEqual(
    box.report('runs', '--module=two.wasm', '--fail-under=100').coverage,
    box.report('--coverage').coverage,
  );
});

test('Cobertura is well-formed, and has the lines of lcov', needs('clang', 'python3'), (t) => {
  const name = 'a&b/<"app">.c';
  const box = counted(t, name);
  for (const round of [1, 2])
    assert.ok(box.ok(['export', '--format=cobertura', '-o', 'c.xml']), round);
  const script = `import json, xml.etree.ElementTree as xml
for c in xml.parse('c.xml').iter('class'):
    print(json.dumps([c.get('filename'), [[int(l.get('number')), int(l.get('hits'))] for l in c.find('lines')]]))`;
  const read = JSON.parse(box.exec('python3', ['-c', script]).stdout);
  assert.deepEqual(read, [name, [...lcovOf(box).get(box.path(name)).lines]]);
  assert.match(
    box.read('c.xml'),
    /number="18" hits="1" branch="true" condition-coverage="50% \(1\/2\)"/,
  );
});

test('the lcov file has none of what lcov 2 calls inconsistent', needs('clang'), (t) => {
  const box = sandbox(t);
  const text = `struct Outer {
  static int run(int n) {
    struct Inner { static int idle() {
      return 1; } };
    if (n > 9) return n ? Inner::idle() : 2;
    return n > 8 && (n & 1 ? n : -n);
  }
};
int main(int argc, char **) { return Outer::run(argc); }
`;
  build(box, box.write('app.cpp', text), 'app.wasm');
  box.ok(['count', 'app.wasm']);
  const info = box.ok(['export', '--format=lcov']).stdout;
  // Without its end, the function that never ran would seem to hold the lines after it.
  assert.match(info, /^FN:3,4,.*idle/m);
  assert.match(info, /^FN:2,Outer::run/m);
  for (const [, line] of info.matchAll(/^DA:(\d+),[1-9]/gm)) {
    const arms = info.match(new RegExp(`^BRDA:${line},.*`, 'gm'));
    assert.ok(!arms || arms.some((arm) => /,[1-9]\d*$/.test(arm)), `line ${line}`);
  }
});

test('copies of a function add up across binaries, and namesakes do not', needs('clang'), (t) => {
  const box = sandbox(t);
  box.write('shared.c', 'int shared(int n) {\n  return n * 3;\n}\n');
  const calls = (name, ...args) =>
    box
      .report(...args)
      .functions.filter((f) => f.name === name)
      .map((f) => f.calls)
      .sort();
  for (const flags of [[], ['-Wl,--strip-all'], ['-g0']]) {
    const runs = `runs${flags}/`;
    for (const [name, times] of [
      ['one', 2],
      ['two', 3],
    ]) {
      box.write(
        `${name}.c`,
        `int shared(int); static int own(void) { return ${times}; }
        int main(void) { for (int i = 0, n = own(); i < n; i++) shared(i + ${times}); }`,
      );
      build(box, `${name}.c`, `${name}.wasm`, 'shared.c', ...flags);
      box.ok(['count', '--stacks', '-o', runs, `${name}.wasm`]);
    }
    const folded = box.ok(['export', runs, '--format=folded']).stdout;
    if (flags[0] === '-Wl,--strip-all') {
      assert.ok(box.report(runs).functions.every((f) => !f.copies || !/^func\[/.test(f.name)));
      assert.match(folded, /func\[\d+\] \(one\.wasm\)/);
      continue;
    }
    assert.deepEqual([calls('shared', runs), calls('own', runs)], [[5], [1, 1]]);
    assert.match(
      folded,
      /;own \(one\.(c|wasm)\) \d+\n[^]*;own \(two\.(c|wasm)\)|;own \(two[^]*;own \(one/,
    );
    const { details } = box.report(runs, '--function=shared');
    assert.deepEqual(
      [details.length, details[0].instructions[0].count, details[0].callers.length],
      [1, 5, 2],
    );
    assert.match(box.ok(['report', runs]).stdout, / 5 +shared +2 modules[^]*\nModules\n/);
  }
  box.ok(['count', '--stacks', '-o', 'old.wscope', 'one.wasm']);
  const changed = JSON.parse(box.ok(['diff', 'old.wscope', 'runs-g0/', '--json']).stdout).functions;
  assert.deepEqual(
    changed.filter((f) => f.name.startsWith('own')).map((f) => f.name),
    ['own (two.wasm)'],
  );
});
