// Choosing a dataset's columns, with a first guess from their titles.
import { div, h } from "../../base/dom.js";
import { labelled, select } from "../../ui/controls.js";
import { errorSite } from "./fields.js";

/** @import { Dataset } from "../../base/types.js" */
/** @typedef {string | number} Selector a column's name, or its position from 1 */

export const TITLES = {
  time: /^(t|time|zeit|temps|tiempo|frame|year|date)(?![a-z])/i,
  object: /(^|[^a-z])(track|object|particle|person|agent)(?![a-z])/i,
  id: /^id$/i,
  x: /(^|[^a-z])x(?![a-z])/i,
  y: /(^|[^a-z])y(?![a-z])/i,
  z: /(^|[^a-z])z(?![a-z])/i,
};

/** By name where that is sure to pick it. @param {Dataset} dataset @param {number} index @returns {Selector} */
export function selectorOf({ columns }, index) {
  const name = columns[index];
  const unique = columns.indexOf(name) === columns.lastIndexOf(name);
  return unique && !/^(column \d+)?$/.test(name) ? name : index + 1;
}

/** @param {Dataset} dataset @param {Selector | undefined} selector */
function indexOf({ columns }, selector) {
  if (typeof selector !== "string") return (selector ?? 0) - 1;
  const exact = columns.indexOf(selector);
  return exact >= 0 ? exact : columns.findIndex((name) => name.toLowerCase() === selector.trim().toLowerCase());
}

/** Whether a column holds numbers or times that vary. @param {Dataset} dataset @param {number} index */
function varies({ column_details }, index) {
  const { type, min, max } = column_details[index];
  return (type === "number" || type === "time") && min !== max;
}

/**
 * The first column with such a title that is not yet taken.
 * @param {Dataset} dataset
 * @param {RegExp} title
 * @param {unknown[]} taken
 */
export function findColumn(dataset, title, taken = []) {
  const isLabel = title === TITLES.object || title === TITLES.id;
  const index = dataset.columns.findIndex(
    (name, each) =>
      title.test(name) && (isLabel || varies(dataset, each)) && !taken.includes(selectorOf(dataset, each)),
  );
  return index < 0 ? undefined : selectorOf(dataset, index);
}

/** The same, or failing that the first free column of numbers. @type {typeof findColumn} */
export function guessColumn(dataset, title, taken) {
  return findColumn(dataset, title, taken) ?? findColumn(dataset, /^/, taken);
}

/**
 * @param {Dataset} dataset
 * @param {{path: string, label: string, none: string}} field
 * @param {Selector | undefined} chosen
 * @param {(selector: Selector | undefined) => void} onChange
 */
export function columnField(dataset, { path, label, none }, chosen, onChange) {
  const choices = dataset.columns.map((name, index) => /** @type {[string, string]} */ ([String(index), name]));
  const change = (/** @type {string} */ index) =>
    onChange(index === "" ? undefined : selectorOf(dataset, Number(index)));
  return errorSite(
    path,
    labelled(label, select([["", none], ...choices], String(indexOf(dataset, chosen)), change, { name: path })),
  );
}

/** An .npz's arrays stand in for columns. @param {Dataset} dataset @returns {Dataset} */
export function withColumns(dataset) {
  if (dataset.format === "table") return dataset;
  const columns = Object.keys(dataset.arrays);
  return { ...dataset, columns, column_details: columns.map(() => ({ type: "number", missing: 0, min: 0, max: 1 })) };
}

/** @param {string} title @param {HTMLElement[]} fields */
export function fieldGroup(title, fields) {
  return h("fieldset", {}, h("legend", {}, title), div("fields", fields));
}

/** @param {Dataset} dataset */
export function looksLikeTracks(dataset) {
  if (dataset.format === "npz") return "positions" in dataset.arrays;
  const has = (/** @type {RegExp} */ title) => findColumn(dataset, title) !== undefined;
  return (has(TITLES.object) || has(TITLES.id)) && has(TITLES.x) && has(TITLES.y);
}
