// An Aether job: its field, forecasts, pair law and scores.
import { div, refill } from "../../base/dom.js";
import { constantsCard, correlationCard } from "./constants.js";
import { fieldCard } from "./field.js";
import { forcesCard, formulasCard } from "./forces.js";
import { forecastCard } from "./forecasts.js";
import { objectsCard } from "./objects.js";
import { pairLawCard } from "./pair_law.js";
import { errorCard, scoresCard } from "./scores.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Job } from "../../base/types.js" */
/** @import { Panel } from "./model_view.js" */

/** @param {number} id @param {Json} result @param {AbortSignal} signal */
function resultCards(id, result, signal) {
  return [
    result.test && errorCard(result, signal),
    scoresCard(result),
    result.factors?.length > 0 && objectsCard(id, result.factors, signal),
    correlationCard(result),
  ].filter(Boolean);
}

/** @param {Job} job @param {AbortSignal} signal @param {HTMLElement} slider @returns {Panel} */
export function aetherPanel(job, signal, slider) {
  const { field: fieldKind, architecture } = job.spec.model;
  const hasField = fieldKind !== "none";
  const [main, ...others] = [
    ...(hasField ? [fieldCard(job, signal, slider)] : []),
    forecastCard(job, signal, hasField ? null : slider),
    ...(architecture === "paper" ? [] : [pairLawCard(job, signal)]),
  ];
  const [side, below] = [
    div("stack"),
    div(
      "pair",
      others.map(({ element }) => element),
    ),
  ];
  const figure = { label: "Figure (SVG)", path: "/plot.svg", name: "plot.svg", query: () => ({}) };
  /** @type {HTMLElement[] | undefined} */
  let results;
  return {
    element: div("stack", div("main-and-side", main.element, side), below),
    downloads: [...(hasField ? [] : [figure]), ...[main, ...others].flatMap(({ downloads }) => downloads)],
    show(latest, model) {
      const { result, spec } = latest;
      refill(side, result && constantsCard(result), formulasCard(spec), result && forcesCard(result));
      // Its room is kept at an earlier step, or the slider would change its length under the hand.
      if (side.hasChildNodes()) side.classList.add("reserved");
      if (result) below.append(...(results ??= resultCards(job.id, result, signal)));
      else results?.forEach((card) => card.remove());
      return Promise.all([main, ...others].map((part) => part.show(latest, model)));
    },
  };
}
