// Names and lines from outside the module, and debug info that is wrong.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { test } from 'node:test';
import { compile, needs, sandbox, wat } from '../support/index.mjs';
import {
  customSection,
  editCustom,
  jsonLines,
  sized,
  stripped,
  symbolize,
} from '../support/symbols.mjs';

const abi = (flags = ['-g', '-O2'], link = []) =>
  compile('symbols/abi.c', { target: 'bare', flags, link });
const names = (box, ...args) => symbolize(box, '--functions', ...args).map((f) => f.name);
const frames = (box, ...args) => symbolize(box, ...args).map((row) => row.frames);
const withUrl = (module, section, url) =>
  Buffer.concat([module, customSection(section, sized(url))]);

function assertRefused(box, args, reason) {
  const { status, stderr } = box.run(['symbolize', ...args]);
  assert.equal(status, 1);
  assert.match(stderr, reason);
}

function assertWarns(box, module, reason) {
  const { stdout, stderr } = box.ok(['symbolize', module]);
  assert.match(stderr, reason);
  assert.ok(jsonLines(stdout).every((row) => row.frames[0].file === null));
}

test('names come from the name section, then exports, then the index', (t) => {
  const module = wat(`(module (import "env" "log" (func $__imported_env_log))
    (func $_ZN3geo4areaEii (export "area")) (func (export "run")) (func) (func $RC4))`);
  assert.deepEqual(names(sandbox(t), module), [
    'log',
    'geo::area(int, int)',
    'run',
    'func[3]',
    'RC4',
  ]);
});

test('DWARF names the functions of a module that has no name section', (t) => {
  const box = sandbox(t);
  box.write(
    'a.wasm',
    editCustom(readFileSync(abi()), (name, data) => (name === 'name' ? null : data)),
  );
  assert.ok(names(box, 'a.wasm').includes('complain'));
});

test('external_debug_info is found beside the module, whatever server it names', (t) => {
  const box = sandbox(t);
  const bare = stripped(readFileSync(abi()));
  box.write('out/my app.debug.wasm', readFileSync(abi()));
  for (const url of ['my app.debug.wasm', 'https://example.invalid/v1/my%20app.debug.wasm?x=1']) {
    box.write('out/app.wasm', withUrl(bare, 'external_debug_info', url));
    assert.deepEqual(frames(box, 'out/app.wasm'), frames(box, abi()));
  }
  box.write('out/my app.debug.wasm', readFileSync(abi(['-g', '-O0'])));
  assertWarns(box, 'out/app.wasm', /was not used, because its code differs/);
  box.write('app.wasm', withUrl(bare, 'external_debug_info', 'pipe'));
  box.exec('mkfifo', ['pipe']);
  assertWarns(box, 'app.wasm', /debug file pipe was not found/);
});

test('a twin gives names and lines, also when its numbers are encoded at other lengths', (t) => {
  const box = sandbox(t);
  for (const link of [['-Wl,--strip-all'], ['-Wl,--strip-all,--compress-relocations']])
    assert.deepEqual(frames(box, '--symbols', abi(), abi(undefined, link)), frames(box, abi()));
});

test('a twin of another build is refused', (t) => {
  const box = sandbox(t);
  const module = (constant, more = '') =>
    wat(`(module (func $f (result i32) i32.const ${constant}) ${more})`);
  box.write('app.wasm', stripped(readFileSync(module(1))));
  assertRefused(
    box,
    ['--symbols', module(2), 'app.wasm'],
    /does not match app.wasm: the code of function 0 differs/,
  );
  assertRefused(
    box,
    ['--symbols', module(1, '(func)'), 'app.wasm'],
    /has 2 functions, and the module has 1/,
  );
  assertRefused(box, ['--symbols', 'app.wasm', 'app.wasm'], /stripped too/);
  assertRefused(box, ['--symbols', 'absent', 'app.wasm'], /absent: cannot open/);
});

test('a symbol map may have a BOM, CRLF, blank lines and escapes, and must match', (t) => {
  const box = sandbox(t);
  const module = wat('(module (func (export "first")) (func) (func))');
  box.write('map', '\ufeff0:first\r\n\r\n1:ns::f\\28int\\2c\\20char\\29\r\n2:_Z1gv\r\n');
  assert.deepEqual(names(box, '--symbols', 'map', module), ['first', 'ns::f(int, char)', 'g()']);
  for (const [text, reason] of [
    ['0:a\n1:b\n', /last function is number 1, and the module's is 2/],
    ['0:a\n99999999999:b\n', /last function is number 99999999999/],
    ['0:other\n1:first\n2:c\n', /calls function 0 other, and the module calls it first/],
    ['0:a\nnonsense\n', /line 2 is not INDEX:NAME/],
    ['0:a\n0:b\n', /names function 0 again/],
    ['<html>', /not a wasm module, a symbol map or a source map/],
    ['', /empty/],
  ]) {
    box.write('map', text);
    assertRefused(box, ['--symbols', 'map', module], reason);
  }
});

/** Node's own reader has no notion of functions, so between mappings we may give less. */
function assertMatchesNode(box, module) {
  const json = JSON.parse(readFileSync(`${module}.map`, 'utf8'));
  // Node misreads a last segment that has no source, unless a separator follows.
  const map = new SourceMap({ ...json, mappings: `${json.mappings};A` });
  const rows = symbolize(box, module);
  for (const {
    offset,
    frames: [frame],
  } of rows) {
    const entry = map.findEntry(0, offset);
    if (entry.generatedColumn === offset && entry.originalSource) assert.ok(frame.file);
    if (!frame.file) continue;
    assert.deepEqual(
      [frame.line, frame.column],
      [entry.originalLine + 1, entry.originalColumn + 1],
    );
    assert.ok(frame.file.endsWith(entry.originalSource.replace(/^(.*\.\.\/)/, '')));
  }
  assert.ok(rows.filter((row) => row.frames[0].file).length > 20);
}

test("AssemblyScript's source map reads as it does in Node", needs('asc'), (t) =>
  assertMatchesNode(sandbox(t), compile('symbols/sum.ts')),
);

test("AssemblyScript's sources are relative to its project", needs('asc'), (t) =>
  assert.equal(frames(sandbox(t), compile('symbols/sum.ts'))[0][0].file, 'sum.ts'),
);

const emscripten = (source, ...flags) =>
  compile(source, { target: 'emscripten', flags }).replace(/js$/, 'wasm');

test("Emscripten's source map reads as it does in Node", needs('emcc'), (t) =>
  assertMatchesNode(
    sandbox(t),
    emscripten(
      'symbols/abi.c',
      '-O1',
      '-gsource-map',
      '--no-entry',
      '-sERROR_ON_UNDEFINED_SYMBOLS=0',
    ),
  ),
);

test("Emscripten's own symbol map and separate DWARF are read", needs('emcc'), (t) => {
  const box = sandbox(t);
  const module = emscripten('symbols/shapes.cpp', '-O1', '--emit-symbol-map');
  const found = names(box, '--symbols', module.replace(/wasm$/, 'js.symbols'), module);
  assert.ok(found.some((name) => name.startsWith('int geo::largest<int>(')));
  const files = frames(box, emscripten('symbols/shapes.cpp', '-O1', '-gseparate-dwarf')).map(
    (stack) => stack.at(-1).file,
  );
  assert.ok(files.some((file) => file?.endsWith('shapes.cpp')));
});

test(
  'a source map may be inline, beside the module or given, and has a root',
  needs('asc'),
  (t) => {
    const box = sandbox(t);
    const built = compile('symbols/sum.ts');
    const module = editCustom(readFileSync(built), (name, data) => (name === 'name' ? data : null));
    const map = { ...JSON.parse(readFileSync(`${built}.map`, 'utf8')), sourceRoot: '../src' };
    const text = JSON.stringify(map);
    const check = (...args) => {
      const sum = symbolize(box, '--functions', ...args).find((f) => f.name === 'sum/sum');
      assert.deepEqual([sum.file, sum.line], [box.path('src/sum.ts'), 7]);
      assert.equal(sum.source_bytes, map.sourcesContent[map.sources.indexOf('sum.ts')].length);
    };
    const url = `data:application/json;base64,${Buffer.from(text).toString('base64')}`;
    check(box.write('out/inline.wasm', withUrl(module, 'sourceMappingURL', url)));
    check('--symbols', box.write('out/given.json', text), box.write('out/app.wasm', module));
    box.write('out/app.wasm.map', text);
    check('out/app.wasm');
    const sources = map.sources.map((source) => source.replace('sum.ts', 's%75m.ts'));
    box.write('out/app.wasm.map', JSON.stringify({ ...map, sourceRoot: '../%73rc', sources }));
    check('out/app.wasm');

    for (const [broken, reason] of [
      [text.slice(0, 100), /not JSON/],
      [JSON.stringify({ ...map, mappings: 'AAAA;AACA' }), /lines of text/],
      [JSON.stringify({ ...map, mappings: 'AggggggggggggA' }), /malformed/],
      [JSON.stringify({ ...map, sources: [] }), /malformed/],
      [
        readFileSync(`${compile('symbols/sum.ts', { flags: ['-O', '--sourceMap'] })}.map`),
        /another build/,
      ],
    ]) {
      box.write('out/app.wasm.map', broken);
      assertWarns(box, 'out/app.wasm', reason);
    }
  },
);

test('DWARF that a tool left behind is not believed', (t) => {
  const box = sandbox(t);
  const sections = [];
  editCustom(readFileSync(abi(['-g', '-O0'])), (name, data) => {
    if (name.startsWith('.debug')) sections.push(customSection(name, data));
    return null;
  });
  box.write('app.wasm', Buffer.concat([stripped(readFileSync(abi())), ...sections]));
  assertWarns(box, 'app.wasm', /DWARF was not used, because it describes other code/);
});

test('damaged DWARF is a warning', (t) => {
  const box = sandbox(t);
  for (const section of ['.debug_info', '.debug_abbrev', '.debug_line']) {
    const edit = (name, data) => (name === section ? data.fill(0xee) : data);
    assertWarns(
      box,
      box.write('app.wasm', editCustom(readFileSync(abi()), edit)),
      /warning: app.wasm: its DWARF/,
    );
  }
});

test('no change to a debug section crashes or hangs', (t) => {
  const box = sandbox(t);
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 0x7fffffff) % below;
  const modules = [abi(), abi(['-O2', '-gdwarf-5'])].map((path) => readFileSync(path));
  for (let round = 0; round < 60; round++) {
    const edit = (name, data) => {
      if (random(4)) return data;
      for (let i = 0; i < 3; i++) data[random(data.length)] = random(256);
      return random(5) ? data : data.subarray(0, random(data.length));
    };
    box.write('app.wasm', editCustom(modules[round % 2], edit));
    assert.ok(symbolize(box, 'app.wasm').length && names(box, 'app.wasm').length);
  }
});

test('a nameless function is guessed from its strings, imports and exports', (t) => {
  const box = sandbox(t);
  const builds = {
    plain: abi(),
    passive: abi(
      ['-O2', '-matomics', '-mbulk-memory'],
      ['-Wl,--shared-memory,--import-memory,--max-memory=1048576'],
    ),
    relocatable: abi(['-O2', '-fPIC'], ['-Wl,--experimental-pic,-shared']),
    wasm64: abi(['-O2', '--target=wasm64']),
  };
  for (const [kind, module] of Object.entries(builds)) {
    const index = names(box, module).indexOf('complain');
    box.write(`${kind}.wasm`, stripped(readFileSync(module)));
    assert.equal(
      symbolize(box, '--functions', `${kind}.wasm`)[index].hint,
      'guess: uses "the checksum of the header is wrong"; calls import report; reached from export parse_header',
    );
  }
});

for (const [toolchain, need, build, string] of [
  [
    'Rust',
    'rustc',
    () => compile('symbols/words.rs', { target: 'bare', flags: ['-g'] }),
    /words\.rs:10"/,
  ],
  ['AssemblyScript', 'asc', () => compile('symbols/sum.ts'), /"negative numbers have no sum"/],
]) {
  test(`${toolchain} and its strings are recognised in a stripped module`, needs(need), (t) => {
    const box = sandbox(t);
    box.write('app.wasm', stripped(readFileSync(build())));
    assert.equal(box.ok(['symbolize', '--toolchain', 'app.wasm']).stdout.trim(), toolchain);
    assert.match(
      symbolize(box, '--functions', 'app.wasm')
        .map((f) => f.hint)
        .join('\n'),
      string,
    );
  });
}
