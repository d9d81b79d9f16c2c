// A function's source beside its disassembly. Choosing a row of either marks its match in the other.
import { DisassemblyPane } from './source-disassembly.js';
import { LinesPane } from './source-lines.js';
import { button, fill, h, toolbar } from '../widgets/dom.js';
import { functionName } from '../widgets/names.js';
import { splitter } from '../widgets/splitter.js';
import { nextMissedLine } from '../model/coverage.js';
import { hottestContainer, lineHits, usesCounts } from '../model/heat.js';

/** @import {App, Panel} from '../app.js' */

/**
 * The file and line to open a function at: its hottest, in a file whose text the page has if
 * there is one.
 * @param {App} app
 * @param {number} func
 */
function startingPlace({ selection, data, profile }, func) {
  const hits = lineHits(selection, { func });
  const declared = { file: data.functions.file[func] ?? -1, line: data.functions.line[func] ?? 0 };
  const places = [...hits, declared];
  return places.find(({ file }) => profile.sources.has(file)) ?? places[0];
}

/**
 * @param {App} app
 * @returns {Panel}
 */
export function sourcePanel(app) {
  const { profile } = app;
  let func = -1;
  const lines = new LinesPane(app, (file, line) => {
    const here = functionAt(file, line);
    app.set({ func: here, node: [], file, line, offset: -1 });
  });
  const disassembly = new DisassemblyPane(app, (offset, place) =>
    app.set({ func, node: [], offset, ...place }),
  );
  const title = h('span.name');
  const advice = h('span.advice');
  const next = button('Next hottest line', () => lines.nextHottest(func), 'h');
  const hasCoverage = app.data.coverage.kind.length > 0;
  const missed = button('Next missed line', () => lines.nextMissed(), 'm');

  /**
   * The function to show for a line: the present one, unless only another has code there.
   * @param {number} file
   * @param {number} line
   */
  function functionAt(file, line) {
    const { sites } = app.data;
    let other = -1;
    for (let frame = 0, site = 0; frame < sites.line.length; frame++) {
      if (frame === sites.first[site + 1]) site++;
      if (sites.line[frame] !== line || sites.file[frame] !== file) continue;
      if (sites.func[frame] === func || sites.func[sites.first[site + 1] - 1] === func) return func;
      if (other < 0) other = sites.func[frame];
    }
    return other < 0 ? func : other;
  }

  function update() {
    const { state, selection } = app;
    func = state.func < 0 && state.file < 0 ? (selection.heaviest(1)[0] ?? -1) : state.func;
    const inlined = func >= 0 && profile.kind(func) === 'inlined';
    const owner = inlined ? hottestContainer(selection, func) : func;
    const place = state.file < 0 && state.offset < 0 ? startingPlace(app, func) : state;
    lines.show(place.file, place.line);
    disassembly.show(owner, place.file, place.line, state.offset);
    fill(title, ...(func < 0 ? [] : functionName(app, func)));
    next.disabled = func < 0 || place.file < 0;
    missed.disabled = !nextMissedLine(profile, place.file, place.line);
    const whole = usesCounts(selection) && selection.filtered;
    advice.textContent = whole ? 'Lines and instructions are counted over the whole run' : '';
  }

  const panes = h('div.panes', {}, lines.element, splitter(), disassembly.element);
  return {
    element: h('div.panel', {}, toolbar(next, hasCoverage && missed, title, advice), panes),
    update,
    subject: () => (app.state.func < 0 ? { func } : undefined),
    focus: () => (lines.table.count ? lines : disassembly).table.element.focus(),
    press(key) {
      if (key === 'h') lines.nextHottest(func);
      else if (key === 'm') lines.nextMissed();
      return key === 'h' || key === 'm';
    },
  };
}
