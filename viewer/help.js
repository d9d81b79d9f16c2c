// The list of shortcuts.
import { button, facts, h } from './widgets/dom.js';

/** @type {Record<string, [string, string][]>} */
const SHORTCUTS = {
  Anywhere: [
    ['1 – 9', 'Choose a panel'],
    ['/', 'Search for functions'],
    ['f', 'Focus on the function of the selected row or box, or stop'],
    ['s', 'Show its source and disassembly'],
    ['i', 'Show or hide inlined functions'],
    ['t', 'Light or dark'],
    ['Esc', 'Clear the search, zoom, selection, focus and range, in turn'],
    ['?', 'This list'],
  ],
  'Trees and tables': [
    ['↑ ↓', 'Move'],
    ['← →', 'Collapse or expand'],
    ['h', 'Expand the hottest path; in source, go to the next hottest line'],
    ['m', 'In source and coverage, go to the next line that never ran'],
    ['*', 'Expand everything under the selected node'],
    ['-', 'Collapse all'],
  ],
  'Flame graphs': [
    ['↑ ↓ ← →', 'Move'],
    ['Enter', 'Zoom to the selected node'],
    ['Backspace', 'Zoom out by one level'],
  ],
  Calls: [
    ['+ - 0', 'Zoom in, out, and back to the start'],
    ['← →', 'Pan'],
    ['Enter', 'Zoom to the selected call'],
  ],
  Steps: [
    ['↑ ↓', 'One step back or forwards'],
    ['← →', 'The same, over calls'],
    ['n', 'To the next function that the search finds'],
    ['u o', 'Out of this call, backwards or forwards'],
  ],
};

export function helpDialog() {
  const sections = Object.entries(SHORTCUTS).map(([title, keys]) =>
    h('section', {}, h('h2', {}, title), facts(...keys)),
  );
  const close = button('Close', () => dialog.close());
  const dialog = /** @type {HTMLDialogElement} */ (
    h('dialog', { 'aria-label': 'Keyboard shortcuts' }, h('div.shortcuts', {}, ...sections), close)
  );
  return dialog;
}
