// Makes a program run a peer's rewriting of its module, and supplies the imports that this added.
const { readFileSync } = require('node:fs');

/** Anything smaller is one of the modules that glue code compiles to detect features. */
const SMALLEST_PROGRAM = 10_000;

/**
 * @param {string} path
 * @param {(name: string, getInstance: () => WebAssembly.Instance) => WebAssembly.ImportValue} hook
 */
module.exports = function swapModule(path, hook) {
  const { Module, Instance } = WebAssembly;
  const replacement = new Module(readFileSync(path));
  /** @type {WebAssembly.Instance} */
  let instance;

  /** @param {any} source */
  const compile = (source) =>
    source.byteLength < SMALLEST_PROGRAM ? new Module(source) : replacement;

  /**
   * @param {WebAssembly.Module} compiled
   * @param {WebAssembly.Imports} [given]
   */
  function instantiate(compiled, given = {}) {
    if (compiled !== replacement) return new Instance(compiled, given);
    /** @type {WebAssembly.Imports} */
    const imports = {};
    for (const { module: from, name } of Module.imports(compiled)) {
      (imports[from] ??= {})[name] = given[from]?.[name] ?? hook(name, () => instance);
    }
    return (instance = new Instance(compiled, imports));
  }

  Object.assign(WebAssembly, {
    Module: new Proxy(Module, { construct: (_, [source]) => compile(source) }),
    Instance: new Proxy(Instance, { construct: (_, [from, given]) => instantiate(from, given) }),
    /** @type {(source: unknown, given?: WebAssembly.Imports) => Promise<unknown>} */
    async instantiate(source, given) {
      if (source instanceof Module) return instantiate(source, given);
      const compiled = compile(source);
      return { module: compiled, instance: instantiate(compiled, given) };
    },
  });
  process.on('exit', () => {
    if (!instance) throw new Error(`the program never ran ${path}`);
  });
};
