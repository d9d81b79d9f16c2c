// Each tool on a program as a component, with the preview 1 adapter, against the same tool on its
// core module.
import { adapted } from '../../tests/support/components.mjs';
import { wasmscope } from '../lib/commands.mjs';

/** Duktape and stb overwrite the adapter's state: see workloads/laps.h. */
const ADAPTABLE = ['yosys', 'gemm', 'fib', 'churn'];

/** @type {(words: string[], asComponent: boolean) => import('../lib/commands.mjs').Command} */
const embedded = (words, asComponent) => (program, mode) => {
  const module = () => (asComponent ? adapted(program.module()) : program.module());
  return ADAPTABLE.includes(program.name)
    ? wasmscope(...words)({ ...program, module }, mode)
    : undefined;
};

/** @type {import('../lib/commands.mjs').Case[]} */
export default ['profile', 'count', 'calls', 'heap', 'check --leaks=none', 'trace'].map((line) => ({
  name: `${line.split(' ')[0]}, a component against its core module`,
  target: '1.1x',
  command: embedded(line.split(' '), true),
  baseline: embedded(line.split(' '), false),
}));
