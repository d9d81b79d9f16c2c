// A selection's weight by source line and by instruction.
import { lowerBound } from './sorted.js';

/** @import {Selection} from './selection.js' */
/** @import {Profile} from './profile.js' */
/** @import {LineHits} from './tree.js' */
/** @typedef {LineHits & {until: number}} Hits */

/**
 * Whether lines and instructions show exact counts. Those are of the whole run.
 * @param {Selection} selection
 */
export function usesCounts(selection) {
  return selection.profile.data.hasCounts && selection.filter.metric === 0;
}

/**
 * Calls `visit` for each site that has weight of its own.
 * @param {Selection} selection
 * @param {(site: number, weight: number) => void} visit
 */
function eachSite(selection, visit) {
  const { counted, locations } = selection.profile.data;
  if (usesCounts(selection)) {
    counted.site.forEach((site, i) => visit(site, counted.weight[i]));
    return;
  }
  const weights = selection.locationWeights;
  for (let i = 0; i < weights.length; i++) if (weights[i]) visit(locations.site[i], weights[i]);
}

/**
 * 1 for each frame that has a line, in a file or in a function and the code inlined into it.
 * @param {Profile['data']['sites']} sites
 * @param {{func?: number, file?: number}} wanted
 */
function framesWithLines({ first, func, file, line }, wanted) {
  const marks = new Uint8Array(line.length);
  for (let site = 0; site + 1 < first.length; site++) {
    const owned = func[first[site + 1] - 1] === wanted.func;
    for (let i = first[site]; i < first[site + 1]; i++)
      if (line[i] && (owned || func[i] === wanted.func || file[i] === wanted.file)) marks[i] = 1;
  }
  return marks;
}

/**
 * The lines of a function or of a file, hottest first. As in `report`, a line's `self` is what ran
 * on it as the innermost line. Its `total` adds what it called or had inlined, counting each stack
 * once.
 * @param {Selection} selection
 * @param {{func: number} | {file: number}} wanted
 * @returns {LineHits[]}
 */
export function lineHits(selection, wanted) {
  const { sites } = selection.profile.data;
  /** @type {Map<number, Hits>} */
  const lines = new Map();
  /** @param {number} frame */
  const hitsOf = (frame) => {
    const [file, line] = [sites.file[frame], sites.line[frame]];
    const key = file * 2 ** 32 + line;
    if (!lines.has(key)) lines.set(key, { file, line, self: 0, total: 0, until: 0 });
    return /** @type {Hits} */ (lines.get(key));
  };
  const shown = framesWithLines(sites, wanted);
  const counts = usesCounts(selection);
  eachSite(selection, (site, weight) => {
    const first = sites.first[site];
    if (shown[first]) hitsOf(first).self += weight;
    for (let frame = first; counts && frame < sites.first[site + 1]; frame++) {
      if (!shown[frame] || hitsOf(frame).until === site + 1) continue;
      hitsOf(frame).total += weight;
      hitsOf(frame).until = site + 1;
    }
  });
  const { frame, end } = selection.contexts;
  for (let i = 0; !counts && i < frame.length; i++) {
    if (!shown[frame[i]] || !selection.totals[i] || i < hitsOf(frame[i]).until) continue;
    hitsOf(frame[i]).total += selection.totals[i];
    hitsOf(frame[i]).until = end[i];
  }
  // While inlined functions are hidden, their lines have no context to take a total from.
  for (const hits of lines.values()) hits.total = Math.max(hits.total, hits.self);
  return [...lines.values()].sort(
    (a, b) => b.self - a.self || b.total - a.total || a.file - b.file || a.line - b.line,
  );
}

/**
 * The function that holds most of an inlined one's weight.
 * @param {Selection} selection
 * @param {number} func
 */
export function hottestContainer(selection, func) {
  const { sites } = selection.profile.data;
  const weights = new Float64Array(selection.profile.names.length);
  /** @type {(site: number, weight: number) => void} */
  const add = (site, weight) => {
    const last = sites.first[site + 1] - 1;
    for (let frame = sites.first[site]; frame < last; frame++)
      if (sites.func[frame] === func) return void (weights[sites.func[last]] += weight);
  };
  // One that only calls others has no weight of its own, and any container will do.
  for (let site = 0; site + 1 < sites.first.length; site++) add(site, Number.MIN_VALUE);
  eachSite(selection, add);
  return weights.reduce((best, weight, i) => (weight > weights[best] ? i : best), func);
}

/**
 * Which rows of `code` are a function's instructions.
 * @param {Profile} profile
 * @param {number} func
 */
export function codeOf(profile, func) {
  const { code } = profile.data;
  const at = code.func.indexOf(func);
  const first = at > 0 ? code.end[at - 1] : 0;
  return { first, count: at < 0 ? 0 : code.end[at] - first };
}

/**
 * The position among a function's instructions of the one that holds an offset, or -1.
 * @param {Profile} profile
 * @param {{first: number, count: number}} rows
 * @param {number} offset
 */
export function instructionAt(profile, { first, count }, offset) {
  return lowerBound(profile.data.code.offset.subarray(first, first + count), offset + 1) - 1;
}

/**
 * For each instruction of a function, its own weight, and that with what it called.
 * @param {Selection} selection
 * @param {number} func
 */
export function instructionHits(selection, func) {
  const { profile, stackWeights } = selection;
  const { code, stacks, locations } = profile.data;
  const rows = codeOf(profile, func);
  if (usesCounts(selection)) {
    const self = code.weight.subarray(rows.first, rows.first + rows.count);
    return { self, total: self };
  }
  const self = new Float64Array(rows.count);
  const total = new Float64Array(rows.count);
  if (!rows.count) return { self, total };
  const below = stackWeights.slice();
  for (let i = below.length - 1; i >= 0; i--)
    if (stacks.parent[i] >= 0) below[stacks.parent[i]] += below[i];
  // The nearest outer frame in this function at another instruction; recursion must count once.
  const outer = new Int32Array(below.length);
  for (let i = 0; i < below.length; i++) {
    const parent = stacks.parent[i];
    outer[i] = parent < 0 ? -1 : outer[parent];
    if (!below[i] || profile.stackOwner[i] !== func) continue;
    const row = instructionAt(profile, rows, locations.offset[stacks.location[i]]);
    if (row < 0) continue;
    self[row] += stackWeights[i];
    let same = outer[i];
    while (same >= 0 && stacks.location[same] !== stacks.location[i])
      same = stacks.parent[same] < 0 ? -1 : outer[stacks.parent[same]];
    if (same >= 0) continue;
    total[row] += below[i];
    outer[i] = i;
  }
  return { self, total };
}
