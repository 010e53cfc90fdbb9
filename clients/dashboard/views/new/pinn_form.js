// The form for a PINN job.
import { ApiError } from "../../base/api.js";
import { div } from "../../base/dom.js";
import { card } from "../../ui/parts.js";
import { inputField, parseNumbers } from "./fields.js";
import { formulaList, inputList, namedFormulas } from "./lists.js";
import { FIRST_EQUATION } from "./question.js";
import { runList } from "./runs.js";
import { seriesFields } from "./series.js";
import { symbolTable } from "./symbols.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset } from "../../base/types.js" */
/** @import { Question } from "./question.js" */
/** @import { FormParts } from "./submit.js" */

const HELP = {
  equations: "One for each state. t is time, and a prime is a derivative. A ? stands for terms to find, as in x'' = ?",
  additions:
    "A definition names a formula, which data may measure. An input is a drive that was recorded in a column. A sensor reads a series with an offset or a drift. A function, such as f in f(x'), is learned from the data. A candidate is a term for ? to try.",
  runs: "Several recordings fitted together. They share each unknown, unless it is ticked under By run.",
};

/** @param {Json} spec @param {() => void} onChange */
function additionsCard(spec, onChange) {
  return card(
    "Definitions, inputs and unknown parts",
    null,
    div("help", HELP.additions),
    div(
      "additions",
      namedFormulas(spec, "definition", ["Q", "sqrt(k)/c"], onChange),
      inputList(spec, onChange),
      namedFormulas(spec, "sensor", ["x", "x + drift*t"], onChange),
      formulaList(spec, "functions", { noun: "function", placeholder: "f", onChange }),
      formulaList(spec, "candidates", { noun: "candidate", placeholder: "x*abs(x')", onChange }),
    ),
  );
}

/** @param {Json} spec @param {() => void} onChange */
function conditionsCard(spec, onChange) {
  const span = { parse: parseNumbers, placeholder: "that of the data", help: "First and last time, such as 0, 20." };
  return card(
    "Conditions and span",
    null,
    div("help", "Optional when there is data."),
    formulaList(spec, "conditions", { noun: "condition", placeholder: "x(0) = 1", onChange }),
    div("fields", inputField(spec, "domain", "Time span", span)),
  );
}

/** @param {Question} question @param {Dataset[]} files @returns {FormParts} */
export function pinnForm(question, files) {
  const { spec } = question;
  // A reference solves the problem as it was.
  const dropReference = () => delete spec.reference;
  const series = seriesFields(question, files[0], () => [symbols, runs].forEach((part) => part.update()));
  const symbols = symbolTable(spec);
  const runs = runList(spec, files, symbols.update);
  symbols.element.addEventListener("input", dropReference, { capture: true });
  const onChange = () => {
    dropReference();
    for (const part of [series, symbols, runs]) part.update();
  };
  const equations = formulaList(spec, "equations", {
    noun: "equation",
    placeholder: FIRST_EQUATION,
    least: 1,
    onChange,
  });
  return {
    dataFields: series.element,
    cards: [
      card("Equation", null, div("help", HELP.equations), equations, symbols.element),
      conditionsCard(spec, onChange),
      additionsCard(spec, onChange),
      card("Runs", null, div("help", HELP.runs), runs.element),
    ],
    check() {
      // With none named, the server would choose.
      if (files.length > 0 && series.isEmpty())
        throw new ApiError({
          status: 422,
          pointer: "/data/columns",
          detail: "Nothing is measured. Pick a column for at least one series.",
        });
    },
  };
}
