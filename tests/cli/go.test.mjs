// Go: names and lines from its own tables, the goroutine's stacks, coverage and the heap.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { lcovOf, markedLines, missedLines, useGo } from '../support/coverage.mjs';
import { needs, program, sandbox } from '../support/index.mjs';

const source = readFileSync(program('go/work.go'), 'utf8');
const lineOf = (text) => source.split('\n').findIndex((line) => line.includes(text)) + 1;
const named = (report, name) => report.functions.find((each) => each.name === name);

function go(box, ...args) {
  const result = box.exec('go', args);
  assert.equal(result.status, 0, result.stdout + result.stderr);
  return result.stdout.trim();
}

let shared;
/** A sandbox with work.wasm, stripped. The tests share it, and so its compiled code. */
function built() {
  if (!shared) {
    shared = useGo(sandbox());
    shared.write('work.go', source);
    go(shared, 'build', '-ldflags=-s -w', '-o', 'work.wasm', 'work.go');
  }
  return shared;
}

test("calls and stacks are the goroutine's, across switches and stack growth", needs('go'), () => {
  const box = built();
  box.ok(['count', '--stacks', 'work.wasm']);
  const report = box.report();
  assert.deepEqual(
    ['main.descend', 'main.link', 'main.main'].map((name) => named(report, name).calls),
    [101, 100, 1],
  );
  assert.ok(
    report.lines.some(
      ({ file, line }) => file === box.path('work.go') && line === lineOf('func link'),
    ),
  );
  const stacks = box.ok(['export', '--format=folded']).stdout.split('\n');
  const depths = stacks
    .filter((each) => /;main\.link \d+$/.test(each))
    .map((each) => each.split('main.descend;').length - 1);
  assert.deepEqual(
    depths.sort((a, b) => a - b),
    Array.from({ length: 100 }, (_, i) => i + 1),
  );
  const discarding = stacks.filter((each) => each.includes('main.discard'));
  assert.ok(
    discarding.length && discarding.every((each) => each.startsWith('runtime.main;main.main;')),
  );
});

const shop = `package shop

func rate(country string) int {
	if country == "NZ" {
		return lookUp(country) // missed
	}
	return 20
}

//go:noinline
func lookUp(country string) int { // missed
	return len(country) // missed
}

func Tax(cents int, country string) int {
	return cents * rate(country) / 100
}

func Refund(cents int) int {
	return -cents // missed
}

type Cart []int

func (c Cart) Len() int { return len(c) }

var Basket interface{ Len() int } = Cart{}
`;

for (const os of ['wasip1', 'js']) {
  test(`go test has names, lines and coverage for ${os}`, needs('go'), (t) => {
    const box = useGo(sandbox(t), os);
    box.write('go.mod', 'module shop\n\ngo 1.21\n');
    box.write('shop.go', shop);
    box.write('unused.go', 'package shop\n\nfunc Unused() int {\n\treturn 1\n}\n');
    box.write('other_windows.go', 'package shop\n\nfunc Other() int {\n\treturn 1\n}\n');
    box.write(
      'shop_test.go',
      'package shop\nimport ("os"; "testing")\nfunc TestTax(t *testing.T) { if Tax(len(os.Args), os.Args[0]) > 9+Basket.Len() { t.Fail() } }',
    );
    box.ok(['count', '--', 'go', 'test', '.']);
    assert.equal(named(box.report(), 'shop.TestTax').calls, 1);
    const files = lcovOf(box);
    assert.deepEqual(
      [...files.keys()],
      ['shop.go', 'unused.go'].map((name) => box.path(name)),
    );
    assert.ok(lcovOf(box, '--all-sources').has(box.path('shop_test.go')));
    assert.deepEqual(missedLines(files.get(box.path('shop.go'))), markedLines(shop, 'missed'));
  });
}

test('coverage agrees with go test -cover, by block', needs('go'), (t) => {
  const box = useGo(sandbox(t));
  // The library's own tests, of which some are left out so that part of it does not run.
  const from = join(go(box, 'env', 'GOROOT'), 'src/text/template/parse');
  for (const name of readdirSync(from)) cpSync(join(from, name), box.path(name));
  box.write('go.mod', `module parse\n\ngo ${go(box, 'env', 'GOVERSION').match(/1\.\d+/)[0]}\n`);
  const run = ['test', '-vet=off', '-run=Lex|Number|Empty|Context|Comments', '.'];
  box.ok(['count', '--', 'go', ...run]);
  const ours = lcovOf(box);
  box.ok(['count', '--module=none', '--', 'go', ...run, '-coverprofile=blocks']);

  const blocks = [
    ...box.read('blocks').matchAll(/^parse\/(.*):(\d+)\.\d+,(\d+)\.(\d+) [1-9]\d* (\d+)$/gm),
  ];
  let compared = 0;
  let covered = 0;
  const differences = [];
  for (const [text, file, first, last, , count] of blocks) {
    // A block's first line has the end of what precedes it, unless the block is all on that line.
    const lines = [...ours.get(box.path(file)).lines].filter(
      ([line]) => line >= Math.min(+first + 1, last) && line <= last,
    );
    if (!lines.length) continue;
    compared++;
    covered += count > 0;
    if (lines.some(([, runs]) => runs) !== count > 0) differences.push(text);
  }
  t.diagnostic(
    `${compared - differences.length} of ${compared} blocks agree, of ${blocks.length}; ${covered} ran`,
  );
  assert.ok(compared > blocks.length * 0.85 && covered > compared / 4 && covered < compared * 0.9);
  assert.ok(differences.length <= compared * 0.02, differences.join('\n'));
});

/** The sum of a figure over the sites whose innermost function of package main is each one. */
function byFunction(box, metric) {
  const sums = {};
  for (const line of box
    .ok(['export', '--format=folded', `--metric=${metric}`])
    .stdout.split('\n')) {
    const name = line
      .match(/(?:^|;)main\.\w+/g)
      ?.at(-1)
      .replace(';', '');
    if (name) sums[name] = (sums[name] ?? 0) + Number(line.match(/\d+$/));
  }
  return sums;
}

test('heap shows who allocates, what is live, and the pauses', needs('go'), () => {
  const box = built();
  assert.match(
    box.ok(['heap', 'work.wasm']).stderr,
    /Live at the end\n.*\n.*main\.retain +work\.go:\d+/,
  );
  const [live, growth] = ['live', 'growth'].map((each) => byFunction(box, each));
  const MiB = 1 << 20;
  assert.equal(named(box.report(), 'main.discard').self >> 10, 64 << 10);
  assert.equal(Math.floor(live['main.retain'] / MiB), 8);
  assert.ok(live['main.discard'] <= MiB / 4, `${live['main.discard']} bytes of garbage`);
  // Only the stack of a parked goroutine points to this one.
  assert.equal(live['main.hold'] >> 10, 3 << 10);

  const report = box.report();
  const node = report.classes.find(({ name }) => name === 'main.node');
  assert.deepEqual([node.allocations, node.live_bytes], [100, 4800]);
  const deepest = report.sites.find(({ stack }) => stack.length === 101);
  assert.deepEqual(
    deepest.stack.slice(0, 3).map(({ line }) => line),
    [lineOf('func link'), lineOf('\tlink()'), lineOf('result := descend')],
  );
  assert.ok(report.gc.collections > 3 && report.gc.pauses >= 2 * report.gc.collections);
  assert.ok(report.gc.longest_pause_ms > 0 && report.heap.frees > 1000);
  assert.ok(growth['main.retain'] > 4 * MiB && (growth['main.join'] ?? 0) < 2 * MiB);
});

test("allocations are within 2% of Go's own memory profile", needs('go'), (t) => {
  const box = built();
  const theirs = {};
  for (const line of box.ok(['heap', 'work.wasm', 'profile']).stdout.trim().split('\n')) {
    const [name, objects, bytes] = line.split(' ');
    theirs[name] = [objects, bytes].map((each, i) => Number(each) + (theirs[name]?.[i] ?? 0));
  }
  const ours = ['allocations', 'bytes'].map((metric) => byFunction(box, metric));
  let worst = 0;
  for (const name of ['retain', 'discard', 'link', 'fill', 'join'].map((each) => `main.${each}`)) {
    for (const [i, figure] of theirs[name].entries()) {
      worst = Math.max(worst, Math.abs(ours[i][name] / figure - 1));
      assert.ok(worst <= 0.02, `${name}: ${ours[i][name]}, not ${figure}`);
    }
  }
  t.diagnostic(`the largest difference is ${(100 * worst).toFixed(2)}%`);
});

test('heap works under Node', needs('go'), (t) => {
  const box = useGo(sandbox(t), 'js');
  box.write('go.mod', 'module chores\n\ngo 1.21\n');
  box.write('work.go', source);
  box.write(
    'work_test.go',
    'package main\nimport "testing"\nfunc TestFill(*testing.T) { for i := 0; i < 512; i++ { retain(); discard() } }',
  );
  box.ok(['heap', '--', 'go', 'test', '.']);
  assert.equal(named(box.report(), 'chores.discard').self >> 10, 32 << 10);
  assert.equal(named(box.report('--metric=live'), 'chores.retain').self >> 20, 4);
});
