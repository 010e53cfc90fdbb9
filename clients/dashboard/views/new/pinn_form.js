// The form for a PINN job.
import { div, fill } from "../../base/dom.js";
import { formula } from "../../base/format.js";
import { setAt } from "../../base/json.js";
import { card } from "../../ui/parts.js";
import { TITLES, columnField, fieldGroup, findColumn, guessColumn, withColumns } from "./columns.js";
import { errorSite, formulaList, inputField, parseNumbers } from "./fields.js";
import { namesIn, symbolTable } from "./symbols.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset } from "../../base/types.js" */
/** @import { Selector } from "./columns.js" */

export const FIRST_EQUATION = "x'' + c*x' + k*(x - rest) = 0";

/**
 * A choice of column for the time and for each state, which follows the equations.
 * @param {Json} spec
 * @param {Dataset} dataset
 */
function columnChoices(spec, dataset) {
  /** Includes those that the user left empty. @type {Map<string, Selector | undefined>} */
  const chosen = new Map(Object.entries(spec.data.columns ?? {}));
  const guessing = chosen.size === 0;
  const element = div("");

  /** @param {string} name @param {number} place @param {unknown[]} taken */
  function guess(name, place, taken) {
    if (name === "t") return guessColumn(dataset, TITLES.time, taken);
    const title = new RegExp(`^${name}(?![\\p{L}\\p{N}'])`, "iu");
    return (place === 1 ? guessColumn : findColumn)(dataset, title, taken);
  }

  function update() {
    const { states } = namesIn(spec);
    const names = ["t", ...states, ...states.map((state) => `${state}'`)];
    const taken = names.map((name) => chosen.get(name));
    spec.data.columns = {};
    const fields = names.map((name, place) => {
      const selector = chosen.has(name) || !guessing ? chosen.get(name) : guess(name, place, taken);
      const path = `data.columns.${name}`;
      taken.push(selector);
      setAt(spec, path, selector);
      const field =
        name === "t" ? { label: "Time, t", none: "Choose…" } : { label: formula(name), none: "Not measured" };
      return columnField(dataset, { path, ...field }, selector, (picked) => {
        chosen.set(name, picked);
        setAt(spec, path, picked);
      });
    });
    fill(element, errorSite("data.columns", fieldGroup("Columns", fields)));
  }

  update();
  return { element, update };
}

/** @param {Json} spec @param {Dataset | null} dataset */
export function pinnForm(spec, dataset) {
  const symbols = symbolTable(spec);
  const columns = dataset && columnChoices(spec, withColumns(dataset));
  // A reference solves the problem as it was.
  const dropReference = () => delete spec.reference;
  symbols.element.addEventListener("input", dropReference, { capture: true });
  const onChange = () => {
    dropReference();
    symbols.update();
    columns?.update();
  };
  const equations = card(
    "Equation",
    null,
    div("help", "One for each state, up to second order. t is time, and a prime is a derivative."),
    formulaList(spec, "equations", { noun: "equation", placeholder: FIRST_EQUATION, least: 1, onChange }),
    symbols.element,
  );
  const span = { parse: parseNumbers, placeholder: "that of the data", help: "First and last time, such as 0, 20." };
  const conditions = card(
    "Conditions and span",
    null,
    div("help", "Optional when there is data."),
    formulaList(spec, "conditions", { noun: "condition", placeholder: "x(0) = 1", least: 0, onChange }),
    div("fields", inputField(spec, "domain", "Time span", span)),
  );
  return { dataFields: columns?.element, cards: [equations, conditions] };
}
