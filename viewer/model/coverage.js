// What ran and what did not, from the counts of a whole run.

/** @import {Recording} from './data.js' */
/** @import {Profile} from './profile.js' */
/** @typedef {{run: number, all: number}} Tally */

const KINDS = /** @type {const} */ (['functions', 'arms', 'lines']);

/**
 * Each file's share of functions, branch arms and lines that ran.
 * @param {Recording} data
 */
export function fileCoverage({ coverage }) {
  /** @type {Map<number, {file: number} & Record<typeof KINDS[number], Tally>>} */
  const files = new Map();
  const tally = () => ({ run: 0, all: 0 });
  coverage.file.forEach((file, i) => {
    const sums = files.get(file) ?? { file, functions: tally(), arms: tally(), lines: tally() };
    files.set(file, sums);
    sums[KINDS[coverage.kind[i]]].all++;
    if (coverage.count[i]) sums[KINDS[coverage.kind[i]]].run++;
  });
  return [...files.values()];
}

/**
 * For each line of a file that has code, how often it ran, and how many ways its branches went.
 * @param {Recording} data
 * @param {number} file
 */
export function lineCoverage({ coverage }, file) {
  /** @type {Map<number, {count: number, arms: Tally}>} */
  const lines = new Map();
  for (let i = coverage.file.indexOf(file); coverage.file[i] === file; i++) {
    const line = lines.get(coverage.line[i]) ?? { count: 0, arms: { run: 0, all: 0 } };
    lines.set(coverage.line[i], line);
    if (KINDS[coverage.kind[i]] === 'lines') line.count = coverage.count[i];
    if (KINDS[coverage.kind[i]] !== 'arms') continue;
    line.arms.all++;
    if (coverage.count[i]) line.arms.run++;
  }
  return lines;
}

/**
 * The next line that never ran, going on to other files and wrapping round. Of other files it takes
 * only those whose text the page has, if it has any.
 * @param {Profile} profile
 * @param {number} file
 * @param {number} line
 */
export function nextMissedLine({ data: { coverage }, sources }, file, line) {
  const missed = [...coverage.kind.keys()]
    .filter((i) => KINDS[coverage.kind[i]] === 'lines' && !coverage.count[i])
    .map((i) => ({ file: coverage.file[i], line: coverage.line[i] }))
    .filter((at) => at.file === file || !sources.size || sources.has(at.file));
  return missed.find((at) => (at.file === file ? at.line > line : at.file > file)) ?? missed.at(0);
}
