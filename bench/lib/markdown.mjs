// The results, as Markdown tables.
import { plainCase } from './measure.mjs';
import { geometricMean, median, rounded, withSpread } from './stats.mjs';

/** @import {Case} from './commands.mjs' */
/** @import {Result} from './measure.mjs' */
/** @import {Program} from './programs.mjs' */
/** @typedef {Map<Program, Map<Case, Result>>} Results */

/**
 * @param {string} title
 * @param {string[][]} rows The first is the heading.
 */
export function table(title, rows) {
  const widths = rows[0].map((_, i) => Math.max(3, ...rows.map((row) => row[i].length)));
  const line = (/** @type {string[]} */ cells) =>
    `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(' | ')} |\n`;
  const rule = widths.map((width) => '-'.repeat(width));
  return `## ${title}\n\n${[rows[0], rule, ...rows.slice(1)].map(line).join('')}`;
}

/**
 * The geometric mean over the real programs, taken round by round so that it has a spread too.
 * @param {[Program, Result][]} runs
 */
function mean(runs) {
  if (!runs.length) return '';
  if (runs.some(([, { error }]) => error)) return 'FAILED';
  const rounds = runs[0][1].ratios.map((_, round) =>
    geometricMean(runs.map(([, { ratios }]) => ratios[round])),
  );
  return withSpread(rounds, 'x');
}

/**
 * @param {Case} spec
 * @param {Results} results
 */
function summaryRow(spec, results) {
  /** @type {[Program, Result][]} */
  const runs = [];
  for (const [program, byCase] of results) {
    const result = byCase.get(spec);
    if (result && !result.idle && !program.extreme) runs.push([program, result]);
  }
  const [worst] = runs
    .filter(([, { error }]) => !error)
    .map(([{ name }, { ratios }]) => ({ name, ratio: median(ratios) }))
    .sort((a, b) => b.ratio - a.ratio);
  return [
    spec.name,
    spec.target ?? '',
    mean(runs),
    worst ? `${rounded(worst.ratio)}x ${worst.name}` : '',
    mean(runs.filter(([{ engine }]) => engine === 'node')),
    mean(runs.filter(([{ engine }]) => engine === 'embedded')),
  ];
}

/**
 * A row for each program and a column for each case.
 * @param {Case[]} cases
 * @param {Results} results
 * @param {(result: Result, spec: Case) => string} cell
 */
function byProgram(cases, results, cell) {
  const rows = [...results].map(([{ name, engine, extreme }, byCase]) => [
    `${name} (${extreme ?? engine})`,
    ...cases.map((spec) => {
      const result = byCase.get(spec);
      return !result ? '' : result.error ? 'FAILED' : cell(result, spec);
    }),
  ]);
  return [['Program', ...cases.map(({ name }) => name)], ...rows];
}

const milliseconds = (/** @type {number[]} */ times) =>
  withSpread(times.map((time) => time * 1000));

/**
 * @param {string} job
 * @param {Case[]} cases
 * @param {Results} results
 */
function jobTables(job, cases, results) {
  const steady = byProgram([plainCase, ...cases], results, ({ laps, ratios }, spec) =>
    spec === plainCase ? `${rounded(median(laps) * 1000)} ms a lap` : withSpread(ratios, 'x'),
  );
  const tables = [table(`${job}: steady state`, steady)];

  const ours = cases.filter(({ peer }) => !peer);
  if (ours.length && [...results.values()].some((byCase) => byCase.get(plainCase)?.cached.length)) {
    const whole = byProgram(
      [plainCase, ...ours],
      results,
      ({ cold, cached }) => `${milliseconds(cold)} / ${milliseconds(cached)}`,
    );
    tables.push(table(`${job}: whole command of one lap, in ms, cold / cached`, whole));
  }

  const figuresOf = (/** @type {Case} */ spec) =>
    [...results.values()].flatMap((byCase) => Object.keys(byCase.get(spec)?.figures ?? {}));
  for (const heading of new Set(cases.flatMap(figuresOf))) {
    const having = cases.filter((spec) => figuresOf(spec).includes(heading));
    const cell = (/** @type {Result} */ { figures }) =>
      heading in figures ? rounded(figures[heading]) : '';
    const means = having.map((spec) => {
      const real = [...results].filter(([{ extreme }]) => !extreme);
      const values = real.flatMap(([, byCase]) => byCase.get(spec)?.figures[heading] ?? []);
      return values.length && values.every((each) => each > 0)
        ? rounded(geometricMean(values))
        : '';
    });
    const rows = [
      ...byProgram(having, results, cell),
      ['geometric mean of the real ones', ...means],
    ];
    tables.push(table(`${job}: ${heading}`, rows));
  }
  return tables;
}

/**
 * The summary, then each job's tables.
 * @param {Map<string, Case[]>} jobs
 * @param {Results} results
 */
export function slowdownTables(jobs, results) {
  const summary = table('Slowdown in the steady state', [
    ['Case', 'Target', 'Geometric mean', 'Worst program', 'Under Node', 'Embedded'],
    ...[...jobs.values()].flat().map((spec) => summaryRow(spec, results)),
  ]);
  return [summary, ...[...jobs].flatMap(([job, cases]) => jobTables(job, cases, results))];
}
