// An instrumented module on Node, served by the host in js/, with a recording of its own.
import { readFileSync, writeFileSync } from 'node:fs';
import * as host from '../../js/index.mjs';

export class ProbedModule {
  #module;
  #recording;
  #recorder = new host.Recorder();
  #instantiated = false;

  constructor(path, recording) {
    this.#module = new WebAssembly.Module(readFileSync(path));
    this.#recording = recording;
  }

  /** Returns the exports. */
  instantiate(imports) {
    const { exports } = this.#recorder.instantiateSync(this.#module, imports);
    this.#instantiated = true;
    return exports;
  }

  /** Tells the host of an error that came out of an export, as the preload would learn of it. */
  threw(error) {
    this.#recorder.noteTrap(error);
  }

  finish() {
    if (this.#instantiated) writeFileSync(this.#recording, this.#recorder.save({ finish: true }));
  }
}
