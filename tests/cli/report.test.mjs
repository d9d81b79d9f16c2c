import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { compile, compileText, program, sandbox, wat } from '../support/index.mjs';

const shapes = () => compile('report/shapes.c', { flags: ['-g', '-O0'] });
const sources = dirname(program('report/shapes.c'));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const named = (list, name) => list.find((each) => each.name === name);
const number = (text) => Number(text.replaceAll(',', ''));

/** Go builds pprof on first use, so it is asked outside the sandbox, where its cache lasts. */
const pprof = () => execFileSync('go', ['tool', '-n', 'pprof'], { encoding: 'utf8' }).trim();

/** fib(10) makes 177 calls, of which 89 end the recursion. */
function counted(t, ...options) {
  const box = sandbox(t);
  box.ok(['count', '--quiet', ...options, shapes(), '10']);
  const report = box.report();
  return { box, report, fib: named(report.functions, 'fib') };
}

function exported(box, format, ...options) {
  box.ok(['export', '--format', format, '-o', 'out', ...options]);
  return box.path('out');
}

function output(box, command, args) {
  const result = box.exec(command, args);
  assert.equal(result.status, 0, result.stderr);
  return result.stdout;
}

test('functions and opcodes each add up to the total, and totals need stacks', (t) => {
  const { report, fib } = counted(t);
  assert.equal(sum(report.functions.map((each) => each.self)), report.total);
  assert.equal(sum(report.opcodes.map((each) => each.self)), report.total);
  assert.deepEqual([fib.calls, fib.total, report.complete], [177, undefined, true]);
});

test('the trees agree with the table of functions', (t) => {
  const { box, report, fib } = counted(t, '--stacks');
  assert.equal(fib.total, fib.self);
  for (const kind of ['top-down', 'bottom-up'])
    assert.equal(sum(box.report('--tree', kind).tree.map((root) => root.total)), report.total);
  for (const kind of ['callees', 'callers'])
    assert.equal(named(box.report('--tree', kind).tree, 'fib').total, fib.total);
  assert.match(box.ok(['report', '--tree', 'top-down', '--focus', 'fib']).stdout, /└ fib/);
});

test('a long chain of calls does not run off the right of a tree', (t) => {
  const box = sandbox(t);
  const chain = Array.from({ length: 40 }, (_, i) => `(func $f${i} (call $f${i + 1}))`);
  const module = wat(`(module ${chain.join(' ')} (func $f40 (drop (i32.const 0)))
    (export "_start" (func 0)))`);
  box.ok(['count', '--quiet', '--stacks', module]);
  const rows = box.ok(['report', '--tree', 'top-down']).stdout.split('\n');
  const column = (name) => rows.find((row) => row.endsWith(`└ ${name}`)).indexOf('└');
  assert.ok(column('f1') < column('f2'));
  assert.equal(column('f40'), column('f10'));
});

test('with very many contexts, the light ones stay whole and every figure stays exact', (t) => {
  const box = sandbox(t);
  const levels = Array.from(
    { length: 17 },
    (_, i) => `void f${i + 1}(void) {\nf${i}();\nf${i}(); }`,
  );
  const text = `void f0(void) {}\n${levels.join('\n')}\nint main(void) { f17(); }`;
  box.ok(['count', '--quiet', '--stacks', compileText('fan.c', text, { flags: ['-g', '-O0'] })]);
  const [table, tree] = [box.report(), box.report('--tree', 'callees', '--depth', '1')];
  assert.deepEqual(table.warnings, []);
  assert.match(tree.warnings.join(), /very many calling contexts/);
  assert.deepEqual([tree.functions, tree.lines], [table.functions, table.lines]);
  assert.equal(named(tree.tree, 'f9').total, named(table.functions, 'f9').total);
});

test('a function is shown with its callers, source and branch outcomes', (t) => {
  const { box } = counted(t);
  const text = box.ok(['report', '--function', 'fib', '--source-dir', sources]).stdout;
  assert.match(text, /Callers\n.*\n +176 +fib +shapes\.c:8/);
  assert.match(text, /% +6 +if \(n < 2\)/);
  const [detail] = box.report('--function', 'fib').details;
  assert.deepEqual(detail.instructions.find((each) => each.outcomes).outcomes.sort(), [88, 89]);
  assert.match(box.run(['report', '--function', 'fob']).stderr, /did you mean .*fib/);
});

test('an inlined function is found in those that hold it, and in a trap', (t) => {
  const box = sandbox(t);
  const text = `static int share(int of, int among) { return of / among; }
    __attribute__((noinline)) int holder(int n) { return share(9 * n, n - 1) + 1; }
    int main(int argc, char **argv) { return holder(argc); }`;
  assert.equal(box.run(['count', '--quiet', compileText('share.c', text)]).status, 134);
  const { details, warnings, traps } = box.report('--function', 'share');
  assert.deepEqual(
    details.map(({ name }) => name),
    ['holder'],
  );
  assert.match(warnings.join(), /`share` was inlined/);
  const frames = traps[0].stack.map((frame) => `${frame.function}:${frame.line}`);
  assert.deepEqual(frames.slice(0, 3), ['share:1', 'holder:2', 'main:3']);
});

test('a stack says once what mutual recursion repeats', (t) => {
  const module = wat(
    `(module (func $ping (export "_start") (call $pong)) (func $pong (call $ping)))`,
  );
  const { stderr } = sandbox(t).run(['count', '--quiet', module]);
  assert.match(stderr, /#1 +p.ng.*\n +\.\.\. the same 2 frames 49\d more times\n/);
});

test('debug info cannot pull in a file from outside, even through a link', (t) => {
  const box = sandbox(t);
  const outside = sandbox(t);
  outside.write('secret.c', 'hunter2\n'.repeat(9));
  symlinkSync(outside.path('secret.c'), box.path('link.c'));
  for (const path of [outside.path('secret.c'), box.path('link.c')]) {
    const text = `#line 2 "${path}"\n__attribute__((noinline)) int f(int n) { return n - 1; }
      int main(int argc, char **argv) { return f(argc); }`;
    box.ok(['count', '--quiet', compileText('leak.c', text, { flags: ['-g', '-O0'] })]);
    assert.doesNotMatch(box.ok(['report', '--function', 'f']).stdout, /hunter2/);
    const allowed = ['report', '--function', 'f', '--source-dir', outside.path('.')];
    assert.match(box.ok(allowed).stdout, /hunter2/);
  }
});

test('names stay text, and rows fit a narrow terminal', (t) => {
  const box = sandbox(t);
  const name = `\\1b[2J;\\0a${'x'.repeat(200)}`;
  const module = wat(`(module (func (export "${name}") (drop (i32.const 1)))
    (func (export "_start") (call 0)))`);
  box.ok(['count', '--quiet', module]);
  const text = box.ok(['report'], { env: { COLUMNS: '60' } }).stdout;
  assert.ok(!text.includes('\x1b'));
  for (const line of text.split('\n')) assert.ok(line.length <= 60, line);
  const folded = box.ok(['export', '--format', 'folded']).stdout;
  assert.match(folded, /^([^;\n]+ \d+\n){2}$/);
});

test('long C++ names are abbreviated, and the short form finds the function', (t) => {
  const box = sandbox(t);
  const text = `#include <map>
    #include <string>
    int main() { std::map<std::string, int> m; for (int i = 0; i < 999; i++) m[std::to_string(i)]++; }`;
  const { stderr } = box.ok(['count', compileText('table.cpp', text)], { env: { COLUMNS: '' } });
  for (const line of stderr.split('\n')) assert.ok(line.length <= 130, line);
  const [short] = stderr.match(/std::__tree<…>::__emplace\S+/);
  for (const typed of [short, '__emplace_unique_key_args'])
    assert.match(box.report('--function', typed).details[0].name, /basic_string<char.*__emplace/);
});

test('a module that names a few of its functions is not called nameless', (t) => {
  const box = sandbox(t);
  const module = wat(`(module (func $one) (func) (func) (func (export "_start") (call 0)))`);
  assert.match(box.ok(['count', module]).stderr, /names few of its functions: build/);
});

test('a module whose stack is unwound to suspend it says so', (t) => {
  const box = sandbox(t);
  const modules = {
    Asyncify: '(module (func (export "_start") (export "asyncify_start_unwind")))',
    Go: '(module (@custom "go:buildid" "") (func (export "_start")))',
  };
  for (const [name, text] of Object.entries(modules)) {
    for (const tool of [['count'], ['calls', '--all'], ['trace']]) {
      box.ok([...tool, wat(text)]);
      assert.match(
        box.report().warnings.join(),
        new RegExp(`${name} unwinds the stack.*a new call`),
      );
    }
  }
});

test('a library whose start function is all that ran points to --invoke', (t) => {
  const box = sandbox(t);
  const module = wat('(module (func $set_up) (start $set_up) (func (export "work")))');
  assert.match(box.ok(['count', module]).stderr, /only its start function ran.*--invoke/);
  assert.doesNotMatch(box.ok(['count', '--invoke', 'work', module]).stderr, /only its start/);
});

test('--help lists the questions and the formats', (t) => {
  const box = sandbox(t);
  assert.match(box.ok(['query', '--help']).stdout, /^ +verify .* trace$/m);
  assert.match(box.ok(['export', '--help']).stdout, /^ +lcov +count /m);
});

test('genhtml reads the coverage, with zeros for what never ran', (t) => {
  const { box } = counted(t);
  const info = readFileSync(exported(box, 'lcov'), 'utf8');
  const own = info.split('end_of_record').find((record) => record.includes('shapes.c'));
  for (const line of ['DA:6,177', 'DA:7,89', 'DA:8,88', 'DA:13,0', 'DA:19,0', 'FNDA:0,never'])
    assert.ok(own.includes(`\n${line}\n`), line);
  assert.match(own, /BRDA:6,0,0,8[89]\nBRDA:6,0,1,8[89]\nBRDA:13,0,0,-/);
  output(box, 'genhtml', ['--branch-coverage', '-o', 'html', 'out']);
});

for (const options of [[], ['--stacks']]) {
  test(`callgrind_annotate and pprof show our figures: count ${options}`, (t) => {
    const { box, report, fib } = counted(t, ...options);
    const annotate = (...flags) =>
      output(box, 'callgrind_annotate', ['--auto=no', ...flags, 'out']);
    exported(box, 'callgrind');
    assert.equal(number(annotate().match(/([\d,]+) .*shapes\.c:fib/)[1]), fib.self);
    assert.match(annotate('--tree=calling'), /:fib \(176x\)/);
    // Without stacks they are estimates, exact where a function shares no callee with another.
    const inclusive = annotate('--inclusive=yes');
    const { functions } = counted(t, '--stacks').report;
    for (const name of ['fib', 'printf', '_start']) {
      const total = number(inclusive.match(new RegExp(`([\\d,]+) .*:${name} `))[1]);
      const exact = named(functions, name).total;
      const slack = options.length || name === 'fib' ? 0 : exact / 20;
      assert.ok(Math.abs(total - exact) <= slack, `${name}: ${total}, not ${exact}`);
    }

    const top = output(box, pprof(), ['-top', exported(box, 'pprof')]);
    assert.match(top, new RegExp(`of ${report.total} total`));
    assert.match(top, new RegExp(`^ +${fib.self} .* fib$`, 'm'));
  });
}

test('folded, speedscope and cpuprofile keep every weight', (t) => {
  const { box, report, fib } = counted(t, '--stacks');
  const read = (format) => readFileSync(exported(box, format), 'utf8');
  const check = (leaves) => {
    assert.equal(sum(leaves.map(([, weight]) => weight)), report.total);
    assert.equal(sum(leaves.map(([name, weight]) => (name === 'fib' ? weight : 0))), fib.self);
  };
  check([...read('folded').matchAll(/([^;\n]+) (\d+)$/gm)].map((m) => [m[1], Number(m[2])]));

  const { shared, profiles } = JSON.parse(read('speedscope'));
  const { samples, weights } = profiles[0];
  check(samples.map((stack, i) => [shared.frames[stack.at(-1)].name, weights[i]]));

  const cpu = JSON.parse(read('cpuprofile'));
  const names = new Map(cpu.nodes.map((node) => [node.id, node.callFrame.functionName]));
  check(cpu.samples.map((id, i) => [names.get(id), cpu.timeDeltas[i + 1] ?? 0]));
});

test('an export that fails leaves the old file and the recording alone', (t) => {
  const { box } = counted(t);
  box.write('out', 'precious');
  assert.equal(box.run(['export', '--format', 'folded', '--metric', 'no', '-o', 'out']).status, 1);
  assert.equal(readFileSync(box.path('out'), 'utf8'), 'precious');
  assert.equal(box.run(['export', '--format', 'folded', '-o', 'wasmscope.wscope']).status, 1);
  assert.equal(box.run(['export', '--format', 'nope']).status, 2);
  assert.ok(box.report().complete);
});

test('diff gates on growth, and no incomplete run passes', (t) => {
  const { box, report } = counted(t);
  box.ok(['count', '--quiet', '-o', 'more.wscope', shapes(), '12']);
  const gate = (...args) => box.run(['diff', '--fail-above', '2%', ...args]);
  const grown = gate('wasmscope.wscope', 'more.wscope', '--json');
  const { old, functions } = JSON.parse(grown.stdout);
  assert.deepEqual([grown.status, old, functions[0].name], [99, report.total, 'fib']);
  assert.equal(gate('more.wscope', 'wasmscope.wscope').status, 0);
  assert.equal(gate('more.wscope', 'more.wscope').status, 0);

  box.write('cut.wscope', readFileSync(box.path('more.wscope')).subarray(0, -5));
  assert.equal(box.report('cut.wscope').complete, false);
  assert.equal(gate('more.wscope', 'cut.wscope').status, 1);
});

test('processes are told apart, and --thread selects one', (t) => {
  const box = sandbox(t);
  for (const n of ['10', '12']) box.ok(['count', '--quiet', '-o', n, shapes(), n]);
  box.write('both', Buffer.concat(['10', '12'].map((name) => readFileSync(box.path(name)))));
  const [less, more] = [box.report('10'), box.report('12')];
  assert.equal(box.report('both').total, less.total + more.total);
  const id = `${less.threads[0].process}/${less.threads[0].thread}`;
  assert.equal(box.report('both', '--thread', id).total, less.total);
  assert.ok(box.ok(['report', 'both']).stdout.split('\nThreads\n')[1].includes(id));
});
