// Turns a .wast file into modules and a script.json that is simple to run. Results are cached.
//
// script.json has `valid` and `invalid`, lists of {file, line}; `textOnly`, a count of the
// assertions about the text format; and `commands`, each one of:
//
//   {type: "module", file, instantiate, host}    `host` marks one that no pass may rewrite
//   {type: "register", instance, as}             `instance` is the index of a module command
//   {type: "invoke" | "get", instance, field, args, results}
//
// with its `line`, and the outcome to `expect`: ok, trap, exhaustion, exception or unlinkable.
// Generated scripts (tests/fuzz/differential.mjs) also give a seed in place of `args`, and have
// {type: "state", instance, field} to describe an exported global, table or memory. A module with
// `stubs` gets functions that do nothing for its imports.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached } from '../support/cache.mjs';
import { compile, run, runOk, tool } from '../support/index.mjs';
import { argument } from './values.mjs';

const here = (name) => join(import.meta.dirname, name);

const expectations = {
  action: 'ok',
  assert_return: 'ok',
  assert_trap: 'trap',
  assert_exhaustion: 'exhaustion',
  assert_exception: 'exception',
  module: 'ok',
  module_definition: 'ok',
  module_instance: 'ok',
  assert_unlinkable: 'unlinkable',
  assert_uninstantiable: 'trap',
};

function simplify(source) {
  const script = { valid: [], invalid: [], textOnly: 0, commands: [] };
  const { commands } = script;
  const definitions = new Map();
  const instances = new Map(); // by name; the latest is also under undefined
  commands.push(
    { type: 'module', line: 0, expect: 'ok', file: 'spectest.wasm', instantiate: true, host: true },
    { type: 'register', line: 0, expect: 'ok', instance: 0, as: 'spectest' },
  );

  for (const command of source) {
    const { type, line, action, name } = command;
    const file = command.binary_filename ?? command.filename;
    const expect = expectations[type];
    if (file?.endsWith('.wat')) {
      script.textOnly++;
    } else if (type === 'assert_invalid' || type === 'assert_malformed') {
      script.invalid.push({ file, line, text: command.text });
    } else if (type.endsWith('_custom')) {
      script.valid.push({ file, line }); // a faulty custom section does not make a module invalid
    } else if (type === 'register') {
      commands.push({ type, line, expect: 'ok', instance: instances.get(name), as: command.as });
    } else if (!expect) {
      throw new Error(`line ${line}: unknown command ${type}`);
    } else if (action) {
      const { module, field, args = [] } = action;
      const results = type === 'assert_return' ? command.expected : undefined;
      const call = { instance: instances.get(module), field, args: args.map(argument), results };
      commands.push({ type: action.type, line, expect, ...call });
    } else {
      if (file) script.valid.push({ file, line });
      if (type === 'module_definition') definitions.set(name, file).set(undefined, file);
      if (type === 'module' || type === 'module_instance') {
        instances.set(command.instance ?? name, commands.length).set(undefined, commands.length);
      }
      const instantiate = type !== 'module_definition';
      const module = file ?? definitions.get(command.module);
      commands.push({ type: 'module', line, expect, file: module, instantiate });
    }
  }
  return script;
}

/** Returns the script, with the `dir` that holds it and its modules. */
export function convert(wast) {
  const own = ['convert.mjs', 'values.mjs', 'spectest.wat'].map((name) => readFileSync(here(name)));
  const dir = cached([readFileSync(wast), ...own], (scratch) => {
    const json = join(scratch, 'm.json');
    const converted = run(tool('wasm-tools'), [
      'json-from-wast',
      wast,
      '-o',
      json,
      '--wasm-dir',
      scratch,
    ]);
    if (converted.status !== 0) {
      // wasm-tools does not read the folded form of legacy exceptions.
      runOk(tool('wast2json'), ['--enable-exceptions', '--enable-tail-call', wast, '-o', json]);
    }
    copyFileSync(compile(here('spectest.wat')), join(scratch, 'spectest.wasm'));
    const script = simplify(JSON.parse(readFileSync(json, 'utf8')).commands);
    writeFileSync(join(scratch, 'script.json'), JSON.stringify(script));
  });
  return { dir, ...JSON.parse(readFileSync(join(dir, 'script.json'), 'utf8')) };
}
