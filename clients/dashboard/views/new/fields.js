// Inputs that edit a spec in place.
import { h } from "../../base/dom.js";
import { setAt, valueAt } from "../../base/json.js";
import { labelled, select } from "../../ui/controls.js";
import { errorSite } from "./errors.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Choice } from "../../ui/controls.js" */

/** What is no number goes to the server as typed, which says what is wrong with it. @param {string} text */
export function parseNumber(text) {
  if (text.trim() === "") return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

/** @param {string} text */
export function parseNumbers(text) {
  return text.trim() === ""
    ? undefined
    : text
        .trim()
        .split(/\s*[,\s]\s*/)
        .map(parseNumber);
}

/**
 * @param {string} path
 * @param {string} label
 * @param {unknown} value
 * @param {{placeholder?: string, help?: string}} hints
 * @param {(text: string) => void} onInput
 */
export function textField(path, label, value, { placeholder, help }, onInput) {
  const text = [value ?? []]
    .flat()
    .map((item) => item ?? "none")
    .join(", ");
  const input = h("input", {
    name: path,
    value: text,
    placeholder,
    autocomplete: "off",
    oninput: (event) => onInput(event.target.value),
  });
  return errorSite(path, labelled(label, input, help));
}

/**
 * @param {Json} spec
 * @param {string} path
 * @param {string} label
 * @param {{parse?: (text: string) => unknown, placeholder?: string, help?: string}} options
 */
export function inputField(spec, path, label, { parse = parseNumber, ...hints } = {}) {
  return textField(path, label, valueAt(spec, path), hints, (text) => setAt(spec, path, parse(text)));
}

/**
 * The empty choice leaves the member out.
 * @param {Json} spec
 * @param {string} path
 * @param {string} label
 * @param {Choice[]} choices
 * @param {{parse?: (text: string) => unknown, help?: string, onChange?: () => void}} options
 */
export function choiceField(spec, path, label, choices, { parse = String, help, onChange } = {}) {
  /** @param {string} value */
  const change = (value) => {
    setAt(spec, path, value === "" ? undefined : parse(value));
    onChange?.();
  };
  return errorSite(
    path,
    labelled(label, select(choices, String(valueAt(spec, path) ?? ""), change, { name: path }), help),
  );
}
