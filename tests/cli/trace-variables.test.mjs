// Questions about a trace in the terms of its source: variables, types and lines.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { compile, needs, program, sandbox } from '../support/index.mjs';

const source = readFileSync(program('debug/server.c'), 'utf8').split('\n');
const lineOf = (mark) => source.findIndex((line) => line.includes(mark)) + 1;
const byName = (variables) => Object.fromEntries(variables.map(({ name, value }) => [name, value]));

function traced(t, name, ...flags) {
  const box = sandbox(t);
  box.run(['trace', compile(`debug/${name}`, { flags }), '12345678']);
  return box;
}

const valuesOf = (box, ...expressions) =>
  box.query('state', 'end', ...expressions)[0].values.map(({ value }) => value);
const mainOf = (box) =>
  byName(
    box.query('state', 'end')[0].stack.find((frame) => /main$/.test(frame.function)).variables,
  );

for (const flags of ['-gdwarf-4 -O0', '-gdwarf-5 -O0', '-gdwarf-4 -O2', '-gdwarf-5 -O2']) {
  test(`writes and reads take a field, with ${flags}`, (t) => {
    const box = traced(t, 'server.c', ...flags.split(' '));
    const [write, ...others] = box.query('writes', 'config.limits[0]');
    assert.deepEqual(others, []);
    assert.deepEqual(
      [write.line, write.effects[0].variable],
      [lineOf('the overflow'), 'config.limits[0]'],
    );
    assert.deepEqual(
      box.query('reads', 'config.limits').map(({ line }) => line),
      [lineOf('the trap')],
    );
    assert.deepEqual(valuesOf(box, 'config', 'total'), [
      '{name = "12345678", limits = [0, 20, 30], verbose = 1, bias = -3, mode = FAILED, ' +
        'grid = [[1, 2, 3], [4, 5, 6]], scale = 0x1 <twice>}',
      '40',
    ]);
  });
}

test('optimised code shows no value as certain that it has lost', (t) => {
  const box = traced(t, 'server.c', '-g', '-O2');
  assert.equal(byName(box.query('state', 'end')[0].stack[0].variables).limit, '<optimised away>');
  // The compiler reuses the local of argc, and may leave its location as it was.
  assert.match(mainOf(box).argc, /^2$|<uncertain>|<optimised away>/);
  assert.deepEqual(valuesOf(box, '*argv[1] == 49'), ['true']);
});

test('a local variable is followed only within its call, and is named', (t) => {
  const box = traced(t, 'server.c', '-g', '-O0');
  const [{ step }] = box.query('steps', `server.c:${lineOf('after the loop')}`);
  const writes = box.query('writes', 'total', `..${step}`).map(({ effects }) => effects[0]);
  assert.deepEqual(
    writes.map((effect) => [effect.variable, Buffer.from(effect.new, 'hex').readInt32LE()]),
    [0, 4, 10, 18, 28, 40].map((value) => ['main::total', value]),
  );
});

test('steps takes a line', (t) => {
  const box = traced(t, 'server.c', '-g', '-O2');
  const line = lineOf('the overflow');
  const expected = box
    .query('steps')
    .filter((row) => row.line === line && /server\.c$/.test(row.file));
  assert.ok(expected.length > 9);
  assert.deepEqual(box.query('steps', `debug/server.c:${line}`), expected);
  assert.deepEqual(box.query('steps', `server.c:${line}`, '--last=2'), expected.slice(-2));
  assert.match(box.run(['query', 'steps', 'server.c:1']).stderr, /the next line with code is/);
  assert.match(box.run(['query', 'steps', `erver.c:${line}`]).stderr, /no code from erver\.c/);
});

test('reads finds every row that reads the bytes', (t) => {
  const box = traced(t, 'server.c', '-g', '-O2');
  const reads = ({ kind, address, size }) => kind === 'read' && address + size > 1024;
  const expected = box.query('steps').filter((row) => row.effects.some(reads));
  assert.ok(expected.length > 50);
  assert.deepEqual(
    box.query('reads', '1024..').map(({ step }) => step),
    expected.map(({ step }) => step),
  );
});

test("expressions follow C's rules, and their faults are named", (t) => {
  const box = traced(t, 'server.c', '-g', '-O0');
  const cases = {
    '(1 + 2 * 3 - 8 / 2) << 1': '6',
    'config.grid[1][2] % 4 == 2 && !*limit': 'true',
    '*(limit + 2)': '30',
    '&config.limits[2] - limit': '2',
    'config.bias * 0.5': '-1.5',
    "config.name[0] == '1' || missing": 'true',
    '(&config)->mode': 'FAILED',
  };
  assert.deepEqual(valuesOf(box, ...Object.keys(cases)), Object.values(cases));
  const faults = {
    'config.nome': /has no field `nome`/,
    confg: /no variable `confg`/,
    'config[': /expected a variable or a number at the end/,
    'total / *limit': /division by zero/,
    'total + 1': /is a computed value/,
  };
  for (const [text, message] of Object.entries(faults))
    assert.match(box.run(['query', 'writes', text]).stderr, message);
  assert.match(
    traced(t, 'server.c', '-O2').run(['query', 'writes', 'config']).stderr,
    /`config`.*(no DWARF|no variable)/,
  );
});

test("C++'s strings and vectors are readable", (t) => {
  const box = traced(t, 'library.cc', '-g', '-O0');
  const { alias, ...others } = mainOf(box);
  assert.match(alias, /^0x\w+ -> 2$/);
  assert.deepEqual(others, {
    brief: '"short"',
    lengthy: '"a string that needs the heap"',
    view: '"viewed"',
    numbers: '[1, 2, 3]',
    words: '["one", "two"]',
    circle: '{<shapes::Base> = {id = 7}, radius = 1.5}',
    wide: '-2.5',
  });
  assert.deepEqual(valuesOf(box, 'circle.id + alias', 'Circle::made', 'words[1]'), [
    '9',
    '3',
    '"two"',
  ]);
});

test("Rust's strings, slices, vectors and enums are readable", needs('rustc-wasi'), (t) => {
  const box = traced(t, 'library.rs', '-g');
  assert.deepEqual(mainOf(box), {
    text: '"héllo"',
    owned: '"owned"',
    numbers: '[1, 2, 3]',
    slice: '[2, 3]',
    shapes: '[Empty, Circle(0.5), Box{width = 2, height = -3}]',
    some: 'Some("in")',
    none: 'None',
    pair: `(233 'é', ${-1n << 100n})`,
  });
  assert.deepEqual(valuesOf(box, 'shapes[2].height', 'some.0', 'slice[1]'), ['-3', '"in"', '3']);
});
