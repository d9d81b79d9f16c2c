// `wasmscope debug`, as an editor uses it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { Debugger } from '../support/debugger.mjs';
import { compile, needs, program, sandbox, tool, wat } from '../support/index.mjs';
import { stb } from '../support/programs.mjs';

const path = program('debug/server.c');
const lineOf = (mark, file = path) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .findIndex((line) => line.includes(mark)) + 1;
const server = (level = '-O0') => compile('debug/server.c', { flags: ['-g', level] });

function debug(t, ...traced) {
  let client;
  t.after(() => client.stop());
  const box = sandbox(t);
  box.run(['trace', '--quiet', ...traced]);
  return (client = Object.assign(new Debugger(box), { box }));
}

for (const level of ['-O0', '-O2']) {
  test(`from a trap, a data breakpoint leads back to the overflow at ${level}`, async (t) => {
    const client = debug(t, server(level), '12345678');
    const trap = await client.begin();
    assert.deepEqual(
      [trap.reason, trap.text, trap.name, trap.line],
      ['exception', 'integer divide by zero', 'share', lineOf('the trap')],
    );
    const { body } = await client.evaluateRequest({ expression: 'config.limits', frameId: 1 });
    assert.equal(body.result, '[0, 20, 30]');
    await client.watch({ variablesReference: body.variablesReference, name: '[0]' });
    const write = await client.move('reverseContinue');
    assert.deepEqual(
      [write.reason, write.name, write.line],
      ['data breakpoint', 'set_name', lineOf('the overflow')],
    );
    assert.equal(await client.value('config.limits[0]'), '10');
    assert.equal((await client.move('continue')).reason, 'data breakpoint');
    assert.equal(await client.value('config.limits[0]'), '0');

    await client.watch({ name: 'config.limits[0]' }, 'read');
    const read = await client.move('continue');
    assert.deepEqual([read.reason, read.name], ['data breakpoint', 'share']);
    assert.equal((await client.move('continue')).reason, 'exception');
    await client.send('setDataBreakpoints', { breakpoints: [] });
    assert.equal((await client.move('reverseContinue')).description, 'The trace starts here');
  });
}

test('steps go in, over, out and back by lines', async (t) => {
  const client = debug(t, server(), 'ok');
  const start = await client.begin();
  assert.deepEqual([start.name, start.line], ['main', lineOf('the start')]);
  const visited = [];
  for (let at = start; at.line !== lineOf('after the loop'); at = await client.move('next'))
    visited.push([at.line, await client.value('$step')]);
  const loop = lineOf('in the loop');
  assert.deepEqual(
    visited.map(([line]) => line - loop),
    [-3, -2, -1, 0, -1, 0, -1, 0, -1, 0, -1, 0, -1],
  );
  while (visited.length > 3) {
    const { line } = await client.move('stepBack');
    assert.deepEqual([line, await client.value('$step')], visited.pop());
  }
  assert.equal((await client.move('stepIn')).line, lineOf('in twice'));
  assert.deepEqual([await client.value('n'), await client.value('argc', 2)], ['2', '2']);
  assert.equal((await client.move('stepBack')).line, loop);
  await client.move('stepIn');
  assert.equal((await client.move('stepOut')).name, 'main');
  const step = Number(await client.value('$step'));
  await client.move('stepBack', { granularity: 'instruction' });
  assert.equal(await client.value('$step'), `${step - 1}`);
});

test('line, function and conditional breakpoints hold in both directions', async (t) => {
  const client = debug(t, server(), 'ok');
  const setLines = (...breakpoints) =>
    client.setBreakpointsRequest({ source: { path }, breakpoints });
  await client.begin({}, () =>
    setLines({ line: lineOf('in the loop'), condition: 'i % 2 && total' }),
  );
  assert.equal(await client.value('i'), '1');
  await client.move('continue');
  assert.equal(await client.value('i'), '3');
  assert.equal((await client.move('continue')).description, 'The run ends here');
  await client.move('reverseContinue');
  assert.equal(await client.value('i'), '3');

  const { body } = await setLines(
    { line: lineOf('the start') - 1, condition: 'nil' },
    { line: 999 },
  );
  assert.deepEqual(
    body.breakpoints.map(({ verified, line }) => [verified, line]),
    [
      [true, lineOf('the start')],
      [false, undefined],
    ],
  );
  await client.setFunctionBreakpointsRequest({
    breakpoints: [{ name: 'twice', condition: 'n == 3' }],
  });
  assert.equal((await client.move('reverseContinue')).reason, 'function breakpoint');
  assert.equal(await client.value('i', 2), '1');
  assert.equal((await client.move('reverseContinue')).line, lineOf('the start'));
  assert.match(client.output, /condition cannot be evaluated: there is no variable `nil`/);
});

test('memory and disassembly are those of the stop', async (t) => {
  const client = debug(t, server(), '12345678');
  const { instructionPointerReference: at } = await client.begin();
  const { memoryReference } = (await client.evaluateRequest({ expression: 'config.name' })).body;
  const { data } = (await client.send('readMemory', { memoryReference, offset: 2, count: 7 })).body;
  assert.equal(atob(data), '345678\0');
  const { instructions } = (
    await client.disassembleRequest({
      memoryReference: at,
      instructionOffset: -5000,
      instructionCount: 5002,
    })
  ).body;
  assert.deepEqual([instructions.length, instructions[0].presentationHint], [5002, 'invalid']);
  assert.deepEqual([instructions[5000].address, instructions[5000].instruction], [at, 'i32.div_s']);
  const instructionReference = instructions[4999].address;
  await client.send('setInstructionBreakpoints', { breakpoints: [{ instructionReference }] });
  assert.equal(
    (await client.move('reverseContinue')).instructionPointerReference,
    instructionReference,
  );
  await assert.rejects(client.value('config.'), /expected a field/);
  await assert.rejects(client.children(99), /not from this stop/);
});

test('going back crosses checkpoints and long calls', async (t) => {
  const source = program('trace/ledger.c');
  const client = debug(t, compile('trace/ledger.c', { flags: ['-g', '-O0'] }), '500000');
  await client.begin({ startAt: 'end' });
  await client.watch({ name: 'account.balance' });
  assert.equal((await client.move('reverseContinue')).line, lineOf('balance += 5', source));
  await client.send('setDataBreakpoints', { breakpoints: [] });
  const call = await client.move('next');
  const before = await client.value('$step');
  assert.equal((await client.move('next')).line, call.line + 1);
  assert.ok((await client.value('$step')) - before > 2 ** 24);
  await client.move('stepBack');
  assert.equal(await client.value('$step'), before);
});

test('a trace that was cut short says so at its end', async (t) => {
  const reader = wat(`(module
    (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "_start") (local $i i32)
      (loop
        (drop (call $random (i32.const 0) (i32.const 1024)))
        (br_if 0 (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 4000))))))`);
  const client = debug(t, '--max-size=256K', reader);
  assert.match((await client.begin({ startAt: 'end' })).description, /the program ran further/);
  assert.match(client.output, /stopped at --max-size/);
  const last = Number(await client.value('$step'));
  await client.move('stepBack');
  assert.equal(await client.value('$step'), `${last - 1}`);
  assert.ok((await client.value('$local0')) > 0);
});

test('a shared memory refuses data breakpoints', async (t) => {
  const shared = wat(`(module (memory (export "memory") 1 1 shared)
    (func (export "_start") (i32.store (i32.const 8) (i32.const 1))))`);
  const client = debug(t, shared);
  await client.begin();
  const { body } = await client.send('dataBreakpointInfo', { name: '8', asAddress: true });
  assert.equal(body.dataId, null);
  assert.match(body.description, /no order among threads/);
  assert.match(client.box.ok(['query', 'reads', '8']).stderr, /one thread's steps/);
});

test('debug refuses other recordings, and input that is not the protocol', (t) => {
  const box = sandbox(t);
  box.run(['count', server(), 'ok']);
  assert.match(box.run(['debug']).stderr, /record it with `wasmscope trace`/);
  box.run(['trace', server(), 'ok']);
  for (const input of ['help\n', 'Content-Length: 9\r\n\r\n{', 'Content-Length: 1\r\n\r\n{']) {
    const { status, stderr } = box.run(['debug'], { input });
    assert.equal(status, 1);
    assert.match(stderr, /not a message of the Debug Adapter Protocol/);
  }
});

// At each stop, gdb lists the numbers in the variables that are declared above it.
const GDB_SCRIPT = `
import gdb, json
def numbers(name, value, out):
    type = value.type.strip_typedefs()
    if type.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
        out[name] = int(value)
    elif type.code == gdb.TYPE_CODE_ARRAY:
        for i in range(min(type.range()[1] + 1, 5)):
            numbers(f"{name}[{i}]", value[i], out)
    elif type.code == gdb.TYPE_CODE_STRUCT:
        for field in type.fields():
            numbers(f"{name}.{field.name}", value[field], out)
def variables(frame):
    out, block, seen = {}, frame.block(), set()
    while not block.is_static:
        for symbol in block:
            if symbol.is_argument or (symbol.is_variable and symbol.line < frame.find_sal().line):
                if symbol.name not in seen:
                    numbers(symbol.name, symbol.value(frame), out)
            seen.add(symbol.name)
        block = block.superblock
    return out
stops = []
while len(stops) < 200:
    frame, frames = gdb.newest_frame(), []
    while frame:
        frames.append([frame.name(), variables(frame)])
        frame = frame.older()
    stops.append(frames)
    for point in gdb.breakpoints():
        point.enabled = point.hit_count < 25
    gdb.execute("continue")
json.dump(stops, open("stops.json", "w"))
`;

test("variables at 200 stops of stb's PNG codec equal gdb's", needs('gdb'), async (t) => {
  const flags = ['-g', '-O0', '-ftrivial-auto-var-init=zero', '-DSTBI_NO_SIMD'];
  // None of these starts with a loop, in which gdb would stop at each round.
  let names = ['stbiw__encode_png_line', 'stbiw__paeth', 'stbiw__zlib_countm', 'stbiw__zhash']
    .concat(['stbiw__zlib_bitrev', 'stbi__zget8', 'stbi__bit_reverse', 'stbi__get8'])
    .concat(['stbi__zhuffman_decode', 'stbi__zreceive']);
  const client = debug(t, stb({ flags }), '16');
  const { box } = client;
  const commands = [...names.map((name) => `break ${name}`), 'run 16', 'source stops.py'];
  box.write('stops.py', GDB_SCRIPT);
  const native = stb({ flags, target: 'native' });
  const gdb = box.exec(tool('gdb'), [
    '-nx',
    '-batch',
    ...commands.flatMap((c) => ['-ex', c]),
    native,
  ]);
  assert.equal(gdb.status, 0, gdb.stderr);

  const hits = {};
  const set = () =>
    client.setFunctionBreakpointsRequest({ breakpoints: names.map((name) => ({ name })) });
  let stop = await client.begin({}, set);
  let compared = 0;
  for (const frames of JSON.parse(box.read('stops.json'))) {
    for (const [i, [name, variables]] of frames.entries()) {
      assert.equal(stop.stackFrames[i].name, name);
      for (const [expression, expected] of Object.entries(variables)) {
        const value = parseInt(await client.value(expression, i + 1));
        assert.equal(value, expected, `${expression} in ${name}`);
        compared++;
      }
    }
    hits[stop.name] = (hits[stop.name] ?? 0) + 1;
    names = names.filter((name) => hits[name] !== 25);
    await set();
    stop = await client.move('continue');
  }
  assert.ok(compared > 5000, `${compared}`);
  t.diagnostic(`${compared} values compared`);
});
