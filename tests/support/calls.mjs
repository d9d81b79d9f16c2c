// Shared by the tests of `calls`.

/**
 * The rows of `query calls` in brief: "  name(args) = results", or the outcome after the call.
 * @param {{function: string, args: unknown[], results: unknown[], depth: number, outcome: string}[]} rows
 */
export function outline(rows) {
  return rows.map((row) => {
    const results = row.results.length > 0 ? ` = ${row.results}` : '';
    const ending = row.outcome === 'return' ? results : ` ${row.outcome}`;
    return `${'  '.repeat(row.depth)}${row.function}(${row.args})${ending}`;
  });
}

/**
 * From a report: the calls of each function that has a body, by module and index.
 * @param {{functions: {module: string, index?: number, kind?: string, calls: number}[]}} report
 */
export function callTotals(report) {
  const called = report.functions.filter(({ kind, calls }) => kind === 'wasm' && calls > 0);
  return Object.fromEntries(
    called.map(({ module, index, calls }) => [`${module}:${index}`, calls]),
  );
}

/**
 * Resolves once a child's stderr matches.
 * @param {import('node:child_process').ChildProcessWithoutNullStreams} child
 * @param {RegExp} pattern
 * @returns {Promise<string>}
 */
export function untilStderr(child, pattern) {
  let text = '';
  return new Promise((resolve, reject) => {
    child.stderr.on('data', (data) => pattern.test((text += data)) && resolve(text));
    child.on('close', () => reject(new Error(`no ${pattern} in:\n${text}`)));
  });
}
