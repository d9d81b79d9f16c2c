// Two things can be set only as Node starts: its stack size, and the options of option-files.cjs.
// wasmscope and the preload pass both to a Node that they start themselves. One that a shell or a
// `#!` line started replaces itself, before any of the application has run.
'use strict';

const fs = require('node:fs');
const { childVariables, otherRuntimeVariables } = require('./config.cjs');
const { optionsFromFiles } = require('./option-files.cjs');

/** @import {Config} from './config.cjs' */

const O_CLOEXEC = 0o2000000;
const OWN_FILE = /^anon_inode:|^\/dev\/null$|\/perf-\d+\.map$|-v8\.log$|^$/;
/** What libc reads for a moment, on Node's other threads, as they start. */
const SYSTEM_FILE = /^\/sys\/devices\/system\/|^\/proc\/sys\//;

/** @param {string} fd */
function target(fd) {
  try {
    return fs.readlinkSync(`/proc/self/fd/${fd}`);
  } catch {
    return ''; // The listing's own descriptor.
  }
}

/** @param {number} fd */
function closesOnExec(fd) {
  try {
    const flags = /^flags:\s*(\d+)/m.exec(fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'));
    return (parseInt(flags?.[1] ?? '0', 8) & O_CLOEXEC) !== 0;
  } catch {
    return false; // Another thread had it open, and has closed it.
  }
}

/** The descriptors that Node was given and exec would close. It has both ends of its own pipes. */
function inheritedFiles() {
  const fds = fs.readdirSync('/proc/self/fd').filter((fd) => Number(fd) > 2);
  const files = fds.map(target);
  const isOwn = (/** @type {string} */ file) =>
    OWN_FILE.test(file) ||
    SYSTEM_FILE.test(file) ||
    (file.startsWith('pipe:') && files.indexOf(file) !== files.lastIndexOf(file));
  return fds.map(Number).filter((fd, i) => !isOwn(files[i]) && closesOnExec(fd));
}

/**
 * Takes the place of exec where that is missing, or would lose descriptors.
 * @type {(args: string[], env: NodeJS.ProcessEnv, inherited: number[]) => never}
 */
function runAsChild(args, env, inherited) {
  const length = Math.max(2, ...inherited) + 1;
  const stdio = Array.from({ length }, (_, fd) =>
    fd <= 2 || inherited.includes(fd) ? fd : 'ignore',
  );
  const { spawnSync } = require('node:child_process');
  const { status, signal } = spawnSync(process.execPath, args, { env, stdio });
  if (signal) process.kill(process.pid, signal);
  process.exit(status ?? 1);
}

/**
 * Returns only if the process is fit to go on, or cannot be replaced.
 * @param {Config} config
 */
function restartIfNeeded(config) {
  const lost = config.displaces ? optionsFromFiles(process.execArgv) : undefined;
  const { execve } = /** @type {any} */ (process);
  const wantsStack = config.stackFlag && !config.hasStackFlag && execve;
  if (!lost && !wantsStack) return;
  const inherited = inheritedFiles();
  const canExec = execve && inherited.length === 0;
  if (!lost && !canExec) return;

  const [name, ...given] = fs.readFileSync('/proc/self/cmdline', 'utf8').split('\0').slice(0, -1);
  if (!given.some(Boolean) && process.title !== process.argv0) return; // --title overwrote them.
  const args = wantsStack ? [config.stackFlag, ...given] : given;
  const env = {
    ...process.env,
    ...otherRuntimeVariables(config, process.env),
    ...childVariables(config, process.env.NODE_OPTIONS, lost),
  };
  env.WASMSCOPE_RUN = JSON.stringify({ ...JSON.parse(env.WASMSCOPE_RUN), nested: config.nested });
  if (config.tool === 'profile') require('./sampler.cjs').removeIsolateLogs();
  if (canExec) execve(process.execPath, [name, ...args], env);
  runAsChild(args, env, inherited);
}

module.exports = { restartIfNeeded };
