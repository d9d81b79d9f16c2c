// How time and memory grow with a module that is extreme in one way, at ten times the size.
import { runaway, shapes, passes } from '../../tests/support/big-modules.mjs';
import { cell, cost } from '../lib/cost.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

const tools = [['profile'], ...passes];

/**
 * @param {Sandbox} box
 * @param {string} shape
 * @param {number} size The larger of the two.
 * @param {string[][]} commands They read big.wasm.
 */
function row(box, shape, size, commands) {
  const [small, large] = [size / 10, size].map((n) => {
    box.write('big.wasm', shapes[shape](n));
    return commands.map((args) => cost(box, args));
  });
  return [
    `${size.toLocaleString('en')} ${shape}`,
    ...commands.map((_, i) => cell(small[i], large[i])),
  ];
}

/** Engines load a million functions, and each pass adds a few. */
const sizeOf = (/** @type {string} */ shape, /** @type {boolean} */ quick) =>
  (shape === 'functions' ? 990_000 : 100_000) / (quick ? 100 : 1);

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: 'Scaling of `instrument`: CPU time and memory at a tenth of the size, then at the size',
    async measure({ box, quick }) {
      const commands = passes.map((pass) => [
        'instrument',
        '--tool',
        ...pass,
        'big.wasm',
        '-o',
        'out',
      ]);
      return [
        ['Module', ...passes.map((pass) => pass.join(' '))],
        ...Object.keys(shapes).map((shape) => row(box, shape, sizeOf(shape, quick), commands)),
      ];
    },
  },
  {
    name: 'Scaling of a whole run, with Wasmtime compiling and the summary',
    async measure({ box, quick }) {
      const commands = tools.map((tool) => [
        ...tool,
        ...(tool[0] === 'check' ? ['--allow-unchecked'] : []),
        'big.wasm',
      ]);
      const rows = [
        ['Module', ...tools.map((tool) => tool.join(' '))],
        row(box, 'nested blocks', sizeOf('nested blocks', quick), commands),
        row(box, 'functions', quick ? 1000 : 100_000, commands),
      ];
      box.write('big.wasm', runaway());
      const overflow = (/** @type {string[]} */ tool) =>
        cell(
          ...['4M', '40M'].map((size) =>
            cost(box, [...tool, `--stack-size=${size}`, 'big.wasm'], 134),
          ),
        );
      return [...rows, ['recursion through a stack of 40M', ...tools.map(overflow)]];
    },
  },
];
