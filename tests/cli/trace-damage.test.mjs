// A trace whose log is wrong, though its checksums are right: decoding ends, and says so.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { crc32, zstdDecompressSync } from 'node:zlib';
import { compile, sandbox, wat } from '../support/index.mjs';

/** The recording with every chunk plain, and `edit(payload, type, region)` applied to each. */
function edited(file, edit) {
  const parts = [file.subarray(0, 16)];
  for (let at = 16; at < file.length;) {
    const head = Buffer.from(file.subarray(at, at + 64));
    const stored = file.subarray(at + 64, (at += 64 + head.readUInt32LE(16)));
    let payload = head.readUInt32LE(12) ? zstdDecompressSync(stored) : Buffer.from(stored);
    payload = edit(payload, head.toString('latin1', 8, 12), head.readUInt32LE(36)) ?? payload;
    head.writeUInt32LE(0, 12);
    head.writeUInt32LE(payload.length, 16);
    head.writeUInt32LE(payload.length, 20);
    head.writeUInt32LE(crc32(payload, crc32(head.subarray(8))), 4);
    parts.push(head, payload);
  }
  return Buffer.concat(parts);
}

const withLog = (file, edit) =>
  edited(file, (payload, type, region) => (type === 'DATA' && region ? edit(payload) : payload));

test('a log that was not this run’s is a loud error', (t) => {
  const box = sandbox(t);
  box.run(['trace', compile('trace/ledger.c')], { input: 'Annie' });
  const file = readFileSync(box.path('wasmscope.wscope'));
  const inputs = [
    ['Annix', /final memory is not the engine's/],
    ['An\0ie', /code and the log disagree/],
  ];
  for (const [input, error] of inputs) {
    box.write(
      'bad',
      withLog(file, (log) => void log.write(input, log.indexOf('Annie'))),
    );
    const steps = box.run(['query', 'bad', 'steps']);
    assert.equal(steps.status, 1);
    assert.match(steps.stderr, error);
    assert.equal(box.run(['query', 'bad', 'verify']).status, 99);
    const report = box.report('bad');
    assert.deepEqual([report.complete, report.sequences[0].end], [false, 'failed']);
  }
});

test('--all-values names the instruction whose result is not the engine’s', (t) => {
  const box = sandbox(t);
  const module = wat('(module (func (export "f") (drop (i32.mul (i32.const 9) (i32.const 11)))))');
  box.ok(['trace', '--all-values', '--invoke', 'f', module]);
  const file = readFileSync(box.path('wasmscope.wscope'));
  box.write(
    'bad',
    withLog(file, (log) => void log[log.indexOf(99)]++),
  );
  assert.match(box.run(['query', 'bad', 'steps']).stderr, /i32.mul .* gave 0x64, .* derives 0x63/);
});

test('an endless loop that the log does not vouch for ends', (t) => {
  const box = sandbox(t);
  const module = wat('(module (func (export "f") (param i32) (loop (br_if 0 (local.get 0)))))');
  box.ok(['trace', '--invoke', 'f', module, '0']);
  const file = readFileSync(box.path('wasmscope.wscope'));
  const argument = 5;
  const forever = Buffer.from([12, ...Array(8).fill(0xff), 0x7f, 0, 0, 0]);
  const edits = [
    (log) => log.fill(1, argument, argument + 1),
    (log) => Buffer.concat([log.subarray(0, argument), Buffer.of(1), forever]),
  ];
  for (const edit of edits) {
    assert.equal(box.report(box.write('bad', withLog(file, edit))).sequences[0].end, 'failed');
  }
});

test('no change to a log or a plan crashes a question', (t) => {
  const box = sandbox(t);
  const module = compile('trace/everything.wat');
  const script = `const { exports } = new WebAssembly.Instance(
      new WebAssembly.Module(require('fs').readFileSync(process.argv[1])),
      { env: { counter: new WebAssembly.Global({ value: 'i32', mutable: true }), host(n) {
        new Uint8Array(exports.memory.buffer)[n] = n + 1;
        if (n % 3 === 0) throw new Error();
        return exports.leaf(n);
      } } });
    for (let n = 0; n < 8; n++) try { exports.run(n); } catch {}`;
  box.ok(['trace', '--', process.execPath, '-e', script, module]);
  assert.equal(box.query('verify')[0].ok, true);
  const file = readFileSync(box.path('wasmscope.wscope'));

  let state = 1;
  const below = (n) => (state = (state * 48271) % 0x7fffffff) % n;
  const questions = [
    ['report', 'bad'],
    ['query', 'bad', 'steps'],
    ['query', 'bad', 'state', 'end', '0..64'],
    ['query', 'bad', 'writes', '0..64'],
    ['query', 'bad', 'verify'],
    ['query', 'bad', 'header', '--json'],
    ['diff', 'bad', 'wasmscope.wscope'],
  ];
  for (let round = 0; round < 35 * Number(process.env.WASMSCOPE_SEEDS ?? 6); round++) {
    const target = round % 10 ? 'DATA' : 'PLAN';
    const bad = edited(file, (payload, type) => {
      if (type !== target || !payload.length) return payload;
      const at = below(payload.length);
      if (payload.length !== 24) payload[at] = below(2) ? below(13) : below(256);
      return below(8) ? payload : payload.subarray(0, at);
    });
    box.write('bad', bad);
    const { status, stderr } = box.run(questions[round % questions.length]);
    assert.ok([0, 1, 99].includes(status), `round ${round}: status ${status}\n${stderr}`);
  }
});
