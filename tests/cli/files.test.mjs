// No command destroys a file, and what can hold the guest's data is private.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { gzipSync } from 'node:zlib';
import { compile, root, sandbox } from '../support/index.mjs';

const shapes = () => compile('report/shapes.c');
const fixture = (tool) => join(root, `tests/fixtures/format-1/${tool}.wscope`);
const mode = (box, name) => statSync(box.path(name)).mode & 0o777;

const formats = {
  count: ['pprof', 'speedscope', 'folded', 'cpuprofile', 'callgrind', 'lcov'],
  calls: ['chrome'],
  trace: ['jsonl', 'csv', 'zk'],
  check: ['sarif'],
};
const exportCommands = Object.entries(formats).flatMap(([tool, names]) =>
  names.map((name) => ['export', fixture(tool), '--all-sources', `--format=${name}`]),
);

test('no command overwrites a file of another kind, even through a link', (t) => {
  const box = sandbox(t);
  const files = {
    'main.c': 'int main(void) { return 0; }\n',
    'notes.txt': 'Chapter 1\nIt was late.\n',
    'index.html': '<!doctype html><title>mine</title>',
    'package.json': '{"name":"mine"}',
    'app.wasm.gz': gzipSync(readFileSync(shapes())),
    'app.wasm': readFileSync(shapes()),
    'run.wscope': readFileSync(fixture('count')),
  };
  const commands = [
    [['export', 'run.wscope', '--format=lcov']],
    [['view', 'run.wscope']],
    [['count'], [shapes(), '3'], 'run.wscope'],
    [['instrument', '--tool=count'], [shapes()], 'app.wasm'],
  ];
  for (const [name, content] of Object.entries(files)) {
    symlinkSync(box.write(name, content), box.path(`link-${name}`));
  }
  for (const [name, content] of Object.entries(files)) {
    for (const [words, operands = [], ownKind] of commands) {
      for (const output of name === ownKind ? [] : [name, `link-${name}`]) {
        const { status, stdout, stderr } = box.run([...words, '-o', output, ...operands]);
        assert.match(stderr, /was not overwritten; name another file/, `${words} ${output}`);
        assert.deepEqual([status, stdout], [words[0] === 'count' ? 2 : 1, '']);
        assert.deepEqual(readFileSync(box.path(name)), Buffer.from(content));
      }
    }
  }
});

test('instrument spares the twin that it takes names from', (t) => {
  const box = sandbox(t);
  copyFileSync(shapes(), box.path('twin.wasm'));
  const args = ['--tool=count', '--symbols=twin.wasm', shapes(), '-o', './twin.wasm'];
  assert.match(box.run(['instrument', ...args]).stderr, /would replace the original or its debug/);
  assert.deepEqual(readFileSync(box.path('twin.wasm')), readFileSync(shapes()));
});

test('each command replaces what it wrote before, and keeps private what holds data', (t) => {
  const box = sandbox(t);
  const run = (...args) => assert.equal(box.shell('umask 022; "$0" "$@"', ...args).status, 0, args);
  for (const words of [...exportCommands, ['view', fixture('calls')]]) {
    const name = words.at(-1).replace(/.*[=/]/, '');
    run(...words, '-o', name);
    run(...words, '-o', name);
    const holdsOnlyFigures = ['folded', 'lcov', 'sarif'].includes(name);
    assert.equal(mode(box, name), holdsOnlyFigures ? 0o644 : 0o600, name);
  }
  box.write('empty.wscope', '');
  for (const name of ['new.wscope', 'empty.wscope']) {
    run('calls', '-o', name, shapes(), '3');
    assert.equal(mode(box, name), 0o600);
  }
});

test('every one of 16 parallel runs keeps its recording, and displaces none', (t) => {
  const box = sandbox(t);
  box.ok(['count', '-o', 'wasmscope-2.wscope', shapes(), '1']);
  const earlier = readFileSync(box.path('wasmscope-2.wscope'));
  // Each run has started, and waits for its module, before any may go on.
  const script = `
    for i in {1..16}; do mkfifo $i.wasm; "$0" count $i.wasm $i & done
    for i in {1..16}; do exec {fd}>$i.wasm; fds+=($fd); done
    for fd in "\${fds[@]}"; do cat "$1" >&$fd; exec {fd}>&-; done
    wait`;
  const saved = box.shell(script, shapes()).stderr.match(/(?<=Saved )\S+wscope/g);
  assert.equal(new Set(saved).size, 16);
  assert.equal(new Set(saved.map((name) => box.report(name).total)).size, 16);
  assert.deepEqual(readFileSync(box.path('wasmscope-2.wscope')), earlier);
  assert.ok(!readdirSync(box.dir).some((name) => name.endsWith('.old')));
});

test('a run that never starts costs neither of the two earlier recordings', (t) => {
  const box = sandbox(t);
  const totals = () => ['wasmscope.wscope', 'wasmscope.wscope.old'].map((n) => box.report(n).total);
  for (const n of ['3', '4']) box.ok(['count', shapes(), n]);
  const before = totals();
  assert.equal(box.run(['count', '--', 'no-such-command']).status, 125);
  assert.deepEqual(totals(), before);

  box.write('wasmscope.wscope.old', 'my notes');
  assert.match(box.run(['count', shapes(), '3']).stderr, /wscope\.old is not a recording/);
  assert.equal(box.read('wasmscope.wscope.old'), 'my notes');
});
