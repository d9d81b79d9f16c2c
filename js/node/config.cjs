// The run's description travels in the environment, where the application is not to see it.
'use strict';

/**
 * @typedef {object} Config Written by src/run/hosts/node_env.c. Its paths are absolute.
 * @property {string} tool
 * @property {[string, string][]} settings For `wasmscope rewrite`.
 * @property {boolean} fitsSingleMemory
 * @property {number} mapReader For `profile`: the process that reads V8's perf map, or 0.
 * @property {number} v8Period For `profile`: nanoseconds between V8's own samples, or 0.
 * @property {string[]} globs
 * @property {string} option What loads the preload, in NODE_OPTIONS.
 * @property {string} recording
 * @property {string} program
 * @property {string} cwd Where the settings' paths start.
 * @property {string} cache
 * @property {string} key Changes with the program, and with any file that a setting names.
 * @property {boolean} [nested] Whether a Node process of the run came before this one.
 */

const VARIABLE = 'WASMSCOPE_RUN';

/**
 * @param {NodeJS.ProcessEnv} env
 * @param {string} option
 */
function removeFrom(env, option) {
  delete env[VARIABLE];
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
  removeFrom(process.env, config.option);
  return config;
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
 */
function childVariables(config, options) {
  return {
    NODE_OPTIONS: withPreload(config, options),
    [VARIABLE]: JSON.stringify({ ...config, nested: true }),
  };
}

module.exports = { childVariables, takeConfig, withPreload };
