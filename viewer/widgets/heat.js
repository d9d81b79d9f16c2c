// The cells that show how hot a line or an instruction is.
import { amountCell, cell } from './table.js';
import { percent } from '../model/format.js';

/** @import {Selection} from '../model/selection.js' */

/**
 * Blank for nothing, and darker the nearer it is to the hottest.
 * @param {Selection} selection
 * @param {string} name
 * @param {number} value
 * @param {number} hottest
 */
export function heatCell(selection, name, value, hottest) {
  if (!value) return cell('');
  const element = amountCell(`${name}.heat`, value, selection.unit);
  element.title += ` (${percent(value, selection.total)})`;
  element.style.setProperty('--heat', String(Math.min(value / hottest, 1) ** 0.6));
  return element;
}

/**
 * @param {Iterable<number>} values
 */
export function largest(values) {
  let most = 0;
  for (const value of values) if (value > most) most = value;
  return most;
}
