// The CPU time and peak memory of one command.
import { rmSync } from 'node:fs';
import { wasmscopeBin } from '../../tests/support/index.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

/**
 * The CPU seconds and peak megabytes of one command, with nothing cached.
 * @param {Sandbox} box
 * @param {string[]} args
 */
export function cost(box, args, expected = 0) {
  rmSync(box.cache, { recursive: true, force: true });
  const time = ['--quiet', '--format=%U %S %M', '--output=cost', wasmscopeBin];
  const { status, stderr } = box.exec('/usr/bin/time', [...time, ...args]);
  if (status !== expected) throw new Error(`${args.join(' ')}: status ${status}\n${stderr}`);
  const [user, system, kilobytes] = box.read('cost').split(' ').map(Number);
  return { seconds: user + system, megabytes: kilobytes / 1024 };
}

/** @param {ReturnType<typeof cost>[]} costs */
export const cell = (...costs) =>
  costs
    .map(({ seconds, megabytes }) => `${seconds.toFixed(2)} s, ${megabytes.toFixed(0)} MB`)
    .join(' → ');
