// Questions, comparisons and exports of a trace.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { compile, program, sandbox, wat } from '../support/index.mjs';

const source = readFileSync(program('trace/ledger.c'), 'utf8').split('\n');
const overflowLine = source.findIndex((line) => line.includes('the overflow')) + 1;
const hex = (text) => Buffer.from(text).toString('hex');
const lines = (text) => text.trimEnd().split('\n');

/** Traces ledger.c, and gives the addresses that it prints. */
function ledger(box, input, { rounds = 10, to = 'wasmscope.wscope' } = {}) {
  const args = ['trace', '-o', to, compile('trace/ledger.c'), `${rounds}`];
  const [balance, line, table] = box.run(args, { input }).stdout.split(' ').map(Number);
  return { balance, line, table };
}

test('writes names who corrupted a byte, with the line and the stack', (t) => {
  const box = sandbox(t);
  const { balance, line } = ledger(box, 'Bartholomew');
  const [deposit, corruption, ...others] = box.query('writes', `${balance}`);
  assert.deepEqual(others, []);
  assert.deepEqual([deposit.effects[0].old, deposit.effects[0].new], ['64000000', '69000000']);
  assert.deepEqual([corruption.effects[0].old, corruption.effects[0].new], ['69', hex('m')]);
  assert.deepEqual(
    corruption.stack.slice(0, 2).map((frame) => frame.function),
    ['copy_name', 'main'],
  );
  assert.equal(corruption.stack[0].line, overflowLine);

  assert.deepEqual(
    { ...box.query('steps', `${corruption.step}`)[0], stack: corruption.stack },
    corruption,
  );
  assert.match(box.ok(['query', 'writes', `${balance}`]).stdout, /copy_name .*ledger\.c:\d+/);

  assert.equal(box.query('writes', `${balance}+4`).length, 4);
  assert.deepEqual(box.query('writes', `${balance}`, '--last=1'), [corruption]);
  assert.deepEqual(box.query('writes', `${balance}`, `..${corruption.step}`), [deposit]);

  const [read] = box.query('writes', `${line + 3}`);
  assert.deepEqual([read.opcode, read.outputs], ['call', [0]]);
  const input = read.effects.find(({ address }) => address === line);
  assert.deepEqual([input.host, input.new], [true, hex('Bartholomew')]);
});

test('steps takes a range, a function, or the last few', (t) => {
  const box = sandbox(t);
  ledger(box, 'Ann');
  const all = box.query('steps');
  assert.deepEqual(box.query('steps', '100..110'), all.slice(100, 110));
  assert.deepEqual(box.query('steps', '100+3'), all.slice(100, 103));
  assert.deepEqual(box.query('steps', `${all.length - 2}..999999999`), all.slice(-2));
  assert.deepEqual(box.query('steps', '999999999..'), []);
  assert.deepEqual(box.query('steps', '--last=7'), all.slice(-7));
  const busy = all.filter((row) => row.function === 'busy');
  assert.ok(busy.length > 100);
  assert.deepEqual(box.query('steps', 'busy'), busy);
  assert.deepEqual(box.query('steps', '--function=bus*', '--last=3'), busy.slice(-3));

  assert.equal(box.run(['query', 'steps', '9..3']).status, 2);
  assert.match(box.run(['query', 'steps', 'bussy']).stderr, /did you mean busy/);
  assert.match(box.run(['query', 'writes', 'balance']).stderr, /no variable `balance`/);
  assert.match(box.run(['query', 'state', '999999999']).stderr, /no step 999999999/);
});

test('state shows each frame’s locals and operands, and header the start', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1) (data (i32.const 16) "hi") (table 2 funcref)
    (elem (i32.const 1) $inner) (global $g (mut f64) (f64.const 0.5))
    (func $inner (param i32) (result i32) (local i64)
      (local.set 1 (i64.const -7)) (i32.store8 (i32.const 17) (i32.const 0x6f))
      (i32.add (local.get 0) (i32.const 1)))
    (func $outer (export "run") (result f32 i32) (f32.const 2.5) (call $inner (i32.const 41))))`);
  box.ok(['trace', '--invoke', 'run', module]);
  const add = box.query('steps').find(({ opcode }) => opcode === 'i32.add');
  const [state] = box.query('state', `${add.step}`, '16+2', '--memory=65535+9');
  assert.deepEqual(
    state.stack.map((frame) => [frame.function, frame.locals, frame.operands]),
    [
      ['inner', [41, -7], [41, 1]],
      ['outer', [], [2.5]],
    ],
  );
  assert.equal(state.stack[0].offset, add.offset);
  assert.deepEqual(
    state.memory.map(({ bytes }) => bytes),
    [hex('ho'), '00'],
  );

  const [header] = box.query('header');
  assert.deepEqual(header.memories, [
    { index: 0, pages: 1, data: [{ address: 16, bytes: hex('hi') }] },
  ]);
  assert.deepEqual(header.globals, [
    { index: 0, name: 'g', type: 'f64', mutable: true, value: 0.5 },
  ]);
  assert.deepEqual(header.tables[0].entries, [null, 'func[0]']);
  assert.deepEqual(
    header.functions.map((func) => [func.name, func.locals, func.max_stack_height]),
    [
      ['inner', ['i32', 'i64'], 2],
      ['outer', [], 2],
    ],
  );
});

test('checkpoints change no answer, and a damaged index is rebuilt', (t) => {
  const box = sandbox(t);
  const { balance, table } = ledger(box, 'Bartholomew', { rounds: 1_000_000 });
  const questions = [
    ['state', '20000000', `${table}+64K`],
    ['steps', '--last=50'],
    ['writes', `${balance}`],
    ['writes', `${table + 400}`, '--last=2'],
    ['steps', '9000000+20'],
  ];
  const ask = (env) => questions.map((words) => box.ok(['query', ...words], { env }).stdout);
  const expected = ask({ WASMSCOPE_CACHE: '/dev/null/none' });
  assert.deepEqual(ask(), expected);
  assert.deepEqual(ask(), expected);

  assert.deepEqual(box.report(), box.report());

  const dir = join(box.cache, 'wasmscope/traces');
  const index = join(
    dir,
    readdirSync(dir).find((name) => name.endsWith('.index')),
  );
  assert.ok(statSync(index).size > 65536);
  const bytes = readFileSync(index);
  writeFileSync(index, bytes.fill(7, bytes.length >> 2, bytes.length >> 1));
  assert.deepEqual(ask(), expected);
  truncateSync(index, statSync(index).size >> 1);
  assert.deepEqual(ask(), expected);
});

test('checkpoints know each word that was written between them', (t) => {
  const box = sandbox(t);
  const spin = '(call $spin (i32.const 3000000))';
  const module = wat(`(module (memory 1)
    (func $spin (param i32)
      (loop (i32.store (i32.const 0) (local.get 0))
        (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
    (func (export "_start")
      ${spin} (v128.store (i32.const 100) (v128.const i64x2 0 0))
      ${spin} (memory.fill (i32.const 16380) (i32.const 0) (i32.const 21)) ${spin}))`);
  box.ok(['trace', module]);
  box.ok(['query', 'steps', '--last=1']); // leaves the checkpoints
  const addresses = [99, 100, 108, 115, 116, 16380, 16390, 16400, 16401];
  assert.deepEqual(
    addresses.map((address) => box.query('writes', `${address}+1`).length),
    [0, 1, 1, 1, 0, 1, 1, 1, 0],
  );
});

test('a state that takes longer to save than to reach gets no checkpoint', (t) => {
  const indexBytes = (entries) => {
    const box = sandbox(t);
    const module = wat(`(module (table ${entries} funcref) (func (export "f") (local $i i32)
      (loop $again (br_if $again (i32.ne (i32.const 3000000)
        (local.tee $i (i32.add (local.get $i) (i32.const 1))))))))`);
    box.ok(['trace', '--quiet', '--invoke', 'f', module]);
    assert.equal(box.report().total, 21_000_000);
    const dir = join(box.cache, 'wasmscope/traces');
    const index = readdirSync(dir).find((name) => name.endsWith('.index'));
    return statSync(join(dir, index)).size;
  };
  assert.ok(indexBytes(10) > 0);
  assert.equal(indexBytes(2_000_000), 0);
});

test('diff finds the step at which another input first shows', (t) => {
  const box = sandbox(t);
  const rounds = 200_000;
  const { line } = ledger(box, 'Ann', { rounds, to: 'a' });
  ledger(box, 'Ann', { rounds, to: 'same' });
  ledger(box, 'Amy', { rounds, to: 'b' });
  const diff = (...args) => JSON.parse(box.ok(['diff', ...args, '--json']).stdout);
  assert.deepEqual(diff('a', 'same'), { equal: true, steps: box.report('a').total });
  const split = diff('a', 'b');
  assert.deepEqual([split.equal, split.differs_in], [false, 'effects']);
  assert.equal(split.step, box.query('a', 'writes', `${line}`)[0].step);
  assert.match(box.ok(['diff', 'a', 'b']).stdout, new RegExp(`at 0x${(line + 1).toString(16)}`));

  ledger(box, 'Ann', { rounds: 2 * rounds, to: 'longer' });
  assert.equal(box.run(['diff', 'a', 'longer', '--fail-above=50']).status, 99);
  assert.equal(box.run(['diff', 'longer', 'a', '--fail-above=50']).status, 0);
});

test('jsonl and csv hold the rows, and names stay text', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (func (@name "=a,\\"b\\"\\1b[0m") (export "f") (result i32)
    (i32.sub (i32.const 1) (i32.const 3))))`);
  box.ok(['trace', '--invoke', 'f', module]);
  const exported = (format) => lines(box.ok(['export', '--format', format]).stdout);
  assert.deepEqual(exported('jsonl').map(JSON.parse), box.query('steps'));
  const [heading, , , sub] = exported('csv');
  assert.match(heading, /^step,function,function_index,offset,opcode,immediates,inputs,outputs,/);
  assert.match(sub, /^2,"'=a,""b""\\x1b\[0m",0,\d+,i32.sub,"\[\]",1 3,-2,0,0,/);
  for (const words of [['steps'], ['state', '1'], ['header']]) {
    assert.ok(!box.ok(['query', ...words]).stdout.includes('\x1b'));
  }
});

function zkLines(box) {
  ledger(box, 'Ann');
  return lines(box.ok(['export', '--format=zk', '--shard-size=500']).stdout).map(JSON.parse);
}

test('memory records replay to the decoder’s final memory, shard by shard', (t) => {
  const box = sandbox(t);
  const words = new Map();
  let touched = new Map();
  const all = zkLines(box);
  for (const line of all) {
    if (line.type === 'init') words.set(line.address, [line.value, 0, 0]);
    for (const record of line.records ?? []) {
      const { address, value, shard, timestamp } = record;
      assert.deepEqual(
        [record.prev_value, record.prev_shard, record.prev_timestamp],
        words.get(address),
      );
      if (record.kind === 'read') assert.equal(value, record.prev_value);
      words.set(address, [value, shard, timestamp]);
      const access = { value, shard, timestamp };
      touched.set(address, { first: touched.get(address)?.first ?? access, last: access });
    }
    if (line.type !== 'shard') continue;
    const listed = line.addresses.map(({ address, first, last }) => [address, { first, last }]);
    assert.deepEqual(new Map(listed), touched);
    touched = new Map();
  }
  const { total } = box.report();
  assert.deepEqual(all.at(-1), { type: 'end', steps: total, shards: Math.ceil(total / 500) });

  const memory = Buffer.from(box.query('state', 'end', '0..')[0].memory[0].bytes, 'hex');
  const inMemory = [...words].filter(([address]) => address >= 2 * 2 ** 44);
  assert.ok(inMemory.length > 50);
  for (const [address, [value]] of inMemory) {
    assert.equal(memory.readBigInt64LE(address - 2 * 2 ** 44), BigInt(value));
  }
});

test('verify rejects altered records, and names the step', (t) => {
  const box = sandbox(t);
  const good = zkLines(box);
  function verify(alter) {
    const copy = structuredClone(good);
    alter(copy);
    box.write('records.jsonl', copy.map((line) => `${JSON.stringify(line)}\n`).join(''));
    const { status, stdout } = box.run(['query', 'records.jsonl', 'verify', '--json']);
    return { status, ...JSON.parse(stdout) };
  }
  assert.deepEqual(
    verify(() => {}),
    { status: 0, ...box.query('verify', '--shard-size=500')[0] },
  );

  const at = good.findIndex(({ step, opcode }) => step > 600 && opcode === 'i32.add');
  const { step } = good[at];
  const alterations = [
    [/read of address/, (all) => all[at].records[0].value++],
    [/finds/, (all) => all[at].records[2].prev_value++],
    [/does not advance/, (all) => all[at].records[1].timestamp--],
    [/last access/, (all) => all[at].records[0].prev_timestamp--],
    [/missing/, (all) => all.splice(at, 1)],
    [/no valid "value"/, (all) => (all[at].records[0].value = 'x')],
    [/cut short/, (all) => (all.length = at)],
  ];
  for (const [error, alter] of alterations) {
    const result = verify(alter);
    assert.deepEqual([result.status, result.ok, result.step], [99, false, step]);
    assert.match(result.error, error);
  }
  const second = good.findIndex(({ type, shard }) => type === 'shard' && shard === 2);
  assert.match(verify((all) => all[second].addresses[0].initial.timestamp++).error, /chain/);
  assert.match(verify((all) => all[second].addresses.pop()).error, /leaves out/);
  assert.equal(box.run(['query', box.write('other.txt', '{}'), 'verify']).status, 1);
});

test('a deep recursion is folded in the tree and cut in writes, and both say so', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (memory 1)
    (func $down (export "down") (param i32)
      (i32.store8 (i32.const 8) (local.get 0))
      (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1)))))))`);
  const warnings = (depth) => {
    box.ok(['trace', '--invoke=down', module, `${depth}`]);
    return box.report().warnings.join();
  };
  assert.equal(warnings(1000), '');
  assert.match(warnings(1001), /recursion more than 1000 frames deep/);

  const rows = box.query('writes', '8');
  assert.deepEqual(
    [255, 256, 1001].map((depth) => [rows[depth].stack.length, rows[depth].stack_cut]),
    [
      [256, undefined],
      [256, true],
      [256, true],
    ],
  );
  const { step } = rows[1001];
  assert.match(
    box.ok(['query', 'writes', '8', '--last=1']).stdout,
    new RegExp(`746 outer frames; .state ${step}. has them all`),
  );
  assert.equal(box.query('state', `${step}`)[0].stack.length, 1002);
});
