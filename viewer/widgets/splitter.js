// A handle between two boxes that shares their room out anew.
import { clamp, h } from './dom.js';

const SMALLEST = 60;

/** Put it between two children of a flex box, of either direction. */
export function splitter() {
  const element = h('div.splitter', { role: 'separator' });
  element.addEventListener('pointerdown', (event) => {
    event.preventDefault();
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener('pointermove', (event) => {
    if (!element.hasPointerCapture(event.pointerId)) return;
    const boxes = /** @type {HTMLElement[]} */ ([element.previousSibling, element.nextSibling]);
    const [a, b] = boxes.map((box) => box.getBoundingClientRect());
    const across = a.top === b.top;
    const room = across ? a.width + b.width : a.height + b.height;
    const first = clamp(
      across ? event.clientX - a.left : event.clientY - a.top,
      SMALLEST,
      room - SMALLEST,
    );
    boxes[0].style.flex = `${first} 1 0`;
    boxes[1].style.flex = `${room - first} 1 0`;
  });
  return element;
}
