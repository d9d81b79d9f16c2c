// Runs the libFuzzer targets, which `make fuzz` builds. By default each makes a fixed number of runs
// from a fixed seed.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { childEnv, root, sandbox, tool } from '../support/index.mjs';
import seeds from './seeds.mjs';

const usage = `usage: node tests/fuzz/run.mjs [OPTIONS] [TARGET]...

  TARGET         ${Object.keys(seeds).join(', ')}
  --seconds N    fuzz each for that long, from a random seed, and keep its corpus for next time
  --keep-going   with --seconds: start again after each failure
  --input FILE   only run this input, such as a failure's, and show what it prints`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: 'string' },
    'keep-going': { type: 'boolean' },
    input: { type: 'string' },
    help: { type: 'boolean' },
  },
});
if (options.help || positionals.some((name) => !seeds[name])) {
  console.error(usage);
  process.exit(options.help ? 0 : 2);
}

const build = join(root, 'build-fuzz');
const shortRuns = {
  module: 5000,
  component: 5000,
  debug: 1500,
  recording: 3000,
  costs: 5000,
  suppressions: 5000,
};

function made(dir) {
  mkdirSync(dir, { recursive: true });
  return dir;
}

/** Gives libFuzzer's output, followed by the CPU time that it took. */
function fuzz(box, name, args, stdio = 'pipe') {
  const program = [join(build, `fuzz_${name}`), '-timeout=60', '-rss_limit_mb=4096', ...args];
  const env = { ...box.env, WASMSCOPE_JOBS: '1', ASAN_SYMBOLIZER_PATH: tool('llvm-symbolizer') };
  return spawnSync(
    'bash',
    ['--norc', '-c', 'TIMEFORMAT="cpu %U %S"; time "$@"', 'bash', ...program],
    {
      cwd: box.dir,
      env: childEnv(env),
      encoding: 'utf8',
      maxBuffer: 1 << 28,
      stdio,
    },
  );
}

function campaign(box, name) {
  const corpus = options.seconds ? [made(join(build, 'corpus', name))] : [];
  const start = Date.now();
  const elapsed = () => Math.round((Date.now() - start) / 1000);
  const total = { runs: 0, cpu: 0, failures: 0 };
  for (let again = true; again;) {
    const length = options.seconds
      ? [`-max_total_time=${Math.max(options.seconds - elapsed(), 1)}`]
      : ['-seed=1', '-reload=0', `-runs=${shortRuns[name] ?? 30000}`];
    const { status, stderr } = fuzz(box, name, [
      ...length,
      '-close_fd_mask=3',
      '-print_final_stats=1',
      `-artifact_prefix=${made(join(build, 'failures'))}/${name}-`,
      ...corpus,
      'seeds',
    ]);
    total.runs += Number(/number_of_executed_units: (\d+)/.exec(stderr)?.[1] ?? 0);
    const [, user, system] = /^cpu (\S+) (\S+)$/m.exec(stderr);
    total.cpu += Number(user) + Number(system);
    if (status !== 0) {
      total.failures++;
      process.exitCode = 1;
      console.log(stderr.replace(/^(#\d+\t|\tNEW_FUNC|INFO:|stat::).*\n/gm, '').slice(-12000));
    }
    again = status !== 0 && options['keep-going'] && elapsed() < options.seconds;
  }
  const { runs, cpu, failures } = total;
  console.log(
    `${name}: ${runs} runs, ${elapsed()} s, ${cpu.toFixed(0)} s of CPU, ${failures} failed`,
  );
}

for (const name of positionals.length ? positionals : Object.keys(seeds)) {
  const box = sandbox();
  const dir = made(box.path('seeds'));
  for (const seed of seeds[name](box)) writeFileSync(join(dir, `${readdirSync(dir).length}`), seed);
  if (!options.input) campaign(box, name);
  else if (fuzz(box, name, [resolve(options.input)], 'inherit').status) process.exitCode = 1;
}
