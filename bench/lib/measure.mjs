// Timing commands, and the rounds in which all the cases of one program take turns.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { Sandbox, childEnv } from '../../tests/support/index.mjs';
import { plain } from './commands.mjs';
import { median } from './stats.mjs';

/** @import {Case, Command, Mode} from './commands.mjs' */
/** @import {Program} from './programs.mjs' */

/**
 * One case on one program. Times are in seconds, and lists have one entry a round.
 * @typedef {object} Result
 * @property {number[]} laps
 * @property {number[]} ratios
 * @property {number[]} cold
 * @property {number[]} cached
 * @property {Record<string, number>} figures
 * @property {string[]} warnings From the recording's report.
 * @property {string} [error] If set, the rest is not to be used.
 */

/**
 * @typedef {object} Plan
 * @property {number} rounds
 * @property {number} wholeRounds
 * @property {number} coldRounds
 * @property {number} laps Timed ones; a lap to warm up comes first.
 */

const HANG_MS = 20 * 60_000;
const seconds = () => performance.now() / 1000;

/**
 * Runs a command in a sandbox. Gives its wall time, and the times between its `@lap` marks as they
 * arrive here, so that every engine and tool is timed by one clock that it cannot affect.
 * @param {Sandbox} box
 * @param {string[]} argv
 * @param {number[]} [statuses] Any other exit status throws.
 */
export async function timed(box, [command, ...args], statuses = [0]) {
  const start = seconds();
  const child = spawn(command, args, {
    cwd: box.dir,
    env: childEnv(box.env),
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: HANG_MS,
  });
  /** @type {number[]} */
  const marks = [];
  let stdout = '';
  let stderr = '';
  let line = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => {
    const now = seconds();
    const lines = (line + text).split('\n');
    line = lines.pop() ?? '';
    for (const each of lines) if (each === '@lap') marks.push(now);
    stderr = (stderr + text).slice(-2000);
  });
  const [status, signal] = await once(child, 'close');
  const wall = seconds() - start;
  if (!statuses.includes(status)) {
    throw new Error(`${command} ended with ${signal ?? `status ${status}`}\n${stderr}`);
  }
  return { wall, laps: marks.slice(1).map((mark, i) => mark - marks[i]), stdout };
}

/** One case of one program, with a sandbox, and so a cache, of its own. */
class Subject {
  box = new Sandbox();
  /** @type {Result} */
  result = { laps: [], ratios: [], cold: [], cached: [], figures: {}, warnings: [] };

  /**
   * @param {Case} spec
   * @param {Program} program
   * @param {{output?: string}} expected Shared by all the cases of the program.
   */
  constructor(spec, program, expected) {
    this.spec = spec;
    this.program = program;
    this.expected = expected;
  }

  /**
   * Runs once and checks the output.
   * @param {Mode} mode
   */
  async run(mode) {
    const { box, program, spec, expected } = this;
    const argv = spec.command(program, mode) ?? [];
    // Otherwise each run would pay for setting aside, or deleting, the last one's files.
    rmSync(box.dir, { recursive: true });
    mkdirSync(box.dir);
    program.prepare?.(box);
    const run = await timed(box, argv, spec.statuses);
    // Wrappers such as heaptrack print lines of their own around the program's.
    const output = run.stdout + (program.written?.(box) ?? '');
    expected.output ??= output;
    if (!output || !(spec.peer ? output.includes(expected.output) : output === expected.output)) {
      throw new Error(`its output differs from the plain run's:\n${output.slice(0, 500)}`);
    }
    if (run.laps.length !== mode.laps) {
      throw new Error(`${run.laps.length} laps were marked, not ${mode.laps}`);
    }
    return run;
  }

  /** @param {boolean} cold */
  async whole(cold) {
    if (cold) {
      rmSync(this.box.cache, { recursive: true });
      mkdirSync(this.box.cache, { mode: 0o700 });
    }
    const { wall } = await this.run({ laps: 1, steady: false });
    this.result[cold ? 'cold' : 'cached'].push(wall);
  }

  /** @param {number} count */
  async steady(count) {
    const { laps } = await this.run({ laps: count, steady: true });
    this.result.laps.push(median(count > 1 ? laps.slice(1) : laps));
  }

  /** A tool that left the module alone would look fast, so its report must know of one. */
  checkRecording() {
    const { modules, warnings } = this.box.report();
    if (!modules?.length) throw new Error(`its recording has no module: ${warnings.join('; ')}`);
    this.result.warnings = warnings;
  }

  /**
   * Does a step unless an earlier one failed. One failing case must not cost the others their run.
   * @param {() => unknown} step
   */
  async attempt(step) {
    if (this.result.error) return;
    try {
      await step();
    } catch (error) {
      this.result.error = error instanceof Error ? error.message : String(error);
    }
  }
}

/**
 * @template T
 * @param {T[]} items
 */
function shuffled(items) {
  return items
    .map((item) => ({ item, order: Math.random() }))
    .sort((a, b) => a.order - b.order)
    .map(({ item }) => item);
}

/** @type {Case} */
export const plainCase = { name: 'plain', command: plain };

/**
 * Runs the cases that apply to a program, and their baselines, in shuffled turns.
 * @param {Program} program
 * @param {Case[]} cases
 * @param {Plan} plan
 * @returns {Promise<Map<Case, Result>>} With an entry for `plainCase` too.
 */
export async function measureProgram(program, cases, plan) {
  const expected = {};
  const laps = program.large ? 1 : plan.laps + 1;
  const first = new Subject(plainCase, program, expected);
  /** @type {Map<Command, Subject>} */
  const baselines = new Map([[plain, first]]);
  /** @type {Map<Subject, Subject>} Each case's baseline. */
  const pairs = new Map();
  for (const spec of cases.filter(({ command }) => command(program, { laps, steady: true }))) {
    const command = spec.baseline ?? plain;
    const baseline =
      baselines.get(command) ??
      new Subject({ name: 'baseline', command, peer: true }, program, expected);
    baselines.set(command, baseline);
    pairs.set(new Subject(spec, program, expected), baseline);
  }
  const subjects = [...baselines.values(), ...pairs.keys()];
  const ours = subjects.filter(({ spec }) => !spec.peer);

  try {
    // The plain run goes first, since its output is the one to match.
    await first.whole(true);
    const coldRounds = program.large ? 1 : plan.coldRounds;
    for (let round = 0; round < coldRounds + plan.wholeRounds; round++) {
      for (const subject of shuffled(round ? ours : ours.slice(1))) {
        await subject.attempt(() => subject.whole(round < coldRounds));
      }
    }
    for (let round = 0; round < plan.rounds; round++) {
      for (const subject of shuffled(subjects)) await subject.attempt(() => subject.steady(laps));
    }
    for (const [subject, baseline] of pairs) {
      await subject.attempt(() => conclude(subject, baseline.result, laps));
    }
    return new Map([first, ...pairs.keys()].map(({ spec, result }) => [spec, result]));
  } finally {
    for (const { box } of subjects) box.remove();
  }
}

/**
 * @param {Subject} subject
 * @param {Result} baseline
 * @param {number} laps
 */
function conclude(subject, baseline, laps) {
  const { box, program, result, spec } = subject;
  if (baseline.error) throw new Error(`its baseline failed: ${baseline.error}`);
  if (!spec.peer) subject.checkRecording();
  result.ratios = result.laps.map((lap, round) => lap / baseline.laps[round]);
  const times = { lapSeconds: median(result.laps), baselineLapSeconds: median(baseline.laps) };
  result.figures = spec.figures?.({ box, program, laps, ...times }) ?? {};
}
