// Runs scripts (see convert.mjs) on this Node, as its parent sends them, and answers with outcomes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, callWithSeed, describe, fromJs } from './node-call.mjs';
import { ProbedModule } from './node-probed.mjs';

const { CompileError, Exception, Instance, LinkError, Module, RuntimeError } = WebAssembly;

function outcomeOf(error) {
  if (error instanceof Exception) return { is: 'exception' };
  const why = error.message;
  if (error instanceof CompileError) return { is: 'uncompiled', why };
  if (error instanceof LinkError) return { is: 'unlinkable', why };
  // A segment's number may change, and is no part of the reason.
  if (error instanceof RuntimeError) return { is: 'trap', why: why.replace(/\d+/g, 'N') };
  if (/call stack size/.test(why)) return { is: 'exhaustion' };
  return { is: 'unsupported', why };
}

/** `refusals` is absent without a pass; with one, `out` has each module that it did not refuse. */
function runScript({ dir, out, refusals }) {
  const { commands } = JSON.parse(readFileSync(join(dir, 'script.json'), 'utf8'));
  const registered = new Map();
  // An unknown module is an empty one, so that importing from it is a link error.
  const imports = new Proxy({}, { get: (_, name) => registered.get(name) ?? {} });
  const exportsOf = [];
  const probed = new Map();

  function load({ file, host, instantiate, stubs }, i) {
    if (stubs) registered.set('fuzzing-support', new Proxy({}, { get: () => () => 0 }));
    if (refusals && !host && !refusals[i]) {
      const module = new ProbedModule(join(out, `${i}.wasm`), join(out, `${i}.wscope`));
      probed.set(i, module);
      if (instantiate) exportsOf[i] = module.instantiate(imports);
    } else {
      const module = new Module(readFileSync(join(dir, file)));
      if (instantiate) exportsOf[i] = new Instance(module, imports).exports;
    }
  }

  function perform(command, i) {
    if (command.type === 'module') return load(command, i);
    const { type, instance, field, args, results } = command;
    const exports = exportsOf[instance];
    if (!exports) throw new Error('its module was not instantiated');
    if (type === 'register') return void registered.set(command.as, exports);
    if (type === 'state') return describe(exports[field]);
    if (typeof args === 'number') return callWithSeed(exports[field], args);
    if (type === 'get') return results && [fromJs(exports[field].value, results[0])];
    return call(exports[field], args, results);
  }

  const outcomes = commands.map((command, i) => {
    const refused = refusals?.[i];
    try {
      return { is: 'ok', values: perform(command, i), refused };
    } catch (error) {
      probed.get(command.instance)?.threw(error);
      return { ...outcomeOf(error), refused };
    }
  });
  for (const module of probed.values()) module.finish();
  return outcomes;
}

process.on('message', (job) => process.send(runScript(job)));
