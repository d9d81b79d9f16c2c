// The colours that canvases use. Those of the document are in style.css.
import { clamp } from './dom.js';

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

/** From the cubes of Oklab's three cone responses to linear red, green and blue. */
const CONES_TO_RGB = [
  [4.0767417, -3.3077116, 0.2309699],
  [-1.268438, 2.6097574, -0.3413194],
  [-0.0041961, -0.7034186, 1.7076147],
];

/**
 * As in CSS, but in hexadecimal: a canvas takes longer to read `oklch()` than to fill a box.
 * @param {number} lightness
 * @param {number} chroma
 * @param {number} hue In degrees.
 */
function oklch(lightness, chroma, hue) {
  const a = chroma * Math.cos((hue * Math.PI) / 180);
  const b = chroma * Math.sin((hue * Math.PI) / 180);
  const l = (lightness + 0.3963378 * a + 0.2158038 * b) ** 3;
  const m = (lightness - 0.1055613 * a - 0.0638542 * b) ** 3;
  const s = (lightness - 0.0894842 * a - 1.2914855 * b) ** 3;
  let bits = 1;
  for (const row of CONES_TO_RGB) {
    const linear = clamp(row[0] * l + row[1] * m + row[2] * s, 0, 1);
    const level = linear > 0.0031308 ? 1.055 * linear ** (1 / 2.4) - 0.055 : 12.92 * linear;
    bits = (bits << 8) | Math.round(255 * level);
  }
  return `#${bits.toString(16).slice(1)}`;
}

/** @param {string} kind */
export function kindColor(kind) {
  const [hue, , vivid] = HUES[kind === 'inlined' ? 'wasm' : kind];
  return oklch(theme.dark ? 0.64 : 0.68, 0.13 * vivid, hue);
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
  return oklch(theme.dark ? 0.47 - shade : 0.8 + shade, 0.085 * HUES[kind][2], hue);
}

/** @param {number} change From -1, which is gone, to 1, which is new. */
export function changeColor(change) {
  const strength = Math.sqrt(Math.abs(change));
  const lightness = theme.dark ? 0.33 + 0.17 * strength : 0.92 - 0.19 * strength;
  return oklch(lightness, 0.15 * strength, change > 0 ? 27 : 245);
}
