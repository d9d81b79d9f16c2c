// Which panels a recording has. The first is the one that the page opens on.
import { CallsPanel } from './panels/calls.js';
import { findingsPanel } from './panels/findings.js';
import { HeapPanel } from './panels/heap.js';
import { StepsPanel } from './panels/steps.js';
import { classesPanel } from './panels/classes.js';
import { coveragePanel } from './panels/coverage.js';
import { DiffPanel } from './panels/diff.js';
import { flamePanel } from './panels/flame.js';
import { functionsPanel } from './panels/functions.js';
import { sourcePanel } from './panels/source.js';
import { TreePanel } from './panels/tree.js';

/** @import {App, Panel} from './app.js' */
/** @typedef {{id: string, title: string, make: (app: App) => Panel}} Tab */

/**
 * @param {import('./model/tree.js').TreeKind} id
 * @param {string} title
 * @returns {Tab}
 */
function treeTab(id, title) {
  return { id, title, make: (app) => new TreePanel(app, id) };
}

/** @param {App} app */
export function tabsOf({ data, before }) {
  const source = { id: 'source', title: 'Source', make: sourcePanel };
  /** @type {(Tab | false | undefined)[]} */
  const tabs = [
    before && { id: 'diff', title: 'Difference', make: (app) => new DiffPanel(app) },
    data.check && { id: 'findings', title: 'Findings', make: findingsPanel },
    data.heap &&
      !data.heap.walked && { id: 'heap', title: 'Heap', make: (app) => new HeapPanel(app) },
    !!data.heap?.classes.length && { id: 'classes', title: 'Classes', make: classesPanel },
    !!data.calls?.func.length && {
      id: 'calls',
      title: 'Calls',
      make: (app) => new CallsPanel(app),
    },
    !!data.trace?.location.length && {
      id: 'steps',
      title: 'Steps',
      make: (app) => new StepsPanel(app),
    },
    !data.hasStacks && source,
    { id: 'flame', title: 'Flame graph', make: flamePanel },
    treeTab('top-down', 'Top down'),
    treeTab('bottom-up', 'Bottom up'),
    treeTab('callees', 'Callees'),
    treeTab('callers', 'Callers'),
    { id: 'functions', title: 'Functions', make: functionsPanel },
    data.hasStacks && source,
    data.coverage.kind.length > 0 && { id: 'coverage', title: 'Coverage', make: coveragePanel },
  ];
  return tabs.filter((tab) => !!tab);
}
