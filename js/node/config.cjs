// The run's description travels in the environment, where the application is not to see it.
'use strict';

/**
 * @typedef {object} Config Written by src/run/hosts/node_env.c. Its paths are absolute.
 * @property {string} tool
 * @property {[string, string][]} settings For `wasmscope rewrite`.
 * @property {boolean} fitsSingleMemory
 * @property {number} mapReader For `profile`: the process that reads V8's perf map, or 0.
 * @property {number} v8Period For `profile`: nanoseconds between V8's own samples, or 0.
 * @property {number} rate For `profile`: the value of --rate, or 0.
 * @property {string[]} globs
 * @property {string} option What loads the preload, in NODE_OPTIONS.
 * @property {Record<string, [string, string]>} others By variable, for Bun and Deno: what we put
 *   first in it, and the separator that follows.
 * @property {number} epoch When the recording's clock was 0, in milliseconds since 1970.
 * @property {string} recording
 * @property {string} program
 * @property {string} cwd Where the settings' paths start.
 * @property {string} cache
 * @property {string} key Changes with the program, and with any file that a setting names.
 * @property {string} stackFlag Gives Node a stack with room for the probes' frames; may be empty.
 * @property {string} runnerPath The folder of bin/node.
 * @property {{variable?: string}} [fromFiles] Set if NODE_OPTIONS has the options of Node's own
 *   files (option-files.cjs). `variable` is then its value without us.
 * @property {boolean} [displaces] Whether NODE_OPTIONS is set only because of us.
 * @property {boolean} [hasStackFlag]
 * @property {boolean} [nested] Whether a Node process of the run came before this one.
 */

const VARIABLE = 'WASMSCOPE_RUN';
/** For bin/node. */
const OPTION_VARIABLE = 'WASMSCOPE_OPTION';

/**
 * @param {NodeJS.ProcessEnv} env
 * @param {Config} config
 */
function removeFrom(env, { option, others, runnerPath }) {
  for (const [name, [ours, separator]] of Object.entries(others)) {
    if (env[name] === ours) delete env[name];
    else if (env[name]) env[name] = env[name].replace(ours + separator, '');
  }
  delete env[VARIABLE];
  delete env[OPTION_VARIABLE];
  if (env.PATH?.includes(runnerPath)) env.PATH = env.PATH.replaceAll(`${runnerPath}:`, '');
  const options = env.NODE_OPTIONS;
  if (options === option) delete env.NODE_OPTIONS;
  else if (options) env.NODE_OPTIONS = options.replace(`${option} `, '').replace(` ${option}`, '');
}

/**
 * Reads the configuration, and leaves the environment as it would be without us.
 * @returns {Config | undefined}
 */
function takeConfig() {
  const { getEnvironmentData, isMainThread, setEnvironmentData } = require('node:worker_threads');
  const text = isMainThread ? process.env[VARIABLE] : getEnvironmentData(VARIABLE);
  if (typeof text !== 'string') return undefined;
  const config = JSON.parse(text);
  setEnvironmentData(VARIABLE, text);
  const { env, execArgv } = process;
  removeFrom(env, config);
  config.displaces = env.NODE_OPTIONS === undefined;
  if (isMainThread && config.fromFiles) {
    delete env.NODE_OPTIONS;
    if (config.fromFiles.variable !== undefined) env.NODE_OPTIONS = config.fromFiles.variable;
  }
  config.hasStackFlag = execArgv[0] === config.stackFlag;
  if (config.hasStackFlag) execArgv.shift();
  return config;
}

/**
 * For Bun and Deno. The environment stays as it is, so that workers and children inherit it.
 * @returns {Config | undefined}
 */
function readConfig() {
  const { getEnvironmentData, setEnvironmentData } = require('node:worker_threads');
  const text = process.env[VARIABLE] ?? getEnvironmentData(VARIABLE);
  if (typeof text !== 'string') return undefined;
  setEnvironmentData(VARIABLE, text);
  return JSON.parse(text);
}

/**
 * NODE_OPTIONS with the preload in front.
 * @param {Config} config
 * @param {unknown} options
 */
function withPreload({ option }, options) {
  return options === undefined ? option : `${option} ${options}`;
}

/**
 * The variables to set for a child process that is to have this NODE_OPTIONS.
 * @param {Config} config
 * @param {unknown} options
 * @param {{options: string, variable?: string}} [fromFiles] What Node's files would give it instead.
 */
function childVariables(config, options, fromFiles) {
  return {
    NODE_OPTIONS: withPreload(config, fromFiles?.options ?? options),
    [VARIABLE]: JSON.stringify({ ...config, fromFiles, nested: true }),
  };
}

/** @type {(config: Config) => string[]} The tool and its options, for a command of ours. */
const toolArguments = ({ tool, settings }) => [
  `--tool=${tool}`,
  ...settings.map(([key, value]) => (value ? `--${key}=${value}` : `--${key}`)),
];

/**
 * The variables that reach a Bun or a Deno among a child's descendants.
 * @param {Config} config
 * @param {Record<string, unknown>} env The child's.
 */
const otherRuntimeVariables = ({ others }, env) =>
  Object.fromEntries(
    Object.entries(others).map(([name, [ours, separator]]) => [
      name,
      env[name] === undefined ? ours : ours + separator + env[name],
    ]),
  );

/**
 * The further variables for a command that has `node --run` in it.
 * @param {Config} config
 * @param {unknown} path Its PATH.
 */
const runnerVariables = ({ option, runnerPath }, path) => ({
  PATH: `${runnerPath}:${path}`,
  [OPTION_VARIABLE]: option,
});

module.exports = {
  childVariables,
  otherRuntimeVariables,
  readConfig,
  runnerVariables,
  takeConfig,
  toolArguments,
  withPreload,
};
