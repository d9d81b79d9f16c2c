// `check` tests a loop's bytes before the loop, and shares readings of the shadow. Generated
// functions show that it still counts each bad access, against a model in JavaScript.
import assert from 'node:assert/strict';
import test from 'node:test';
import { compileText, sandbox, tool, wat } from '../support/index.mjs';

const get = (name) => `(local.get $${name})`;
const int = (number) => `(i32.const ${number | 0})`;
const add = (a, b) => `(i32.add ${a} ${b})`;

/** Gives a function that picks one of its arguments, the same ones in every run. */
function picker() {
  let state = 1;
  return (...choices) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return choices[(state >>> 8) % choices.length];
  };
}

/** Each case has a function `$fN`, the code that calls it, and its number of bad accesses. */
const moduleOf = (cases, extra = '') =>
  wat(`(module (memory 64) (global $next (mut i32) ${int(4096)})
    (func $malloc (export "malloc") (param $size i32) (result i32)
      (global.get $next)
      (global.set $next (i32.and ${add('(global.get $next)', add(get('size'), int(7)))} ${int(-8)})))
    (func $block (param i32) (result i32) ;; One that has a red zone before it too.
      (drop (call $malloc ${int(64)})) (call $malloc (local.get 0)))
    (func $free (export "free") (param i32))
    ${extra}
    ${cases.map(({ func }, i) => `(func $f${i} ${func})`).join('\n')}
    (func (export "run") ${cases.map(({ args }, i) => `(call $f${i} ${args})`).join('\n')}))`);

function assertCounts(box, module, cases) {
  assert.equal(box.run(['check', '--leaks=none', '--invoke', 'run', module]).status, 99);
  const counts = cases.map(() => 0);
  for (const { stack, count } of box.report().findings) counts[stack[0].function.slice(1)] += count;
  cases.forEach(({ func, args, bad }, i) => assert.equal(counts[i], bad, `${func}\n${args}`));
  assert.ok(counts.filter((count) => count).length > cases.length / 4);
}

const opposites = { ne: 'eq', lt: 'ge', le: 'gt', gt: 'le', ge: 'lt' };
const holds = {
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
};

/** A loop whose first or last access just fits its block, or just does not. */
function loopCase(pick) {
  const step = pick(1, 2, 3, -1, -2, -3);
  const order = step > 0 ? pick('ne', 'lt', 'le') : pick('ne', 'gt', 'ge');
  const sign = pick('s', 'u');
  const compare = (name) => `i32.${name}${['ne', 'eq'].includes(name) ? '' : `_${sign}`}`;
  // Some counters cross the point where the other kind of comparison would wrap around.
  const first = pick(500, sign === 's' ? -step * 4 : 2 ** 31 - step * 4);
  const limit = first + step * pick(1, 5, 6, 7, 30) + (order === 'ne' ? 0 : pick(-1, 0, 1));
  const scale = pick(1, 4, -1, -4);
  const [bytes, access] = pick(
    [1, (at) => `(drop (i32.load8_u offset=3 ${at}))`],
    [4, (at) => `(i32.store offset=3 ${at} ${int(0)})`],
    [8, (at) => `(drop (f64.load offset=3 ${at}))`],
  );
  const shape = pick('bottom', 'top', 'middle', 'if', 'skip');

  const touched = [];
  const goesOn = (i) => holds[order](i, limit);
  for (let i = first; ;) {
    if (['top', 'if'].includes(shape) && !goesOn(i)) break;
    if (shape !== 'skip' || i & 1) touched.push((i - first) * scale);
    if (shape === 'middle' && !goesOn(i)) break;
    i += step;
    if (['bottom', 'skip'].includes(shape) && !goesOn(i)) break;
  }
  const [low, high] = [Math.min(0, ...touched), Math.max(0, ...touched) + bytes];
  const [under, over] = pick([0, 0], [0, 0], [1, 0], [0, 1]);
  const size = Math.max(high - low - under - over, 1);
  const start = -low - under;

  const touch = access(add(get('p'), `(i32.mul ${get('i')} ${int(scale)})`));
  const advance = `(local.set $i ${add(get('i'), int(step))})`;
  const again = `(${compare(order)} ${get('i')} ${get('limit')})`;
  const leave = `(br_if $out (${compare(opposites[order])} ${get('i')} ${get('limit')}))`;
  const body = {
    bottom: `${touch} ${advance} (br_if $loop ${again})`,
    top: `${leave} ${touch} ${advance} (br $loop)`,
    middle: `${touch} ${leave} ${advance} (br $loop)`,
    if: `(if ${again} (then ${touch} ${advance} (br $loop)))`,
    skip: `(if (i32.and ${get('i')} ${int(1)}) (then ${touch})) ${advance} (br_if $loop ${again})`,
  }[shape];
  return {
    func: `(param $p i32) (param $i i32) (param $limit i32) (block $out (loop $loop ${body}))`,
    args: `${add(`(call $block ${int(size)})`, int(start - 3 - first * scale))}
      ${int(first)} ${int(limit)}`,
    bad: touched.filter((at) => start + at < 0 || start + at + bytes > size).length,
  };
}

test('a counted loop is tested before it starts, and each bad access is still counted', (t) => {
  const box = sandbox(t);
  const pick = picker();
  const cases = Array.from({ length: 600 }, () => loopCase(pick));
  const module = moduleOf(cases);
  assertCounts(box, module, cases);
  box.ok(['instrument', '--tool', 'check', module, '-o', 'checked.wasm']);
  const { stdout } = box.exec(tool('wasm-tools'), ['print', 'checked.wasm']);
  assert.equal(stdout.match(/call \$wasmscope\.check_sweep/g).length, cases.length);
});

test('a loop that only seems counted keeps its checks', (t) => {
  const touch = `(drop (i32.load8_u ${get('p')}))`;
  const by = (name, amount) => `(local.set $${name} ${add(get(name), amount)})`;
  const odd = `(i32.and ${get('i')} ${int(1)})`;
  const next = `${by('i', int(1))} (br_if $loop (i32.lt_u ${get('i')} ${int(10)}))`;
  const cases = [
    // The pointer has a second step, in some rounds.
    [`${touch} (if ${odd} (then ${by('p', int(1))})) ${by('p', int(1))} ${next}`, 3],
    // Its step changes.
    [`${touch} ${by('p', `(i32.shr_u ${get('i')} ${int(1)})`)} ${next}`, 2],
    // The counter does not always move.
    [
      `${touch} ${by('p', int(1))} (br_if $loop (i32.eqz (i32.and ${get('p')} ${int(3)}))) ${next}`,
      3,
    ],
    // The test is not always reached.
    [
      `(block $stay (br_if $stay (i32.lt_u ${get('i')} ${int(12)}))
         (br_if $out (i32.ge_u ${get('i')} ${int(8)})))
       ${touch} ${by('p', int(1))} ${by('i', int(1))} (br $loop)`,
      2,
    ],
    // The counter steps over its limit, and meets it after wrapping around.
    [
      `${touch} ${by('p', int(1))} ${by('i', int(3 << 28))}
       (br_if $loop (i32.ne ${get('i')} ${int(1 << 28)}))`,
      1,
    ],
  ].map(([body, bad]) => ({
    func: `(param $p i32) (local $i i32) (block $out (loop $loop ${body}))`,
    args: `(call $malloc ${int(10)})`,
    bad,
  }));
  assertCounts(sandbox(t), moduleOf(cases), cases);
});

test('a loop that writes constants is reported', (t) => {
  const module = compileText(
    'fill.c',
    `static const int table[64] = {1};
     int *volatile target = (int *)table;
     volatile int count = 64;
     int main(void) { int *p = target; for (int i = 0, n = count; i < n; i++) p[i] = i; }`,
    { flags: ['-g', '-O2'] },
  );
  const box = sandbox(t);
  assert.equal(box.run(['check', module]).status, 99);
  assert.deepEqual(
    box.report().findings.map(({ kind, count }) => [kind, count]),
    [['write-to-constant', 64]],
  );
});

test('a bad access in a block does not hide the same one after it', (t) => {
  const touch = `(drop (i32.load8_u offset=10 ${get('p')}))`;
  const func = `(param $p i32) (block ${touch} (br_if 0 ${get('p')})) ${touch}`;
  const cases = [{ func, args: `(call $malloc ${int(10)})`, bad: 2 }];
  assertCounts(sandbox(t), moduleOf(cases), cases);
});

const SIZE = 36;

/**
 * Accesses through one pointer, among branches, loops and calls that may free its block. Each has a
 * byte of its own. A statement is its text and its model, which gives true if it leaves its block.
 */
function pathCase(pick) {
  const offsets = Array.from({ length: 50 }, (_, i) => i);
  let loops = 0;
  const access = () => {
    const [offset] = offsets.splice(offsets.indexOf(pick(...offsets)), 1);
    return [
      pick(
        `(drop (i32.load8_u offset=${offset} ${get('p')}))`,
        `(i32.store8 offset=${offset} ${get('p')} ${int(0)})`,
      ),
      (s) => void (s.bad += offset >= SIZE || s.freed[s.p] ? 1 : 0),
    ];
  };
  const free = (s) => void (s.freed[0] = true);
  const flag = () => pick(['no', false], ['yes', true]);
  const list = (depth, inBlock) => {
    const parts = Array.from({ length: pick(2, 3, 4) }, () => statement(depth, inBlock));
    return [parts.map(([text]) => text).join(' '), (s) => parts.some(([, run]) => run(s))];
  };
  const leaves = {
    access,
    idle: () => ['(call $idle)', () => false],
    free: () => [`(call $release ${get('first')})`, free],
    swap: () => [`(local.set $p ${get('second')})`, (s) => void (s.p = 1)],
    leave: ([name, value] = flag()) => [`(br_if $block ${get(name)})`, () => value],
  };
  const nodes = {
    if(depth, inBlock) {
      const [[name, value], a, b] = [flag(), list(depth, inBlock), list(depth, inBlock)];
      const otherwise = pick(true, false);
      return [
        `(if ${get(name)} (then ${a[0]}) ${otherwise ? `(else ${b[0]})` : ''})`,
        (s) => (value ? a[1](s) : otherwise && b[1](s)),
      ];
    },
    block(depth) {
      const [text, run] = list(depth, true);
      return [`(block $block ${text})`, (s) => void run(s)];
    },
    loop(depth, inBlock) {
      const [turn, [text, run]] = [`t${loops++}`, list(depth, inBlock)];
      return [
        `(local.set $${turn} ${int(0)})
         (loop ${text} (br_if 0 (local.tee $${turn} (i32.eqz ${get(turn)}))))`,
        (s) => run(s) || run(s),
      ];
    },
    try: () => [
      `(block $caught (try_table (catch_all $caught) (call $fail ${get('first')}) (return)))`,
      free,
    ],
  };
  function statement(depth, inBlock) {
    const name = pick(
      ...Array(offsets.length ? 12 : 0).fill('access'),
      ...['idle', pick('free', 'swap', 'try'), inBlock ? 'leave' : 'idle'],
      ...(depth ? ['if', 'if', 'if', 'block', 'block', 'loop', 'loop'] : []),
    );
    return name in leaves ? leaves[name]() : nodes[name](depth - 1, inBlock);
  }
  const [first, [text, run]] = [access(), list(3, false)];
  const state = { bad: 0, p: 0, freed: [false, false] };
  first[1](state);
  run(state);
  const turns = Array.from({ length: loops }, (_, i) => `(local $t${i} i32)`).join(' ');
  return {
    func: `(param $first i32) (param $second i32) (param $no i32) (param $yes i32) (local $p i32)
      ${turns} (local.set $p ${get('first')}) ${first[0]} ${text}`,
    args: `(call $malloc ${int(SIZE)}) (call $malloc ${int(SIZE)}) ${int(0)} ${int(1)}`,
    bad: state.bad,
  };
}

test('accesses that share a reading of the shadow see each free between them', (t) => {
  const pick = picker();
  const cases = Array.from({ length: 400 }, () => pathCase(pick));
  const helpers = `(tag $error) (func $idle) (global $released (mut i32) ${int(0)})
    (func $release (param i32)
      (if (i32.ne (local.get 0) (global.get $released)) (then (call $free (local.get 0))))
      (global.set $released (local.get 0)))
    (func $fail (param i32) (call $release (local.get 0)) (throw $error))`;
  assertCounts(sandbox(t), moduleOf(cases, helpers), cases);
});

const kindsOf = (box) => box.report().findings.map(({ kind }) => kind);

test('a shared test reports no access before its turn', (t) => {
  const box = sandbox(t);
  const load = (pointer, offset) => `(drop (i32.load offset=${offset} ${get(pointer)}))`;
  const around = (between) =>
    moduleOf([
      {
        func: `(param $p i32) (param $q i32) (call $free ${get('q')})
          ${load('p', 0)} ${between} ${load('p', 16)}`,
        args: `(call $block ${int(16)}) (call $block ${int(16)})`,
      },
    ]);
  const check = (...args) => box.run(['check', '--leaks=none', '--invoke', 'run', ...args]).status;
  assert.equal(check('--halt', around(load('q', 0))), 99);
  assert.deepEqual(kindsOf(box), ['use-after-free']);
  assert.equal(check('--halt', around(`(memory.fill ${get('q')} ${int(0)} ${int(4)})`)), 99);
  assert.deepEqual(kindsOf(box), ['use-after-free']);
  assert.equal(check(around(`(drop (i32.div_s ${int(1)} ${int(0)}))`)), 134);
  assert.deepEqual(kindsOf(box), []);
});

test('a shared test sees a store to a constant that is not its first store', (t) => {
  const module = compileText(
    'edge.c',
    `const char text[64] = "constant";
     char data[8] = "data";
     volatile char *volatile last = (char *)text + 63, *volatile after = data;
     int main(void) { volatile char *p = last + 20; p[0] = p[0]; p[-40] = 1; return !after; }`,
    { flags: ['-g', '-O2'] },
  );
  const box = sandbox(t);
  assert.equal(box.run(['check', module]).status, 99);
  assert.deepEqual(kindsOf(box), ['write-to-constant']);
});
