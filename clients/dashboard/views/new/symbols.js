// A row for each name in the formulas. It is a constant if it is given a value, and is fitted otherwise.
import { div, fill, h } from "../../base/dom.js";
import { isObject } from "../../base/json.js";
import { errorSite } from "./errors.js";
import { parseNumber } from "./fields.js";
import { listedNames, symbolsOf } from "./names.js";

/** @import { Json } from "../../base/json.js" */

const TITLES = ["", "Known value", "Guess", "Min", "Max"];

/** @param {Json} spec @param {string} name */
function setByEveryRun({ runs = [] }, name) {
  return runs.length > 0 && runs.every((/** @type {Json} */ run) => run.constants?.[name] !== undefined);
}

/** @param {Json} spec */
export function symbolTable(spec) {
  // What was typed is remembered, even while a name is half edited.
  /** @type {Map<string, unknown>} */
  const values = new Map(Object.entries(spec.constants ?? {}));
  /** @type {Map<string, Json>} */
  const hints = new Map(isObject(spec.unknowns) ? Object.entries(spec.unknowns) : []);
  const firstOrder = listedNames(spec.unknowns);
  const rows = div("symbols");

  function write() {
    const symbols = symbolsOf(spec);
    const known = symbols.filter((name) => values.get(name) !== undefined);
    const free = symbols.filter((name) => !known.includes(name) && !setByEveryRun(spec, name));
    const unknown = [...new Set([...firstOrder.filter((name) => free.includes(name)), ...free])];
    const hinted = unknown.some((name) => Object.values(hints.get(name) ?? {}).some((hint) => hint !== undefined));
    spec.constants = Object.fromEntries(known.map((name) => [name, values.get(name)]));
    spec.unknowns = hinted ? Object.fromEntries(unknown.map((name) => [name, hints.get(name) ?? {}])) : unknown;
    if (symbols.length === 0) spec.constants = spec.unknowns = undefined;
  }

  /** @param {string} name @param {string} what @param {unknown} value */
  function store(name, what, value) {
    if (what === "value") values.set(name, value);
    else hints.set(name, { ...hints.get(name), [what]: value });
    write();
  }

  /** @param {string} name @param {string} what @param {unknown} value @param {string} placeholder */
  function numberInput(name, what, value, placeholder) {
    const oninput = (/** @type {any} */ event) => store(name, what, parseNumber(event.target.value));
    const input = h("input", { value: String(value ?? ""), placeholder, "aria-label": `${what} of ${name}`, oninput });
    return errorSite(what === "value" ? `constants.${name}` : `unknowns.${name}.${what}`, input);
  }

  /** @param {string} name */
  function perRunBox(name) {
    const oninput = (/** @type {any} */ event) => store(name, "per_run", event.target.checked || undefined);
    const box = h("input", {
      type: "checkbox",
      checked: hints.get(name)?.per_run,
      "aria-label": `${name} differs by run`,
      oninput,
    });
    return errorSite(`unknowns.${name}.per_run`, box);
  }

  /** @param {string} name @param {boolean} hasRuns */
  function row(name, hasRuns) {
    const known = numberInput(name, "value", values.get(name), setByEveryRun(spec, name) ? "set by runs" : "fit it");
    const bounds = ["guess", "min", "max"].map((hint) => numberInput(name, hint, hints.get(name)?.[hint], "optional"));
    return errorSite(`unknowns.${name}`, div("symbol", h("var", {}, name), known, bounds, hasRuns && perRunBox(name)));
  }

  function update() {
    const symbols = symbolsOf(spec);
    const hasRuns = spec.kind === "pinn" && Boolean(spec.runs || spec.data?.columns?.run);
    const titles = [...TITLES, ...(hasRuns ? ["By run"] : [])].map((title) => div("label", title));
    rows.classList.toggle("by-run", hasRuns);
    const none = div("help", "Names in the formulas will appear here.");
    fill(rows, symbols.length > 0 ? [div("symbol", titles), ...symbols.map((name) => row(name, hasRuns))] : none);
    write();
  }

  update();
  return { element: errorSite("unknowns", errorSite("constants", rows)), update };
}
