// Real programs that others built print the same line under each tool as without it.
//
// WASMSCOPE_CORPUS is `all`, a list of programs such as `sqlite,ruby`, or unset for each tool's
// quick ones. Choose a tool with `node --test --test-name-pattern '^count:'`.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { test } from 'node:test';
import { cached } from '../support/cache.mjs';
import { corpus, needs, runOk, sandbox } from '../support/index.mjs';
import tools from './tools.mjs';

/** What a program prints on its own. */
function plainOutput(driver) {
  const key = [readFileSync(driver), readFileSync(corpus('package.json')), process.version];
  const dir = cached(key, (scratch) =>
    writeFileSync(join(scratch, 'stdout'), runOk(process.execPath, [driver]).stdout),
  );
  return readFileSync(join(dir, 'stdout'), 'utf8');
}

function chosenPrograms(tool) {
  const choice = process.env.WASMSCOPE_CORPUS;
  if (!choice) return tool.quick ?? [];
  if (choice !== 'all') return choice.split(',');
  if (tool.most && !process.env.WASMSCOPE_SLOW) return tool.most;
  return readdirSync(corpus())
    .filter((file) => file.endsWith('.mjs'))
    .map((file) => parse(file).name);
}

function runsUnchanged(t, { args, status = [0], check }, program) {
  const box = sandbox(t);
  const driver = corpus(`${program}.mjs`);
  const expected = plainOutput(driver);
  assert.match(expected, new RegExp(`^${program} [0-9a-f]+\n$`));

  const result = box.run([...args, '--', process.execPath, driver]);
  assert.ok(status.includes(result.status), `status ${result.status}\n${result.stderr}`);
  assert.equal(result.stdout, expected);

  const report = box.report();
  assert.equal(report.tool, args[0]);
  assert.ok(report.modules.length > 0, `no module was seen: ${report.warnings}`);
  check?.({ program, report, result, box });
}

/** Node's runner gives each file one core, so two files take the pairs in turn. */
export function testHalf(half) {
  if (needs('corpus').skip) return void test('the corpus', needs('corpus'));
  const pairs = tools.flatMap((tool) => chosenPrograms(tool).map((program) => [tool, program]));
  for (const [tool, program] of pairs.filter((_, i) => i % 2 === half)) {
    test(`${tool.args.join(' ')}: ${program} prints its checksum and gets a report`, (t) =>
      runsUnchanged(t, tool, program));
  }
}
