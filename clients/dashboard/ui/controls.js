// Buttons and inputs.
import { div, h } from "../base/dom.js";
import { icon } from "./icons.js";

/** @import { Attributes, Child } from "../base/dom.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {string | [value: string, label: string]} Choice */

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {{icon?: IconName, look?: "primary" | "danger" | "quiet"}} style
 */
export function button(label, onclick, style = {}) {
  const attributes = { type: "button", class: `button ${style.look ?? ""}`, onclick };
  return h("button", attributes, style.icon && icon(style.icon), label);
}

/** @param {IconName} name @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export function iconButton(name, label, onclick) {
  const attributes = { type: "button", class: "button quiet square", title: label, "aria-label": label, onclick };
  return h("button", attributes, icon(name));
}

/** @param {string} label @param {string} href @param {{icon?: IconName, look?: "primary"}} style */
export function linkButton(label, href, style = {}) {
  return h("a", { class: `button ${style.look ?? ""}`, href }, style.icon && icon(style.icon), label);
}

/** @param {string} label @param {boolean} pressed @param {(pressed: boolean) => unknown} onChange */
export function toggle(label, pressed, onChange) {
  const element = h("button", { type: "button", class: "button toggle", "aria-pressed": String(pressed) }, label);
  element.addEventListener("click", () => {
    pressed = !pressed;
    element.ariaPressed = String(pressed);
    onChange(pressed);
  });
  return element;
}

/** @param {Choice} choice */
function valueAndLabel(choice) {
  return typeof choice === "string" ? [choice, choice] : choice;
}

/** @param {Choice[]} choices @param {string} [chosen] */
export function options(choices, chosen) {
  return choices.map(valueAndLabel).map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

/**
 * @param {Choice[]} choices
 * @param {string | undefined} chosen
 * @param {(value: string) => unknown} onChange
 * @param {Attributes} [attributes]
 */
export function select(choices, chosen, onChange, attributes) {
  return h("select", { ...attributes, onchange: (event) => onChange(event.target.value) }, options(choices, chosen));
}

/**
 * A row of buttons of which one is pressed.
 * @param {string} label
 * @param {Choice[]} choices
 * @param {string} chosen
 * @param {(value: string) => unknown} onChange
 */
export function segments(label, choices, chosen, onChange) {
  const buttons = choices.map(valueAndLabel).map(([value, text]) => {
    const onclick = (/** @type {Event} */ event) => {
      if (value === chosen) return;
      chosen = value;
      for (const other of buttons) other.ariaPressed = String(other === event.currentTarget);
      onChange(value);
    };
    return h("button", { type: "button", "aria-pressed": String(value === chosen), onclick }, text);
  });
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/** @param {string} label @param {HTMLElement} control @param {Child} [help] */
export function labelled(label, control, help) {
  return h("label", { class: "field" }, div("label", label), control, help && div("help", help));
}

/** For toolbars. @param {string} label @param {Child[]} controls */
export function picker(label, ...controls) {
  return h("label", { class: "picker" }, h("span", {}, label), ...controls);
}

/** @param {string} label @param {string} name @param {boolean} checked */
export function checkbox(label, name, checked) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);
}

/** A button that opens a list of others. @param {string} label @param {IconName} name @param {HTMLElement[]} items */
export function menu(label, name, items) {
  const summary = h("summary", { class: "button" }, icon(name), label);
  const element = h("details", { class: "menu" }, summary, div("items", items));
  const close = () => {
    element.open = false;
    summary.focus();
  };
  items.forEach((item) => item.addEventListener("click", close));
  element.addEventListener("keydown", (event) => event.key === "Escape" && close());
  element.addEventListener("focusout", (event) => {
    if (!element.contains(/** @type {Node | null} */ (event.relatedTarget))) element.open = false;
  });
  return element;
}
