// However Node is started, it is watched and has the options that it would have had.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs, tool } from '../support/index.mjs';
import { assertTurns, project } from './fixtures.mjs';

const SHOW = `make().spin(5);
  console.log(Error.stackTraceLimit, process.env.NODE_OPTIONS, process.execArgv, process.env.PATH);`;
const CONFIG = '--experimental-default-config-file';
const node = process.execPath;

function same(t, command, expected, env = {}) {
  const box = project(t, SHOW);
  box.write('.env', 'NODE_OPTIONS=--stack-trace-limit=77\n');
  box.write('node.config.json', '{"nodeOptions": {"stack-trace-limit": 55}}');
  const scripts = { own: 'NODE_OPTIONS=--stack-trace-limit=33 node app.cjs' };
  box.write('own.sh', `export ${scripts.own.replace(' ', '\n')}`);
  box.write('package.json', JSON.stringify({ scripts }));
  const plain = box.exec(command[0], command.slice(1), { env }).stdout;
  assert.match(plain, new RegExp(`^${expected} `));
  assert.equal(box.ok(['count', '-q', '--', ...command], { env }).stdout, plain);
  assertTurns(box, 5);
}

for (const [name, command, expected, env] of [
  ['--env-file', [node, '--env-file=.env', 'app.cjs'], 77],
  ['node.config.json', [node, CONFIG, 'app.cjs'], 55],
  ['both files', [node, CONFIG, '--env-file', '.env', 'app.cjs'], 77],
  ['a shell', ['sh', '-c', 'node --env-file=.env app.cjs'], 77],
  ['an inherited descriptor', ['sh', '-c', 'node --env-file=.env app.cjs 3<&1'], 77],
  ['fork', [node, '-e', `child_process.fork('app.cjs', { execArgv: ['${CONFIG}'] })`], 55],
  [
    'a variable that overrides the file',
    [node, '--env-file=.env', 'app.cjs'],
    22,
    { NODE_OPTIONS: '--stack-trace-limit=22' },
  ],
  ['a script file', ['sh', 'own.sh'], 33],
  ['env', ['env', 'NODE_OPTIONS=--stack-trace-limit=33', 'node', 'app.cjs'], 33],
  ['node --run', [node, '--run', 'own'], 33],
  [
    'a child that has node --run',
    [node, '-e', `child_process.execSync('node --run own', { stdio: 'inherit' })`],
    33,
  ],
]) {
  test(`options are kept with ${name}`, (t) => same(t, command, expected, env));
}

test('options are kept with --env-file on a Node without execve', needs('old-node'), (t) =>
  same(t, [tool('old-node'), '--env-file=.env', 'app.cjs'], 77),
);

test('a Node that a shell starts keeps its descriptors', (t) => {
  const box = project(t, `make().spin(5); require('fs').writeSync(3, 'kept');`);
  assert.equal(box.ok(['count', '-q', '--', 'sh', '-c', 'node app.cjs 3>&1']).stdout, 'kept');
  assertTurns(box, 5);
});

test('a descriptor that another thread closes as Node starts does not end the watching', (t) => {
  const box = project(t, 'make().spin(5);');
  box.write(
    'first.cjs',
    `const fs = require('fs'), { readlinkSync } = fs, fd = fs.openSync(__filename);
    fs.readlinkSync = (path) => {
      const file = readlinkSync(path);
      if (path === '/proc/self/fd/' + fd) fs.closeSync(fd), fs.writeSync(1, 'closed');
      return file;
    };`,
  );
  const script = 'export NODE_OPTIONS; NODE_OPTIONS="-r ./first.cjs $NODE_OPTIONS"; node app.cjs';
  assert.equal(box.ok(['count', '-q', '--', 'sh', '-c', script]).stdout, 'closed');
  assertTurns(box, 5);
});
