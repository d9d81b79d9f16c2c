// `node drive.mjs NAME` makes a small, correct use of one published package and prints the result.
// Without a name it lists the packages.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const require = createRequire(import.meta.url);
const path = (name) => join(import.meta.dirname, 'node_modules', name);
const bytes = (name) => readFileSync(path(name));
const text = 'The quick brown fox jumps over the lazy dog. '.repeat(40);
const script = 'let answer = [1, 2, 3].map((n) => `${n * 2}`);\n'.repeat(20);
const sql = `CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
  SELECT i, 'row ' || i AS s FROM n`;
const query = 'SELECT max(s) AS m FROM t';

async function sqlJs(name) {
  const db = new (await require(name)()).Database();
  db.run(sql);
  const rows = db.exec(query);
  db.close();
  return rows;
}

async function quickJs(name) {
  const engine = await require(name).getQuickJS();
  return engine.evalCode('Array.from({ length: 500 }, (_, i) => `${i}`).join().length');
}

/** By the language that each was compiled from. */
export const packages = {
  C: {
    'sql.js': () => sqlJs('sql.js'),
    // Its allocator cannot run without the JavaScript, so the real run must confirm it.
    'sql-1.0'() {
      delete globalThis.fetch; // its glue would fetch a path
      return sqlJs('sql-1.0');
    },
    'sql-1.9': () => sqlJs('sql-1.9'),
    'quickjs-emscripten': () => quickJs('quickjs-emscripten'),
    'quickjs-0.20': () => quickJs('quickjs-0.20'),
    async pglite() {
      const db = await (await import('@electric-sql/pglite')).PGlite.create();
      await db.exec(sql);
      const { rows } = await db.query(query);
      await db.close();
      return rows;
    },
    async 'wa-sqlite'() {
      const { default: load } = await import('wa-sqlite/dist/wa-sqlite-async.mjs');
      const module = await load({ wasmBinary: bytes('wa-sqlite/dist/wa-sqlite-async.wasm') });
      const sqlite = (await import('wa-sqlite')).Factory(module);
      const db = await sqlite.open_v2(':memory:');
      const rows = [];
      await sqlite.exec(db, `${sql}; ${query}`, (row) => rows.push(row));
      await sqlite.close(db);
      return rows;
    },
    async 'web-tree-sitter'() {
      const { Language, Parser } = await import('web-tree-sitter');
      await Parser.init();
      const parser = new Parser();
      parser.setLanguage(await Language.load(path('tree-sitter-json/tree-sitter-json.wasm')));
      const tree = parser.parse(JSON.stringify({ words: text.split(' ') }));
      const { length } = tree.rootNode.toString();
      tree.delete();
      parser.delete();
      return length;
    },
    async 'vscode-oniguruma'() {
      const oniguruma = require('vscode-oniguruma');
      await oniguruma.loadWASM(bytes('vscode-oniguruma/release/onig.wasm'));
      const scanner = new oniguruma.OnigScanner(['l[a-z]+y', '(f)o+x']);
      const match = scanner.findNextMatchSync(text, 0);
      scanner.dispose();
      return match;
    },
    async 'zstd-wasm'() {
      const zstd = require('@bokuweb/zstd-wasm');
      await zstd.init();
      return zstd.decompress(zstd.compress(Buffer.from(text), 3)).length;
    },
    async wasmoon() {
      const lua = await new (require('wasmoon').LuaFactory)().createEngine();
      const result = await lua.doString(
        'local t = {} for i = 1, 500 do t[i] = "n" .. i end return #table.concat(t)',
      );
      lua.global.close();
      return result;
    },
    async libsodium() {
      const sodium = require('libsodium-wrappers');
      await sodium.ready;
      return sodium.crypto_generichash(32, text, null, 'hex');
    },
    'jq-wasm': () => require('jq-wasm').json({ words: text.split(' ') }, '.words | unique'),
    async viz() {
      const viz = await (await import('@viz-js/viz')).instance();
      return viz.renderString('digraph { a -> b -> c; a -> c }', { format: 'plain' });
    },
    async 'libxml2-wasm'() {
      const { XmlDocument } = await import('libxml2-wasm');
      const document = XmlDocument.fromString(`<a>${'<b c="d">e</b>'.repeat(50)}</a>`);
      const { length } = document.find('//b');
      document.dispose();
      return length;
    },
    async prism() {
      const parse = await (await import('@ruby/prism')).loadPrism();
      return parse('def f(a) = a.map { _1 * 2 }\n'.repeat(20)).value.statements.body.length;
    },
    async 'mpg123-decoder'() {
      const decoder = new (await import('mpg123-decoder')).MPEGDecoder();
      await decoder.ready;
      const silence = Buffer.concat([Buffer.from('fffb9064', 'hex'), Buffer.alloc(413)]);
      const { samplesDecoded } = decoder.decode(Buffer.concat(Array(8).fill(silence)));
      decoder.free();
      return samplesDecoded;
    },
  },
  'C++': {
    async 'yoga-layout'() {
      const { default: Yoga } = await import('yoga-layout');
      const root = Yoga.Node.create();
      for (let i = 0; i < 50; i++) {
        const child = Yoga.Node.create();
        child.setHeight(i);
        root.insertChild(child, i);
      }
      root.calculateLayout(100);
      const height = root.getComputedHeight();
      root.freeRecursive();
      return height;
    },
    async 'duckdb-wasm'() {
      const duckdb = require('@duckdb/duckdb-wasm/blocking');
      const bundle = { mainModule: path('@duckdb/duckdb-wasm/dist/duckdb-eh.wasm') };
      const bundles = { mvp: bundle, eh: bundle };
      const db = await duckdb.createDuckDB(bundles, new duckdb.VoidLogger(), duckdb.NODE_RUNTIME);
      await db.instantiate();
      const connection = db.connect();
      connection.query(sql);
      const { m } = connection.query(query).get(0);
      connection.close();
      return m;
    },
    async harfbuzzjs() {
      const buffer = new (await import('harfbuzzjs')).Buffer();
      buffer.addText(text);
      buffer.guessSegmentProperties();
      return buffer.getLength();
    },
    're2-wasm'() {
      delete globalThis.fetch; // its glue would fetch a path
      return new (require('re2-wasm').RE2)('(\\w+) (fox)', 'u').exec(text)[1];
    },
    async 'manifold-3d'() {
      const module = await (await import('manifold-3d')).default();
      module.setup();
      const shapes = [module.Manifold.cube(2, true), module.Manifold.sphere(1.2, 12)];
      shapes.push(shapes[0].subtract(shapes[1]));
      const triangles = shapes[2].numTri();
      for (const shape of shapes) shape.delete();
      return triangles;
    },
    async draco3d() {
      const draco = await require('draco3d').createEncoderModule({});
      const objects = ['Encoder', 'MeshBuilder', 'Mesh', 'DracoInt8Array'].map(
        (c) => new draco[c](),
      );
      const [encoder, builder, mesh, out] = objects;
      builder.AddFacesToMesh(mesh, 2, Uint32Array.of(0, 1, 2, 1, 2, 3));
      const points = Float32Array.of(0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 1);
      builder.AddFloatAttributeToMesh(mesh, draco.POSITION, 4, 3, points);
      const length = encoder.EncodeMeshToDracoBuffer(mesh, out);
      for (const object of objects) draco.destroy(object);
      return length;
    },
  },
  Rust: {
    oxc: () => require('@oxc-parser/binding-wasm32-wasi').parseSync('a.js', script).errors.length,
    automerge() {
      const automerge = require('@automerge/automerge');
      const document = automerge.from({ words: text.split(' ').slice(0, 50) }, 'aa');
      return automerge.load(automerge.save(document)).words.length;
    },
    loro() {
      const { LoroDoc } = require('loro-crdt');
      const [a, b] = [new LoroDoc(), new LoroDoc()];
      a.getText('t').insert(0, text);
      b.import(a.export({ mode: 'snapshot' }));
      return b.getText('t').length;
    },
    'brotli-wasm'() {
      const brotli = require('brotli-wasm');
      return brotli.decompress(brotli.compress(Buffer.from(text), { quality: 5 })).length;
    },
    rollup: () => require('@rollup/wasm-node/parseAst').parseAst(script).body.length,
    async lightningcss() {
      const { transform } = await import('lightningcss-wasm');
      const code = Buffer.from('.a { color: rgb(255, 0, 0); & .b { margin: 0px 0px } }');
      return Buffer.from(transform({ filename: 'a.css', code, minify: true }).code).toString();
    },
    tiktoken() {
      const encoder = require('tiktoken').get_encoding('gpt2');
      const { length } = encoder.encode(text);
      encoder.free();
      return length;
    },
    ywasm() {
      const shared = new (require('ywasm').YDoc)({}).getText('t');
      for (const word of text.split(' ').slice(0, 50)) shared.insert(0, word);
      return shared.toString();
    },
    async rapier() {
      const rapier = require('@dimforge/rapier2d-compat');
      await rapier.init();
      const world = new rapier.World({ x: 0, y: -10 });
      const body = world.createRigidBody(rapier.RigidBodyDesc.dynamic());
      world.createCollider(rapier.ColliderDesc.ball(1), body);
      for (let i = 0; i < 10; i++) world.step();
      const { y } = body.translation();
      world.free();
      return y;
    },
    photon() {
      const photon = require('@silvia-odwyer/photon-node');
      const image = new photon.PhotonImage(Buffer.from(text).subarray(0, 1600), 20, 20);
      photon.gaussian_blur(image, 2);
      const { length } = image.get_bytes();
      image.free();
      return length;
    },
    'source-map'() {
      const map = { version: 3, sources: ['a'], names: [], mappings: 'AAAA,CAAC;'.repeat(200) };
      return require('source-map').SourceMapConsumer.with(map, null, (consumer) =>
        consumer.originalPositionFor({ line: 90, column: 1 }),
      );
    },
    async 'html-rewriter-wasm'() {
      let length = 0;
      const rewriter = new (require('html-rewriter-wasm').HTMLRewriter)((chunk) => {
        length += chunk.length;
      });
      rewriter.on('p', { element: (element) => void element.setAttribute('class', 'é') });
      await rewriter.write(Buffer.from('<p>text</p>'.repeat(20)));
      await rewriter.end();
      rewriter.free();
      return length;
    },
    ruff: async () => (await import('@wasm-fmt/ruff_fmt')).format('x=[1,2 ,3]\n'.repeat(20)).length,
  },
  Zig: {
    async zig_fmt() {
      const { default: init, format } = await import('@wasm-fmt/zig_fmt');
      await init();
      return format('fn f( a:u32 )u32{return a+1;}\n'.repeat(40)).length;
    },
    async ghostty() {
      globalThis.self = globalThis;
      const { Ghostty } = await import('ghostty-web');
      const module = new WebAssembly.Module(bytes('ghostty-web/ghostty-vt.wasm'));
      const instance = new WebAssembly.Instance(module, { env: { log() {} } });
      const terminal = new Ghostty(instance).createTerminal(40, 10);
      terminal.write(`\x1b[1;31m${text}\x1b]0;title\x07`);
      terminal.resize(60, 12);
      const { x, y } = terminal.getCursor();
      terminal.free();
      return [x, y];
    },
  },
};

if (import.meta.main) {
  const drivers = Object.assign({}, ...Object.values(packages));
  const name = process.argv[2];
  console.log(JSON.stringify(name ? await drivers[name]() : Object.keys(drivers)));
  process.exit(0); // some keep workers alive
}
