// The paths and other strings among the values of calls.

/** @import {Profile} from './profile.js' */
/** @import {Calls} from './tools.js' */

/** A descriptor, or a quoted string with the name of its parameter. */
const VALUE = /\b\w*fd=(\d+)|(?:(\w+)=)?"((?:[^"\\]|\\.)*)"(\.\.\.)?/g;

/**
 * Each call's strings, in quotes. WASI splits a path into a preopened directory and the rest, and
 * this joins the two again, since that is the path which the program's user knows.
 * @param {Profile} profile
 * @param {Calls} calls
 */
export function callStrings({ names }, { func, instance, args, results, texts }) {
  /** @type {Map<string, string>} By instance and descriptor. */
  const directories = new Map();
  return Array.from(func, (callee, call) => {
    const values = `${texts[args[call]]} ${texts[results[call]]}`;
    if (!values.includes('"')) return '';
    const strings = [];
    let descriptor = '';
    for (const [, fd, name = '', text, cut = ''] of values.matchAll(VALUE)) {
      if (fd) {
        descriptor = `${instance[call]} ${fd}`;
        continue;
      }
      const isPath = names[callee].includes('path_') && name.endsWith('path');
      const directory = (isPath && directories.get(descriptor)) || '';
      if (names[callee].endsWith('fd_prestat_dir_name'))
        directories.set(descriptor, text === '.' ? '' : text.replace(/\/?$/, '/'));
      strings.push(`"${directory}${text}"${cut}`);
    }
    return strings.join(', ');
  });
}
