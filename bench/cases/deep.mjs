// `check --deep` beside the native tools: what each finds, and what it costs.
import { basename, join } from 'node:path';
import { checkFault, faults, flagsFor } from '../../tests/support/deep-faults.mjs';
import { compile, tool, wasmscopeBin } from '../../tests/support/index.mjs';
import { timed } from '../lib/process.mjs';
import { programs } from '../lib/programs.mjs';
import { median } from '../lib/stats.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */
/** @import {Fault} from '../../tests/support/deep-faults.mjs' */
/** @import {Table} from '../lib/commands.mjs' */

/** @type {Record<string, RegExp>} What a native tool may say of each kind. */
const wordsFor = {
  'heap-overflow': /heap-buffer-overflow|Invalid (read|write)/,
  'use-after-free': /heap-use-after-free|Invalid (read|write)/,
  'double-free': /double-free|Invalid free/,
  'invalid-free': /not malloc|Invalid free/,
  'mismatched-free': /-mismatch|Mismatched/,
  leak: /Direct leak|definitely lost/,
  'stack-buffer-overflow': /stack-buffer-(over|under)flow|unknown-crash|Invalid (read|write)/,
  'global-buffer-overflow': /global-buffer-overflow|Invalid (read|write)/,
  'use-after-return': /stack-use-after-return|Invalid (read|write)/,
  'use-after-scope': /stack-use-after-scope|Invalid (read|write)/,
  uninitialised: /uninitiali[sz]ed/i,
};

const memcheck = () => [tool('valgrind'), '-q', '--track-origins=yes'];

/**
 * This Valgrind cannot read clang's DWARF 5.
 * @param {string} source
 * @param {number} level
 * @param {string} [sanitizer]
 */
function native(source, level, sanitizer) {
  const own = source.endsWith('.rs')
    ? ['-Cforce-frame-pointers=yes', ...(sanitizer ? [`-Zsanitizer=${sanitizer}`] : [])]
    : ['-gdwarf-4', '-fno-omit-frame-pointer', ...(sanitizer ? [`-fsanitize=${sanitizer}`] : [])];
  const flags = [...flagsFor(source, level), ...own];
  return compile(source, { target: 'native', flags, env: { RUSTC_BOOTSTRAP: '1' } });
}

/** @type {Record<string, (source: string, level: number) => string[]>} */
const peers = {
  ASan: (source, level) => [native(source, level, 'address')],
  // For Rust it needs a standard library that is built with it, so it is not run.
  MSan: (source, level) => (source.endsWith('.rs') ? ['true'] : [native(source, level, 'memory')]),
  Valgrind: (source, level) => [...memcheck(), '--leak-check=full', native(source, level)],
};

/**
 * Whether some report has the fault's kind, and its line in any frame.
 * @param {Sandbox} box
 * @param {string[]} command
 * @param {Fault} fault
 */
function peerFinds(box, [command, ...args], { source, name, kind, line }) {
  const symbolizer = tool('llvm-symbolizer');
  const env = {
    ASAN_OPTIONS: 'detect_stack_use_after_return=1',
    ASAN_SYMBOLIZER_PATH: symbolizer,
    MSAN_SYMBOLIZER_PATH: symbolizer,
  };
  const place = new RegExp(`${basename(source)}:${line}\\b`);
  const reports = box.exec(command, [...args, name], { env }).stderr.split(/^(?:==\d+== )?$/m);
  return reports.some((text) => wordsFor[kind].test(text) && place.test(text));
}

/**
 * @param {Sandbox} box
 * @param {number} level
 */
function findAll(box, level) {
  const sources = [...new Set(faults.map(({ source }) => source))];
  const theirs = Object.values(peers).map((command) => {
    const commands = new Map(sources.map((source) => [source, command(source, level)]));
    return faults.filter((fault) => peerFinds(box, commands.get(fault.source) ?? [], fault));
  });
  return [faults.filter((fault) => checkFault(box, fault, level).found), ...theirs];
}

const ROUNDS = 3;
const LAPS = 2;
const peak = ['/usr/bin/time', '-q', '-f%M', '-opeak'];

/**
 * In MB: the peak of the last command, and the size of its guest's memory.
 * @param {Sandbox} box
 */
const memoryOf = (box) =>
  [Number(box.read('peak')) / 1024, box.report().heap.memory_bytes / 2 ** 20].map((size) =>
    size.toFixed(0),
  );

/** @type {Table[]} */
export const tables = [
  {
    name: 'deep: faults found, at -O0 / -O2',
    async measure({ box }) {
      const [low, high] = [0, 2].map((level) => findAll(box, level));
      /** @type {(title: string, wanted: (fault: Fault) => boolean) => string[]} */
      const row = (title, wanted) => [
        title,
        `${faults.filter(wanted).length}`,
        ...low.map(
          (found, i) => `${found.filter(wanted).length} / ${high[i].filter(wanted).length}`,
        ),
      ];
      return [
        ['kind', 'faults', 'check --deep', ...Object.keys(peers)],
        ...Object.keys(wordsFor).map((kind) => row(kind, (fault) => fault.kind === kind)),
        row('all', () => true),
      ];
    },
  },
  {
    name: `deep: the whole command for ${LAPS} laps, against Memcheck with origins`,
    async measure({ box }) {
      const rows = [
        ['program', 'check --deep (s)', 'Memcheck (s)', 'ratio', 'peak (MB)', 'guest (MB)'],
      ];
      for (const { name, build, module, args } of programs) {
        if (!build) continue;
        const built = build({ target: 'native', flags: ['-gdwarf-4', '-O2'] });
        const commands = [
          [...peak, wasmscopeBin, 'check', '--deep', module()],
          [...memcheck(), built],
        ];
        /** @type {number[][]} */
        const times = [[], []];
        for (let round = 0; round < ROUNDS; round++) {
          for (const [i, command] of commands.entries()) {
            times[i].push((await timed(box, [...command, ...args(LAPS)])).wall);
          }
        }
        const [ours, theirs] = times.map(median);
        rows.push([
          name,
          ...[ours, theirs, ours / theirs].map((n) => n.toFixed(2)),
          ...memoryOf(box),
        ]);
      }
      return rows;
    },
  },
  {
    name: 'deep: peak memory with 8 million live blocks',
    async measure({ box }) {
      const module = compile(join(import.meta.dirname, '../workloads/blocks.c'));
      await timed(box, [...peak, wasmscopeBin, 'check', '--deep', module]);
      return [['peak (MB)', 'guest (MB)'], memoryOf(box)];
    },
  },
];
