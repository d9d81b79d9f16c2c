// Published packages print the same under every tool, and `check` finds only their real faults.
//
// WASMSCOPE_SWEEP is `all`, a list such as `oxc,pglite`, or unset for a few small ones. Choose a
// tool with `node --test --test-name-pattern '^check:'`.
import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { needs, runOk, sandbox, tool } from '../support/index.mjs';
import { assertRepeatsLikeLive } from '../support/repeat.mjs';
import { packages } from './packages/drive.mjs';

const tools = [
  ['check'],
  ['heap'],
  ['count'],
  ['profile'],
  ['calls'],
  ['trace'],
  ['check', '--deep'],
];
const few = ['yoga-layout', 'quickjs-0.20', 'sql-1.0', 'oxc', 'zig_fmt'];
const choice = process.env.WASMSCOPE_SWEEP;
const all = Object.values(packages).flatMap(Object.keys);
const chosen = choice === 'all' ? all : choice ? choice.split(',') : few;

/** Each was traced to its cause. */
const realFaults = {
  // Global.close() calls lua_close, and then luaL_unref on the closed state.
  wasmoon: ['use-after-free'],
  // After it has read a graph, it passes NULL to a reader that starts with strlen.
  viz: ['null-access'],
  // MPEGDecoder.free() frees the decoder after mpeg_frame_decoder_destroy has.
  'mpg123-decoder': ['double-free'],
  // The main functions of initdb and postgres never free their copies of arguments and paths.
  pglite: ['leak'],
};

/** What `check --deep` adds. Each was traced too. */
const realDeepFaults = {
  // JS_GetPropertyValue compares an index with an array's length before it knows that it has an array.
  'quickjs-0.20': ['uninitialised'],
  // Its sparse sets read memory that they never set, by design.
  're2-wasm': ['uninitialised'],
  // PostgreSQL takes the checksum of records that have padding, and writes them to its log.
  pglite: ['uninitialised'],
};

/** Its old dlmalloc has a function for each step, and its realloc is inlined. */
const withoutRedZones = ['source-map'];

/** Their runs depend on neither the clock nor chance. */
const deterministic = ['yoga-layout', 'zig_fmt'];

const plainOutputs = new Map();

function runsUnchanged(t, args, name) {
  const command = [tool('sweep'), name];
  if (!plainOutputs.has(name)) plainOutputs.set(name, runOk(process.execPath, command).stdout);
  const box = sandbox(t);
  const { status, stdout, stderr } = box.run([...args, '--', process.execPath, ...command]);
  const deep = args.includes('--deep');
  const faults = [
    ...((deep && realDeepFaults[name]) || []),
    ...((args[0] === 'check' && realFaults[name]) || []),
  ];
  assert.deepEqual([status, stdout], [faults.length ? 99 : 0, plainOutputs.get(name)], stderr);
  if (args[0] === 'trace' && deterministic.includes(name))
    assertRepeatsLikeLive(box, [process.execPath, ...command]);
  if (args[0] !== 'check' && args[0] !== 'heap') return;
  const report = box.report();
  assert.ok(report.heap.allocations > 0 && report.heap.frees > 0);
  if (args[0] !== 'check') return;
  assert.deepEqual([...new Set(report.findings.map(({ kind }) => kind))], faults);
  assert.equal(report.red_zones, !deep && !withoutRedZones.includes(name));
}

for (const name of chosen) {
  for (const args of tools) {
    test(`${args.join(' ')}: ${name}`, needs('sweep'), (t) => runsUnchanged(t, args, name));
  }
}

test('check: a string that overflows the stack through stackAlloc', needs('sweep'), (t) => {
  const box = sandbox(t);
  box.write(
    'run.cjs',
    `require(${JSON.stringify(join(dirname(tool('sweep')), 'node_modules/sql-1.9'))})().then((sql) => {
       try { new sql.Database().run("SELECT '" + 'x'.repeat(70000) + "'"); } catch {}
     });`,
  );
  assert.equal(box.run(['check', '--', process.execPath, 'run.cjs']).status, 99);
  const [{ kind, bytes }] = box.report().findings;
  assert.deepEqual([kind, bytes], ['stack-overflow', 70010]);
});
