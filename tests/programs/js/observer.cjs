// Prints all that an application can see of a module, its instance, its errors and its process.
const { execFileSync } = require('child_process');
const bytes = require('fs').readFileSync('seen.wasm');
const { Instance, Module } = WebAssembly;
const show = (label, value) => console.log(label, JSON.stringify(value));
const describe = (error) => [error.constructor.name, error.message];
const attempt = async (label, action) => {
  try {
    await action();
    show(label, 'fine');
  } catch (error) {
    show(label, describe(error));
  }
};
const env = (more) => ({ env: { log() {}, base: 1, ...more } });
const response = (body, type = 'application/wasm') =>
  new Response(body, { headers: { 'content-type': type } });

(async () => {
  const module = new Module(bytes);
  show('imports', Module.imports(module));
  show('exports', Module.exports(module));
  for (const name of ['name', 'note', '.debug_info', 'wasmscope.layout', 'wasmscope.chunks']) {
    show(name, Module.customSections(module, name).map((s) => Buffer.from(s).toString('hex')));
  }

  const reads = [];
  const spy = (object, path) =>
    new Proxy(object, {
      get(target, key) {
        reads.push(path + key);
        return path ? target[key] : spy(target[key], `${key}.`);
      },
    });
  const instance = new Instance(module, spy(env(), ''));
  const { exports } = instance;
  show('reads', reads);
  show('object', [Object.keys(exports), Object.isFrozen(exports), Object.getPrototypeOf(exports)]);
  show('own', [Reflect.ownKeys(instance), Reflect.ownKeys(module)]);
  show('same', [exports === instance.exports, exports.f === exports.g, exports.f === exports.table.get(0)]);
  show('functions', [exports.f, exports.fail, exports.log].map((f) => [f.name, f.length]));
  show('memory', [exports.memory instanceof WebAssembly.Memory, exports.memory.grow(1)]);
  await attempt('maximum', () => exports.memory.grow(1));

  class MyModule extends Module {}
  class MyInstance extends Instance {}
  const mine = new MyInstance(new MyModule(bytes), env());
  show('classes', [mine instanceof MyInstance, mine instanceof Instance, mine.exports.f(1, 2)]);
  show('constructors', [module.constructor === Module, instance.constructor === Instance]);
  show('api', Object.entries(Object.getOwnPropertyDescriptors(WebAssembly)).map(
    ([key, { value, ...rest }]) => [key, value?.name, value?.length, rest]));
  show('result', Object.keys(await WebAssembly.instantiate(bytes, env())));

  const order = [];
  WebAssembly.instantiate(module, env({ log: () => order.push('start') })).then(() => order.push('done'));
  order.push('returned');
  await Promise.resolve().then(() => order.push('tick'));
  show('order', order);

  try {
    exports.fail();
  } catch (error) {
    show('trap', error.stack.replace(/wasm:\/\/[^:]*/g, '').split('\n').slice(0, 4));
  }
  const thrown = new Error('from an import');
  await attempt('import', () => new Instance(module, env({ log() { throw thrown; } })));

  const invalid = Buffer.from(bytes);
  invalid[invalid.indexOf(0x6a, invalid.indexOf('\x20\x00\x20\x01', 0, 'latin1'))] = 0x7c;
  for (const [name, source] of Object.entries({ invalid, cut: bytes.subarray(0, -3), empty: new Uint8Array(), text: 'x' })) {
    await attempt(name, () => new Module(source));
    await attempt(name, () => WebAssembly.compile(source));
    await attempt(name, () => WebAssembly.instantiate(source, env()));
    await attempt(name, () => WebAssembly.compileStreaming(response(source)));
  }
  for (const imports of [undefined, null, 1, {}, { env: 1 }, env({ log: 1 }), env({ base: 'x' })]) {
    await attempt('link', () => new Instance(module, imports));
    await attempt('link', () => WebAssembly.instantiate(module, imports));
    await attempt('link', () => WebAssembly.instantiate(bytes, imports));
    await attempt('link', () => WebAssembly.instantiateStreaming(response(bytes), imports));
  }
  await attempt('type', () => WebAssembly.compileStreaming(response(bytes, 'text/plain')));
  await attempt('not a response', () => WebAssembly.compileStreaming(bytes));
  await attempt('without new', () => Module(bytes));
  await attempt('not a module', () => new Instance({}));
  await attempt('not a module', () => Module.imports({}));

  show('process', [process.env.NODE_OPTIONS, process.env.WASMSCOPE_RUN, process.execArgv]);
  show('listeners', ['exit', 'SIGINT', 'uncaughtException'].map((name) => process.listenerCount(name)));
  show('loaded', [Object.keys(require.cache).length, 'wasmscope' in globalThis]);
  show('child', execFileSync(process.execPath, ['-p', 'Object.keys(process.env)'], { env: { A: '1' } }).toString());
})();
