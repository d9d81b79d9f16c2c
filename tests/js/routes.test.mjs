// The preload sees a module by whichever route it is compiled.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { compileText, needs, tool, wat } from '../support/index.mjs';
import { stripped } from '../support/symbols.mjs';
import {
  COUNT_APP,
  PRELUDE,
  assertTurns,
  cachedModule,
  project,
  plantInCache,
} from './fixtures.mjs';

const names = (box) => box.report().modules.map(({ name }) => name);

test('every function of the WebAssembly API is instrumented', (t) => {
  const box = project(
    t,
    `const response = () => new Response(bytes, { headers: { 'content-type': 'application/wasm' } });
    (async () => {
      make().spin(1);
      (await WebAssembly.instantiate(bytes)).instance.exports.spin(10);
      (await WebAssembly.instantiate(await WebAssembly.compile(bytes))).exports.spin(100);
      (await WebAssembly.instantiateStreaming(response())).instance.exports.spin(1e3);
      const streamed = await WebAssembly.compileStreaming(Promise.resolve(response()));
      new WebAssembly.Instance(streamed).exports.spin(1e4);
      (await import('./spin.wasm')).spin(1e5);
    })();`,
  );
  box.ok(COUNT_APP);
  assertTurns(box, 111_111);
  assert.deepEqual(names(box), ['spin.wasm']);
});

test('vm contexts are instrumented, however they are made', (t) => {
  const box = project(
    t,
    `const vm = require('vm');
    const code = (n) => 'new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.spin(' + n + ')';
    vm.runInNewContext(code(1), { bytes });
    new vm.Script(code(10)).runInNewContext({ bytes });
    vm.compileFunction(code(100), [], { parsingContext: vm.createContext({ bytes }) })();
    vm.runInNewContext(code(1000), { bytes, WebAssembly });`,
  );
  box.ok(COUNT_APP);
  assertTurns(box, 1111);
});

test('workers are instrumented, whatever their environment, and so are posted modules', (t) => {
  const box = project(
    t,
    `const { Worker, SHARE_ENV, isMainThread, workerData } = require('worker_threads');
    if (isMainThread) {
      const module = new WebAssembly.Module(bytes);
      [{}, { env: {} }, { execArgv: [] }, { env: SHARE_ENV, execArgv: [] }].forEach((options, i) =>
        new Worker(__filename, { ...options, workerData: 10 ** i }));
      new Worker('new WebAssembly.Instance(require("worker_threads").workerData).exports.spin(1e4)',
        { eval: true, workerData: module });
    } else {
      make().spin(workerData);
    }`,
  );
  box.ok(COUNT_APP);
  assertTurns(box, 11_111);
});

test('modules that loader hooks run are counted', (t) => {
  const box = project(t, `require('module').register('./hooks.mjs', 'file://' + __filename);`);
  box.write('hooks.mjs', `import './hook.cjs';`);
  box.write('hook.cjs', `${PRELUDE} make().spin(9);`);
  box.ok(COUNT_APP);
  assertTurns(box, 9);
});

test('child processes are instrumented, whatever their environment', (t) => {
  const box = project(
    t,
    `const cp = require('child_process');
    const node = process.execPath;
    if (process.argv[2]) {
      make().spin(+process.argv[2]);
    } else {
      cp.fork(__filename, ['1'], { env: {}, execArgv: [] });
      cp.spawnSync(node, [__filename, '10'], { env: { NODE_OPTIONS: '--no-warnings' } });
      cp.execFileSync(node, [__filename, '100']);
      cp.execSync('NODE_OPTIONS=--no-warnings node app.cjs 1000');
      cp.exec('export NODE_OPTIONS="--no-warnings"; node app.cjs 10000');
    }`,
  );
  box.ok(COUNT_APP);
  assertTurns(box, 11_111);
});

test('child_process is patched by whichever route it is first loaded', (t) => {
  for (const start of [
    `import('node:child_process').then(({ spawnSync }) => spawnSync(...child))`,
    `process.getBuiltinModule('child_process').spawn(...child)`,
    `require('cluster').setupPrimary({ args: ['child'] }); require('cluster').fork()`,
  ]) {
    const box = project(
      t,
      `const child = [process.execPath, [__filename, 'child'], { env: {} }];
      if (process.argv[2]) {
        make().spin(7);
        process.exit();
      }
      if (process.moduleLoadList.includes('NativeModule child_process')) throw new Error('early');
      ${start};`,
    );
    box.ok(COUNT_APP);
    assertTurns(box, 7);
  }
});

test('npm test and npx are followed into their scripts', needs('npm'), (t) => {
  const box = project(t, 'make().spin(7);');
  const scripts = { test: 'NODE_OPTIONS=--no-warnings node app.cjs' };
  box.write('package.json', JSON.stringify({ name: 'app', version: '1.0.0', scripts }));
  const env = { npm_config_update_notifier: 'false', npm_config_cache: box.cache };
  box.ok(['count', '--', 'npm', 'test'], { env });
  assertTurns(box, 7);
  box.ok(['count', '--', 'npx', '--offline', '-c', 'node app.cjs'], { env });
  assertTurns(box, 7);
});

test("Node's own modules are skipped, and a run that saw no module says so", (t) => {
  const box = project(
    t,
    `const server = require('http').createServer((_, response) => response.end('hello'));
    server.listen(0, '127.0.0.1', async () => {
      console.log(await (await fetch('http://127.0.0.1:' + server.address().port)).text());
      server.close().closeAllConnections();
    });`,
  );
  const { stdout, stderr } = box.ok(['count', '--', process.execPath, 'app.cjs']);
  assert.equal(stdout, 'hello\n');
  assert.match(stderr, /no WebAssembly module/);
  assert.deepEqual(names(box), []);
});

test('a module is named after its file, its URL or the script that holds it', (t) => {
  const variant = (n) => readFileSync(wat(`(module (func (export "f") (drop (i32.const ${n}))))`));
  const box = project(
    t,
    `const run = async (source) => (await WebAssembly.instantiate(source)).instance.exports.f();
    run(Buffer.from('${variant(1).toString('base64')}', 'base64'));
    require('fs/promises').readFile('far/away/read.wasm').then((read) => run(new Uint8Array(read)));
    const server = require('http').createServer((_, response) =>
      response.writeHead(200, { 'content-type': 'application/wasm' })
        .end(Buffer.from('${variant(3).toString('hex')}', 'hex')));
    server.listen(0, '127.0.0.1', async () => {
      const url = 'http://127.0.0.1:' + server.address().port + '/lib/served.wasm?key=secret';
      (await WebAssembly.instantiateStreaming(fetch(url))).instance.exports.f();
      server.close().closeAllConnections();
    });`,
  );
  box.write('far/away/read.wasm', variant(2));
  box.ok(COUNT_APP);
  assert.deepEqual(names(box).sort(), ['read.wasm', 'served.wasm', 'wasm in app.cjs']);

  box.ok(['count', '--module', 'away/*.wasm', '--module', 'serv*', ...COUNT_APP.slice(1)]);
  assert.deepEqual(names(box).sort(), ['read.wasm', 'served.wasm']);
  assert.match(
    box.ok(['count', '--module', 'x', ...COUNT_APP.slice(2)]).stderr,
    /matches --module/,
  );
});

test('a module that cannot be instrumented runs as it is, with a warning', (t) => {
  const box = project(
    t,
    `make().spin(1);
    const odd = new WebAssembly.Module(require('fs').readFileSync('odd.wasm'));
    console.log(new WebAssembly.Instance(odd).exports['wasmscope.start']());`,
  );
  const odd = '(module (func (export "wasmscope.start") (result i32) i32.const 42))';
  box.write('odd.wasm', readFileSync(wat(odd)));
  assert.equal(box.ok(COUNT_APP).stdout, '42\n');
  assert.match(box.report().warnings.join(), /odd\.wasm ran as it is.*name of ours/);
});

test('a cached module that Node rejects gives way to the original', (t) => {
  const box = project(
    t,
    `make().spin(1); WebAssembly.instantiate(bytes).then(() => console.log('ran'));`,
  );
  box.ok(COUNT_APP);
  plantInCache(box, Buffer.from('no module'));
  assert.equal(box.ok(COUNT_APP).stdout, 'ran\n');
  assert.match(box.report().warnings.join(), /spin\.wasm ran as it is.*engine rejected/);
});

test('a cache entry that is damaged, or is for other bytes, is made again', (t) => {
  const box = project(t, 'make().spin(3);');
  box.ok(COUNT_APP);
  const path = cachedModule(box);
  const entry = readFileSync(path);
  const keyEnd = 4 + entry.readUInt32LE();
  const flipped = (at) => entry.with(at, entry[at] ^ 1);
  for (const damaged of [flipped(keyEnd - 1), flipped(entry.length - 1), entry.subarray(0, 2)]) {
    writeFileSync(path, damaged);
    box.ok(COUNT_APP);
    assertTurns(box, 3);
    assert.ok(entry.equals(readFileSync(path)));
  }
});

test('a script that ran wasm last time may end at once the next', (t) => {
  const box = project(t, `if (process.argv[2]) process.exit(7); make().spin(3);`);
  box.ok(COUNT_APP);
  assert.equal(box.run([...COUNT_APP, 'early']).status, 7);
  assert.match(box.report().warnings.join(), /ran no WebAssembly/);
  box.ok(COUNT_APP);
  assertTurns(box, 3);
});

test('a command that does not exist is an error, and costs no recording', (t) => {
  const box = project(t, 'make().spin(3);');
  box.ok(COUNT_APP);
  const { status, stderr } = box.run(['count', '--', 'no-such-command']);
  assert.equal(status, 125);
  assert.match(stderr, /cannot run no-such-command/);
  assertTurns(box, 3);
});

test('without multi-memory, count works and other tools refuse at once', needs('old-node'), (t) => {
  const box = project(
    t,
    `console.log('started');
    make().spin(1);
    const worker = new (require('worker_threads').Worker)('./worker.cjs');
    worker.on('message', () => worker.terminate());`,
  );
  const idle = `make().spin(10); require('worker_threads').parentPort.postMessage(0);`;
  box.write('worker.cjs', `${PRELUDE} ${idle} setInterval(() => {}, 1e3);`);
  box.ok(['count', '--', tool('old-node'), 'app.cjs']);
  assertTurns(box, 11);

  const refused = box.run(['count', '--stacks', '--', tool('old-node'), 'app.cjs']);
  assert.deepEqual([refused.status, refused.stdout], [125, '']);
  assert.match(refused.stderr, /needs multi-memory, which came with Node 22/);
  assertTurns(box, 11);
});

for (const returnOnExit of [true, false]) {
  test(`node:wasi counts as the embedded engine does, returnOnExit ${returnOnExit}`, (t) => {
    const box = project(
      t,
      `const options = { version: 'preview1', args: ['exit.wasm'], returnOnExit: ${returnOnExit} };
      const wasi = new (require('wasi').WASI)(options);
      const compiled = new WebAssembly.Module(require('fs').readFileSync('exit.wasm'));
      process.exitCode = wasi.start(new WebAssembly.Instance(compiled, wasi.getImportObject()));`,
    );
    const source = `#include <stdlib.h>
      int main(void) { volatile int n = 0; while (n < 1000) n++; exit(7); }`;
    box.write('exit.wasm', readFileSync(compileText('exit.c', source)));
    assert.equal(box.run(['count', 'exit.wasm']).status, 7);
    const embedded = box.report().total;
    assert.equal(box.run(COUNT_APP).status, 7);
    const { total, complete } = box.report();
    assert.deepEqual({ total, complete }, { total: embedded, complete: true });
  });
}

test('--symbols names the one module that it matches, wherever the command goes', (t) => {
  const box = project(
    t,
    `process.chdir('/');
    make().spin(1);
    const other = require('fs').readFileSync(__dirname + '/stripped.wasm');
    new WebAssembly.Instance(new WebAssembly.Module(other)).exports.f();`,
  );
  const twin = readFileSync(
    wat('(module (func $hidden (drop (i32.const 0))) (func (export "f") (call $hidden)))'),
  );
  box.write('twin.wasm', twin);
  box.write('stripped.wasm', stripped(twin));
  box.ok(['count', '--symbols', 'twin.wasm', ...COUNT_APP.slice(1)]);
  const functions = box.report().functions.map(({ name }) => name);
  assert.ok(functions.includes('hidden') && functions.includes('spin'), String(functions));
});
