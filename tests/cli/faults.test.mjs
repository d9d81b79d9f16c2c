// Every tool on a machine that fails it, and on names that would steer a terminal. run.test.mjs and
// tests/js/endings.test.mjs have the details for one tool.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { compile, compileText, program, sandbox, wat } from '../support/index.mjs';
import { customSection } from '../support/symbols.mjs';

const tools = [
  ['profile'],
  ['count', '--stacks'],
  ['calls', '--all'],
  ['check'],
  ['heap'],
  ['trace'],
];
const worker = () => compile('faults/worker.c');
const underNode = (...args) => [
  '--',
  process.execPath,
  '--no-warnings',
  program('engine/wasi.mjs'),
  ...args,
];

/** Every command that prints a recording of this tool as text. */
function readers(tool) {
  const formats = { count: ['lcov'], calls: ['chrome'], check: ['sarif'], trace: ['jsonl', 'csv'] };
  const questions = {
    calls: [['calls']],
    check: [['heap']],
    heap: [['heap']],
    trace: [['steps'], ['writes', '0+1000000'], ['state', 'end'], ['header'], ['verify']],
  };
  const withJson = [
    ['report', '--top=0'],
    ['report', '--tree=top-down', '--min-percent=0'],
    ['report', '--tree=bottom-up', '--min-percent=0'],
    ['diff', 'wasmscope.wscope', 'wasmscope.wscope'],
    ...(questions[tool] ?? []).map((words) => ['query', ...words]),
  ];
  return [
    ...withJson.flatMap((words) => [words, [...words, '--json']]),
    ...['speedscope', 'folded', 'cpuprofile', 'callgrind', ...(formats[tool] ?? [])].map((name) => [
      'export',
      '--format',
      name,
    ]),
  ];
}

async function started(box, ...args) {
  const child = box.spawn(args);
  child.stderr.resume();
  await once(child.stdout, 'data');
  return child;
}

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 1200, `never true: ${condition}`);
    await sleep(100);
  }
}

/** Whether the recording, which may still be growing, shows any work. */
function hasWork(box, ...args) {
  const { status, stdout } = box.run(['report', '--json', ...args]);
  return status === 0 && JSON.parse(stdout).total > 0;
}

const filesUnder = (dir) => readdirSync(dir, { recursive: true }).map((name) => join(dir, name));
const openToOthers = (paths) =>
  paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.mode & 0o077);

for (const words of tools) {
  const [name] = words;

  test(`${name}: kill -9 leaves the last save, marked incomplete`, async (t) => {
    const box = sandbox(t);
    const child = await started(box, ...words, worker(), '0');
    await until(() => hasWork(box));
    child.kill('SIGKILL');
    await once(child, 'exit');
    const { complete, total, warnings } = box.report();
    assert.ok(total > 0 && !complete && warnings.length);
    box.ok(['view', '-o', 'page.html']);
  });

  test(`${name}: Ctrl-C saves the run, and then ends us`, async (t) => {
    const box = sandbox(t);
    const child = await started(box, ...words, worker(), '0');
    await until(() => hasWork(box));
    process.kill(-child.pid, 'SIGINT');
    assert.deepEqual(await once(child, 'exit'), [null, 'SIGINT']);
    const { total, findings = [] } = box.report();
    assert.ok(total > 0);
    assert.deepEqual(findings, []);
    assert.deepEqual(readdirSync(box.tmp), []);
  });

  test(`${name}: when the disk fills, the guest finishes and what was saved opens`, (t) => {
    const box = sandbox(t);
    box.ok([...words, worker(), '3000']);
    // A recording's size varies from run to run, so the next one gets far more to hold.
    const args = [...words, worker(), '30000'];
    const kilobytes = Math.floor(statSync(box.path('wasmscope.wscope')).size / 1024) - 2;
    const { status, stdout, stderr } = box.shell(`ulimit -f ${kilobytes}; "$0" "$@"`, ...args);
    assert.deepEqual([status, stdout], [125, 'done\n']);
    assert.match(stderr, /wasmscope\.wscope.*too large/);
    const after = box.run(['report']);
    assert.match(after.stdout + after.stderr, /cut short|incomplete|did not finish/);
    assert.equal(box.report('wasmscope.wscope.old').complete, true);
  });

  test(`${name}: every reader reports a full disk, and is quiet about a closed pipe`, (t) => {
    const box = sandbox(t);
    box.ok([...words, worker(), name === 'profile' ? '100000' : '3']);
    for (const reader of readers(name)) {
      const full = box.shell('"$0" "$@" > /dev/full', ...reader);
      assert.match(full.stderr, /cannot write.*No space left/, reader.join(' '));
      assert.equal(full.status, 1, reader.join(' '));
      const closed = box.shell('exec 3> >(:); wait $!; "$0" "$@" >&3', ...reader);
      assert.ok([0, 141].includes(closed.status ?? 141), reader.join(' '));
      assert.doesNotMatch(closed.stderr, /pipe/i, reader.join(' '));
    }
  });

  test(`${name}: two runs at once, on one cold cache, each keep a recording`, async (t) => {
    const box = sandbox(t);
    const children = await Promise.all([1, 2].map(() => started(box, ...words, worker(), '0')));
    const names = readdirSync(box.dir).sort();
    assert.deepEqual(names, ['wasmscope-2.wscope', 'wasmscope.wscope']);
    await until(() => names.every((file) => hasWork(box, file)));
    await Promise.all(children.map((child) => child.kill('SIGTERM') && once(child, 'exit')));
    for (const file of names) assert.doesNotMatch(box.report(file).warnings.join(), /damaged/);
  });

  test(`${name}: no control character reaches the terminal`, (t) => {
    const box = sandbox(t);
    const evil = 'EVIL\x1b[2J\x07\r\x7f\x9b\u202e';
    const built = readFileSync(compile('faults/names.c', { flags: ['-g', '-O1'] }), 'latin1');
    const renamed = built.replaceAll(/EVIL_{12}/g, Buffer.from(evil).toString('latin1'));
    box.write(`${evil}.wasm`, Buffer.from(renamed, 'latin1'));
    box.write(`${evil}.c`, `/* ${evil} */\n`.repeat(40));
    const own = { calls: ['--live'], check: ['--gen-suppressions'] }[name] ?? [];
    const run = [
      ...words,
      ...own,
      '--dir=.',
      `${evil}.wasm`,
      evil,
      name === 'profile' ? '9000000' : '1',
    ];
    const others = [
      ['report', '--function=*spill*'],
      ['report', `--function=${evil}`],
      ['report', evil],
    ];
    const shown = [run, ...readers(name), ...others].map((args) => {
      const { stdout, stderr } = box.run(args);
      // eslint-disable-next-line no-control-regex
      const raw = /.{0,60}[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]/.exec(stdout + stderr);
      assert.equal(raw?.[0], undefined, args.join(' '));
      return stdout + stderr;
    });
    assert.match(shown[0], /spillEVIL\\x1b/);
  });
}

test('no control character reaches the terminal from a module that is refused', (t) => {
  const box = sandbox(t);
  const module = wat('(import "a\\1b[2J" "b\\07" (func)) (func (export "c\\1b[2J"))');
  for (const args of [
    ['count', module],
    ['count', '--invoke=d', module],
    ['count', '--\x1b'],
    ['\x1b'],
  ]) {
    const { status, stderr } = box.run(args);
    assert.match(stderr, /^[ -~\n]+$/);
    assert.notEqual(status, 0);
  }
});

test('a file that cannot be written whole leaves the old one, and no scraps', (t) => {
  const box = sandbox(t);
  box.ok(['count', '--stacks', worker()]);
  for (const args of [
    ['view'],
    ['export', '--format=callgrind'],
    ['instrument', '--tool=count', worker()],
  ]) {
    box.shell('rm -f out; "$0" "$@" -o out && echo earlier >> out', ...args);
    const earlier = box.read('out');
    const { status, stderr } = box.shell('ulimit -f 1; "$0" "$@" -o out', ...args);
    assert.match(stderr, /cannot write.*too large/, args[0]);
    assert.deepEqual([status, box.read('out')], [1, earlier]);
    assert.deepEqual(readdirSync(box.dir).sort(), ['out', 'wasmscope.wscope']);
  }
});

test('a read-only directory is named before the guest starts, and a read-only cache is no matter', (t) => {
  const box = sandbox(t);
  // Permissions bind the superuser only without this capability.
  const bound = process.getuid() === 0 ? 'setpriv --bounding-set=-dac_override' : '';
  const run = (...args) => box.shell(`${bound} "$0" "$@"`, ...args);
  mkdirSync(box.path('locked'), { mode: 0o555 });
  if (box.shell(`${bound} touch locked/probe`).stderr.match(/touch.*denied/) === null) {
    return t.skip('this user can write anywhere');
  }
  for (const target of [[worker()], underNode(worker())]) {
    for (const [name] of tools) {
      const { status, stdout, stderr } = run(name, '-o', 'locked/x.wscope', ...target);
      assert.match(stderr, /locked\/x\.wscope.*Permission denied/);
      assert.deepEqual([status, stdout], [125, '']);
    }
  }
  rmSync(join(box.cache, 'wasmscope'), { recursive: true, force: true });
  chmodSync(box.cache, 0o500);
  for (const target of [[worker()], underNode(worker())]) {
    assert.equal(run('trace', ...target).stdout, 'done\n');
    assert.equal(box.report().modules.length, 1);
  }
  assert.equal(run('query', 'steps', '--last=1').status, 0);
  assert.deepEqual(openToOthers(filesUnder(box.tmp)), []);
  chmodSync(box.cache, 0o700);
});

test('a cache that others can write to is not used', (t) => {
  const box = sandbox(t);
  const env = { WASMSCOPE_CACHE: box.path('shared') };
  mkdirSync(env.WASMSCOPE_CACHE);
  chmodSync(env.WASMSCOPE_CACHE, 0o777);
  for (const target of [[worker()], underNode(worker())]) {
    box.ok(['count', ...target], { env });
    assert.ok(box.report().total > 0);
  }
  assert.deepEqual(readdirSync(env.WASMSCOPE_CACHE), []);
  // Nor is a link in the place of the spare one.
  const spare = join(box.tmp, `wasmscope-${process.getuid()}`);
  rmSync(spare, { recursive: true });
  symlinkSync(box.cache, spare);
  const { status, stderr } = box.run(['count', ...underNode(worker())], { env });
  assert.match(stderr, /not a directory of yours alone/);
  assert.equal(status, 125);
});

test('a run that records to /dev/null or a pipe keeps its summary and its exit status', (t) => {
  const box = sandbox(t);
  const faulty = compileText(
    'past.c',
    '#include <stdlib.h>\nint main(void) { char *volatile p = malloc(4); p[4] = 1; free(p); }',
  );
  for (const target of [[faulty], underNode(faulty)]) {
    const { status, stderr } = box.run(['check', '-o', '/dev/null', ...target]);
    assert.match(stderr, /heap-overflow[^]*Sent the recording to \/dev\/null/);
    assert.equal(status, 99);
    const script = '"$0" check -o >(cat > piped) "$@"; status=$?; wait $!; exit $status';
    assert.equal(box.shell(script, ...target).status, 99);
    const { complete, findings } = box.report('piped');
    assert.deepEqual([complete, findings.map(({ kind }) => kind)], [true, ['heap-overflow']]);
  }
  const trapping = wat('(func (export "_start") unreachable)');
  assert.match(box.run(['count', '-o', '/dev/null', trapping]).stderr, /^trap: /);
  const live = box.ok(['calls', '--live', '--quiet', '-o', '/dev/null', ...underNode(worker())]);
  assert.match(live.stderr, /^fd_write\(/m);
  assert.deepEqual(readdirSync(box.tmp), []);

  const full = box.run(['count', '-o', '/dev/full', worker()]);
  assert.equal(full.status, 125);
  const [, kept] = /No space left.*the recording is in (.*)/.exec(full.stderr);
  assert.equal(box.report(kept).complete, true);
});

test("-o is refused where it would cost a module, or mix with the guest's output", (t) => {
  const box = sandbox(t);
  const bytes = readFileSync(worker());
  box.write('app.wasm', bytes);
  for (const [name] of tools) {
    for (const [words, message] of [
      ['-o app.wasm app.wasm', /app\.wasm is a module/],
      ['-o app.wasm -- node app.js', /app\.wasm is a module/],
      ['-o - app.wasm', /guest's output/],
      ['-o log app.wasm > log', /guest's output/],
    ]) {
      const { status, stderr } = box.shell(`"$0" ${name} ${words}`);
      assert.match(stderr, message);
      assert.equal(status, 2);
    }
  }
  assert.deepEqual(readdirSync(box.dir).sort(), ['app.wasm', 'log']);
  assert.deepEqual(readFileSync(box.path('app.wasm')), bytes);
});

test('results that cannot be written, and a recording that was deleted, are failures', (t) => {
  const box = sandbox(t);
  const module = wat('(func (export "one") (result i32) (i32.const 1))');
  const full = box.shell('"$0" count --invoke one "$1" > /dev/full', module);
  assert.match(full.stderr, /cannot write the results: No space left/);
  assert.equal(full.status, 125);
  const deleted = box.run(['count', '--', 'rm', 'wasmscope.wscope']);
  assert.match(deleted.stderr, /wasmscope\.wscope was deleted or moved during the run/);
  assert.equal(deleted.status, 125);
});

test('whatever the umask, caches and temporary files are private', async (t) => {
  const box = sandbox(t);
  const umask = process.umask(0);
  t.after(() => process.umask(umask));
  box.ok(['trace', worker(), '20000']);
  box.ok(['query', 'steps', '--last=1']);
  for (const name of ['profile', 'count']) {
    const child = await started(box, name, ...underNode(worker(), '0'));
    assert.deepEqual(openToOthers(readdirSync(box.tmp).map((each) => join(box.tmp, each))), []);
    process.kill(-child.pid, 'SIGINT');
    await once(child, 'exit');
    assert.deepEqual(readdirSync(box.tmp), []);
  }
  assert.ok(filesUnder(box.cache).length > 4);
  assert.deepEqual(openToOthers(filesUnder(box.cache)), []);
});

test('damage to any file in the cache changes no answer', (t) => {
  const box = sandbox(t);
  // Only a big module's rewritten form is kept.
  const padding = customSection('padding', Buffer.alloc(300_000));
  const padded = box.write('padded.wasm', Buffer.concat([readFileSync(worker()), padding]));
  function answers() {
    box.ok(['trace', '--deterministic', worker(), '20000']);
    const traced = box.query('steps', '--last=3');
    box.ok(['count', '--deterministic', ...underNode(worker(), '5')]);
    const counted = box.report().total;
    box.ok(['count', '--deterministic', padded, '5']);
    return [traced, counted, box.report().total];
  }
  const right = answers();
  const damages = [
    (bytes) => bytes.subarray(0, bytes.length / 2),
    (bytes) => bytes.fill(0x5a, bytes.length >> 1, bytes.length - (bytes.length >> 2)),
  ];
  for (const damage of damages) {
    for (const path of filesUnder(box.cache)) {
      if (statSync(path).isFile()) writeFileSync(path, damage(readFileSync(path)));
    }
    assert.deepEqual(answers(), right);
  }
});

test('if we are killed, Node runs on and its recording opens', async (t) => {
  const box = sandbox(t);
  const child = await started(box, 'count', ...underNode(worker(), '0'));
  t.after(() => sandbox(t).shell('kill -9 -- "-$1"', `${child.pid}`));
  child.kill('SIGKILL');
  await once(child, 'exit');
  await until(() => hasWork(box));
  assert.equal(box.report().complete, false);
});

test('no link or path takes a guest out of its directory, under any tool', (t) => {
  const box = sandbox(t);
  box.write('shown/a.txt', 'inside');
  const secret = box.write('secret.txt', 'outside');
  symlinkSync('../secret.txt', box.path('shown/relative'));
  symlinkSync(secret, box.path('shown/absolute'));
  const cat = (name, path) =>
    box.run([name, '--dir=shown::/in', compile('engine/guest.c'), 'cat', path]);
  for (const [name] of tools) {
    assert.equal(cat(name, '/in/a.txt').stdout, 'inside');
    for (const path of ['/in/relative', '/in/absolute', '/in/../secret.txt', secret]) {
      assert.equal(cat(name, path).stdout, '', `${name} ${path}`);
    }
  }
});
