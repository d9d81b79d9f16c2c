// A bad access, drawn against the block that it missed.
import { h } from '../widgets/dom.js';
import { grouped, hex, printable } from '../model/format.js';

/** @import {Finding} from '../model/tools.js' */
/** @typedef {{from: number, to: number, label: string, style: string}} Stretch */

/** A stretch up to this long shows each byte. */
const MOST_CELLS = 64;

/** @param {number} count */
const inBytes = (count) => `${grouped(count)} ${count === 1 ? 'byte' : 'bytes'}`;

/**
 * @param {Finding} finding
 * @returns {{access: Stretch, block?: Stretch}}
 */
function stretchesOf(finding) {
  const { kind, action, address, bytes, firstBad, block, blockSize = 0, variable } = finding;
  const freed = finding.freed || kind.startsWith('use-after-');
  // A frame is pushed downwards, from the stack pointer.
  const from = action === 'frame' ? firstBad - bytes : address;
  const label = action === 'free' ? 'free' : `${action} of ${inBytes(bytes)}`;
  const access = {
    from,
    to: from + (action === 'free' ? 1 : Math.max(bytes, 1)),
    label,
    style: 'access',
  };
  if (block === undefined) return { access };
  const name = kind === 'stack-overflow' ? 'stack' : freed ? 'freed block' : 'block';
  const size = `${variable ? printable(variable) : name} of ${inBytes(blockSize)}`;
  return {
    access,
    block: { from: block, to: block + blockSize, label: size, style: freed ? 'freed' : 'block' },
  };
}

/** @param {Finding} finding */
export function accessPicture(finding) {
  const { access, block } = stretchesOf(finding);
  const edges = [...new Set([access.from, access.to, ...(block ? [block.from, block.to] : [])])];
  edges.sort((a, b) => a - b);
  const sizes = edges.slice(1).map((edge, i) => edge - edges[i]);
  /** @param {number} edge The first column is a margin. */
  const line = (edge) => edges.indexOf(edge) + 2;
  /**
   * @param {Stretch} stretch
   * @param {number} row
   */
  const across = ({ from, to }, row) => `grid-area:${row}/${line(from)}/auto/${line(to)}`;
  const cells = sizes.map((size, i) => {
    const inside = block && edges[i] >= block.from && edges[i] < block.to;
    const hit = edges[i] >= access.from && edges[i] < access.to;
    const wrong = hit && (!inside || block.style === 'freed' || finding.action === 'free');
    const style = `grid-area:3/${i + 2};--bytes:${size <= MOST_CELLS ? size : 1}`;
    const classes = `.${inside ? block.style : 'outside'}${wrong ? '.wrong' : hit ? '.hit' : ''}`;
    const title = inBytes(size);
    return h(`div.stretch${classes}`, { style, title }, size > MOST_CELLS && title);
  });
  const addresses = edges.map((edge) =>
    h(
      'div.address',
      { style: `grid-area:4/${line(edge)}` },
      h('code', {}, edge < 0 ? `−${hex(-edge)}` : hex(edge)),
    ),
  );
  const widths = sizes.map((size) => `minmax(72px, ${Math.min(size, MOST_CELLS) * 16}px)`);
  const style = `grid-template-columns:minmax(40px, 1fr) ${widths.join(' ')} minmax(40px, 1fr)`;
  return h(
    'div.picture',
    { role: 'img', 'aria-label': finding.text, style },
    h('div.caption.worse', { style: across(access, 1) }, access.label),
    h('div.brace', { style: across(access, 2) }),
    h('div.stretch.outside', { style: 'grid-area:3/1' }),
    ...cells,
    h('div.stretch.outside', { style: `grid-area:3/${edges.length + 1}` }),
    ...addresses,
    block && h('div.caption', { style: across(block, 5) }, block.label),
  );
}
