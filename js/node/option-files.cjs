// Node takes NODE_OPTIONS from --env-file and from its configuration file only while that variable
// is unset. We set it, so we have to pass those options on ourselves.
'use strict';

const { readFileSync } = require('node:fs');
const { resolve } = require('node:path');

const FILE_OPTION =
  /^--(?:(env-file(?:-if-exists)?)|experimental-(default-)?config-file)(?:=(.*))?$/s;

/** @type {(entry: [string, unknown]) => string[]} */
function asFlags([name, value]) {
  if (typeof value === 'boolean') return [`--${value ? '' : 'no-'}${name}`];
  return [value].flat().map((item) => `--${name}="${String(item).replace(/["\\]/g, '\\$&')}"`);
}

/**
 * @param {unknown[]} args Node's arguments. It looks for these options up to a `--`.
 * @param {string} [cwd]
 * @returns {{options: string, variable?: string} | undefined} All the options, and the value of
 *   NODE_OPTIONS that the application would see. Undefined if the files give none.
 */
function optionsFromFiles(args, cwd = '.') {
  /** @type {string | undefined} */
  let variable;
  /** @type {string[]} */
  let configured = [];
  for (let i = 0; i < args.length && args[i] !== '--'; i++) {
    const [matched, isEnv, isDefault, value] = FILE_OPTION.exec(String(args[i])) ?? [];
    if (!matched) continue;
    try {
      const file = isDefault ? 'node.config.json' : (value ?? String(args[++i]));
      const text = readFileSync(resolve(cwd, file), 'utf8');
      if (isEnv) variable = require('node:util').parseEnv(text).NODE_OPTIONS ?? variable;
      else configured = Object.entries(JSON.parse(text).nodeOptions ?? {}).flatMap(asFlags);
    } catch {
      // Node itself reports a file that is missing or malformed.
    }
  }
  const options = [...configured, variable ?? ''].join(' ').trim();
  return options ? { options, variable } : undefined;
}

module.exports = { optionsFromFiles };
