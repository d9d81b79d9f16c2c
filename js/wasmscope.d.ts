export interface SaveOptions {
  /**
   * First lets the tool do its work for the end of a run, such as `check`'s search for leaks. That
   * happens once for each instance. The default is true: pass false to save a run that goes on.
   */
  finish?: boolean;
}

/** Hosts modules made by `wasmscope instrument`, and keeps their recording in memory. */
export class Recorder {
  constructor();

  /**
   * Patches this page's or worker's `WebAssembly`, so that a module's own glue code loads the
   * instrumented module unchanged. Other modules are left alone. Call it once, before the glue runs.
   */
  install(): this;

  /** Instantiates an instrumented module without patching anything. */
  instantiate(
    source: BufferSource | WebAssembly.Module | Response | PromiseLike<Response>,
    imports?: WebAssembly.Imports,
  ): Promise<WebAssembly.WebAssemblyInstantiatedSource>;

  /** The same at once. Browsers allow that on the main thread only for small modules. */
  instantiateSync(
    source: BufferSource | WebAssembly.Module,
    imports?: WebAssembly.Imports,
  ): WebAssembly.Instance;

  /** Names this moment, for `heap`. */
  mark(name: string): void;

  /** Records a trap that the page caught, which keeps `count` exact. Ignores any other value. */
  noteTrap(error: unknown): void;

  /** The bytes of a `.wscope` file with everything so far. Throws if no module has run. */
  save(options?: SaveOptions): Uint8Array<ArrayBuffer>;

  /** Offers those bytes as a download, named `wasmscope.wscope` by default. Needs a document. */
  download(name?: string, options?: SaveOptions): void;
}

/** The bytes of an AssemblyScript block's size word, of an object's header after it, and of both. */
export const BLOCK_OVERHEAD: number;
export const OBJECT_OVERHEAD: number;
export const TOTAL_OVERHEAD: number;

/** A block's header. Only a managed object has `gcInfo`, `rtId` and `rtSize`. */
export interface BlockInfo {
  /** The address of the size word. */
  ptr: number;
  /** Includes the size word, which `mmInfo.size` does not. */
  size: number;
  mmInfo: { tags: string; size: number };
  gcInfo: { color: string; next: number; prev: number };
  rtId: number;
  rtSize: number;
}

export interface RtraceOptions {
  /** Gets each fault as it happens. An access or a visit comes without a header. */
  onerror?: (error: Error, info?: BlockInfo | null) => void;
  /** Gets a line for each event. */
  oninfo?: (message: string) => void;
  /** Runs after each `__collect`. */
  oncollect?: () => void;
  /** Is first called when the module first allocates, which may be in its start function. */
  getMemory(): WebAssembly.Memory;
}

/** Watches a module built with `--use ASC_RTRACE=1`, as AssemblyScript's class of this name does. */
export class Rtrace {
  constructor(options: RtraceOptions);

  /** Whether any block was allocated, resized, moved or freed. */
  readonly active: boolean;
  readonly allocCount: number;
  readonly resizeCount: number;
  readonly moveCount: number;
  readonly freeCount: number;
  readonly heapBase: number;
  /** Times are in milliseconds. Pauses need `--use ASC_PROFILE=1`. */
  readonly gcProfile: [time: number, total: number, pause: number][];
  onerror: NonNullable<RtraceOptions['onerror']>;
  oninfo: NonNullable<RtraceOptions['oninfo']>;

  /** Adds the hooks to `imports.rtrace`, and returns `imports`. */
  install<T extends object>(imports?: T): T & { rtrace: WebAssembly.ModuleImports };

  /** Gives `oninfo` each live block with its stack, and returns how many there are. */
  check(): number;

  /** Reads the header at this address. */
  getBlockInfo(ptr: number): BlockInfo;
}
