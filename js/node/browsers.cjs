// Recognises a Chromium that the application starts in order to drive it, as test runners do.
'use strict';

const { existsSync } = require('node:fs');
const { join } = require('node:path');
const { toolArguments } = require('./config.cjs');

/** @import {Config} from './config.cjs' */

/**
 * The command to start in its place, which watches it: see src/run/hosts/browser/follow.h.
 * Undefined for any other command.
 * @param {Config} config
 * @param {string} file
 * @param {unknown[]} args Without the program's name.
 */
function followedBrowser(config, file, args) {
  const has = (/** @type {RegExp} */ pattern) => args.some((arg) => pattern.test(String(arg)));
  const byPipe = has(/^--remote-debugging-pipe$/);
  // Firefox takes a port too, but names its profile in another way.
  if (!has(/^--user-data-dir=/) || !(byPipe || has(/^--remote-debugging-port=\d+$/))) {
    return undefined;
  }
  // The application is to get its own error for a browser that is missing.
  if (file.includes('/') && !existsSync(file)) return undefined;
  const { program, recording, cwd, globs, rate } = config;
  const command = [program, 'follow', `--recording=${recording}`, `--folder=${cwd}`];
  command.push(...toolArguments(config), ...globs.map((glob) => `--module=${glob}`));
  if (rate) command.push(`--rate=${rate}`);
  command.push('--', file, ...args.map(String));
  return byPipe ? command : [process.execPath, join(__dirname, 'port-relay.cjs'), ...command];
}

module.exports = { followedBrowser };
