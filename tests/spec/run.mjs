// Runs the official test suite: on our decoder and validator, then on real engines after each pass.
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { cached, cachePath } from '../support/cache.mjs';
import { needs, run, runOk, sandbox, shared, tool, wasmscopeBin } from '../support/index.mjs';
import { convert } from './convert.mjs';
import { driver, engines, stopEngines } from './engines.mjs';
import { Tally, excuse, judgeBaseline, judgePass } from './outcomes.mjs';
import passes from './passes.mjs';

const usage = `usage: node tests/spec/run.mjs [OPTIONS] [FILE]...

  FILE           a pattern for the suite's files, such as call, 'br*' or 'legacy/*'
  --pass NAME    "count --stacks", a tool for all its passes, or "decode" for none
  --engine NAME  wasmtime or node
  --all          every pass on every engine, not only the quick ones
  --keep DIR     leave the rewritten modules and the recordings there
  --verbose      list every failure and every file with a skip`;

const { values: options, positionals: patterns } = parseArgs({
  allowPositionals: true,
  options: {
    pass: { type: 'string', multiple: true },
    engine: { type: 'string' },
    all: { type: 'boolean' },
    keep: { type: 'string' },
    verbose: { type: 'boolean' },
    help: { type: 'boolean' },
  },
});

function refuse(problem) {
  console.error(`${problem}\n${usage}`);
  process.exit(2);
}

function loadScripts() {
  const suite = join(shared, 'spec');
  const names = (patterns.length ? patterns : ['**/*']).flatMap((pattern) => {
    const found = globSync(`${pattern.replace(/\.wast$/, '')}.wast`, { cwd: suite });
    return found.length ? found : refuse(`${suite} has no ${pattern}`);
  });
  return [...new Set(names)].sort().map((name) => ({ name, ...convert(join(suite, name)) }));
}

/** The passes to run on an engine. */
function passesFor(engine) {
  return passes.filter(({ args, engines: all = Object.keys(engines), quick = [all[0]] }) => {
    if (options.pass && !options.pass.some((name) => [args[0], args.join(' ')].includes(name))) {
      return false;
    }
    return (options.all || options.pass || options.engine ? all : quick).includes(engine);
  });
}

/** Calls `visit` for each script, on all cores, and prints the tally that this fills. */
async function tallied(title, scripts, visit) {
  const tally = new Tally();
  const queue = scripts.values();
  async function work() {
    for (const script of queue) {
      await visit(tally, script).catch((error) => tally.fail(script.name, 0, error.message));
    }
  }
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  if (!tally.passed && !tally.skips.size && !tally.failures.length) tally.fail(title, 0, 'empty');
  console.log(tally.format(title, options.verbose ? Infinity : 12));
  if (tally.failures.length) process.exitCode = 1;
}

/** A proposal's files may predate Wasm 3.0, and ask for the refusal of something that it allows. */
function validInWasm3(script, file) {
  if (!script.name.startsWith('proposals/')) return false;
  return run(tool('wasm-tools'), ['validate', join(script.dir, file)]).status === 0;
}

async function checkDecoder(tally, script) {
  const errors = await driver('validate', script.dir);
  for (const { file, line } of script.valid) {
    if (errors[file]) tally.fail(script.name, line, `refused a valid module: ${errors[file]}`);
    else tally.passed++;
  }
  for (const { file, line, text } of script.invalid) {
    if (/offset 0x[0-9a-f]+/.test(errors[file] ?? '')) tally.passed++;
    else if (errors[file]) tally.fail(script.name, line, `no offset in: ${errors[file]}`);
    else if (validInWasm3(script, file)) tally.skip(script.name, 'valid since Wasm 3.0');
    else tally.fail(script.name, line, `accepted a module with: ${text}`);
  }
  if (script.textOnly) tally.skip('the text format', 'we read only binaries', script.textOnly);
}

async function baselineOf(engine, script) {
  const key = [script.dir, engine, ...engines[engine].key()];
  if (!existsSync(cachePath(key))) {
    const outcomes = JSON.stringify(await engines[engine].run(script.dir));
    cached(key, (dir) => writeFileSync(join(dir, 'outcomes.json'), outcomes));
  }
  return JSON.parse(readFileSync(join(cachePath(key), 'outcomes.json'), 'utf8'));
}

async function checkRecordings(tally, pass, engine, script, out, outcomes) {
  for (const [i, { file, line, host, instantiate }] of script.commands.entries()) {
    const { is, refused } = outcomes[i];
    if (!instantiate || host || is !== 'ok' || refused || excuse(pass, script, line)) continue;
    const files = { recording: join(out, `${i}.wscope`), module: join(script.dir, file) };
    if (pass.twin) files.twin = join(out, 'twin', `${i}.wscope`);
    try {
      await pass.check({ ...files, engine, file: script.name, line });
      tally.passed++;
    } catch (error) {
      tally.fail(script.name, line, error.message);
    }
  }
}

async function checkPass(tally, pass, engine, script) {
  if (excuse(pass, script)) {
    return tally.skip(script.name, excuse(pass, script), script.commands.length);
  }
  const out = join(workDir, engine, pass.args.join(''), script.name);
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out, { recursive: true });
  const outcomes = await engines[engine].run(script.dir, out, pass.args);
  judgePass(tally, pass, script, await baselineOf(engine, script), outcomes);
  if (pass.twin) {
    mkdirSync(join(out, 'twin'));
    await engines[engine].run(script.dir, join(out, 'twin'), pass.twin);
  }
  if (pass.check) await checkRecordings(tally, pass, engine, script, out, outcomes);
  if (!options.keep) rmSync(out, { recursive: true });
}

if (options.help || needs('spec').skip) {
  console.log(options.help ? usage : `skipped: the spec suite ${needs('spec').skip}`);
  process.exit(0);
}
const known = ['decode', ...passes.flatMap(({ args }) => [args[0], args.join(' ')])];
for (const name of options.pass ?? []) if (!known.includes(name)) refuse(`no pass '${name}'`);
if (options.engine && !engines[options.engine]) refuse(`no engine '${options.engine}'`);

runOk('cmake', ['--build', dirname(wasmscopeBin), '--target', 'spec-driver']);
const workDir = options.keep ?? sandbox().dir;
const scripts = loadScripts();

if (options.pass?.includes('decode') ?? true) await tallied('decode', scripts, checkDecoder);
for (const engine of options.engine ? [options.engine] : Object.keys(engines)) {
  if (!passesFor(engine).length) continue;
  await tallied(`${engine}, with no pass`, scripts, async (tally, script) =>
    judgeBaseline(tally, script, await baselineOf(engine, script)),
  );
  for (const pass of passesFor(engine)) {
    await tallied(`${engine}, ${pass.args.join(' ')}`, scripts, (tally, script) =>
      checkPass(tally, pass, engine, script),
    );
  }
}
stopEngines();
