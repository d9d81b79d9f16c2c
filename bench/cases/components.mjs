// Each tool on a program as a component, with the preview 1 adapter, against the same tool on its
// core module.
import { join } from 'node:path';
import { adapted } from '../../tests/support/components.mjs';
import { wasmscope } from '../lib/commands.mjs';

const link = [join(import.meta.dirname, '../workloads/cabi-realloc.c')];

/** @type {(words: string[], asComponent: boolean) => import('../lib/commands.mjs').Command} */
const embedded = (words, asComponent) => (program, mode) => {
  const core = () => program.build?.({ link }) ?? program.module();
  const module = () => (asComponent ? adapted(core()) : core());
  return program.engine === 'embedded'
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
