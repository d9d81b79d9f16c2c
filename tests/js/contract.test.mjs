// The host's side of src/wasm/layout.h, with hand-written modules in place of any tool's.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { crc32, zstdDecompressSync } from 'node:zlib';
import { wat } from '../support/index.mjs';
import { COUNT_APP, plantInCache, project, started } from './fixtures.mjs';

const ENTRY = 0x120;
const MEMORY = '(import "wasmscope" "memory" (memory $probe 2 100 shared))';

function layoutSection(members) {
  const layout = {
    ...{ version: 1, tool: 'count', module: '00000000000000aa', sharing: 'instance', slots: 0 },
    ...{ memory: { min: 2, max: 100, shared: true, is64: false }, instance_pages: 0 },
    ...{ regions: [], guest_memories: [], served: [], warnings: [], ...members },
  };
  return `(@custom "wasmscope.layout" ${JSON.stringify(JSON.stringify(layout))})`;
}

function* chunksOf(file) {
  for (let at = 16; at < file.length;) {
    const end = at + 64 + file.readUInt32LE(at + 16);
    assert.equal(file.readUInt32LE(at + 4), crc32(file.subarray(at + 8, end)));
    const stored = file.subarray(at + 64, end);
    yield {
      type: file.toString('latin1', at + 8, at + 12),
      thread: file.readUInt32LE(at + 28),
      position: Number(file.readBigUInt64LE(at + 48)),
      payload: file[at + 12] & 1 ? zstdDecompressSync(stored) : stored,
    };
    at = end;
  }
}

function recordingIn(box) {
  const chunks = [...chunksOf(readFileSync(box.path('wasmscope.wscope')))];
  return { ofType: (wanted) => chunks.filter(({ type }) => type === wanted) };
}

/** With `text` as the cached instrumented form of spin.wasm. An argument makes `script` run. */
function projectWith(t, text, script) {
  const box = project(t, `if (!process.argv[2]) { make(); process.exit(); } ${script}`);
  box.ok(COUNT_APP);
  plantInCache(box, readFileSync(wat(text)));
  return box;
}

function runWith(t, text, script) {
  const box = projectWith(t, text, script);
  return { ...box.run([...COUNT_APP, 'go']), ...recordingIn(box) };
}

/** `write(n)` appends the words n down to 1 to a stream; `finish` appends its argument. */
const STREAMING = `(module
  (import "wasmscope" "drain" (func $drain (param i32)))
  (import "wasmscope" "halt" (func $halt))
  ${MEMORY}
  (func $append (export "wasmscope.finish") (param i32) (local $end i32)
    (i32.store (local.tee $end (i32.load (i32.const ${ENTRY + 12}))) (local.get 0))
    (i32.store (i32.const ${ENTRY + 12}) (i32.add (local.get $end) (i32.const 4)))
    (if (i32.ge_u (local.get $end) (i32.const 0x1fffc)) (then (call $drain (i32.const ${ENTRY})))))
  (func (export "write") (param i32)
    (loop
      (call $append (local.get 0))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
  (func (export "halt") (call $halt))
  ${layoutSection({ regions: [{ id: 1, kind: 'stream', begin: 0x10000, end: 0x10000 }] })})`;

function joined(parts) {
  const bytes = new Uint8Array(
    Math.max(...parts.map((part) => part.position + part.payload.length)),
  );
  for (const { position, payload } of parts) bytes.set(payload, position);
  return bytes;
}

const streamOf = ({ ofType }) => new Uint32Array(joined(ofType('DATA')).buffer);

test('a stream is saved whole, and then what `finish` adds', (t) => {
  const words = 12e6;
  const stream = streamOf(runWith(t, STREAMING, `make().write(${words}); process.exit();`));
  assert.equal(stream.length, words + 1);
  assert.ok(stream.subarray(0, words).every((word, i) => word === words - i));
  assert.equal(stream[words], 1, 'WS_ENDING_EXIT');
});

test('`halt` saves and does not return', (t) => {
  const script = `const { write, halt } = make(); write(2); try { halt(); } finally { console.log('on'); }`;
  const result = runWith(t, STREAMING, script);
  assert.equal(result.stdout, '');
  assert.deepEqual([...streamOf(result)], [2, 1, 1]);
});

test('instances that cannot share are harvested and released within one loop', (t) => {
  const { stdout, ofType } = runWith(
    t,
    STREAMING,
    `const compiled = new WebAssembly.Module(bytes);
    for (let i = 0; i < 5000; i++) new WebAssembly.Instance(compiled).exports.write(16000);
    console.log(process.resourceUsage().maxRSS);`,
  );
  // Their buffers come to 320 MB, and so would copies.
  assert.ok(Number(stdout) < 250 << 10, stdout);
  assert.equal(ofType('IEND').length, 5000);
  assert.equal(ofType('DATA').filter(({ payload }) => payload.length >= 64000).length, 5000);
});

test('instances with one guest memory have one probe memory, on every thread', (t) => {
  const { stdout } = runWith(
    t,
    `(module
      (import "env" "memory" (memory 1 1 shared))
      ${MEMORY}
      (import "wasmscope" "base" (global $base i32))
      (func (export "visit") (result i32 i32)
        (i32.atomic.rmw.add $probe (i32.const 0x10000) (i32.const 1))
        (i32.shr_u (global.get $base) (i32.const 16)))
      ${layoutSection({ sharing: 'guest', instance_pages: 1 })})`,
    `const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');
    const visit = (memory) =>
      new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { memory } }).exports.visit();
    if (isMainThread) {
      const memories = [0, 1].map(() => new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }));
      const seen = [memories[0], memories[0], memories[1]].map(visit);
      new Worker(__filename, { argv: ['go'], workerData: memories })
        .on('message', (more) => console.log([...seen, ...more].join(' ')));
    } else {
      parentPort.postMessage(workerData.map(visit));
    }`,
  );
  // Each pair is the visits before this one, and the page of the instance's own block.
  assert.equal(stdout, '0,2 1,3 0,2 2,4 1,3\n');
});

test('a stream that is being drained at full speed has no gap after Ctrl-C', async (t) => {
  const box = projectWith(
    t,
    STREAMING,
    `const { write } = make();
    write(1e6);
    require('fs').writeSync(1, 'ready\\n');
    for (;;) write(1e3);`,
  );
  const { pid, ended } = await started(box, [...COUNT_APP, 'go']);
  process.kill(-pid, 'SIGINT');
  assert.equal((await ended).signal, 'SIGINT');
  const parts = recordingIn(box).ofType('DATA');
  let saved = 0;
  for (const { position, payload } of parts.sort((a, b) => a.position - b.position)) {
    assert.ok(position <= saved, `${position - saved} bytes are missing`);
    saved = Math.max(saved, position + payload.length);
  }
  assert.ok(saved >= 4e6);
});

/** `piece(begin, size, byte)` drains that many of the byte, from that address. */
const PIECES = `(module
  (import "wasmscope" "drain" (func $drain (param i32)))
  ${MEMORY}
  (func (export "piece") (param $begin i32) (param $size i32) (param $byte i32)
    (drop (memory.grow (i32.sub (i32.const 64) (memory.size))))
    (memory.fill (local.get $begin) (local.get $byte) (local.get $size))
    (i32.store (i32.const ${ENTRY + 12}) (i32.const 0))
    (i32.store (i32.const ${ENTRY + 8}) (local.get $begin))
    (i32.store (i32.const ${ENTRY + 12}) (i32.add (local.get $begin) (local.get $size)))
    (call $drain (i32.const ${ENTRY})))
  ${layoutSection({ regions: [{ id: 1, kind: 'stream', begin: 0x10000, end: 0x10000 }] })})`;

test('pieces of any size and alignment pass through a full ring, from several threads', (t) => {
  const sizes = [1, 7, 4099, 3_000_001, 65_537, 999_999];
  const turns = 12;
  const { ofType } = runWith(
    t,
    PIECES,
    `const { Worker, isMainThread } = require('worker_threads');
    const { piece } = make();
    if (isMainThread) new Worker(__filename, { argv: ['go'] });
    let n = 0;
    for (let turn = 0; turn < ${turns}; turn++) {
      for (const size of [${sizes}]) piece(0x10000 + n, size, ++n);
    }
    for (let i = 0; i < 2000; i++) piece(0x10000, 1, i);`,
  );
  const all = Array(turns).fill(sizes).flat();
  const small = Uint8Array.from({ length: 2000 }, (_, i) => i);
  const expected = Buffer.concat([...all.map((size, i) => Buffer.alloc(size, i + 1)), small]);
  const threads = Map.groupBy(ofType('DATA'), ({ thread }) => thread);
  assert.equal(threads.size, 2);
  for (const parts of threads.values()) assert.ok(expected.equals(joined(parts)));
});

test('a stream that outruns compression takes bounded memory', (t) => {
  const box = projectWith(
    t,
    PIECES,
    `const { piece } = make();
    const before = process.memoryUsage.rss();
    for (let i = 0; i < 4096; i++) piece(0x10000, 256 << 10, i);
    console.log(process.resourceUsage().maxRSS * 1024 - before);`,
  );
  const { stdout } = box.ok([...COUNT_APP, 'go']);
  assert.ok(parseInt(stdout) < 64 << 20, `a gigabyte took ${stdout} more bytes of memory`);
});
