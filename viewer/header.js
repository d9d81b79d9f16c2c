// The top of the page: what was run, the controls that apply everywhere, and the warnings.
import { stackList } from './widgets/code.js';
import { button, h, patch } from './widgets/dom.js';
import { theme } from './widgets/theme.js';
import { TIME, amount, moment, percent, printable, quantity } from './model/format.js';
import { INLINED } from './model/profile.js';

/** @import {App} from './app.js' */

/**
 * A filter that is in force, with a way to drop it.
 * @param {string} text
 * @param {() => void} click
 */
function chip(text, click) {
  const label = h('span', {}, text);
  return h('button.chip', { click, title: `Remove: ${text}` }, label, h('span', {}, '×'));
}

/** @param {App} app */
function chips(app) {
  const { from, to, threads, focus } = app.state;
  const precision = (to - from) / 100;
  const range = `${moment(from, precision)} – ${moment(to, precision)} (${amount(to - from, TIME)})`;
  const names = threads.map((thread) => app.profile.threadName(thread)).join(', ');
  return [
    from >= 0 && chip(range, () => app.set({ from: -1, to: -1 })),
    threads.length > 0 && chip(`thread: ${names}`, () => app.set({ threads: [] })),
    focus >= 0 && chip(`focus: ${app.profile.names[focus]}`, () => app.focusOn(-1)),
  ];
}

/** @param {App} app */
export function toggleTheme(app) {
  app.set({ theme: theme.dark ? 'light' : 'dark' });
}

/**
 * @param {App} app
 * @param {() => void} showHelp
 */
export function header(app, showHelp) {
  const { data } = app;
  const command = printable(data.command.join(' ') || data.file);
  const total = h('strong.grand-total');
  const filters = h('span.filters');
  const matched = h('output.matched');
  const search = /** @type {HTMLInputElement} */ (
    h('input', {
      type: 'search',
      placeholder: data.calls ? 'Search calls  /' : 'Search functions  /',
      'aria-label': 'Search functions',
      input: () => app.set({ search: search.value }),
    })
  );
  const metric = /** @type {HTMLSelectElement} */ (
    h(
      'select',
      { 'aria-label': 'Metric', change: () => app.set({ metric: metric.selectedIndex }) },
      ...data.metrics.map(({ name }) => h('option', {}, name)),
    )
  );
  const inline = button('Inlined', () =>
    app.set({ inline: !app.state.inline, node: [], zoom: [] }),
  );
  inline.title = 'Show inlined functions as frames of their own (i)';
  const element = h(
    'header',
    {},
    h('h1', {}, 'wasmscope ', h('span.tool', {}, data.tool)),
    h('code.command', { title: `${command}\n${printable(data.engine)}` }, command),
    filters,
    total,
    data.metrics.length > 1 && metric,
    matched,
    search,
    data.functions.kind.includes(INLINED) && inline,
    h('button', { click: () => toggleTheme(app), 'aria-label': 'Light or dark', title: 't' }, '◐'),
    h('button', { click: showHelp, 'aria-label': 'Keyboard shortcuts' }, '?'),
  );
  document.title = `${command.slice(0, 80)} – wasmscope ${data.tool}`;
  app.listen(() => {
    const { selection, state, found } = app;
    const { measured } = selection.metric;
    total.textContent = measured ? quantity(selection.total, selection.unit) : 'not measured';
    total.title = measured ? `${selection.total} ${selection.unit}` : '';
    patch(filters, ...chips(app));
    if (search.value !== state.search) search.value = state.search;
    // These panels search more than the names of functions, and show their own results.
    if (!found || ['calls', 'findings', 'coverage'].includes(app.view)) matched.textContent = '';
    else if (!found.includes(1)) matched.textContent = 'no function matches';
    else matched.textContent = `${percent(selection.weightOf(found), selection.total)} match`;
    metric.selectedIndex = state.metric;
    inline.ariaPressed = String(state.inline);
  });
  return { element, search };
}

/**
 * Traps, warnings, and what was left out of the page.
 * @param {App} app
 */
export function notices(app) {
  const { data, before } = app;
  const traps = data.traps.map(({ message, fatal, stack }) => {
    const frames = app.profile.frames(stack);
    const where = frames.length ? `, in ${frames[0].name}` : '';
    const text = `${fatal ? 'The run ended in a trap' : 'A trap'}: ${printable(message)}${where}`;
    return h('details.trap', {}, h('summary', {}, text), stackList(app, frames));
  });
  const texts = [
    ...(data.complete ? [] : ['The recording is incomplete.']),
    ...data.warnings,
    ...(before?.data.warnings.map((warning) => `${before.data.file}: ${warning}`) ?? []),
  ];
  const items = [
    ...traps,
    ...texts.map((text) => h('p.warning', {}, h('b', {}, 'Warning '), printable(text))),
    ...app.notes.map((text) => h('p.note', {}, h('b', {}, 'Note '), printable(text))),
  ];
  return items.length > 0 && h('section.notices', { 'aria-label': 'Warnings' }, ...items);
}
