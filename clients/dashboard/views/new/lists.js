// A spec's lists of formulas and of inputs, with a row for each.
import { div, h } from "../../base/dom.js";
import { setAt, valueAt } from "../../base/json.js";
import { button, iconButton, select } from "../../ui/controls.js";
import { errorSite, pointerTo } from "./errors.js";
import { listedNames } from "./names.js";

/** @import { Attributes } from "../../base/dom.js" */
/** @import { Json } from "../../base/json.js" */
/** @import { Choice } from "../../ui/controls.js" */

/** @type {Choice[]} */
const BETWEEN = [
  ["", "Smooth between rows"],
  ["linear", "Straight between rows"],
  ["hold", "Held until the next row"],
];

/** @param {Attributes} attributes */
function formulaInput(attributes) {
  return h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

/**
 * Rows of inputs that can be added and removed. A row left empty is not stored, unless it is one of the `least`.
 * @param {string} path
 * @param {string[][]} given
 * @param {object} list
 * @param {string} list.noun
 * @param {number} [list.least]
 * @param {(texts: string[]) => HTMLElement[]} list.inputs
 * @param {(texts: string[], index: number) => string | number} list.keyOf the row's key in the spec
 * @param {(rows: string[][]) => void} list.store
 */
function growingList(path, given, { noun, least = 0, inputs, keyOf, store }) {
  const rows = div("formulas");
  /** @param {Element} row */
  const textsOf = (row) =>
    [...row.querySelectorAll("input"), ...row.querySelectorAll("select")].map(({ value }) => value);

  /** Points each row at its place in the spec, and returns those that have one. */
  function locate() {
    const all = [...rows.children];
    const kept = all.filter((row, index) => index < least || textsOf(row).join("").trim() !== "");
    for (const row of all)
      row.setAttribute("data-pointer", `${pointerTo(path)}/${keyOf(textsOf(row), kept.indexOf(row))}`);
    return kept.map(textsOf);
  }

  /** @param {string[]} texts */
  function addRow(texts) {
    const remove = iconButton("close", `Remove this ${noun}`, () => {
      row.remove();
      store(locate());
    });
    const row = errorSite(path, div("row", inputs(texts), rows.childElementCount >= least && remove));
    rows.append(row);
    locate();
    return row;
  }

  rows.addEventListener("input", () => store(locate()));
  given.forEach(addRow);
  while (rows.childElementCount < least) addRow([]);
  const add = button(`Add ${noun}`, () => addRow([]).querySelector("input")?.focus(), { icon: "plus", look: "quiet" });
  return errorSite(path, rows, add);
}

/**
 * @param {Json} spec
 * @param {string} path
 * @param {{noun: string, placeholder: string, least?: number, onChange: () => void}} options
 */
export function formulaList(spec, path, { noun, placeholder, least, onChange }) {
  /** @type {string[]} */
  const given = valueAt(spec, path) ?? [];
  return growingList(
    path,
    given.map((text) => [text]),
    {
      noun,
      least,
      inputs: ([value]) => [formulaInput({ name: path, value, placeholder, "aria-label": noun })],
      keyOf: (_, index) => index,
      store(rows) {
        setAt(spec, path, rows.length > 0 ? rows.flat() : undefined);
        onChange();
      },
    },
  );
}

/** @param {string} noun @param {string} name @param {string} placeholder */
function nameInput(noun, name, placeholder) {
  const input = formulaInput({ "aria-label": `Name of the ${noun}`, value: name, placeholder });
  input.classList.add("short");
  return input;
}

/** @param {Json} spec @param {string} path @param {[string, unknown][]} entries @param {() => void} onChange */
function storeEntries(spec, path, entries, onChange) {
  setAt(spec, path, entries.length > 0 ? Object.fromEntries(entries) : undefined);
  onChange();
}

/**
 * @param {Json} spec
 * @param {"definition" | "sensor"} noun
 * @param {[string, string]} example a name and its formula
 * @param {() => void} onChange
 */
export function namedFormulas(spec, noun, example, onChange) {
  const path = `${noun}s`;
  return growingList(path, Object.entries(spec[path] ?? {}), {
    noun,
    inputs: ([name = "", text = ""]) => [
      nameInput(noun, name, example[0]),
      h("span", {}, noun === "sensor" ? "reads" : "="),
      formulaInput({ name: path, "aria-label": noun, value: text, placeholder: example[1] }),
    ],
    keyOf: ([name]) => name.trim(),
    store: (rows) =>
      storeEntries(
        spec,
        path,
        rows.map(([name, text]) => [name.trim(), text]),
        onChange,
      ),
  });
}

/** @param {Json} spec @param {() => void} onChange */
export function inputList(spec, onChange) {
  const given = listedNames(spec.inputs).map((name) => [name, spec.inputs[name]?.between]);
  return growingList("inputs", given, {
    noun: "input",
    inputs: ([name = "", between]) => [
      nameInput("input", name, "u"),
      select(BETWEEN, between, () => {}, { "aria-label": "Between rows" }),
    ],
    keyOf: ([name]) => name.trim(),
    store: (rows) =>
      storeEntries(
        spec,
        "inputs",
        rows.map(([name, between]) => [name.trim(), between ? { between } : {}]),
        onChange,
      ),
  });
}
