// Random modules that run long and never trap, with every numeric, vector and memory instruction.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './paths.mjs';

/** @type {Record<string, string>} By the letters of a signature in opcodes.def. */
const types = { i: 'i32', l: 'i64', f: 'f32', d: 'f64', v: 'v128' };
const letters = Object.keys(types);
const floats = '0 -0 1 -1.5 0.5 2.5 inf -inf nan -nan:0x123 3e9 -3e9 1e19 1e-40'.split(' ');

/** @param {string[]} features */
function instructions(features) {
  const table = readFileSync(join(root, 'src/wasm/opcodes.def'), 'utf8');
  const row =
    /^WS_OP\(\w+, "(\S+)", \w+, \w+, (NONE|LANE|MEMARG\w*), "([ailfdv]+):([ilfdv]?)", \w+, (\d+), (.*), (\w+)\)/gm;
  return [...table.matchAll(row)]
    .map(([, text, imm, inputs, output, bytes, flags, feature]) => {
      const traps = flags.includes('TRAPS') && !/^MEMARG/.test(imm);
      return { text, imm, inputs: [...inputs], output, bytes: Number(bytes), traps, feature };
    })
    .filter(({ text, feature }) => features.includes(feature) && !/wait|notify/.test(text))
    .filter(({ text, traps }) => !traps || /div|rem/.test(text));
}

/**
 * The text of a module that exports `run`.
 * @param {number} seed
 * @param {string[]} features As opcodes.def names them.
 * @param {RegExp} without Instructions to leave out.
 */
export function randomModule(
  seed,
  features = ['CORE', 'SIMD', 'RELAXED_SIMD', 'THREADS'],
  without = /^$/,
) {
  const all = instructions(features).filter(({ text }) => !without.test(text));
  let state = BigInt(seed);
  const next = () => (state = BigInt.asUintN(64, state * 6364136223846793005n + 1n));
  const below = (/** @type {number} */ n) => Number(next() >> 33n) % n;
  /** @type {<T>(items: T[]) => T} */
  const pick = (items) => items[below(items.length)];
  const integer = (/** @type {number} */ bits) =>
    pick([0n, 1n, -1n, 1n << BigInt(bits - 1), BigInt(below(70)), next() >> BigInt(64 - bits)]);

  /** @param {string} letter */
  function constant(letter) {
    if (letter === 'i' || letter === 'l') {
      return `(${types[letter]}.const ${integer(letter === 'i' ? 32 : 64)})`;
    }
    if (letter !== 'v') return `(${types[letter]}.const ${pick(floats)})`;
    return below(2)
      ? `(v128.const i64x2 ${integer(64)} ${next()})`
      : `(v128.const f32x4 ${[0, 1, 2, 3].map(() => pick(floats)).join(' ')})`;
  }

  /** @type {(op: (typeof all)[0], depth: number) => string} */
  function apply({ text, imm, inputs, bytes, traps }, depth) {
    const operands = inputs.map((letter) =>
      letter === 'a'
        ? `(i32.and ${value('i', depth)} (i32.const ${text.includes('atomic') ? 0x38 : 0x3f}))`
        : value(letter, depth),
    );
    if (traps) {
      const type = text.slice(0, 3);
      operands[1] = `(${type}.or (${type}.shr_u ${operands[1]} (${type}.const 1)) (${type}.const 1))`;
    }
    const offset = imm.startsWith('MEMARG') ? ` offset=${8 * below(3)}` : '';
    return `(${text}${offset}${imm.endsWith('LANE') ? ` ${below(16 / bytes)}` : ''} ${operands.join(' ')})`;
  }

  /** @type {(letter: string, depth: number) => string} */
  function value(letter, depth) {
    const type = types[letter];
    const inner = (wanted = letter) => value(wanted, depth - 1);
    if (depth <= 0) {
      return pick([constant(letter), `(local.get $${letter})`, `(global.get $${letter})`]);
    }
    switch (below(16)) {
      case 0:
        return `(if (result ${type}) ${inner('i')} (then ${inner()}) (else ${inner()}))`;
      case 1:
        return `(select ${inner()} ${inner()} ${inner('i')})`;
      case 2:
        return `(block (result ${type}) ${inner('l')} (br_if 0 ${inner()} ${inner('i')}) drop drop ${inner()})`;
      case 3:
        return `(block (result ${type}) (drop (block (result ${type}) (br_table 0 1 0 ${inner()} ${inner('i')}))) ${inner()})`;
      case 4:
        return `(call $pass_${letter} ${inner('d')} ${inner()})`;
      case 5:
        return `(local.tee $${letter} ${inner()})`;
      default:
        return apply(pick(all.filter(({ output }) => output === letter)), depth - 1);
    }
  }

  function statement() {
    const letter = pick(letters);
    const small = () => `(i32.and ${value('i', 1)} (i32.const 31))`;
    return pick([
      () => `(${pick(['local', 'global'])}.set $${letter} ${value(letter, 4)})`,
      () => `(local.set $${letter} ${value(letter, 4)})`,
      () => apply(pick(all.filter(({ output }) => !output)), 3),
      () => `(memory.${pick(['copy', 'fill'])} ${small()} ${small()} ${small()})`,
    ])();
  }

  const each = (/** @type {(letter: string) => string} */ text) => letters.map(text).join('\n');
  return `(module (memory (export "memory") 1)
    ${each((x) => `(global $${x} (mut ${types[x]}) ${constant(x)})`)}
    ${each((x) => `(func $pass_${x} (param f64 ${types[x]}) (result ${types[x]}) (local.get 1))`)}
    (func (export "run") (local $laps i32) ${each((x) => `(local $${x} ${types[x]})`)}
      (loop ${Array.from({ length: 120 }, statement).join('\n')}
        (br_if 0 (i32.lt_u (local.tee $laps (i32.add (local.get $laps) (i32.const 1))) (i32.const 5))))))`;
}
