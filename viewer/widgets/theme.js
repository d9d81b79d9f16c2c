// The colours that canvases use. Those of the document are in style.css.

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/** The current values of the style sheet's colours. */
export const theme = {
  dark: false,
  ...{ paper: '', ink: '', dim: '', line: '', accent: '', bad: '', good: '', warm: '' },
  font: '11.5px system-ui, sans-serif',
};

let applied = '';

/** @param {string} chosen 'light' or 'dark'; anything else follows the system. */
export function applyTheme(chosen) {
  theme.dark = chosen === 'dark' || (chosen !== 'light' && prefersDark.matches);
  const name = theme.dark ? 'dark' : 'light';
  if (name === applied) return;
  document.documentElement.dataset.theme = applied = name;
  const style = getComputedStyle(document.documentElement);
  for (const key of ['paper', 'ink', 'dim', 'line', 'accent', 'bad', 'good', 'warm'])
    Object.assign(theme, { [key]: style.getPropertyValue(`--${key}`) });
}

/** @param {() => void} listener */
export function onSystemTheme(listener) {
  prefersDark.addEventListener('change', listener);
}

/**
 * For each kind of function: its hue, how far names spread round that, and how vivid it is. The
 * engine's own code is muted, so that the program stands out.
 * @type {Record<string, [number, number, number]>}
 */
const HUES = {
  wasm: [268, 110, 1],
  inlined: [268, 110, 0.5],
  host: [158, 24, 1],
  js: [92, 20, 1.25],
  native: [62, 30, 0.35],
  kernel: [25, 16, 1],
};

/** @param {string} kind */
export function kindColor(kind) {
  return `oklch(${theme.dark ? 0.64 : 0.68} ${0.13 * HUES[kind === 'inlined' ? 'wasm' : kind][2]} ${HUES[kind][0]})`;
}

/**
 * A background for text. A function has the same one in every chart and every recording.
 * @param {string} kind
 * @param {string} name
 */
export function functionColor(kind, name) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 64); i++)
    hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1) >>> 0;
  const hue = HUES[kind][0] + ((hash >>> 24) / 255 - 0.5) * HUES[kind][1];
  const pale = kind === 'inlined' ? 0.07 : 0;
  const shade = (((hash >>> 16) & 255) / 255) * 0.04 + pale;
  return `oklch(${theme.dark ? 0.47 - shade : 0.8 + shade} ${0.085 * HUES[kind][2]} ${hue})`;
}

/** @param {number} change From -1, which is gone, to 1, which is new. */
export function changeColor(change) {
  const strength = Math.sqrt(Math.abs(change));
  const lightness = theme.dark ? 0.33 + 0.17 * strength : 0.92 - 0.19 * strength;
  return `oklch(${lightness} ${0.15 * strength} ${change > 0 ? 27 : 245})`;
}
