// The faults of tests/programs/deep, and whether `check --deep` finds each.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { compile, program } from './compile.mjs';

/** @import {Sandbox} from './sandbox.mjs' */

/**
 * @typedef {object} Fault
 * @property {string} source
 * @property {string} name The argument that chooses it.
 * @property {string} kind
 * @property {number} line
 * @property {string} [variable]
 */

/**
 * @param {string} source
 * @returns {Fault[]}
 */
function faultsOf(source) {
  let current = '';
  return readFileSync(program(source), 'utf8')
    .split('\n')
    .flatMap((text, index) => {
      current = /^(?:CASE\(| {4}fn )(\w+)/.exec(text)?.[1] ?? current;
      const [, name = current, kind, variable] =
        /\/\/ fault(?: in (\w+))?: ([\w-]+) ?(\w+)?$/.exec(text) ?? [];
      return kind ? [{ source, name, kind, line: index + 1, variable }] : [];
    });
}

export const faults = ['deep/faults.c', 'deep/faults.cpp', 'deep/faults.rs'].flatMap(faultsOf);

/**
 * The compiler's flags for a source at `-O0` or `-O2`.
 * @param {string} source
 * @param {number} level
 */
export const flagsFor = (source, level) =>
  source.endsWith('.rs')
    ? ['-g', `-Copt-level=${level}`, '-Cdebug-assertions=off']
    : ['-g', `-O${level}`, '-w', ...(source.endsWith('.cpp') ? ['-std=c++17'] : [])];

/** @type {Map<string, string>} */
const built = new Map();

/**
 * Checks one fault. `found` says whether a finding has its kind, its line and its variable.
 * @param {Sandbox} box
 * @param {Fault} fault
 * @param {number} level
 */
export function checkFault(box, { source, name, kind, line, variable }, level) {
  const key = `${source} ${level}`;
  const module = built.get(key) ?? compile(source, { flags: flagsFor(source, level) });
  built.set(key, module);
  const { stderr } = box.run(['check', '--deep', module, name], { timeout: 60_000 });
  /** @type {{findings: any[]}} */
  const { findings } = box.report();
  const found = findings.some((finding) => {
    /** @type {{file?: string, line?: number}[]} */
    const frames = kind === 'leak' ? finding.allocated : finding.stack;
    const own = frames.find(({ file }) => file?.endsWith(basename(source)));
    const named = !variable || finding.variable?.name === variable;
    return finding.kind === kind && own?.line === line && named;
  });
  return { found, findings, stderr };
}
