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
