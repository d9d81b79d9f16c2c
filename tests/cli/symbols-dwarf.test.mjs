import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compile, needs, program, rubyModule, sandbox, stb, tool } from '../support/index.mjs';
import { editCustom, llvmFrames, symbolize } from '../support/symbols.mjs';

/** As c++filt prints each name, but for Rust's hashes. */
function demangled(box, names) {
  const isRust = (name) => /^_R|17h[0-9a-f]{16}E/.test(name);
  const known = new Map();
  for (const rust of [false, true]) {
    const some = [...new Set(names)].filter((name) => /^_[ZR]/.test(name) && isRust(name) === rust);
    const { stdout } = box.exec(tool('c++filt'), rust ? ['-i'] : [], { input: some.join('\n') });
    stdout.split('\n').forEach((name, i) => known.set(some[i], name));
  }
  return (name) => known.get(name) ?? name;
}

/** The real function's name comes from the name section, so only inlined ones are compared. */
function assertAgrees(t, module, { every = 1, inlines = true } = {}) {
  const box = sandbox(t);
  const ours = symbolize(box, '--every', String(every), module);
  const theirs = llvmFrames(
    box,
    module,
    ours.map((row) => row.address),
  );
  const readable = demangled(
    box,
    theirs.flat().map((frame) => frame.function),
  );
  const text = (frames, name) =>
    frames
      .map(
        (f, i) =>
          `${i + 1 < frames.length ? name(f.function) : ''} ${f.file}:${f.line}:${f.column}`,
      )
      .join('\n');
  const differing = ours
    .map((row, i) => [row.address, text(row.frames, String), text(theirs[i], readable)])
    .filter(([, a, b]) => a !== b);
  assert.equal(
    differing.length,
    0,
    `${differing.length} of ${ours.length} differ: ${differing[0]?.join('\n--\n')}`,
  );
  assert.ok(ours.filter((row) => row.frames[0].line).length > 20);
  if (inlines) assert.ok(ours.some((row) => row.frames.length > 1));
  t.diagnostic(`${ours.length} addresses`);
}

for (const flags of [
  ['-O0', '-gdwarf-4'],
  ['-O0', '-gdwarf-5'],
  ['-O2', '-gdwarf-4'],
  ['-O2', '-gdwarf-5'],
  ['-O2', '-g', '-flto'],
]) {
  const inlines = flags[0] !== '-O0';
  test(`C frames agree with llvm-symbolizer: ${flags.join(' ')}`, (t) =>
    assertAgrees(t, compile('symbols/abi.c', { target: 'bare', flags })));
  test(`C++ frames agree with llvm-symbolizer: ${flags.join(' ')}`, (t) =>
    assertAgrees(t, compile('symbols/shapes.cpp', { flags }), { inlines }));
}

for (const version of [4, 5]) {
  test(`wasm64 frames agree with llvm-symbolizer: DWARF ${version}`, (t) => {
    const flags = ['--target=wasm64', '-O2', `-gdwarf-${version}`];
    assertAgrees(t, compile('symbols/abi.c', { target: 'bare', flags }));
  });
}

test("stb's frames agree with llvm-symbolizer", (t) => assertAgrees(t, stb(), { every: 3 }));

for (const flags of [
  ['-g'],
  ['-g', '-O'],
  ['-g', '-O', '-Cdwarf-version=5', '-Csymbol-mangling-version=v0'],
]) {
  test(`Rust frames agree with llvm-symbolizer: ${flags.join(' ')}`, needs('rustc'), (t) =>
    assertAgrees(t, compile('symbols/words.rs', { target: 'bare', flags }), { every: 3 }),
  );
}

/**
 * Binaryen has rewritten Ruby's DWARF. Where it lost the end of an inlined call it wrote one past 2^32, and
 * llvm-symbolizer then sees that call in all that follows. This empties those ranges.
 */
function withoutLostEnds(box) {
  const script = `"$0" --debug-info "$1" | grep -B3 'DW_AT_high_pc.(0x1[0-9a-f]\\{8\\})' | grep DW_TAG_inlined`;
  const { stdout } = box.exec('sh', ['-c', script, tool('llvm-dwarfdump'), rubyModule]);
  return editCustom(readFileSync(rubyModule), (name, data) => {
    for (const line of name === '.debug_info' ? stdout.trim().split('\n') : []) {
      // The length follows the abbreviation's code, the origin and the start.
      const entry = parseInt(line);
      const length = entry + (data[entry] < 128 ? 1 : 2) + 8;
      data.fill(0, length, length + 4);
    }
    return data;
  });
}

test("a sample of Ruby's lines and frames agrees with llvm-symbolizer", needs('corpus'), (t) => {
  const box = sandbox(t);
  const ours = symbolize(box, '--every', '499', rubyModule);
  const addresses = ours.map((row) => row.address);
  const places = (frames) => frames.map((f) => `${f.file}:${f.line}:${f.column}`);
  assert.deepEqual(
    ours.map((row) => places(row.frames)[0]),
    llvmFrames(box, rubyModule, addresses).map((frames) => places(frames)[0]),
  );
  const mended = box.write('ruby.wasm', withoutLostEnds(box));
  const differing = llvmFrames(box, mended, addresses).filter(
    (frames, i) => places(frames).join() !== places(ours[i].frames).join(),
  );
  // Other ranges that Binaryen moved overlap their neighbours, and there is no right answer there.
  t.diagnostic(`${differing.length} of ${ours.length} stacks differ`);
  assert.ok(differing.length < ours.length / 50);
});

test('Rust names lose their hashes and escapes', needs('rustc-wasi'), (t) => {
  const names = symbolize(sandbox(t), '--functions', compile('symbols/words.rs')).map(
    (f) => f.name,
  );
  assert.ok(names.includes('words::main'));
  assert.ok(names.some((name) => /^<.* as core::fmt::\w+>::fmt$/.test(name)));
  assert.deepEqual(
    names.filter((name) => /\$LT\$|::h[0-9a-f]{16}|^_ZN/.test(name)),
    [],
  );
});

/** Each function's row, by name. */
function functionsOf(t, source, flags) {
  const module = compile(source, { target: 'bare', flags });
  return Object.fromEntries(symbolize(sandbox(t), '--functions', module).map((f) => [f.name, f]));
}

for (const flags of [
  ['-g', '-O0'],
  ['-g', '-O2'],
  ['-gdwarf-5', '-O2', '--target=wasm64'],
]) {
  test(`parameters follow the C ABI, or are left out: ${flags.join(' ')}`, (t) => {
    const functions = functionsOf(t, 'symbols/abi.c', flags);
    const params = (name) => functions[name].params?.map((param) => param.join(':')).join(' ');
    assert.equal(
      params('scalars'),
      'path:string buffer:chars flags:unsigned at:plain data:pointer on:bool',
    );
    assert.equal(params('structs'), '(result):pointer both:pointer one:plain');
    assert.equal(params('variadic'), 'format:string ...:pointer');
    assert.equal(params('split'), undefined);
    // The optimiser removes the first.
    assert.equal(params('complain'), flags[1] === '-O0' ? 'unused:plain code:plain' : undefined);
  });
}

test('a Rust string slice is two parameters', needs('rustc'), (t) => {
  assert.deepEqual(functionsOf(t, 'symbols/words.rs', ['-g', '-O']).distinct.params, [
    ['text.data_ptr', 'pointer'],
    ['text.length', 'unsigned'],
    ['limit', 'unsigned'],
  ]);
});

test('a function is declared on the line that has its name', (t) => {
  const { structs } = functionsOf(t, 'symbols/abi.c', ['-g', '-O2']);
  assert.equal(structs.file, program('symbols/abi.c'));
  assert.match(
    readFileSync(structs.file, 'utf8').split('\n')[structs.line - 1],
    /EXPORT\(structs\)/,
  );
});
