// A PINN job: its curves, constants and advice.
import { div, refill } from "../../base/dom.js";
import { listedNames } from "../new/names.js";
import { constantsCard, correlationCard } from "./constants.js";
import { solutionCards } from "./pinn_curves.js";
import { functionCard } from "./pinn_function.js";
import {
  alternativesCard,
  fitCard,
  lawCard,
  noiseCard,
  problemCard,
  runsCard,
  suggestionsCard,
} from "./pinn_results.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Panel } from "./model_view.js" */

/** @param {Job} job @param {AbortSignal} signal @param {HTMLElement} slider @returns {Panel} */
export function pinnPanel(job, signal, slider) {
  const solution = solutionCards(job, signal, slider);
  const functions = listedNames(job.spec.functions).map((name) => functionCard(job, name, signal));
  const [advice, side, details] = [div("stack"), div("stack"), div("pair")];

  /** @param {string} run */
  function showRun(run) {
    solution.showRun(run);
    solution.element.scrollIntoView({ block: "nearest" });
  }

  return {
    element: div(
      "stack",
      advice,
      div("main-and-side", solution.element, side),
      div(
        "pair",
        functions.map(({ element }) => element),
      ),
      solution.residuals,
      details,
    ),
    downloads: [solution, ...functions].flatMap(({ downloads }) => downloads),
    show(latest, model) {
      const { result, spec } = latest;
      refill(advice, result && [lawCard(result), suggestionsCard(latest, result), alternativesCard(latest, result)]);
      refill(side, result && constantsCard(result), problemCard(spec), result && fitCard(result, spec));
      refill(details, result && [noiseCard(result.noise), correlationCard(result), runsCard(result, showRun)]);
      return Promise.all([solution, ...functions].map((part) => part.show(latest, model)));
    },
  };
}
