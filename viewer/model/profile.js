// A recording's names, and what is worked out from it once.
import { Contexts } from './contexts.js';
import { printable } from './format.js';
import { Weigher } from './weigher.js';

/** @import {Recording} from './data.js' */

/**
 * @typedef {object} Frame
 * @property {number} func
 * @property {string} name
 * @property {number} file
 * @property {number} line
 * @property {number} offset
 * @property {number} owner The function whose code holds `offset`.
 */

/** By `functions.kind`. */
export const KINDS = ['wasm', 'host', 'js', 'native', 'kernel', 'inlined'];
export const INLINED = KINDS.indexOf('inlined');

export class Profile {
  /** @type {Contexts[]} */
  #contexts = [];
  /** @type {string[] | undefined} */
  #lowerNames;
  /** @type {Map<number, string[]>} */
  #lines = new Map();

  /** @param {Recording} data */
  constructor(data) {
    this.data = data;
    this.weigher = new Weigher(data);
    this.names = data.functions.name.map(printable);
    this.files = data.files.map(printable);
    this.hints = new Map(data.functions.hints);
    this.sources = new Map(data.sources);
    this.changed = new Set(data.changedSources);
    const { sites, locations, stacks, samples } = data;
    /** The function that holds each location's code. */
    this.owner = Int32Array.from(locations.site).map(
      (site) => sites.func[sites.first[site + 1] - 1],
    );
    this.stackOwner = Int32Array.from(stacks.location).map((location) => this.owner[location]);
    /** Where each function is declared, or else some frame of it, for its file. */
    this.declared = { file: Int32Array.from(data.functions.file), line: data.functions.line };
    sites.func.forEach((func, frame) => {
      if (this.declared.file[func] < 0) this.declared.file[func] = sites.file[frame];
    });
    /** Past the last sample. */
    this.duration = Math.max(data.duration, 1);
    for (let i = 0; i < samples.time.length; i++)
      if (samples.time[i] >= this.duration) this.duration = samples.time[i] + 1;
  }

  /** @param {boolean} inlined */
  contexts(inlined) {
    return (this.#contexts[+inlined] ??= new Contexts(this.data, inlined));
  }

  /** @param {number} func */
  kind(func) {
    return KINDS[this.data.functions.kind[func]];
  }

  /**
   * False for a function that `calls` did not trace, and knows only as a caller.
   * @param {number} func
   */
  measured(func) {
    const { hasCalls, hasCounts, functions } = this.data;
    return hasCounts || !hasCalls || functions.calls[func] > 0;
  }

  /** @param {number} func */
  home(func) {
    return printable(this.data.homes[this.data.functions.home[func]]);
  }

  /**
   * "name.c:12", or '' without a file.
   * @param {number} file
   * @param {number} line
   */
  place(file, line) {
    if (file < 0) return '';
    const path = this.files[file];
    return path.slice(path.lastIndexOf('/') + 1) + (line ? `:${line}` : '');
  }

  /**
   * Where a function is declared, or else its module.
   * @param {number} func
   */
  origin(func) {
    const { file, line } = this.declared;
    return this.place(file[func], line[func]) || this.home(func);
  }

  /**
   * Innermost first.
   * @param {number} location
   * @returns {Frame[]}
   */
  framesAt(location) {
    const { sites, locations } = this.data;
    const [site, offset] = [locations.site[location], locations.offset[location]];
    const frames = [];
    for (let i = sites.first[site]; i < sites.first[site + 1]; i++) {
      const [func, file, line] = [sites.func[i], sites.file[i], sites.line[i]];
      frames.push({
        func,
        name: this.names[func],
        file,
        line,
        offset,
        owner: this.owner[location],
      });
    }
    return frames;
  }

  /** @param {number} stack Its frames, innermost first; none for -1. */
  frames(stack) {
    const { parent, location } = this.data.stacks;
    const frames = [];
    for (; stack >= 0; stack = parent[stack]) frames.push(...this.framesAt(location[stack]));
    return frames;
  }

  /** @param {number} index */
  threadName(index) {
    const thread = this.data.threads[index];
    if (!thread) return 'no thread';
    return printable(thread.name || thread.command || `thread ${thread.thread}`);
  }

  /**
   * A file's lines, if its text is in the page.
   * @param {number} file
   */
  lines(file) {
    const text = this.sources.get(file);
    if (text !== undefined && !this.#lines.has(file))
      this.#lines.set(file, text.replace(/\r?\n$/, '').split(/\r?\n/));
    return this.#lines.get(file);
  }

  /**
   * 1 for each function whose name has the text, in any case.
   * @param {string} text
   */
  search(text) {
    const wanted = text.toLowerCase();
    const names = (this.#lowerNames ??= this.names.map((name) => name.toLowerCase()));
    const found = new Uint8Array(names.length);
    for (let i = 0; i < names.length; i++) if (names[i].includes(wanted)) found[i] = 1;
    return found;
  }
}
