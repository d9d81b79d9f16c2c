import { node, plain, under, wasmscope } from '../lib/commands.mjs';

const perf = ['perf', 'record', '--quiet', '--no-buildid-cache', '-e', 'cpu-clock', '-F', '1000'];

/** @type {import('../lib/commands.mjs').Case[]} */
export default [
  { name: 'profile', target: 'no more than perf', command: wasmscope('profile') },
  { name: 'perf record -g', peer: true, command: under([...perf, '-g', '--'], plain) },
  {
    name: 'node --cpu-prof',
    peer: true,
    command: node('--cpu-prof', '--cpu-prof-interval=1000', '--cpu-prof-name=node.cpuprofile'),
  },
];
