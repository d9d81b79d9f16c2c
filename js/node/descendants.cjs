// Puts the preload into every child process and worker, whatever environment each is given.
'use strict';

const workerThreads = require('node:worker_threads');
const { isObject } = require('../core/host.cjs');
const { wrapConstructor, wrapFunction } = require('../core/patch.cjs');
const { followedBrowser } = require('./browsers.cjs');
const { whenLoaded } = require('./builtins.cjs');
const {
  childVariables,
  otherRuntimeVariables,
  runnerVariables,
  withPreload,
} = require('./config.cjs');
const { optionsFromFiles } = require('./option-files.cjs');

/** @import {Config} from './config.cjs' */

const NODE = /(^|\/)node(js)?$/;
const TASK_RUNNER = /\bnode(js)?\b.*\s--run\b/s;
/** As STACK_FACTOR in src/run/hosts/node_env.c. */
const STACK_FACTOR = 6;
const WORKER_STACK_MB = 4;
const SHELL = /(^|\/)(ba|da|z|k|a)?sh$/;
/** NODE_OPTIONS as it is set for a shell's command, unless from its own value. */
const ASSIGNMENT =
  /((?:^|[;&|(\n])\s*(?:(?:export|env|exec)\s+|\w+=\S*\s+)*NODE_OPTIONS=)(?!(?:"[^"]*|\S*)\$\{?NODE_OPTIONS)/g;

/**
 * Keeps the preload in a script such as `NODE_OPTIONS=--experimental-vm-modules jest`.
 * @param {Config} config
 * @param {string} script
 */
function keepInScript({ option }, script) {
  if (!script.includes('NODE_OPTIONS=')) return script;
  const quoted = `'${option.replaceAll("'", "'\\''")} '`;
  return script.replace(ASSIGNMENT, (assignment) => assignment + quoted);
}

/** @param {unknown} file */
const isNode = (file) => file === process.execPath || NODE.test(String(file));

/**
 * @param {Config} config
 * @param {unknown} file
 * @param {unknown[]} args Without the program's name.
 */
function childArguments(config, file, args) {
  if (isNode(file) && config.stackFlag) return [config.stackFlag, ...args];
  const at = args.indexOf('-c') + 1;
  const script = args[at];
  if (!at || typeof script !== 'string' || !SHELL.test(String(file))) return args;
  return args.map((arg, i) => (i === at ? keepInScript(config, script) : arg));
}

/**
 * @param {Config} config
 * @param {{file: unknown, args?: unknown, env?: any, cwd?: unknown}} child `env` is as the
 *   application gave it. Node passes inherited members on too.
 */
function childEnv(config, { file, args, env, cwd }) {
  /** @type {Record<string, unknown>} */
  const copy = {};
  const source = env || process.env;
  for (const name in source) copy[name] = source[name];
  const words = Array.isArray(args) ? args : [];
  const fromFiles =
    isNode(file) && copy.NODE_OPTIONS === undefined
      ? optionsFromFiles(words, typeof cwd === 'string' ? cwd : undefined)
      : undefined;
  const runsTask = copy.PATH !== undefined && TASK_RUNNER.test([file, ...words].join(' '));
  return {
    ...copy,
    ...otherRuntimeVariables(config, copy),
    ...childVariables(config, copy.NODE_OPTIONS, fromFiles),
    ...(runsTask && runnerVariables(config, copy.PATH)),
  };
}

/**
 * Every asynchronous way to start a process ends in this one method.
 * @param {Config} config
 */
function patchSpawn(config) {
  const { ChildProcess } = require('node:child_process');
  wrapFunction(ChildProcess.prototype, 'spawn', (original, self, [options]) => {
    if (!Array.isArray(options?.envPairs)) return original.call(self, options);
    const { file, cwd } = options;
    const [name, ...given] = options.args ?? [];
    const follower = followedBrowser(config, file, given);
    if (follower) return original.call(self, { ...options, file: follower[0], args: follower });
    const theirs = options.envPairs.map((/** @type {string} */ pair) => pair.split(/=(.*)/s));
    const env = childEnv(config, { file, args: given, env: Object.fromEntries(theirs), cwd });
    const envPairs = Object.entries(env).map((entry) => entry.join('='));
    const args = options.args && [name, ...childArguments(config, file, given)];
    const result = original.call(self, { ...options, envPairs, args });
    if (options.args) self.spawnargs = options.args;
    return result;
  });
}

/** @param {Config} config */
function patchSpawnSync(config) {
  const childProcess = require('node:child_process');
  for (const name of ['spawnSync', 'execFileSync', 'execSync']) {
    wrapFunction(childProcess, name, (original, self, given) => {
      const args = [...given];
      const hasList = Array.isArray(args[1]) || (args[1] == null && args.length > 2);
      const at = name !== 'execSync' && hasList ? 2 : 1;
      if (args[at] != null && (typeof args[at] !== 'object' || Array.isArray(args[at]))) {
        return Reflect.apply(original, self, given);
      }
      args[at] = {
        ...args[at],
        env: childEnv(config, { ...args[at], file: args[0], args: args[1] }),
      };
      if (typeof args[0] === 'string' && (name === 'execSync' || args[at].shell)) {
        args[0] = keepInScript(config, args[0]);
      } else if (Array.isArray(args[1])) {
        args[1] = childArguments(config, args[0], args[1]);
      }
      return Reflect.apply(original, self, args);
    });
  }
}

/**
 * @param {Config} config
 * @param {any} options A worker's.
 */
function withStackRoom(config, options = {}) {
  const stackSizeMb = options?.resourceLimits?.stackSizeMb ?? WORKER_STACK_MB;
  if (config.tool === 'profile' || !isObject(options) || typeof stackSizeMb !== 'number') {
    return options;
  }
  const value = { ...options.resourceLimits, stackSizeMb: stackSizeMb * STACK_FACTOR };
  return Object.create(options, { resourceLimits: { value } });
}

/**
 * A worker inherits the preload unless it is given `env` or `execArgv`. Node then reads
 * NODE_OPTIONS anew, from the worker's environment, while it constructs the worker.
 * @param {Config} config
 * @param {(...args: any[]) => object} construct
 * @param {any[]} args
 */
function constructWorker(config, construct, args) {
  const [file, given, ...rest] = args;
  const options = withStackRoom(config, given);
  if (isObject(options?.env) && options.env !== process.env) {
    const env = { ...options.env, NODE_OPTIONS: withPreload(config, options.env.NODE_OPTIONS) };
    return construct(file, Object.create(options, { env: { value: env } }), ...rest);
  }
  if (!options?.execArgv) return construct(file, options, ...rest);
  const before = process.env.NODE_OPTIONS;
  process.env.NODE_OPTIONS = withPreload(config, before);
  try {
    return construct(file, options, ...rest);
  } finally {
    if (before === undefined) delete process.env.NODE_OPTIONS;
    else process.env.NODE_OPTIONS = before;
  }
}

/**
 * @param {Config} config
 * @param {() => void} [beforeWorker]
 */
function patchDescendants(config, beforeWorker) {
  whenLoaded('child_process', () => {
    patchSpawn(config);
    patchSpawnSync(config);
  });
  wrapFunction(process, 'execve', (original, self, [file, args, env]) =>
    original.call(self, file, args, childEnv(config, { file, args, env })),
  );
  wrapConstructor(workerThreads, 'Worker', (construct, args) => {
    beforeWorker?.();
    return constructWorker(config, construct, args);
  });
  // Loader hooks, such as tsx's, run on a worker that Node makes by itself.
  wrapFunction(require('node:module'), 'register', (original, self, args) => {
    beforeWorker?.();
    return Reflect.apply(original, self, args);
  });
  const options = [...process.execArgv, process.env.NODE_OPTIONS].join(' ');
  if (/--(experimental-)?loader\b/.test(options)) beforeWorker?.();
}

module.exports = { patchDescendants };
