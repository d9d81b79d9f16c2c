import { readFileSync } from 'node:fs';
import { Debugger } from '../../tests/support/debugger.mjs';
import { compile } from '../../tests/support/index.mjs';

/** @import {Sandbox} from '../../tests/support/index.mjs' */

/**
 * @param {Debugger} client
 * @param {string} command
 */
async function milliseconds(client, command) {
  const start = performance.now();
  const { reason } = await client.move(command);
  if (!['step', 'data breakpoint'].includes(reason)) throw new Error(`${command} gave ${reason}`);
  return performance.now() - start;
}

/**
 * Goes back from the end of a long run, to a write that was made near its start.
 * @param {Sandbox} box
 * @param {boolean} quick
 */
async function goBack(box, quick) {
  const module = compile('trace/ledger.c', { flags: ['-g', '-O0'] });
  box.ok(['trace', '--quiet', module, quick ? '500000' : '10000000'], { input: '' });
  const client = new Debugger(box);
  try {
    await client.begin({ startAt: 'end' });
    const steps = Number(await client.value('$step'));
    await client.watch({ name: 'table' });
    await client.move('reverseContinue');
    await client.send('setDataBreakpoints', { breakpoints: [] });
    let back = 0;
    for (let i = 0; i < 20; i++) back = Math.max(back, await milliseconds(client, 'stepBack'));
    await client.watch({ name: 'account.balance' });
    const reverse = await milliseconds(client, 'reverseContinue');
    const status = readFileSync(`/proc/${client.pid}/status`, 'utf8');
    const peak = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024;
    return [
      [`${steps.toLocaleString('en')} steps, after the first pass`, 'Measured', 'Target'],
      ['Step back, the slowest of 20, in ms', back.toFixed(0), '50'],
      ['Reverse continue to a watched write, in ms', reverse.toFixed(0), '1000'],
      ['Peak memory, in MiB', peak.toFixed(0), '500'],
    ];
  } finally {
    await client.stop();
  }
}

/** @type {import('../lib/commands.mjs').Case[]} */
export default [];

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  { name: 'Debugging a long trace', measure: ({ box, quick }) => goBack(box, quick) },
];
