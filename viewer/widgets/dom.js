// Building elements. Strings only ever become text nodes; the page's policy forbids parsing markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {WeakMap<EventTarget, Record<string, Function>>} By the type of event. */
const listeners = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  listeners.get(/** @type {EventTarget} */ (event.currentTarget))?.[event.type]?.(event);
}

/**
 * @param {EventTarget} element
 * @param {Record<string, Function>} byType Takes the place of those that it had.
 */
function listen(element, byType) {
  listeners.set(element, byType);
  for (const type in byType) element.addEventListener(type, dispatch);
}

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
    if (typeof value === 'function') listen(element, { ...listeners.get(element), [name]: value });
    else if (name === 'style') element.style.cssText = String(value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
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
 * As `fill`, but makes the present children look like the given ones, which are used up. What did
 * not change keeps the keyboard's focus, and the browser need not style it and lay it out again.
 * @param {HTMLElement} element
 * @param {Child[]} children Fresh from `h`.
 */
export function patch(element, ...children) {
  patchChildren(element, h('div', {}, ...children));
}

/** @type {(element: Node, model: Node) => void} */
function patchChildren(element, model) {
  let old = element.firstChild;
  for (let wanted = model.firstChild, next; wanted; wanted = next) {
    next = wanted.nextSibling;
    const present = old;
    old = old && old.nextSibling;
    if (!present) element.appendChild(wanted);
    else if (present.nodeName !== wanted.nodeName) present.replaceWith(wanted);
    else if (present instanceof HTMLElement)
      patchElement(present, /** @type {HTMLElement} */ (wanted));
    else if (present.nodeValue !== wanted.nodeValue) present.nodeValue = wanted.nodeValue;
  }
  while (old?.nextSibling) old.nextSibling.remove();
  old?.remove();
}

/** @type {(element: HTMLElement, model: HTMLElement) => void} */
function patchElement(element, model) {
  for (const name of element.getAttributeNames())
    if (!model.hasAttribute(name)) element.removeAttribute(name);
  for (const name of model.getAttributeNames()) {
    const value = model.getAttribute(name) ?? '';
    if (value === element.getAttribute(name)) continue;
    // The page's policy refuses a style that is set as an attribute.
    if (name === 'style') element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  if (listeners.has(element) || listeners.has(model)) listen(element, listeners.get(model) ?? {});
  patchChildren(element, model);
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
