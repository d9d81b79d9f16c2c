import { compile, needs, tool, wasmscopeBin } from '../../tests/support/index.mjs';
import { binaryen, wasmscope } from '../lib/commands.mjs';
import { timed } from '../lib/process.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

/** @param {number} value */
const rounded = (value) => `${Number(value.toPrecision(3))}`;

/**
 * Decodes the sandbox's recording, of which this must be the first `report`: later ones are cached.
 * @param {Sandbox} box
 */
function decode(box) {
  const start = performance.now();
  const { total, sequences } = JSON.parse(box.ok(['report', '--json', '--top=1']).stdout);
  const seconds = (performance.now() - start) / 1000;
  let bytes = 0;
  for (const { end, log_bytes } of sequences) {
    if (end !== 'finished') throw new Error(`a trace ends as ${end}`);
    bytes += log_bytes;
  }
  return { steps: total, bytes, seconds };
}

/** @type {import('../lib/commands.mjs').Case[]} */
export default [
  {
    name: 'trace',
    target: 'embedded 1.3x and 0.01 byte a step; Node 4x and 0.25',
    command: wasmscope('trace'),
    figures({ box }) {
      const { steps, bytes, seconds } = decode(box);
      return {
        'bytes per 1,000 steps': (1000 * bytes) / steps,
        'million steps decoded per second': steps / seconds / 1e6,
      };
    },
  },
  {
    name: 'Binaryen --instrument-memory',
    peer: true,
    slow: true,
    command: binaryen(
      ['--instrument-memory'],
      `(name) => {
        const log = new Float64Array(1 << 16);
        let at = 0;
        return name.endsWith('_ptr')
          ? (id, bytes, offset, pointer) => (log[at++ & 0xffff] = pointer + offset, pointer)
          : (id, value) => (log[at++ & 0xffff] = Number(value), value);
      }`,
    ),
  },
];

/**
 * A module that wasm-interp can run too: it has no imports, and exports only `run`.
 * @param {number} rounds Each is some 1.1 million steps.
 */
const sieve = (rounds) =>
  compile(`${import.meta.dirname}/../workloads/sieve.c`, {
    target: 'bare',
    flags: ['-O2', '-fno-builtin', `-DROUNDS=${rounds}`],
  });

/**
 * @param {Sandbox} box
 * @param {string} module
 */
async function record(box, module) {
  const command = [wasmscopeBin, 'trace', '--quiet', '--invoke', 'run', module];
  await timed(box, command);
  return (await timed(box, command)).wall;
}

/**
 * @param {Sandbox} box
 * @param {boolean} quick
 */
async function besideInterpreter(box, quick) {
  const interpret = [tool('wasm-interp'), '--run-all-exports'];
  const long = sieve(quick ? 20 : 200);
  const recording = await record(box, long);
  const { steps, bytes, seconds } = decode(box);
  const plain = await timed(box, [...interpret, long]);

  const short = sieve(1);
  await record(box, short);
  const shortSteps = decode(box).steps;
  const piped = (/** @type {string[]} */ command) =>
    timed(box, ['sh', '-c', '"$@" | wc -c', 'sh', ...command]);
  const theirs = await piped([...interpret, '--trace', short]);
  const rows = await piped([wasmscopeBin, 'export', '--format=jsonl']);
  return [
    ['', 'Million steps a second', 'Bytes a step'],
    ['trace, the whole command', rounded(steps / recording / 1e6), rounded(bytes / steps)],
    ['decoding it (target: 100)', rounded(steps / seconds / 1e6), ''],
    ['wasm-interp, not tracing', rounded(steps / plain.wall / 1e6), ''],
    ...Object.entries({ 'export --format jsonl': rows, 'wasm-interp --trace': theirs }).map(
      ([name, { wall, stdout }]) => [
        name,
        rounded(shortSteps / wall / 1e6),
        rounded(Number(stdout) / shortSteps),
      ],
    ),
  ];
}

/**
 * @param {Sandbox} box
 * @param {boolean} quick
 */
async function longRun(box, quick) {
  const module = sieve(quick ? 50 : 1000);
  const commands = {
    trace: ['trace', '--quiet', '--invoke', 'run', module],
    'steps --last 100, which builds the index': ['query', 'steps', '--last=100'],
    'steps --last 100, again': ['query', 'steps', '--last=100'],
    'steps 0..100': ['query', 'steps', '0..100'],
    'state end': ['query', 'state', 'end'],
    report: ['report'],
    'report, again': ['report'],
  };
  const rows = [];
  for (const [name, args] of Object.entries(commands)) {
    const measured = ['/usr/bin/time', '-f', '%M', '-o', 'peak', wasmscopeBin, ...args];
    const { wall } = await timed(box, measured);
    rows.push([name, rounded(wall), rounded(Number(box.read('peak')) / 1024)]);
  }
  return [[`${box.report().total.toLocaleString('en')} steps`, 'Seconds', 'Peak MiB'], ...rows];
}

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  { name: 'A long trace', measure: ({ box, quick }) => longRun(box, quick) },
  {
    name: 'Tracing, beside wasm-interp',
    measure: async ({ box, quick }) =>
      needs('wasm-interp').skip ? [['wasm-interp is missing']] : besideInterpreter(box, quick),
  },
];
