// Light and dark. The page follows the system until the user picks the other one.
import { h } from "./dom.js";

const THEME_KEY = "fieldwork.theme";
const SERIES_COLOURS = 8;
const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<string, string>} */
const resolved = new Map();

function systemTheme() {
  return systemDark.matches ? "dark" : "light";
}

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? systemTheme();
  resolved.clear();
  dispatchEvent(new Event("themechange"));
}

export function startTheme() {
  systemDark.addEventListener("change", applyTheme);
  applyTheme();
}

export function toggleTheme() {
  const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, other);
  applyTheme();
}

/** A colour from theme.css, such as "ink", in a form that a canvas understands. @param {string} name */
export function colour(name) {
  let value = resolved.get(name);
  if (!value) {
    const probe = document.body.appendChild(h("span"));
    probe.style.color = `var(--${name})`;
    value = getComputedStyle(probe).color;
    probe.remove();
    resolved.set(name, value);
  }
  return value;
}

/** The name of the colour for the n-th series of a chart. @param {number} index */
export function seriesColour(index) {
  return `series-${index % SERIES_COLOURS}`;
}
