// What `check` found: a list, and for the chosen one its picture, its stacks and their source.
import { accessPicture } from './findings-picture.js';
import { stackList } from '../widgets/code.js';
import { facts, fill, h, toolbar } from '../widgets/dom.js';
import { Table, cell, row } from '../widgets/table.js';
import { grouped, printable, quantity } from '../model/format.js';

/** @import {App, Panel} from '../app.js' */
/** @import {Check, Culprit, Finding} from '../model/tools.js' */

/** @param {Check} check */
function summary({ findings, verdict, checked, unchecked, suppressed }) {
  const count = findings.length
    ? h('strong.worse', {}, quantity(findings.length, 'findings'))
    : h('strong', {}, verdict);
  /** @type {(title: string, texts: string[]) => [string, string][]} */
  const lines = (title, texts) => texts.map((text) => [title, printable(text)]);
  return [
    toolbar(count, suppressed > 0 && h('span.advice', {}, `${grouped(suppressed)} suppressed`)),
    h('div.scope', {}, facts(...lines('Checked', checked), ...lines('Not checked', unchecked))),
  ];
}

/**
 * @param {App} app
 * @param {Finding} finding
 */
function describe(app, finding) {
  /**
   * @param {string} title
   * @param {Culprit} [culprit]
   */
  const section = (title, culprit) =>
    culprit &&
    h(
      'section',
      { 'aria-label': title },
      h('h2', {}, title),
      stackList(app, app.profile.frames(culprit.stack), culprit.own),
    );
  const leak = finding.kind === 'leak';
  const repeats =
    !leak &&
    finding.count > 1 &&
    h('span.dim', {}, ` (the first of ${grouped(finding.count)} at this place)`);
  return [
    h('p.verdict', {}, h('strong.worse', {}, finding.kind), ': ', printable(finding.text), repeats),
    finding.step !== undefined &&
      h('p.dim', {}, 'To go there: ', h('code', {}, `wasmscope debug --step ${finding.step}`)),
    !leak && finding.kind !== 'uninitialised' && accessPicture(finding),
    !leak && section('Happened', finding.at),
    section('Freed', finding.freed),
    section(finding.kind === 'uninitialised' ? 'Origin' : 'Allocated', finding.allocated),
  ];
}

/**
 * @param {App} app
 * @returns {Panel}
 */
export function findingsPanel(app) {
  const { profile } = app;
  const check = /** @type {Check} */ (app.data.check);
  const all = check.findings.map((finding, id) => {
    const culprit = finding.kind === 'leak' ? finding.allocated : finding.at;
    const frames = profile.frames(culprit?.stack ?? -1);
    return { id, finding, frames, own: frames.at(culprit?.own ?? 0) };
  });
  let rows = all;
  const detail = h('div.detail');
  const table = new Table({
    label: 'Findings',
    row(index) {
      const { finding, own } = rows[index];
      return row(
        cell('.kind.worse', finding.kind),
        cell('.number.count', grouped(finding.count)),
        cell('.dim', printable(finding.text)),
        cell('.name', h('span.function', {}, own?.name)),
        cell('.number.dim', own && profile.place(own.file, own.line)),
      );
    },
    select: (index) => app.set({ item: rows[index].id }),
    open(index) {
      const { own } = rows[index];
      if (own) app.showSource(own.owner, own);
    },
  });
  table.setColumns([
    { title: 'Kind', width: '17ch' },
    { title: 'Count', width: '8ch', number: true },
    { title: 'What', width: 'minmax(0, 2.6fr)' },
    { title: 'In', width: 'minmax(0, 1fr)' },
    { title: 'Where', width: 'minmax(0, 140px)', number: true },
  ]);
  table.element.classList.add('findings');
  return {
    element: h('div.panel', {}, ...summary(check), table.element, detail),
    update() {
      const { found, state } = app;
      const wanted = state.search.trim().toLowerCase();
      rows = all.filter(
        ({ finding, frames }) =>
          !found ||
          `${finding.kind}: ${finding.text}`.toLowerCase().includes(wanted) ||
          frames.some(({ func }) => found[func]),
      );
      const index = Math.max(
        rows.findIndex(({ id }) => id === state.item),
        0,
      );
      table.setRows(rows.length, index, all.length ? undefined : '');
      fill(detail, ...(rows.length ? describe(app, rows[index].finding) : []));
    },
    focus: () => table.element.focus(),
    subject: () => rows[table.selected]?.own,
  };
}
