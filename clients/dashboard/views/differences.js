// What differs between the specs of several jobs.
import { h } from "../base/dom.js";
import { NOTHING, literal } from "../base/format.js";
import { isObject, valueAt } from "../base/json.js";
import { listedNames } from "./new/names.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Job } from "../base/types.js" */

const LONGEST_VALUE = 240;
const LEAD_IN = 30; // letters kept before the first difference, in a longer value
const UNDECIDED = "not yet chosen";

/**
 * Each value by its dotted path. Formulas and runs count one by one, and a list of numbers as a whole.
 * @param {any} value
 * @param {string} path
 * @returns {[string, string][]}
 */
function settingsIn(value, path) {
  const isSeries = Array.isArray(value) && value.some((item) => typeof item === "number");
  if (isSeries || !(isObject(value) || Array.isArray(value))) return [[path, literal(value)]];
  return Object.entries(value).flatMap(([key, member]) => settingsIn(member, path ? `${path}.${key}` : key));
}

/** A list of unknowns means the same as an object without hints. @param {Job} job */
function settingsOf({ spec }) {
  const settings = settingsIn(
    { ...spec, name: {}, tags: {}, unknowns: isObject(spec.unknowns) ? spec.unknowns : {} },
    "",
  );
  return new Map([["unknowns", listedNames(spec.unknowns).toSorted().join(", ") || NOTHING], ...settings]);
}

/** How many letters all of the texts begin with. @param {string[][]} texts */
function sharedStart([first, ...rest]) {
  const place = first.findIndex((letter, index) => rest.some((text) => text[index] !== letter));
  return place < 0 ? first.length : place;
}

/** Shows any of these values with the part that differs marked, if they are long. @param {string[]} values @returns {(value: string) => Child} */
function marker(values) {
  const texts = values.map((value) => [...value]);
  const longest = Math.max(...texts.map(({ length }) => length));
  if (longest <= LEAD_IN) return (value) => value;
  if (new Set(values).size === 1)
    return (value) => (longest > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value);
  const start = sharedStart(texts);
  const tail = sharedStart(texts.map((text) => text.slice(start).reverse()));
  const from = longest > LONGEST_VALUE ? Math.max(start - LEAD_IN, 0) : 0;
  return (value) => {
    const text = [...value];
    const [end, last] = [text.length - tail, from + LONGEST_VALUE];
    const part = (/** @type {number[]} */ ...ends) => text.slice(...ends.map((each) => Math.min(each, last))).join("");
    return [
      from > 0 && "…",
      part(from, start),
      h("mark", {}, part(start, end)),
      part(end, last),
      text.length > last && "…",
    ];
  };
}

/** @param {Job[]} jobs */
export function specDifferences(jobs) {
  const settings = jobs.map(settingsOf);
  const keys = new Set(settings.flatMap((each) => [...each.keys()]));
  return [...keys].flatMap((key) => {
    // Until a job has run, its spec may lack what follows from the data.
    const automatic = jobs.every(({ given_spec }) => (valueAt(given_spec ?? {}, key) ?? "auto") === "auto");
    const values = settings.map((each, index) =>
      automatic && !jobs[index].result && (each.get(key) ?? "auto") === "auto" ? UNDECIDED : (each.get(key) ?? NOTHING),
    );
    const decided = values.filter((value) => value !== UNDECIDED);
    if (new Set(decided).size < 2) return [];
    const given = decided.filter((value) => value !== NOTHING);
    const marked = marker(given);
    return [{ key, cells: values.map((value) => (given.includes(value) ? marked(value) : value)) }];
  });
}
