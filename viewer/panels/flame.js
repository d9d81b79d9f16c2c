// The flame graph of the selection.
import { button, choice, h, toolbar } from '../widgets/dom.js';
import { FlameGraph } from '../widgets/flame.js';
import { functionTooltip, weightFacts } from '../widgets/names.js';
import { functionColor, theme } from '../widgets/theme.js';
import { quantity } from '../model/format.js';

/** @import {App, Panel} from '../app.js' */
/** @import {Tree, TreeNode} from '../model/tree.js' */

/**
 * Where the hottest path enters wasm, or 0. Under a JavaScript engine that is far down.
 * @param {Tree} tree
 */
function firstWasmDepth(tree) {
  let [node] = tree.children(tree.root);
  while (node && tree.selection.profile.kind(node.func) !== 'wasm') [node] = tree.children(node);
  return node?.depth ?? 0;
}

/**
 * @param {App} app
 * @returns {Panel}
 */
export function flamePanel(app) {
  const { profile } = app;
  /** @type {FlameGraph<TreeNode>} */
  const graph = new FlameGraph('Flame graph. The trees have the same figures as text.');
  /** @type {[boolean, string][]} */
  const directions = [
    [false, 'From the entry point'],
    [true, 'From the hottest code'],
  ];
  const direction = choice('Direction', directions, (inverted) =>
    app.set({ inverted, zoom: [], node: [] }),
  );
  const reset = button('Reset zoom', () => app.set({ zoom: [] }), 'Esc');
  const tree = () => app.tree(app.state.inverted ? 'bottom-up' : 'top-down');

  let opened = false;

  function update() {
    const { state, found, selection } = app;
    const shown = tree();
    const selected = shown.find(state.node);
    const all = `all: ${quantity(selection.total, selection.unit)}`;
    direction.show(state.inverted);
    reset.disabled = !state.zoom.length;
    graph.show({
      zoom: shown.find(state.zoom),
      selected: selected.parent && selected.func === state.func ? selected : undefined,
      children: (node) => shown.children(node),
      weight: (node) => node.total,
      label: (node) => profile.names[node.func] ?? all,
      color: ({ func }) =>
        func < 0 ? theme.line : functionColor(profile.kind(func), profile.names[func]),
      faded: ({ func }) =>
        found ? !found[func] : state.func >= 0 && !state.node.length && func !== state.func,
      tooltip: (node) =>
        node.parent ? functionTooltip(app, node.func, ...weightFacts(app, node)) : [all],
      select: (node) => app.select(node.func, node.path()),
      zoomTo: (node) => app.set({ zoom: node.path() }),
    });
    if (!opened) graph.reveal(state.node.length || state.zoom.length || firstWasmDepth(shown));
    opened = true;
  }

  const advice = h('span.advice', {}, 'Click to select, double-click to zoom');
  return {
    element: h('div.panel', {}, toolbar(direction.element, reset, advice), graph.element),
    update,
    tree,
    focus: () => graph.element.focus(),
  };
}
