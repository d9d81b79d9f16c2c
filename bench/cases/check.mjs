import { needs } from '../../tests/support/index.mjs';
import { binaryen, native, plain, wasmscope } from '../lib/commands.mjs';
import { timed } from '../lib/process.mjs';
import { programs } from '../lib/programs.mjs';

/** @import {Case, Command, Table} from '../lib/commands.mjs' */

/**
 * An Emscripten build under Node, where we have the source.
 * @param {string[]} flags
 * @returns {Command}
 */
function emscripten(...flags) {
  const link = ['-sALLOW_MEMORY_GROWTH', '-sINITIAL_MEMORY=320MB', '-sSTACK_SIZE=1MB'];
  return ({ build, args }, { laps }) =>
    build && !needs('emcc').skip
      ? [
          process.execPath,
          '--no-liftoff',
          build({ target: 'emscripten', flags: ['-O2', ...flags], link }),
          ...args(laps),
        ]
      : undefined;
}

// It calls a function for the address of the heap's top. Ours names a word that allows all.
const safeHeap = binaryen(
  ['--safe-heap'],
  '() => () => {}',
  String.raw`(func (export "emscripten_get_sbrk_ptr") (result i32) i32.const 8)
        (data (i32.const 8) "\ff\ff\ff\ff")`,
);
const check = wasmscope('check', '--allow-unchecked');
const plainEmscripten = emscripten();
/** @type {Command} It takes a JavaScript stack at each malloc, so a lap of churn would take minutes. */
const asan = (program, mode) =>
  program.name === 'churn' ? undefined : emscripten('-fsanitize=address')(program, mode);
/** @type {Command} Its search for leaks comes after the last lap, and would fail the run. */
const nativeAsan = ({ build, args }, { laps }) =>
  build && [
    'env',
    'ASAN_OPTIONS=detect_leaks=0',
    build({ target: 'native', flags: ['-gdwarf-4', '-O2', '-fsanitize=address'] }),
    ...args(laps),
  ];

/** @type {Case[]} */
export default [
  {
    name: 'check',
    target: '1.9x',
    command: check,
    // Yosys leaks, which is a finding.
    statuses: [0, 99],
    idle: ({ box }) => !box.report().heap_checked && 'its heap is not checked',
  },
  { name: 'ASan, native', peer: true, baseline: native, command: nativeAsan },
  {
    name: 'Binaryen --safe-heap',
    peer: true,
    // The pass crashes on sha256, whose start function calls an import.
    command: (program, mode) => (program.name === 'sha256' ? undefined : safeHeap(program, mode)),
  },
  { name: "Emscripten's ASan", peer: true, slow: true, baseline: plainEmscripten, command: asan },
];

/** @type {Table[]} */
export const tables = [
  {
    name: 'check and heap: peak resident memory (MB), with a warm cache',
    async measure({ box }) {
      const columns = {
        plain,
        heap: wasmscope('heap'),
        check,
        Emscripten: plainEmscripten,
        'its ASan': asan,
      };
      const rows = [['program', ...Object.keys(columns)]];
      for (const program of programs.filter(({ skip, large }) => !skip && !large)) {
        const row = [program.name];
        for (const command of Object.values(columns)) {
          const argv = command(program, { laps: 1, steady: true });
          for (let run = 0; argv && run < 2; run++) {
            await timed(box, ['/usr/bin/time', '-q', '-f%M', '-opeak', ...argv], [0, 99]);
          }
          row.push(argv ? (Number(box.read('peak')) / 1024).toFixed(0) : '');
        }
        rows.push(row);
      }
      return rows;
    },
  },
];
