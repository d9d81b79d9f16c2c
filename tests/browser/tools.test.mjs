// What each tool finds in a page, and what a page cannot reach.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';
import { compile, needs, serve } from '../support/index.mjs';
import { assertRepeats } from '../support/repeat.mjs';
import { CHROMIUM, HEAP, addHeap, site, slow, watch } from './fixtures.mjs';

test('check finds the leaks of a page and of a terminated worker', CHROMIUM, async (t) => {
  const box = site(
    t,
    `${HEAP} heap.keep(8); heap.lose(100);
    const worker = new Worker('worker.js', { type: 'module' });
    await next(worker);
    worker.terminate();
    window.close();`,
    { 'worker.js': `${HEAP} heap.lose(2000); postMessage('');` },
  );
  addHeap(box);
  await watch(box, ['check', '--leaks=live'], undefined, 99);
  const { findings } = JSON.parse(box.run(['report', '--json']).stdout);
  assert.deepEqual([...new Set(findings.map(({ kind }) => kind))], ['leak']);
  assert.equal(
    findings.reduce((sum, { bytes }) => sum + bytes, 0),
    2108,
  );
});

test("a page's leak has its JavaScript line", CHROMIUM, async (t) => {
  const box = site(t, `${HEAP} (await import('./app.js?key=1')).work(heap); window.close();`);
  box.write('app.js', 'export function work(heap) {\n  heap.keep(8);\n  heap.lose(100);\n}');
  addHeap(box);
  await watch(box, ['check'], undefined, 99);
  const { findings } = JSON.parse(box.run(['report', '--json']).stdout);
  assert.equal(findings.length, 1);
  const frame = findings[0].allocated.find(({ host }) => host);
  assert.deepEqual([frame.function, frame.line, findings[0].bytes], ['work', 3, 100]);
  assert.match(frame.file, /\/app\.js$/);
});

test("a bundle's lines go through its source map, inline or beside it", CHROMIUM, async (t) => {
  const box = site(
    t,
    `${HEAP} for (const name of ['a', 'b']) (await import(\`./out/\${name}.js\`)).work(heap); window.close();`,
  );
  box.write(
    'src/a.ts',
    'type N = number;\n\nexport function work(heap) {\n  heap.keep(8 as N);\n}',
  );
  box.write('src/b.ts', 'export function work(heap) {\n  heap.keep(100);\n  heap.keep(200);\n}');
  for (const [name, kind] of [
    ['a', 'inline'],
    ['b', 'linked'],
  ]) {
    const args = [`src/${name}.ts`, '--minify', `--sourcemap=${kind}`, '--outdir=out'];
    assert.equal(box.exec('esbuild', args).status, 0);
  }
  addHeap(box);
  await watch(box, ['heap']);
  const rows = box.report().live_sites.map(({ stack, live_bytes }) => {
    const { file, line } = stack.find(({ host }) => host);
    return [live_bytes, file, line];
  });
  const [a, b] = [box.path('src/a.ts'), box.path('src/b.ts')];
  assert.deepEqual(rows, [
    [200, b, 3],
    [100, b, 2],
    [8, a, 4],
  ]);
});

for (const [flag, file] of [
  ['-gsource-map', 'boundary.wasm.map'],
  ['-gseparate-dwarf', 'boundary.wasm.debug.wasm'],
]) {
  test(`a served module has the lines of ${flag}`, needs('chromium', 'emcc'), async (t) => {
    const box = site(
      t,
      `(await (await import('./out/boundary.js')).default())._make_thing(100); window.close();`,
    );
    const link = ['-sMODULARIZE', '-sEXPORT_ES6', '-sENVIRONMENT=web'];
    const built = compile('js/boundary.c', { target: 'emscripten', flags: ['-O1', flag], link });
    cpSync(dirname(built), box.path('out'), { recursive: true });
    const url = `${await serve(t, box.dir)}index.html`;
    await watch(box, ['heap'], url);
    const { live_sites: sites, warnings } = box.report();
    const frame = sites.find((site) => site.live_bytes === 100).stack.find(({ host }) => !host);
    assert.deepEqual([basename(frame.file), frame.line, warnings], ['boundary.c', 13, []]);

    box.write(`out/${file}`, '{}');
    assert.match((await watch(box, ['heap'], url)).stderr, /its \w+ \w+ boundary\S+ was not used/);
    rmSync(box.path(`out/${file}`));
    await watch(box, ['heap'], url);
    assert.match(box.report().warnings.join('\n'), /^boundary\.wasm: .* could not be loaded.*$/);
  });
}

test("calls has a page's JavaScript frames if asked", CHROMIUM, async (t) => {
  const box = site(
    t,
    `const { spin } = await make(); (function work() { spin(1); })(); window.close();`,
  );
  await watch(box, ['calls', '--all', '--js-stacks=10']);
  assert.match(box.ok(['query', 'calls']).stdout, /^spin\(1\).* from work \(index\.html:\d\)/m);
});

test("a page's marks divide its workers' heaps too", CHROMIUM, async (t) => {
  const box = site(
    t,
    `const worker = new Worker('worker.js', { type: 'module' });
    await next(worker);
    const keep = (bytes) => (worker.postMessage(bytes), next(worker));
    await keep(1);
    wasmscope.mark('from');
    await keep(20);
    wasmscope.mark('to');
    await keep(300);
    window.close();`,
    { 'worker.js': `${HEAP} onmessage = (e) => postMessage(heap.keep(e.data)); postMessage('');` },
  );
  addHeap(box);
  await watch(box, ['heap']);
  assert.match(
    box.ok(['report', '--marks=from,to']).stdout,
    /between 'from' and 'to', and still live: 20 B/,
  );
});

test('profile puts wasm under the JavaScript that calls it', CHROMIUM, async (t) => {
  const work = (name) => `const { spin } = await make();
    (function ${name}() { for (const end = Date.now() + 700; Date.now() < end; ) spin(1e6); })();`;
  const box = site(
    t,
    `await next(new Worker('worker.js', { type: 'module' })); ${work('inPage')} window.close();`,
    { 'worker.js': `${work('inWorker')} postMessage('');` },
  );
  await watch(box, ['profile']);
  const { functions, warnings } = box.report();
  const row = (name) => functions.find((each) => each.name === name);
  assert.deepEqual([functions[0].name, functions[0].module], ['spin', 'spin.wasm']);
  for (const name of ['inPage', 'inWorker']) assert.ok(row(name).total > row('spin').self / 4);
  assert.ok(row('inPage').total + row('inWorker').total >= row('spin').self);
  assert.match(warnings.join('\n'), /no position inside a wasm function/);
  assert.doesNotMatch(JSON.stringify(functions), /wasmscope:/);
});

for (const [name, args, options] of [
  ['calls', ['--all'], CHROMIUM],
  ['trace', [], slow()],
]) {
  test(`${name} records a page as it does Node`, options, async (t) => {
    const work = 'for (let i = 1; i <= 200000; i++) spin(1 + (i % 3));';
    const box = site(t, `const { spin } = await make(); ${work} window.close();`);
    const figures = () => {
      const { complete, functions } = box.report();
      return [complete, functions.map((row) => [row.name, row.calls])];
    };
    await watch(box, [name, ...args]);
    const inPage = figures();
    if (name === 'trace') assertRepeats(box);
    const load = `const { spin } = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync('spin.wasm'))).exports;`;
    box.ok([name, ...args, '--', process.execPath, '-e', load + work]);
    assert.deepEqual(inPage, figures());
    assert.deepEqual(inPage, [true, [['spin', 200000]]]);
  });
}

test(
  "Emscripten's threads count as under Node, and have one heap",
  needs('chromium', 'emcc'),
  async (t) => {
    const box = site(t, '');
    const link = [
      '-nostdlib++',
      '-sAUTO_NATIVE_LIBRARIES=0',
      '-sPTHREAD_POOL_SIZE=3',
      '-sEXIT_RUNTIME',
    ];
    const flags = ['-g2', '-O1', '-pthread'];
    const built = compile('js/handover.c', { target: 'emscripten', flags, link });
    cpSync(dirname(built), box.dir, { recursive: true });
    box.write(
      'index.html',
      `<script>var Module = { onExit: () => window.close() };</script><script src="handover.js"></script>`,
    );
    const work = () => {
      const { calls, self } = box.report().functions.find(({ name }) => name === 'work');
      return { calls, self };
    };
    assert.equal((await watch(box, ['count'])).stdout, 'joined\n');
    const inPage = work();
    box.ok(['count', '--', process.execPath, 'handover.js']);
    assert.deepEqual(inPage, work());
    assert.equal(inPage.calls, 3);

    await watch(box, ['check']);
    const { findings, warnings, complete } = box.report();
    assert.deepEqual([findings, complete], [[], true]);
    assert.doesNotMatch(warnings.join('\n'), /shared memory/);
  },
);

test('a page reaches no file outside its folder', CHROMIUM, async (t) => {
  const box = site(
    t,
    `for (const path of ['spin.wasm', '.env', 'link', '..%2Fcache%2Fsecret.map']) {
      console.log((await fetch(path)).status);
    }
    await fetch('http://localhost:' + location.port + '/spin.wasm', { mode: 'no-cors' });
    await WebAssembly.instantiateStreaming(fetch('mapped.wasm'));
    window.close();`,
  );
  const secret = join(box.cache, 'secret.map');
  writeFileSync(secret, '{"version":3,"sources":["classified.c"],"mappings":"AAAA"}');
  box.write('.env', '');
  symlinkSync(secret, box.path('link'));
  const sized = (text) => Buffer.concat([Buffer.of(text.length), Buffer.from(text)]);
  const section = Buffer.concat([sized('sourceMappingURL'), sized(secret)]);
  const spin = readFileSync(box.path('spin.wasm'));
  box.write('mapped.wasm', Buffer.concat([spin, Buffer.of(0), sized(section)]));

  const { stdout, stderr } = await watch(box, ['count']);
  assert.equal(stdout, '200\n404\n404\n404\n');
  assert.match(stderr, /http:\/\/localhost:\d+\/spin\.wasm: .*404/);
  assert.match(box.report().warnings.join('\n'), /secret\.map was not found/);
});

test("a page that alters the agent's messages cannot describe the run", slow(), async (t) => {
  const box = site(
    t,
    `const { spin } = await make();
    spin(1);
    for (const type of ['RUN ', 'MINF', 'FILE', 'WARN']) {
      Object.prototype.toJSON = function () {
        return { __proto__: null, ...this, ...(this.op === 'put' && { type }) };
      };
      await make();
    }
    delete Object.prototype.toJSON;
    window.close();`,
  );
  await watch(box, ['count']);
  const recording = readFileSync(box.path('wasmscope.wscope'));
  const types = [];
  for (let at = 16; at < recording.length; at += 64 + recording.readUInt32LE(at + 16)) {
    types.push(recording.toString('latin1', at + 8, at + 12));
  }
  const times = (wanted) => types.filter((type) => type === wanted).length;
  assert.deepEqual(['RUN ', 'MINF', 'FILE'].map(times), [1, 1, 0]);
  assert.ok(times('WARN') > 0);
});

test('check --halt ends the run at the first finding', slow(), async (t) => {
  const box = site(t, `${HEAP} heap.keep(8); heap.twice(); console.log('went on');`);
  addHeap(box);
  const { stdout, stderr } = await watch(box, ['check', '--halt'], undefined, 99);
  assert.equal(stdout, '');
  assert.match(stderr, /double-free/);
});
