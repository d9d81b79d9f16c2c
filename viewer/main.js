// Unpacks the recording, lays out the page, and handles the keys that work everywhere.
import { App } from './app.js';
import { header, notices, toggleTheme } from './header.js';
import { helpDialog } from './help.js';
import { unpack } from './model/payload.js';
import { Sidebar } from './sidebar.js';
import { tabsOf } from './tabs.js';
import { Timeline } from './timeline.js';
import { hideTooltip } from './widgets/canvas.js';
import { fill, h } from './widgets/dom.js';
import { splitter } from './widgets/splitter.js';
import { applyTheme, onSystemTheme } from './widgets/theme.js';

/** @import {Panel, Subject} from './app.js' */

const NO_STACKS =
  'This recording has no stacks, so only inlining shows here. `count --stacks` records them.';

class Page {
  /** @type {Map<string, Panel>} */
  #panels = new Map();
  #stage = h('div.stage', { role: 'tabpanel' });
  #help = helpDialog();
  #noStacks = h('p.note', {}, NO_STACKS);

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    app.listen(() => applyTheme(app.state.theme));
    this.header = header(app, () => this.#help.showModal());
    this.tabs = tabsOf(app);
    app.firstView = this.tabs[0].id;
    this.buttons = this.tabs.map(({ id, title }, i) =>
      h('button', { role: 'tab', title: String(i + 1), click: () => this.#show(id) }, title),
    );
    this.timeline = app.data.hasTimes ? new Timeline(app) : undefined;
    this.sidebar = new Sidebar(app);
    const tablist = h('nav', { role: 'tablist' }, ...this.buttons);
    const main = h('main', {}, tablist, this.#noStacks, this.#stage);
    const body = h('div.body', {}, main, splitter(), this.sidebar.element);
    fill(
      document.body,
      this.header.element,
      notices(app),
      this.timeline?.element,
      body,
      this.#help,
    );
    app.listen(() => this.#update());
    addEventListener('keydown', (event) => this.#press(event));
    onSystemTheme(() => app.update());
    app.update();
  }

  get tab() {
    return this.tabs.find(({ id }) => id === this.app.view) ?? this.tabs[0];
  }

  get panel() {
    const { id, make } = this.tab;
    const panel = this.#panels.get(id) ?? make(this.app);
    this.#panels.set(id, panel);
    return panel;
  }

  /** @param {string} view */
  #show(view) {
    if (view !== this.tab.id) this.app.set({ view });
    this.panel.focus?.();
  }

  #update() {
    const { panel, tab } = this;
    this.buttons.forEach((each, i) => (each.ariaSelected = String(this.tabs[i] === tab)));
    const switched = this.#stage.firstChild !== panel.element;
    if (switched) {
      hideTooltip();
      fill(this.#stage, panel.element);
      this.buttons[this.tabs.indexOf(tab)].scrollIntoView({ block: 'nearest' });
    }
    this.#noStacks.hidden = this.app.data.hasStacks || !panel.tree;
    // A range of one run means nothing in the other.
    if (this.timeline) this.timeline.element.hidden = tab.id === 'diff';
    this.timeline?.update();
    panel.update();
    this.sidebar.update(panel);
    if (switched) panel.focus?.();
  }

  #escape() {
    const { app } = this;
    const { search, zoom, func, focus } = app.state;
    if (search) app.set({ search: '' });
    else if (zoom.length) app.set({ zoom: [] });
    else if (func >= 0) app.select(-1);
    else if (focus >= 0) app.focusOn(-1);
    else app.set({ from: -1, to: -1, threads: [] });
  }

  /** @param {string} key */
  #shortcut(key) {
    const { app } = this;
    const { focus, inline } = app.state;
    const inSidebar = this.sidebar.element.contains(document.activeElement);
    /** @type {Subject} */
    const subject = (!inSidebar && this.panel.subject?.()) || { func: app.state.func };
    const { func, owner = func } = subject;
    const tab = this.tabs[Number(key) - 1];
    if (tab) this.#show(tab.id);
    else if (key === '/') this.header.search.select();
    else if (key === '?') this.#help.showModal();
    else if (key === 'f') app.focusOn(func === focus ? -1 : func);
    else if (key === 's') app.showSource(owner, subject);
    else if (key === 'i') app.set({ inline: !inline, node: [], zoom: [] });
    else if (key === 't') toggleTheme(app);
    else if (key === 'Escape') this.#escape();
    else return false;
    return true;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (this.#help.open || target instanceof HTMLSelectElement) return;
    if (target === this.header.search) {
      if (key === 'Escape') this.app.set({ search: '' });
      if (key === 'Escape' || key === 'Enter' || key === 'ArrowDown') this.panel.focus?.();
    } else if (!(target instanceof HTMLInputElement && target.type === 'text')) {
      if (this.panel.press?.(key) || this.#shortcut(key) || this.#passOn(event))
        event.preventDefault();
    }
  }

  /**
   * After a click on a button or the timeline, the arrows still move in the panel.
   * @param {KeyboardEvent} event
   */
  #passOn({ key, target }) {
    const idle = target === document.body || target instanceof HTMLButtonElement;
    if (!idle || !key.startsWith('Arrow')) return false;
    this.panel.focus?.();
    if (document.activeElement === target) return false;
    document.activeElement?.dispatchEvent(new KeyboardEvent('keydown', { key, cancelable: true }));
    return true;
  }
}

unpack(document.getElementById('data')?.textContent ?? '')
  .then((payload) => new Page(new App(payload)))
  .catch((error) => {
    const advice = 'It may have been cut short: `wasmscope view` writes it again.';
    fill(document.body, h('p.empty', {}, `This page cannot be opened (${error}). ${advice}`));
    throw error;
  });
