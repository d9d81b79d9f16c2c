// Help, mistakes on the command line, near misses, and `doctor`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { gzipSync } from 'node:zlib';
import { compileText, sandbox, tool, wat } from '../support/index.mjs';

const hello = () => compileText('hello.c', '#include <stdio.h>\nint main(void) { puts("hi"); }');

test('every command has --help with examples', (t) => {
  const box = sandbox(t);
  const overview = box.ok(['--help']).stdout;
  const commands = overview.match(/(?<=^ {2})(?!wasmscope)[a-z]+(?= {2})/gm);
  assert.ok(commands.includes('count') && commands.includes('doctor'));
  for (const name of commands) {
    const help = box.ok([name, '--help']).stdout;
    assert.match(help, new RegExp(`^Usage:\n  wasmscope ${name}[^]*^Examples:\n.*wasmscope `, 'm'));
    assert.equal(box.ok(['help', name]).stdout, help);
  }
});

test('wrong usage exits with 2, and suggests what was meant', (t) => {
  const box = sandbox(t);
  for (const [args, message] of [
    [[], /name a tool or a command/],
    [['cuont'], /did you mean 'count'/],
    [['app.wasm'], /name a tool first/],
    [['count', '--stack', 'app.wasm'], /did you mean --stacks/],
    [['report', '-json'], /did you mean --json/],
    [['count', '--weights'], /--weights needs a value/],
    [['count', '--stacks=yes', 'app.wasm'], /--stacks takes no value/],
    [['count'], /wasmscope count --help/],
  ]) {
    const { status, stdout, stderr } = box.run(args);
    assert.deepEqual([status, stdout], [2, ''], args.join(' '));
    assert.match(stderr, message);
  }
});

test('a file that is nearly a module is called what it is', (t) => {
  const box = sandbox(t);
  const bytes = readFileSync(hello());
  box.exec(tool('clang'), ['--target=wasm32', '-c', '-xc', '-', '-o', 'object'], {
    input: 'int f(void) { return 1; }',
  });
  for (const [content, message] of [
    ['\ufeff;; a comment\r\n(module)', /text format/],
    [gzipSync(bytes), /gzip/],
    ['\n<!DOCTYPE html><title>404</title>', /HTML/],
    [readFileSync(box.path('object')), /object file/],
    [readFileSync(wat('(component)')), /component/],
    [bytes.subarray(0, 5000), /offset 0x\w+: .*cut short/],
    ['', /empty/],
  ]) {
    box.write('my äpp.wasm', content);
    for (const [command, expected] of [
      [['count'], 125],
      [['profile'], 125],
      [['instrument', '--tool', 'count', '-o', 'out.wasm'], 1],
    ]) {
      const { status, stderr } = box.run([...command, 'my äpp.wasm']);
      assert.equal(status, expected, `${command[0]} ${message}: ${stderr}`);
      assert.match(stderr, /my äpp\.wasm/);
      assert.match(stderr, message);
    }
  }
  box.write('my äpp.wasm', bytes);
  assert.equal(box.ok(['count', '-o', 'my rün.wscope', 'my äpp.wasm']).stdout, 'hi\n');
  assert.equal(box.report('my rün.wscope').modules[0].name, 'my äpp.wasm');
});

test('doctor says what is missing and how to mend it', (t) => {
  const box = sandbox(t);
  assert.match(box.ok(['doctor']).stdout, /^ok +engine[^]*^ok +node/m);
  const { status, stdout } = box.run(['doctor'], {
    env: { PATH: box.tmp, WASMSCOPE_WASMTIME: 'missing.so' },
  });
  assert.equal(status, 1);
  assert.match(stdout, /^broken +engine .*missing\.so.*set WASMSCOPE_WASMTIME/m);
  assert.match(stdout, /^limited +node .*install Node 22/m);
});
