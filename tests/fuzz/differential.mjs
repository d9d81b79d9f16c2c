// Runs generated modules on a real engine, as they are and after each pass. Every result, trap,
// global, table size and memory must be the same, and every recording must open.
// `make test-generated` builds what it needs.
import { execFile } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual, parseArgs, promisify } from 'node:util';
import { engines, stopEngines } from '../spec/engines.mjs';
import { Tally } from '../spec/outcomes.mjs';
import passes from '../spec/passes.mjs';
import { sandbox, wasmscopeBin } from '../support/index.mjs';
import { binaryen, exportsOf, smith } from './generate.mjs';

const usage = `usage: node tests/fuzz/differential.mjs [OPTIONS]

  --from SEED     the first module's seed (default 0)
  --modules N     how many (default 200)
  --engine NAME   wasmtime (the default) or node
  --pass NAME     "count --stacks", or a tool for all its passes; may be repeated
  --seconds N     stop after that long
  --no-reports    do not open the recordings
  --keep DIR      leave the modules and the recordings there`;

const text = { type: 'string' };
const { values: options } = parseArgs({
  options: {
    from: { ...text, default: '0' },
    modules: { ...text, default: '200' },
    engine: { ...text, default: 'wasmtime' },
    pass: { ...text, multiple: true },
    seconds: text,
    keep: text,
    'no-reports': { type: 'boolean' },
    help: { type: 'boolean' },
  },
});
if (options.help) {
  console.log(usage);
  process.exit(0);
}

const BATCH = 25;
const engine = engines[options.engine];
const chosen = passes.filter(
  ({ args, engines: all }) =>
    (all?.includes(options.engine) ?? true) &&
    (options.pass?.some((name) => [args[0], args.join(' ')].includes(name)) ?? true),
);

/** Generates the modules, and a script that calls every export twice and then looks at the rest. */
function writeScript(dir, seeds) {
  const commands = [];
  const modules = seeds.map((seed) => {
    const file = `${seed}.wasm`;
    if (seed % 5 === 4) binaryen(seed, join(dir, file));
    else smith(seed, join(dir, file), { wideArithmetic: options.engine !== 'node' });
    const instance = commands.push({ type: 'module', file, instantiate: true, stubs: true }) - 1;
    const exports = exportsOf(join(dir, file)).filter(({ kind }) => kind !== 'tag');
    for (const args of [2 * seed, 2 * seed + 1, undefined]) {
      for (const { name: field, kind } of exports) {
        if ((kind === 'function') === (args === undefined)) continue;
        commands.push({ type: kind === 'function' ? 'invoke' : 'state', instance, field, args });
      }
    }
    return { seed, start: instance, end: commands.length };
  });
  writeFileSync(join(dir, 'script.json'), JSON.stringify({ commands }));
  return modules;
}

/** Why the two lists of outcomes cannot be compared, if so. */
function excuse(pass, before, after) {
  if (before[0].is === 'uncompiled') return 'the engine refuses the original';
  if (pass.refuses?.test(after[0].refused ?? '')) return 'the pass refuses it, and says why';
  const exhausted = [...before, ...after].some(({ is }) => is === 'exhaustion');
  return exhausted && 'it runs out of stack, at a depth that probes change';
}

/** The first difference. An engine's message may number the things that a pass renumbers. */
function difference(before, after) {
  const plain = (outcome) => ({
    ...outcome,
    refused: outcome.refused ?? null,
    why: outcome.why?.replace(/\d+/g, 'N'),
  });
  const at = before.findIndex((outcome, i) => !isDeepStrictEqual(plain(outcome), plain(after[i])));
  return (
    at >= 0 && `command ${at}: ${JSON.stringify(after[at])}, not ${JSON.stringify(before[at])}`
  );
}

/** What is wrong with a recording. Traces must decode to the state that the engine had. */
async function faultOf(recording) {
  const args = ['report', '--json', '--top=1', recording];
  const { stdout, message } = await promisify(execFile)(wasmscopeBin, args).catch((error) => error);
  if (message) return message;
  const { complete, warnings, sequences = [] } = JSON.parse(stdout);
  const sound = complete && sequences.every((sequence) => sequence.final_state_checked);
  return !sound && `an unsound recording: ${warnings.join(' ')}`;
}

async function checkPass(tally, pass, dir, modules, baseline) {
  const out = join(dir, pass.args.join(''));
  mkdirSync(out, { recursive: true });
  const outcomes = await engine.run(dir, out, pass.args);
  for (const { seed, start, end } of modules) {
    const [before, after] = [baseline, outcomes].map((all) => all.slice(start, end));
    const reason = excuse(pass, before, after);
    if (reason) {
      tally.skip('generated', reason);
      continue;
    }
    const opens = after[0].is === 'ok' && !options['no-reports'];
    const fault =
      difference(before, after) || (opens && (await faultOf(join(out, `${start}.wscope`))));
    if (fault) tally.fail('seed', seed, fault);
    else tally.passed++;
  }
}

const workDir = options.keep ?? sandbox().dir;
const tallies = new Map(chosen.map((pass) => [pass, new Tally()]));
const seen = {};
const last = Number(options.from) + Number(options.modules);
const deadline = Date.now() + 1000 * Number(options.seconds ?? Infinity);

for (let first = Number(options.from); first < last && Date.now() < deadline; first += BATCH) {
  const dir = join(workDir, `${first}`);
  mkdirSync(dir, { recursive: true });
  const seeds = Array.from({ length: Math.min(BATCH, last - first) }, (_, i) => first + i);
  const modules = writeScript(dir, seeds);
  const failed = (tally) => (error) => void tally.fail('the batch from seed', first, error.message);
  const baseline = await engine.run(dir).catch(failed(tallies.get(chosen[0])));
  if (!baseline) continue;
  for (const { is } of baseline) seen[is] = (seen[is] ?? 0) + 1;
  for (const [pass, tally] of tallies) {
    await checkPass(tally, pass, dir, modules, baseline).catch(failed(tally));
  }
  if (!options.keep) rmSync(dir, { recursive: true });
}
stopEngines();

console.log(`${options.engine}, outcomes with no pass: ${JSON.stringify(seen)}`);
for (const [pass, tally] of tallies) {
  console.log(tally.format(pass.args.join(' '), 12));
  if (tally.failures.length || !tally.passed) process.exitCode = 1;
}
