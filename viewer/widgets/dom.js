// Building elements. Strings only ever become text nodes; the page's policy forbids parsing markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * `h('td.number', {title}, 'text')`. A function among the attributes is an event listener.
 * @param {string} spec A tag and its classes.
 * @param {Record<string, unknown>} [attributes]
 * @param {Child[]} children
 */
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(' ');
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, /** @type {any} */ (value));
    else if (name === 'style') element.style.cssText = String(value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {string} [title]
 */
export function button(label, click, title) {
  return /** @type {HTMLButtonElement} */ (h('button', { type: 'button', click, title }, label));
}

/**
 * A button that reads as a link.
 * @param {string} label
 * @param {() => void} click
 * @param {string} [title]
 */
export function link(label, click, title) {
  return h('button.link', { type: 'button', click, title }, label);
}

/**
 * Buttons of which one is pressed.
 * @template T
 * @param {string} label
 * @param {[T, string][]} options
 * @param {(value: T) => void} choose
 */
export function choice(label, options, choose) {
  const buttons = options.map(([value, text]) => button(text, () => choose(value)));
  return {
    element: h('div.choice', { role: 'group', 'aria-label': label }, ...buttons),
    /** @param {T} value */
    show(value) {
      buttons.forEach((each, i) => (each.ariaPressed = String(options[i][0] === value)));
    },
  };
}

/** @param {Child[]} children */
export function toolbar(...children) {
  return h('div.toolbar', {}, ...children);
}

/** @param {([string, Child] | false | undefined)[]} rows */
export function facts(...rows) {
  const cells = rows.flatMap((row) => (row ? [h('dt', {}, row[0]), h('dd', {}, row[1])] : []));
  return h('dl.facts', {}, ...cells);
}

/** @param {string} color */
export function swatch(color) {
  return h('span.swatch', { style: `background:${color}` });
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
