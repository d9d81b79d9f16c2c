// How many of the hottest functions of published packages have a name, without and with inference.
import { runOk, tool } from '../../tests/support/index.mjs';

const HOTTEST = 20;

/** @typedef {{name: string, kind: string, inferred?: boolean}} Named */

/** An export that a minifier has named, as `La`, is no better than an index. */
const isNamed = (/** @type {Named} */ { name }) => !/^(func\[\d+\]|[\w$]{1,2})$/.test(name);

/** @type {import('../lib/commands.mjs').Table[]} */
export const tables = [
  {
    name: `Names among the ${HOTTEST} functions that run the most instructions`,
    async measure({ box, quick }) {
      /** @type {string[]} */
      const names = JSON.parse(runOk(process.execPath, [tool('sweep')]).stdout);
      const counts = (quick ? names.slice(0, 5) : names).map((name) => {
        box.ok(['count', '--', process.execPath, tool('sweep'), name]);
        /** @type {Named[]} */
        const functions = box.report().functions;
        const hottest = functions.filter(({ kind }) => kind === 'wasm').slice(0, HOTTEST);
        const named = hottest.filter(isNamed);
        const own = named.filter(({ inferred }) => !inferred);
        return { name, figures: [hottest.length, own.length, named.length] };
      });
      const all = [0, 1, 2].map((i) => counts.reduce((sum, { figures }) => sum + figures[i], 0));
      return [
        ['package', 'functions', 'named by the module', 'with inferred names'],
        ...counts.map(({ name, figures }) => [name, ...figures.map(String)]),
        ['all', ...all.map(String)],
      ];
    },
  },
];
