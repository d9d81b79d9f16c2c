// What each tool adds to a recording's data. `texts` holds the strings that a part's columns number.
import type { Column, Columns } from './data.js';

/** In order of entry. Without times, `start` and `length` count calls. */
export type Calls = Columns<'func' | 'instance' | 'depth' | 'start' | 'length' | 'location'> &
  Columns<'outcome' | 'args' | 'results'> & {
    timed: boolean;
    texts: string[];
    instances: { thread: number; module: string }[];
  };

export interface Heap {
  /** If not, only the size of the memory was measured. */
  watched: boolean;
  allocations: number;
  frees: number;
  resizes: number;
  bytes: number;
  peakBytes: number;
  peakTime: number;
  liveBytes: number;
  liveBlocks: number;
  memoryBytes: number;
  growths: number;
  /** The live blocks were listed at the end, and nothing else is known of allocations. */
  walked: boolean;
  /** No frees were seen, so nothing is known to be live. */
  allocationsOnly: boolean;
  classes: ({ name: string } & Record<
    'allocations' | 'bytes' | 'liveBlocks' | 'liveBytes',
    number
  >)[];
  /** `most` is the most that was live since the point before. */
  points: Columns<'time' | 'live' | 'most' | 'memory'>;
  marks: { name: string; time: number }[];
  /** Each sample is an allocation site. This is the innermost of its frames that is no library's. */
  own: Column;
  gc?: Columns<'start' | 'length'> & { collections: number; pauses: number; longest: number };
}

export interface Culprit {
  stack: number;
  own: number;
}

export interface Finding {
  kind: string;
  action: string;
  text: string;
  count: number;
  address: number;
  bytes: number;
  firstBad: number;
  block?: number;
  blockSize?: number;
  /** These two come from `check --deep`. */
  step?: number;
  variable?: string;
  at?: Culprit;
  allocated?: Culprit;
  freed?: Culprit;
}

export interface Check {
  /** What to say if there are no findings. */
  verdict: string;
  checked: string[];
  unchecked: string[];
  suppressed: number;
  findings: Finding[];
}

/** From before that row on, that variable has that value, as "TYPE:VALUE". */
export type Changes = Columns<'row' | 'index' | 'value'>;

/** Blocks with their bytes before the first row; then each access to one, and the bytes written. */
export type Memory = Columns<'index' | 'address' | 'firstBytes'> &
  Columns<'row' | 'block' | 'offset' | 'size' | 'writes' | 'bytes'> & { blockSize: number };

/** Row 0 is step `first`. A `fresh` row is in another frame than the one before. */
export type Trace = Columns<'location' | 'depth' | 'callers' | 'fresh'> &
  Columns<'operands' | 'text' | 'inputs' | 'outputs' | 'effects' | 'variables'> & {
    first: number;
    length: number;
    /** By --steps. */
    chosen: boolean;
    texts: string[];
    locals: Changes;
    globals: Changes;
    globalNames: string[];
    /** "NAME\tTYPE\tVALUE\tPLACE". A row's `variables` is a text that has numbers of these. */
    variableTexts: string[];
    memory: Memory;
  };
