// The form for an Aether job.
import { div } from "../../base/dom.js";
import { card } from "../../ui/parts.js";
import { fieldGroup } from "./columns.js";
import { choiceField, inputField } from "./fields.js";
import { formulaList } from "./lists.js";
import { symbolTable } from "./symbols.js";
import { trackColumns } from "./track_columns.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset } from "../../base/types.js" */
/** @import { Question } from "./question.js" */
/** @import { FormParts } from "./submit.js" */

const SYSTEMS = ["electrostatic", "gravitational", "lorentz", "fluid", "planets", "junction"];
const FORMULA_HELP =
  "Optional. A formula replaces what would be learned for its part. The field has one for each axis, in x, y, z, their primes and t. The pair law is in the distance r, and repels where it is negative.";

/** @param {Json} spec */
function simulationFields(spec) {
  return fieldGroup("Simulation", [
    choiceField(spec, "data.simulate.system", "System", SYSTEMS),
    inputField(spec, "data.simulate.scenes", "Scenes", { placeholder: "automatic" }),
    inputField(spec, "data.simulate.objects", "Objects in a scene", { placeholder: "automatic" }),
  ]);
}

/** @param {Json} spec */
function modelCard(spec) {
  const fields = [
    choiceField(spec, "model.field", "Field", [
      ["static", "The same in every scene"],
      ["varying", "Changing in time"],
      ["dynamic", "Different in each scene"],
      ["none", "None: interactions only"],
    ]),
    choiceField(spec, "model.dynamics", "Motion", [
      ["auto", "As the data show"],
      ["inertial", "With inertia"],
      ["overdamped", "Overdamped"],
    ]),
    inputField(spec, "evaluate.observe", "Frames observed", { placeholder: "8, or what fits" }),
    inputField(spec, "evaluate.predict", "Frames forecast", { placeholder: "12, or what fits" }),
  ];
  return card("Field and forecasts", null, div("fields", fields));
}

/** @param {Json} spec */
function formulasCard(spec) {
  const symbols = symbolTable(spec);
  const field = formulaList(spec, "model.formulas.field", {
    noun: "field formula",
    placeholder: "-kx*x - drag*x'",
    onChange: symbols.update,
  });
  const pair = inputField(spec, "model.formulas.pair", "Pair law", {
    parse: (text) => (text.trim() ? text : undefined),
    placeholder: "-A*exp(-r/l)/r^2",
  });
  pair.classList.add("formula");
  pair.addEventListener("input", symbols.update);
  return card("Formulas", null, div("help", FORMULA_HELP), field, pair, symbols.element);
}

/** @param {Question} question @param {Dataset[]} files @returns {FormParts} */
export function aetherForm(question, [dataset]) {
  const { spec } = question;
  if (dataset && !dataset.columns) delete spec.data.columns;
  const tableFields = dataset?.columns ? trackColumns(question, dataset) : undefined;
  return {
    dataFields: spec.data?.simulate ? simulationFields(spec) : tableFields,
    cards: spec.train?.steps === 0 ? [] : [modelCard(spec), formulasCard(spec)],
  };
}
