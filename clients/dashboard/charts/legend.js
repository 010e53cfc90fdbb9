import { h } from "../base/dom.js";

/** @import { Child } from "../base/dom.js" */
/** @typedef {"line" | "faint" | "dashed" | "dots" | "band" | "rug" | "ring"} Style */

/** @param {string} colourName @param {Style} style */
export function swatch(colourName, style = "line") {
  const element = h("span", { class: `swatch ${style}` });
  element.style.color = `var(--${colourName})`;
  return element;
}

/** @param {{label: string, colour: string, style?: Style}} series @param {Child} [value] */
export function legendEntry({ label, colour, style }, value) {
  return h("span", { class: "entry" }, swatch(colour, style), h("span", {}, label), value && h("b", {}, value));
}
