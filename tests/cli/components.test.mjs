// Components in the embedded engine, and transpiled by jco under Node.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import test from 'node:test';
import {
  adapted,
  componentized,
  storeComponent as store,
  transpiled,
} from '../support/components.mjs';
import { compile, needs, program, sandbox, wat, yosys } from '../support/index.mjs';
import { assertSameWhenCut } from '../support/ledger.mjs';

const TOOLS = ['count', 'calls', 'check', 'heap', 'trace', 'profile'];
const jco = needs('jco');
const slow = (...tools) => (process.env.CI ? needs(...tools) : { skip: 'only with CI=1' });
const run = (box, tool, ...args) =>
  box.run([tool, ...(tool === 'check' ? ['--allow-unchecked'] : []), ...args]);

const lineOf = (source, mark) =>
  readFileSync(program(source), 'utf8')
    .split('\n')
    .findIndex((text) => text.includes(`@${mark}`)) + 1;

const files = () => compile('component/files.c');

test('every tool runs a command, with its directory, variables and status', jco, (t) => {
  const box = sandbox(t);
  box.write('in.txt', 'contents');
  for (const tool of TOOLS) {
    const args = ['--dir', '.', '--env', 'WORD=hello', adapted(files())];
    const { status, stdout, stderr } = run(box, tool, ...args);
    assert.deepEqual(
      { tool, status, stdout },
      { tool, status: 0, stdout: 'hello contents\n' },
      stderr,
    );
    assert.equal(box.report().complete, true);
    assert.equal(run(box, tool, adapted(files()), 'fail').status, 1);
    assert.equal(box.report().complete, true);
  }
});

test("a core module's counts are those of its preview 1 run", jco, (t) => {
  const box = sandbox(t);
  const counts = (tool, file) => {
    box.ok([tool, '--env', 'WORD=a', file]);
    return box
      .report('--top', '0')
      .functions.map(({ name, self, calls }) => [name, self, calls])
      .sort();
  };
  const expected = counts('count', files());
  assert.ok(expected.length > 20);
  assert.deepEqual(counts('count', adapted(files())), expected);
  assert.deepEqual(counts('trace', adapted(files())), expected);
});

test("a trap has its source line, and its offset in the component's file", jco, (t) => {
  const box = sandbox(t);
  const component = adapted(files());
  for (const tool of ['count', 'calls', 'trace', 'profile']) {
    assert.equal(box.run([tool, component, 'trap']).status, 134);
    const { stack } = box.report().traps[0];
    assert.equal(stack[0].line, lineOf('component/files.c', 'trap'));
    assert.equal(readFileSync(component)[stack[0].offset], 0x28, 'i32.load');
    assert.match(stack.at(-1).function, /^_start/);
  }
});

test("a finding's offsets are those of the component's file", jco, (t) => {
  const box = sandbox(t);
  const component = adapted(files());
  box.run(['check', '--leaks=live', component]);
  const { allocated } = box.report().findings[0];
  const opcodes = allocated.map(({ offset }) => readFileSync(component)[offset]);
  assert.deepEqual([...new Set(opcodes)], [0x10], 'call');
});

test('profile shows the program, and neither adapter nor shim around it', jco, (t) => {
  const box = sandbox(t);
  box.ok(['profile', adapted(files()), 'spin']);
  const { functions, modules } = box.report();
  assert.equal(functions[0].name, 'spin');
  const stacks = box.ok(['export', '--format', 'folded']).stdout;
  assert.match(stacks, /^_start[^ ]*;main;spin \d+$/m);
  assert.ok(modules.every(({ name }) => /^files\.wasm(:\[adapter\])?$/.test(name)));
});

test("calls puts the adapter's calls inside the program's, and counts time once", jco, (t) => {
  const box = sandbox(t);
  box.ok(['calls', '--env', 'WORD=a', adapted(files())]);
  assert.match(
    box.ok(['query', 'wasmscope.wscope', 'calls']).stdout,
    /^fd_write\(.*\n {2}wasi:io\/streams#output-stream\.blocking-write-and-flush\(self=output-stream#\d+, contents="a ?"?.*\) = ok {2}from \[adapter\]/m,
  );
  const outer = box.query('wasmscope.wscope', 'calls').filter((call) => !call.wit);
  assert.equal(
    box.report().total,
    outer.reduce((sum, call) => sum + call.duration_ns, 0),
  );
});

/** A component whose `echo` takes a list of `type` and returns it, and whose `take` takes one. */
function echo(definitions, type, flat, encoding = 'utf8') {
  const options = `string-encoding=${encoding} (memory $memory) (realloc $realloc)`;
  return wat(`(component
    (core module $m
      (memory (export "memory") 1)
      (global $next (mut i32) (i32.const 1024))
      (func (export "realloc") (param i32 i32 i32 i32) (result i32)
        (memory.copy (global.get $next) (local.get 0) (local.get 1))
        (global.get $next)
        (global.set $next (i32.add (global.get $next) (i32.const 1024))))
      (func (export "echo") (param i32 i32) (result i32)
        (i32.store (i32.const 0) (local.get 0)) (i32.store (i32.const 4) (local.get 1)) (i32.const 0))
      (func (export "take") (param ${flat})))
    (core instance $i (instantiate $m))
    (alias core export $i "memory" (core memory $memory))
    (alias core export $i "realloc" (core func $realloc))
    ${definitions.map((text, i) => `(type $d${i} ${text}) (export $t${i} "t${i}" (type $d${i}))`).join(' ')}
    (func (export "echo") (param "items" (list ${type})) (result (list ${type}))
      (canon lift (core func $i "echo") ${options}))
    (func (export "take") (param "item" ${type}) (canon lift (core func $i "take") ${options})))`);
}

const shape = '(variant (case "dot") (case "ring" f32) (case "tag" string) (case "id" u64))';
const values = [
  [[], '(tuple bool s8 u16 s32 u64 f64)', 'i32 i32 i32 i32 i64 f64',
    ['(true, -128, 65535, -7, 18446744073709551615, 1.5)']],
  [['(record (field "a" u8) (field "name" string) (field "b" (option s64)))'], '$t0',
    'i32 i32 i32 i32 i64', ['{a: 1, name: "é\\n", b: some(-2)}', '{a: 255, name: "", b: none}']],
  [[shape], '$t0', 'i32 i64 i32', ['dot', 'ring(2.5)', 'tag("x")', 'id(4294967297)']],
  [['(enum "low" "high")', '(flags "r" "w" "x")'], '(result $t1 (error $t0))', 'i32 i32',
    ['ok({r, x})', 'ok({})', 'err(high)']],
  [[], '(list (list s16))', 'i32 i32', ['[[1, -2], []]']],
  [[], `(tuple ${'u8 '.repeat(16)} string)`, 'i32', [`(${'7, '.repeat(16)}"in memory")`]],
  [[], 'string', 'i32 i32', ['"aé😀"'], 'utf16'],
  [[], 'string', 'i32 i32', ['"aé"', '"a😀"'], 'latin1+utf16'],
]; // prettier-ignore

test('calls decodes the values that Wasmtime lowers and lifts', (t) => {
  const box = sandbox(t);
  const logged = () => box.ok(['query', 'wasmscope.wscope', 'calls']).stdout.split('  from ')[0];
  for (const [definitions, type, flat, items, encoding] of values) {
    const component = echo(definitions, type, flat, encoding);
    const list = `[${items.join(', ')}]`;
    assert.equal(box.ok(['calls', '--invoke', 'echo', component, list]).stdout, `${list}\n`);
    assert.equal(logged(), `echo(items=${list}) = ${list}`);
    for (const item of items) {
      box.ok(['calls', '--invoke', `take(${item})`, component]);
      assert.equal(logged(), `take(item=${item})`);
    }
  }
});

test('calls gives WIT values as JSON, and says what it cut', (t) => {
  const box = sandbox(t);
  const component = echo([shape], '$t0', 'i32 i64 i32');
  box.ok(['calls', '--max-bytes', '16', '--invoke', 'echo', component, '[dot, ring(1), dot]']);
  const [{ wit, cut }] = box.query('wasmscope.wscope', 'calls');
  const kept = ['dot', { ring: 1 }];
  assert.deepEqual(wit, { function: 'echo', args: { items: kept }, result: kept });
  assert.equal(cut, true);
});

test('--invoke names the parameters when the arguments do not fit', (t) => {
  const box = sandbox(t);
  const component = echo([], 'u8', 'i32');
  const said = (...args) => box.run(['count', ...args]).stderr;
  assert.match(said('--invoke', 'take', component, '256'), /take takes \(item: u8\), and `256`/);
  assert.match(said('--invoke', 'echo', component, '[1,'), /items: list<u8>/);
  assert.match(said('--invoke', 'take', component), /but 0 arguments were given/);
  assert.match(said('--invoke', 'other', component), /no function "other"; it has: echo, take/);
  assert.match(said(component), /no wasi:cli\/run.*--invoke \(it has: echo, take\)/);
});

test('nested components are followed, and a trap stops each module on its stack', (t) => {
  const box = sandbox(t);
  const component = compile('component/nested.wat');
  for (const tool of TOOLS) {
    const { stdout } = run(box, tool, '--invoke', 'test:math/ops#twice', component, '100', '5');
    assert.equal(stdout, '4\n', tool);
  }
  const counts = (...args) => {
    box.run(['count', '--invoke', 'twice', component, ...args]);
    return Object.fromEntries(
      box
        .report()
        .functions.filter(({ self }) => self)
        .map(({ name, self }) => [name, self]),
    );
  };
  assert.deepEqual(counts('100', '5'), { divide: 10, twice: 5 });
  assert.deepEqual(counts('100', '0'), { divide: 3, twice: 3 });
  assert.deepEqual(
    box.report().traps[0].stack.map((frame) => frame.function),
    ['divide', 'twice'],
  );
  box.ok(['calls', '--invoke', 'twice', component, '100', '5']);
  assert.match(
    box.ok(['query', 'wasmscope.wscope', 'calls']).stdout,
    /^test:math\/ops#twice\(a=100, b=5\) = 4 .*\n {2}first\(a=100, b=5\) = 20 .*\n {4}divide\(/m,
  );
});

test('--deterministic fixes WASI 0.2, and calls keeps its secrets out', (t) => {
  const box = sandbox(t);
  const look = (...args) =>
    box.ok([...args, '--invoke', 'look', compile('component/world.wat')]).stdout;
  assert.notEqual(look('count'), look('count'));
  const fixed = look('count', '--deterministic');
  assert.match(fixed, /^\(1000000, \d{10,}, \d{10,}, \[\]\)\n$/);
  assert.equal(look('trace', '--deterministic'), fixed);

  assert.match(look('calls', '--env', 'KEY=hunter2', '--skip', 'look'), /"KEY", "hunter2"/);
  const log = box.ok(['query', 'wasmscope.wscope', 'calls']).stdout;
  assert.match(log, /#get-random-u64\(\) = \.\.\. /);
  assert.match(log, /#get-random-bytes\(len=8\) = <8 bytes> /);
  assert.match(log, /#get-environment\(\) = \[1 not kept\] /);
  assert.deepEqual(box.query('wasmscope.wscope', 'calls')[1].results, [null]);
});

test('trace has what the host lowered into memory', (t) => {
  const box = sandbox(t);
  const { stdout } = box.ok(['trace', '--invoke', 'look', compile('component/world.wat')]);
  const random = BigInt.asIntN(64, BigInt(stdout.split(', ')[2]));
  const steps = box.ok(['query', 'wasmscope.wscope', 'steps', '--instance', '1']).stdout;
  assert.match(steps, new RegExp(`i64\\.load .*${random}`));
  assert.deepEqual(box.report().warnings, []);
});

test('the guest has no sockets', (t) => {
  const box = sandbox(t);
  const { stdout, stderr } = box.ok(['calls', '--invoke', 'bind', compile('component/bind.wat')]);
  assert.equal(stdout, 'false\n');
  assert.match(stderr, /create\(address-family=ipv4\) = err\(access-denied\)/);
});

test('the guest makes no HTTP request unless that is granted', slow('jco'), async (t) => {
  const box = sandbox(t);
  let requests = 0;
  const server = createServer((request, reply) => reply.end(`request ${++requests}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const component = componentized(program('component/greet.js'), program('component/greet.wit'));
  const url = `http://127.0.0.1:${server.address().port}/`;
  const fetched = (...flags) =>
    text(box.spawn(['profile', ...flags, '--invoke', 'greet', component, url, '[]']).stdout);
  assert.equal(await fetched(), '"denied"\n');
  assert.equal(await fetched('--allow-network'), '"request 1"\n');
});

test('check follows cabi_realloc and post-return', jco, (t) => {
  const box = sandbox(t);
  const found = (fault) => {
    box.run(['check', '--invoke', 'shout', store(), 'hey', String(fault)]);
    const { findings, unchecked } = box.report();
    assert.deepEqual(unchecked, []);
    return findings.map(({ kind, allocated }) => [kind, allocated[0].line]);
  };
  const [argument, result] = ['argument', 'result'].map((mark) =>
    lineOf('component/store.c', mark),
  );
  assert.deepEqual(found(0), []);
  assert.deepEqual(found(1), [['leak', argument]]);
  assert.deepEqual(found(2), [['leak', result]]);
  assert.deepEqual(found(3), [['use-after-free', result]]);
  assert.deepEqual(found(4), [['heap-overflow', result]]);
});

test('heap lists the handles that were never dropped', jco, (t) => {
  const box = sandbox(t);
  const { stderr } = box.ok(['heap', '--invoke', 'stack-boxes', store(), '5', '2']);
  assert.match(
    stderr,
    /never dropped\n.*\n +3 +5 +test:store\/shelf#box +make_box +\S*store\.c:\d+/,
  );
  const [{ resource, open, stack }] = box.report().handles;
  assert.deepEqual(
    [resource, open, stack[0].line],
    ['test:store/shelf#box', 3, lineOf('component/store.c', 'box')],
  );
  assertSameWhenCut(box, ['heap', '--invoke', 'stack-boxes', store(), '5', '2'], [0, 4]);
  box.ok(['check', '--invoke', 'stack-boxes', store(), '5', '2']);
  box.ok(['heap', '--invoke', '[constructor]box', store(), '8']);
  assert.deepEqual(box.report().handles, [], 'a handle that is returned belongs to the caller');
});

test('under jco the names are the same, and nothing is falsely found', jco, (t) => {
  const box = sandbox(t);
  const component = adapted(files());
  const script = box.write(
    'main.mjs',
    `import { run } from ${JSON.stringify(transpiled(component))}; run.run();`,
  );
  const env = { env: { WORD: 'a' } };
  const { stderr } = box.ok(['check', '--', process.execPath, script], env);
  assert.match(stderr, /No findings/);
  assert.deepEqual(box.report().unchecked, []);
  const names = () => box.query('wasmscope.wscope', 'calls').map((call) => call.function);
  box.ok(['calls', '--', process.execPath, script], env);
  const underNode = names();
  box.ok(['calls', component]);
  for (const name of ['fd_write', 'wasi:io/streams#output-stream.blocking-write-and-flush']) {
    assert.ok(underNode.includes(name) && names().includes(name), name);
  }

  const library = `import { shelf } from ${JSON.stringify(transpiled(store()))};
    shelf.shout('hey', 0); new shelf.Box(8);`;
  assert.match(
    box.ok(['check', '--', process.execPath, box.write('lib.mjs', library)]).stderr,
    /No findings/,
  );
});

test('a cut or malformed component gets an error with an offset in its file', (t) => {
  const box = sandbox(t);
  const whole = readFileSync(compile('component/nested.wat'));
  const said = (bytes) => {
    const { status, stderr } = box.run([
      'count',
      '--invoke',
      'twice',
      box.write('bad.wasm', bytes),
      '1',
      '1',
    ]);
    assert.equal(status, 125, stderr);
    return stderr;
  };
  for (const length of [9, 30, 100, 333, whole.length - 1]) {
    assert.match(said(whole.subarray(0, length)), /bad\.wasm: offset 0x[0-9a-f]+: /);
  }
  const division = whole.indexOf(Buffer.from([0x6e, 0x41, 0]));
  const invalid = Buffer.from(whole).fill(0x80, division, division + 1);
  assert.match(said(invalid), new RegExp(`bad\\.wasm: offset 0x${division.toString(16)}: `));
  assert.match(said(Buffer.from(whole).fill(0x0c, 4, 5)), /version 12 of the binary format/);
});

test('an unsupported component is refused by naming what it needs', (t) => {
  const box = sandbox(t);
  const said = (imports) =>
    box.run([
      'count',
      wat(`(component ${imports} (core module $m (func)) (core instance (instantiate $m)))`),
    ]).stderr;
  assert.match(
    said(
      '(import "wasi:cli/stdout@0.3.0" (instance (export "write" (func (param "data" (stream u8))))))',
    ),
    /needs asynchronous .* WASI 0\.3; it imports wasi:cli\/stdout@0\.3\.0/,
  );
  assert.match(
    said('(import "wasi:random/random@0.3.0" (instance (export "get" (func))))'),
    /imports wasi:random\/random@0\.3\.0 of WASI 0\.3/,
  );
  assert.match(
    said('(import "acme:db/store" (instance (export "get" (func))))'),
    /imports acme:db\/store, .*jco transpile/,
  );
});

for (const [source, maker] of [
  ['greet.py', 'componentize-py'],
  ['greet.js', 'jco'],
]) {
  // Each tool must compile a whole interpreter.
  const tools = process.env.WASMSCOPE_SLOW ? TOOLS : ['count', 'check'];
  test(`a component made by ${maker} is unchanged under ${tools}`, slow(maker), (t) => {
    const box = sandbox(t);
    const component = componentized(program(`component/${source}`), program('component/greet.wit'));
    for (const tool of tools) {
      const { status, stdout, stderr } = run(
        box,
        tool,
        '--invoke',
        'greet',
        component,
        'Ada',
        '[1, 2]',
      );
      assert.deepEqual(
        { tool, status, stdout },
        { tool, status: 0, stdout: 'greeting Ada\n"Ada 5"\n' },
        stderr,
      );
    }
  });
}

const everything = process.env.WASMSCOPE_SLOW
  ? needs('jco', 'corpus')
  : { skip: 'only with WASMSCOPE_SLOW=1' };
test('Yosys with the adapter is unchanged under every tool', everything, (t) => {
  const box = sandbox(t);
  copyFileSync(yosys.input, box.path('yosys.v'));
  const output = (tool, file) => {
    box.write(yosys.output, '');
    const leaks = tool === 'check' ? ['--leaks=none'] : [];
    box.ok([tool, ...leaks, '--dir', '.', file, ...yosys.args]);
    return box.read(yosys.output);
  };
  const expected = output('profile', yosys.module);
  assert.match(expected, /endmodule/);
  for (const tool of TOOLS) assert.equal(output(tool, adapted(yosys.module)), expected, tool);
});
