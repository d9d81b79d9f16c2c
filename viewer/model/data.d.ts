// The page's data, as src/report/view writes it. An id of -1 stands for none.

import type { Calls, Check, Heap, Trace } from './tools.js';

/** A column of ids is an Int32Array, which reads the same. */
export type Column = Float64Array;
export type Columns<Names extends string> = Record<Names, Column>;

export interface Recording {
  file: string;
  tool: string;
  engine: string;
  command: string[];
  /** In nanoseconds, like all times, which count from the start of the recording. */
  duration: number;
  /** The range that --from and --to gave. */
  from?: number;
  to?: number;
  complete: boolean;
  warnings: string[];
  threads: { process: number; thread: number; name: string; command: string }[];
  traps: { message: string; fatal: boolean; stack: number }[];

  hasStacks: boolean;
  hasTotals: boolean;
  hasCalls: boolean;
  hasCounts: boolean;
  hasTimes: boolean;
  metrics: { name: string; unit: string; measured: boolean; weights: Column }[];
  samples: Columns<'stack' | 'thread' | 'time'>;
  stacks: Columns<'parent' | 'location'>;
  locations: Columns<'site' | 'offset'>;
  /** Site i is the frames from first[i] up to first[i + 1], innermost first. */
  sites: Columns<'first' | 'func' | 'file' | 'line'>;
  /** The exact weight of each site in the whole run, where instructions were counted. */
  counted: Columns<'site' | 'weight'>;
  functions: Columns<'kind' | 'home' | 'calls' | 'file' | 'line'> & {
    name: string[];
    hints: [number, string][];
  };
  homes: string[];
  files: string[];

  /** The instructions of func[i] end at row end[i]. A count of -1 marks one that cannot count. */
  code: Columns<'func' | 'end' | 'offset' | 'nesting' | 'text' | 'arms' | 'site'> &
    Columns<'count' | 'weight'> & { texts: string[] };
  /** Kind 0 is a function, 1 an arm of a branch and 2 a line. */
  coverage: Columns<'kind' | 'file' | 'line' | 'count'>;
  /** Absent with --no-source. */
  sources?: [number, string][];
  /** The files among those that were modified after their module was built. */
  changedSources?: Column;

  calls?: Calls;
  heap?: Heap;
  check?: Check;
  trace?: Trace;
}

export interface Payload {
  recording: Recording;
  /** The one to compare with. It has no code, coverage or sources. */
  before?: Recording;
  notes: string[];
}
