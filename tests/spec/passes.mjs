// The passes that the spec suite runs under. A pass joins with one line.
//
//   args     the tool, then its options, with any value after an equals sign: --weights=fuel
//   engines  where it runs; ['wasmtime', 'node'] by default
//   quick    the engines that `make test` runs it on; the first by default. CI runs them all
//   refuses  matches the messages with which it may refuse a module: such a module is skipped
//   skip     {'FILE.wast' or 'FILE.wast:LINE': reason}
//   check    keeps a recording of each instance, and is called for each after its script has run:
//            async ({recording, module, engine, file, line}) => void. It throws to fail
//   twin     the args of another pass, whose recording of the same instance `check` gets as `twin`
import { callsLikeCount } from './calls.mjs';
import { checksDeeply, decodes, decodesLikeCount } from './trace.mjs';

// prettier-ignore
export default [
  { args: ['count'], quick: ['wasmtime', 'node'] },
  { args: ['count', '--stacks'] },
  { args: ['count', '--weights=fuel'] },
  { args: ['count', '--single-memory'], quick: ['node'] },
  { args: ['check'], quick: ['wasmtime', 'node'] },
  { args: ['heap'], quick: [] },
  { args: ['trace', '--foreign-writes'], twin: ['count'], check: decodesLikeCount },
  { args: ['trace', '--foreign-writes', '--all-values'], check: decodes, quick: ['node'] },
  { args: ['trace', '--foreign-writes', '--max-size=4G'], check: checksDeeply, quick: [] },
  { args: ['calls', '--all'], twin: ['count'], check: callsLikeCount, quick: [] },
  { args: ['calls', '--all', '--no-time'], quick: ['wasmtime', 'node'] },
  { args: ['calls', '--all', '--depth=2'], quick: [] },
];
