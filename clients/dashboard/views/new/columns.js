// Choosing a dataset's columns.
import { div, h } from "../../base/dom.js";
import { labelled, select } from "../../ui/controls.js";
import { errorSite } from "./errors.js";

/** @import { Dataset, Selector } from "../../base/types.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @typedef {{path: string, label: string, none: string, doubtful?: boolean}} ColumnField */

const ABSENT = "absent";

/** In an archive, arrays stand in for columns. @param {Dataset} dataset */
function titlesOf({ columns, arrays }) {
  return columns ?? Object.keys(arrays);
}

/** By name where that is sure to pick it. @param {Dataset} dataset @param {number} index @returns {Selector} */
function selectorOf(dataset, index) {
  const titles = titlesOf(dataset);
  const name = titles[index];
  const unique = titles.indexOf(name) === titles.lastIndexOf(name);
  return unique && !/^(column \d+)?$/.test(name) ? name : index + 1;
}

/** -1 if the file has no such column. @param {Dataset} dataset @param {Selector | null | undefined} selector */
export function indexOf(dataset, selector) {
  const titles = titlesOf(dataset);
  if (typeof selector !== "string") return selector && selector <= titles.length ? selector - 1 : -1;
  if (titles.includes(selector)) return titles.indexOf(selector);
  const matches = (/** @type {string} */ title) => title.toLowerCase() === selector.trim().toLowerCase();
  return titles.findIndex(
    (title, index) => matches(title) || dataset.column_details?.[index].other_names?.some(matches),
  );
}

/** The column that bears this name, perhaps with a unit. @param {Dataset} dataset @param {string} name */
export function columnCalled(dataset, name) {
  const bare = titlesOf(dataset).map((title) => title.replace(/\s*[([/].*/, ""));
  const index = indexOf({ ...dataset, columns: bare, column_details: undefined }, name);
  return index < 0 ? undefined : selectorOf(dataset, index);
}

/**
 * A column that the file lacks stays chosen, and is marked so.
 * @param {Dataset} dataset
 * @param {ColumnField} field
 * @param {Selector | null | undefined} chosen
 * @param {(selector: Selector | undefined) => void} onChange
 */
export function columnField(dataset, { path, label, none, doubtful }, chosen, onChange) {
  /** @type {Choice[]} */
  const choices = [
    ["", none],
    ...titlesOf(dataset).map((title, index) => /** @type {Choice} */ ([String(index), title])),
  ];
  const index = indexOf(dataset, chosen);
  const absent = chosen != null && index < 0;
  if (absent) choices.push([ABSENT, `${chosen} (not in this file)`]);
  const doubt = doubtful && h("span", { class: "doubt" }, chosen == null ? "Is there one?" : "A guess: is it right?");
  /** @param {string} value */
  const change = (value) => {
    if (doubt) doubt.remove();
    onChange(value === ABSENT ? (chosen ?? undefined) : value === "" ? undefined : selectorOf(dataset, Number(value)));
  };
  const list = select(choices, absent ? ABSENT : String(index), change, { name: path });
  return errorSite(path, labelled(label, list, doubt));
}

/** The doubtful guesses in a form, as they stand. @param {Element} form @returns {[string, string][]} */
export function doubtsIn(form) {
  return [...form.querySelectorAll(".field:has(.doubt)")].map((field) => [
    field.querySelector(".label")?.textContent ?? "",
    field.querySelector("select")?.selectedOptions[0].text ?? "",
  ]);
}

/** @param {string} title @param {(HTMLElement | false)[]} fields */
export function fieldGroup(title, fields) {
  return h("fieldset", {}, h("legend", {}, title), div("fields", fields));
}
