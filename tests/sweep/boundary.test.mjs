// Leaks that were reported against published packages: the first screen has the script's line.
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { needs, sandbox, tool } from '../support/index.mjs';

function run(t, name, script) {
  const box = sandbox(t);
  symlinkSync(join(dirname(tool('sweep')), 'node_modules'), box.path('node_modules'));
  box.write('app.mjs', script);
  const { stderr } = box.ok([name, '--', process.execPath, 'app.mjs']);
  return { stderr, report: box.report() };
}

test("heap: yoga's nodes that are not freed, and none that are", needs('sweep'), (t) => {
  const { stderr, report } = run(
    t,
    'heap',
    `import Yoga from 'yoga-layout';
    const freed = () => Yoga.Node.create().free();
    const forgotten = () => Yoga.Node.create();
    for (let i = 0; i < 1000; i++) freed(), forgotten();`,
  );
  const from = (name) =>
    report.live_sites.filter(({ stack }) => stack.some((frame) => frame.function === name));
  assert.deepEqual([from('forgotten')[0].live_blocks, from('freed').length], [1000, 0]);
  assert.match(stderr, /growing +forgotten +app\.mjs:3\s+through Node\.createDefault/);
});

const dumps = (release, create) => `import { getQuickJS } from 'quickjs-${release}';
  const vm = (await getQuickJS()).${create}();
  for (let i = 0; i < 200; i++) {
    const handle = vm.unwrapResult(vm.evalCode('["y".repeat(500)]'));
    vm.dump(handle);
    handle.dispose();
  }
  vm.dispose();`;

test("check: QuickJS's dump leaks in 0.15, and not in 0.20", needs('sweep'), (t) => {
  const { stderr } = run(t, 'check', dumps('0.15', 'createVm'));
  assert.match(stderr, / at\n.* 200 +growing .* app\.mjs:5\s+through QTS_Dump/);
  assert.deepEqual(run(t, 'check', dumps('0.20', 'newContext')).report.held_sites, []);
});

test('check: sql.js 1.0 keeps a database open once a statement has failed', needs('sweep'), (t) => {
  const { stderr } = run(
    t,
    'check',
    `import start from 'sql-1.0';
    delete globalThis.fetch;
    start().then(({ Database }) => { for (let i = 0; i < 50; i++) {
      const db = new Database();
      try { db.exec('CREATE TABLE t (x NOT NULL); INSERT INTO t VALUES (NULL)'); } catch {}
      db.close();
    } });`,
  );
  assert.match(stderr, /growing .* app\.mjs:4\s+through sqlite3_open/);
  assert.match(stderr, /growing .* app\.mjs:5\s+through sqlite3_prepare_v2/);
});
