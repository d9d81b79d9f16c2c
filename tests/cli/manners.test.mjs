// Help, mistakes on the command line, near misses, and `doctor`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import {
  compile,
  compileText,
  program,
  sandbox,
  tool,
  wasmscopeBin,
  wat,
} from '../support/index.mjs';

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
    [['--verison'], /did you mean '--version'/],
    [['export', '--format', 'pprf'], /did you mean `pprof`/],
    [['query', 'step'], /did you mean `steps`/],
    [['trace', '--max-size', 'big', 'app.wasm'], /--max-size takes a whole number/],
    [['trace', '--max-size', 'big', '--', 'node', '-p', '1'], /--max-size takes a whole number/],
    [['instrument', '--tool=check', '--leaks=all', 'app.wasm', '-o', 'x'], /--leaks takes/],
    [['instrument', '--tool=calls', '--depth=x', 'app.wasm', '-o', 'x'], /--depth takes/],
    [['instrument', '--tool=count', 'app.wasm', '-o', '-'], /-o needs the name of a file/],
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
  assert.match(box.run(['count', 'my rün.wscope']).stderr, /is a recording, not a module/);
  box.write('app.wasm.br', brotliCompressSync(bytes));
  assert.match(box.run(['count', 'app.wasm.br']).stderr, /brotli -d/);
  box.write('APP.WASM', bytes);
  assert.equal(box.ok(['count', '--', 'APP.WASM']).stdout, 'hi\n');
});

const underNode = (path) => ['--', 'node', '--no-warnings', program('engine/wasi.mjs'), path];

test('a file that an option names is used, or the reason is given', (t) => {
  const box = sandbox(t);
  const leaky = compileText(
    'leaky.c',
    '#include <stdlib.h>\nvoid *volatile p;\nint main(void) { p = malloc(4); }',
  );
  const check = ['check', '--leaks=live', '--suppressions'];
  assert.equal(box.run([...check, '/dev/null', ...underNode(leaky)]).status, 99);
  box.ok([...check, box.write('rules', '\ufeff\r\nLEAK : *\r\n'), leaky]);
  for (const [words, text] of [
    [check, 'leak:*'],
    [['count', '--weights'], '* 0'],
  ]) {
    const piped = (target) =>
      box.shell(`"$0" ${words.join(' ')} <(echo '${text}') "$@"`, ...target);
    assert.equal(piped([leaky]).status, 0);
    const { status, stderr } = piped(underNode(leaky));
    assert.match(stderr, /is a pipe.*save it to a file/);
    assert.equal(status, 125);
    box.write('wide', Buffer.from(`\ufeff${text}\r\n`, 'utf16le'));
    assert.match(box.run([...words, 'wide', leaky]).stderr, /wide: byte 3 is a NUL; save .* UTF-8/);
    box.write('cut', `${text}\n# \0\n${text}\n`);
    assert.match(box.run([...words, 'cut', leaky]).stderr, /cut: byte \d+ is a NUL/);
  }
  assert.equal(box.report().total, 0);

  for (const name of ['profile', 'count']) {
    const { status, stdout, stderr } = box.run([name, '--symbols=lost', ...underNode(hello())]);
    assert.match(stderr, /lost: cannot open/);
    assert.deepEqual([status, stdout], [125, '']);
  }
  const warnings = (twin) => box.ok(['count', '--symbols', twin, ...underNode(hello())]).stderr;
  assert.match(warnings(leaky), /warning: --symbols .* matches no module/);
  assert.doesNotMatch(warnings(hello()), /--symbols/);
});

test('help and reports fit a narrow terminal', (t) => {
  const box = sandbox(t);
  const tooWide = (...args) =>
    box
      .ok(args, { env: { COLUMNS: '48' } })
      .stdout.split('\n')
      .filter((line) => line.length > 48 && !line.startsWith('  wasmscope '));
  assert.deepEqual([...tooWide('--help'), ...tooWide('calls', '--help')], []);
  box.write('a.wasm', readFileSync(compile('faults/worker.c')));
  for (const words of [['count', '--stacks'], ['calls', '--all'], ['heap']]) {
    box.ok([...words, 'a.wasm', '300']);
    assert.deepEqual([...tooWide('report'), ...tooWide('report', '--function=_start')], []);
  }
});

test('slow reading shows progress on a terminal, and clears it before the output', (t) => {
  const box = sandbox(t);
  box.ok(['count', hello()]);
  box.exec('mkfifo', ['slow']);
  for (const reader of ['report slow', 'export slow --format=folded', 'view slow -o page.html']) {
    const command = `(sleep 1.5; cat wasmscope.wscope) > slow & '${wasmscopeBin}' ${reader}`;
    const env = { TERM: 'xterm', NO_COLOR: '1', SHELL: '/bin/sh' };
    const { stdout } = box.exec('script', ['-qec', command, '/dev/null'], { env });
    const lines = stdout.split('\r\x1b[K');
    assert.match(lines[1], /wasmscope: reading slow\.\.\. 1 s/, reader);
    assert.ok(!lines.slice(0, -1).join('').includes('\n'), reader);
    assert.match(lines.at(-1), /^\w.*\r\n/, reader);
  }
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
