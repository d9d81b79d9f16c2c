// Runs the benchmarks and prints Markdown. Nothing else should run meanwhile.
import { readdirSync } from 'node:fs';
import { arch, availableParallelism, cpus } from 'node:os';
import { join, parse } from 'node:path';
import { parseArgs } from 'node:util';
import { sandbox } from '../tests/support/index.mjs';
import { plain } from './lib/commands.mjs';
import { slowdownTables, table } from './lib/markdown.mjs';
import { measureProgram } from './lib/measure.mjs';
import { programs } from './lib/programs.mjs';

/** @import {Case, Table} from './lib/commands.mjs' */
/** @import {Results} from './lib/markdown.mjs' */

const usage = `usage: node bench/run.mjs [--quick] [--steady] [--rounds N] [--case NAME]... [--program NAME]...

  --quick          fewer rounds, and no Yosys unless it is named
  --steady         only the steady state, not the whole commands
  --rounds N       rounds of the steady state, in each launch
  --case NAME      a file of bench/cases/ (count), or one case or table in it ("count --stacks")
  --program NAME   one of: ${programs.map(({ name }) => name).join(', ')}`;

const plans = {
  full: { launches: 2, rounds: 5, wholeRounds: 3, coldRounds: 1 },
  quick: { launches: 1, rounds: 5, wholeRounds: 2, coldRounds: 1 },
};

/**
 * @param {string} problem
 * @returns {never}
 */
function refuse(problem) {
  console.error(`bench: ${problem}\n${usage}`);
  process.exit(2);
}

function parseOptions() {
  try {
    return parseArgs({
      options: {
        quick: { type: 'boolean', default: false },
        steady: { type: 'boolean', default: false },
        rounds: { type: 'string' },
        case: { type: 'string', multiple: true },
        program: { type: 'string', multiple: true },
        help: { type: 'boolean' },
      },
    }).values;
  } catch (error) {
    refuse(/** @type {Error} */ (error).message);
  }
}

/** @param {string[]} [wanted] */
async function loadCases(wanted) {
  /** @type {Map<string, Case[]>} */
  const jobs = new Map();
  /** @type {Table[]} */
  const tables = [];
  const known = new Set();
  for (const file of readdirSync(join(import.meta.dirname, 'cases')).sort()) {
    if (!file.endsWith('.mjs')) continue;
    const job = parse(file).name;
    /** @type {{default?: Case[], tables?: Table[]}} */
    const module = await import(`./cases/${file}`);
    const chosen = (/** @type {{name: string}} */ { name }) => {
      known.add(job).add(name);
      return !wanted || wanted.includes(job) || wanted.includes(name);
    };
    const cases = module.default?.filter(chosen) ?? [];
    if (cases.length) jobs.set(job, cases);
    // Tables choose their own programs, so --program leaves out those that are not named.
    const asked = (/** @type {Table} */ { name }) => !options.program || wanted?.includes(name);
    tables.push(...(module.tables?.filter(chosen).filter(asked) ?? []));
  }
  const unknown = wanted?.find((name) => !known.has(name));
  if (unknown) refuse(`no case '${unknown}'; there are: ${[...known].join(', ')}`);
  return { jobs, tables };
}

const options = parseOptions();
if (options.help) {
  console.log(usage);
  process.exit(0);
}
const plan = { ...plans[options.quick ? 'quick' : 'full'] };
if (options.steady) plan.wholeRounds = plan.coldRounds = 0;
if (options.rounds) plan.rounds = Number(options.rounds);
if (!Number.isInteger(plan.rounds) || plan.rounds < 1) refuse('--rounds takes a positive integer');
const stray = options.program?.find((name) => !programs.some((each) => each.name === name));
if (stray) refuse(`no program '${stray}'`);
const { jobs, tables } = await loadCases(options.case);

/** @type {string[]} */
const sections = [];
/** @type {string[]} */
const notes = [];
const progress = (/** @type {string} */ what) =>
  console.error(`bench: ${process.uptime().toFixed(0)} s: ${what}`);

/** @type {(what: string, error: string) => void} */
function fail(what, error) {
  console.error(`bench: ${what}: ${error}`);
  notes.push(`FAILED: ${what}: ${error.split('\n')[0]}`);
  process.exitCode = 1;
}

async function measureSlowdowns() {
  jobs.set('control', [{ name: 'control (plain against plain)', command: plain, peer: true }]);
  /** @type {Results} */
  const results = new Map();
  for (const program of programs.filter(({ name }) => options.program?.includes(name) ?? true)) {
    const skip = program.skip || (program.large && options.quick && !options.program && '--quick');
    if (skip) {
      notes.push(`${program.name} was left out: ${skip}`);
      continue;
    }
    progress(program.name);
    const byCase = await measureProgram(program, [...jobs.values()].flat(), plan);
    results.set(program, byCase);
    for (const [{ name }, { error, warnings, idle }] of byCase) {
      if (error) fail(`${name} on ${program.name}`, error);
      if (idle) notes.push(`${program.name} is not in the means of ${name}: ${idle}`);
      notes.push(...warnings.map((warning) => `${name} on ${program.name} warns: ${warning}`));
    }
  }
  sections.push(...slowdownTables(jobs, results));
}

if (jobs.size) await measureSlowdowns();
for (const { name, measure } of tables) {
  progress(name);
  try {
    sections.push(table(name, await measure({ box: sandbox(), quick: options.quick })));
  } catch (error) {
    fail(name, /** @type {Error} */ (error).message);
  }
}
progress('done');

const command = ['node bench/run.mjs', ...process.argv.slice(2)].join(' ');
console.log(
  `\`${command}\` on ${cpus()[0].model} (${arch()}, ${availableParallelism()} cores), Node ${process.version}.\n` +
    `Slowdowns are medians of ${plan.launches * plan.rounds} interleaved rounds. ± is half the interquartile range ` +
    'or, of under five samples, half the range.\n',
);
console.log(sections.join('\n'));
if (notes.length) console.log(`## Notes\n\n${notes.map((note) => `- ${note}`).join('\n')}`);
