// The rounds in which all the cases of one program take turns.
import { mkdirSync, rmSync } from 'node:fs';
import { Sandbox } from '../../tests/support/index.mjs';
import { plain } from './commands.mjs';
import { Run } from './process.mjs';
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
 * @property {string | false} [idle] Why it stays out of the means.
 * @property {string} [error] If set, the rest is not to be used.
 */

/**
 * @typedef {object} Plan
 * @property {number} launches Each has new processes, whose code may lie more or less luckily.
 * @property {number} rounds In each launch. A lap to warm up comes first.
 * @property {number} wholeRounds
 * @property {number} coldRounds
 */

/** For a peer that is tens of times slower than its baseline. It has one launch. */
const SLOW_ROUNDS = 2;

/** One case of one program, with a sandbox, and so a cache, of its own. */
class Subject {
  box = new Sandbox();
  /** @type {Result} */
  result = { laps: [], ratios: [], cold: [], cached: [], figures: {}, warnings: [] };
  /** @type {Run | undefined} */
  run;
  /** Of that run: how many it has, and how many it has done. */
  laps = 0;
  done = 0;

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

  /** Otherwise each run would pay for setting aside, or deleting, the last one's files. */
  #clear() {
    rmSync(this.box.dir, { recursive: true });
    mkdirSync(this.box.dir);
    this.program.prepare?.(this.box);
  }

  /** @param {Mode} mode */
  #argv(mode) {
    this.laps = mode.laps;
    return this.spec.command(this.program, mode) ?? [];
  }

  /** @param {string} stdout */
  #check(stdout) {
    const { box, program, spec, expected } = this;
    // Wrappers such as heaptrack print lines of their own around the program's.
    const output = stdout + (program.written?.(box) ?? '');
    expected.output ??= output;
    if (!output || !(spec.peer ? output.includes(expected.output) : output === expected.output)) {
      throw new Error(`its output differs from the plain run's:\n${output.slice(0, 500)}`);
    }
    if (this.run?.marks !== this.laps + 1) throw new Error(`it did not mark ${this.laps} laps`);
  }

  /** @param {boolean} cold */
  async whole(cold) {
    if (cold) {
      rmSync(this.box.cache, { recursive: true });
      mkdirSync(this.box.cache, { mode: 0o700 });
    }
    const argv = this.#argv({ laps: 1, steady: false });
    this.#clear();
    const start = performance.now();
    this.run = new Run(this.box, argv);
    const stdout = await this.run.finish(this.spec.statuses);
    this.result[cold ? 'cold' : 'cached'].push((performance.now() - start) / 1000);
    await this.run.settle();
    this.#check(stdout);
  }

  /** @param {number} turns Timed laps, which follow one to warm up. */
  async launch(turns) {
    const argv = this.#argv({ laps: turns + 1, steady: true });
    this.#clear();
    this.box.env.WASMSCOPE_BASELINE = 'never';
    this.run = new Run(this.box, argv);
    this.done = 0;
    await this.lap();
  }

  async lap() {
    return /** @type {Run} */ (this.run).advance(++this.done + 1);
  }

  async land() {
    this.#check(await /** @type {Run} */ (this.run).finish(this.spec.statuses));
  }

  /** A tool that left the module alone would look fast, so its report must know of one. */
  checkRecording() {
    const { modules, warnings } = this.box.report();
    if (!modules?.length) throw new Error(`its recording has no module: ${warnings.join('; ')}`);
    this.result.warnings = warnings;
  }

  /**
   * Does a step unless an earlier one failed. One failing case must not cost the others their run.
   * @template T
   * @param {() => T} step
   */
  async attempt(step) {
    if (this.result.error) return undefined;
    try {
      return await step();
    } catch (error) {
      this.result.error = error instanceof Error ? error.message : String(error);
      this.run?.kill();
      return undefined;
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

/**
 * One launch of some subjects and their baseline. All are stopped but the one whose lap it is, and
 * each lap lies between two of the baseline's, so the machine has no time to change its speed.
 * @param {Subject} baseline
 * @param {Subject[]} subjects
 * @param {number} rounds
 */
async function takeTurns(baseline, subjects, rounds) {
  const turns = Array.from({ length: rounds }, (_, round) =>
    shuffled(subjects.filter(({ spec }) => !spec.slow || round < SLOW_ROUNDS)),
  ).flat();
  for (const subject of subjects) {
    await subject.attempt(() => subject.launch(turns.filter((each) => each === subject).length));
  }
  await baseline.attempt(() => baseline.launch(turns.length + 1));
  let before = await baseline.attempt(() => baseline.lap());
  for (const subject of turns) {
    const lap = await subject.attempt(() => subject.lap());
    const after = await baseline.attempt(() => baseline.lap());
    if (lap && before && after) {
      baseline.result.laps.push(after);
      subject.result.laps.push(lap);
      subject.result.ratios.push((2 * lap) / (before + after));
    }
    before = after;
  }
  for (const subject of [baseline, ...subjects]) await subject.attempt(() => subject.land());
}

/**
 * @param {Subject[]} subjects The plain run is first, since its output is the one to match.
 * @param {Plan} plan
 * @param {Program} program
 */
async function wholeCommands(subjects, plan, program) {
  await subjects[0].whole(true);
  const coldRounds = program.large ? Math.min(plan.coldRounds, 1) : plan.coldRounds;
  for (let round = 0; round < coldRounds + plan.wholeRounds; round++) {
    for (const subject of shuffled(round ? subjects : subjects.slice(1))) {
      await subject.attempt(() => subject.whole(round < coldRounds));
    }
  }
}

/** @type {Case} */
export const plainCase = { name: 'plain', command: plain };

/**
 * Runs the cases that apply to a program, and their baselines.
 * @param {Program} program
 * @param {Case[]} cases
 * @param {Plan} plan
 * @returns {Promise<Map<Case, Result>>} With an entry for `plainCase` too.
 */
export async function measureProgram(program, cases, plan) {
  const expected = {};
  const first = new Subject(plainCase, program, expected);
  /** @type {Map<Command, {baseline: Subject, subjects: Subject[]}>} */
  const groups = new Map([[plain, { baseline: first, subjects: [] }]]);
  for (const spec of cases.filter(({ command }) => command(program, { laps: 1, steady: true }))) {
    const command = spec.baseline ?? plain;
    const group = groups.get(command) ?? {
      baseline: new Subject({ name: 'baseline', command, peer: true }, program, expected),
      subjects: [],
    };
    group.subjects.push(new Subject(spec, program, expected));
    groups.set(command, group);
  }
  const all = [...groups.values()].flatMap(({ subjects }) => subjects);
  // Plain Wasmtime then compiles a program once for all that run it.
  for (const { box, spec } of all) if (spec.peer) box.env.XDG_CACHE_HOME = first.box.cache;

  try {
    await wholeCommands([first, ...all.filter(({ spec }) => !spec.peer)], plan, program);
    for (const { baseline, subjects } of groups.values()) {
      for (let launch = 0; launch < plan.launches; launch++) {
        const taking = subjects.filter(({ spec }) => !spec.slow || !launch);
        if (taking.length) await takeTurns(baseline, taking, plan.rounds);
      }
      for (const subject of subjects) await subject.attempt(() => conclude(subject, baseline));
    }
    return new Map([first, ...all].map(({ spec, result }) => [spec, result]));
  } finally {
    for (const { box } of [...all, ...[...groups.values()].map(({ baseline }) => baseline)]) {
      box.remove();
    }
  }
}

/**
 * @param {Subject} subject
 * @param {Subject} baseline
 */
function conclude(subject, baseline) {
  const { box, program, result, spec, laps } = subject;
  if (baseline.result.error) throw new Error(`its baseline failed: ${baseline.result.error}`);
  const addedSeconds = (median(result.ratios) - 1) * median(baseline.result.laps);
  result.figures = spec.figures?.({ box, program, laps, addedSeconds }) ?? {};
  result.idle = spec.idle?.({ box, program, laps, addedSeconds });
  if (!spec.peer) subject.checkRecording();
}
