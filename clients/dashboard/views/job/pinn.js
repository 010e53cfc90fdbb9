// A PINN job: its curves, residuals and constants.
import { get } from "../../base/api.js";
import { div, fill, h, refill } from "../../base/dom.js";
import { count, estimate, formula, number } from "../../base/format.js";
import { currentQuery, remember } from "../../base/route.js";
import { Chart } from "../../charts/chart.js";
import { fittedHeight } from "../../charts/picture.js";
import { toggle } from "../../ui/controls.js";
import { badge, card, facts } from "../../ui/parts.js";
import { curvePicture, misfitPicture, residualPicture } from "./pinn_pictures.js";
import { modelView, snapshotPlayer } from "./snapshots.js";
import { hasEnded, trainingTime } from "./status.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Job } from "../../base/types.js" */
/** @import { Predictions } from "./pinn_pictures.js" */
/** @import { Models } from "./snapshots.js" */

/** @param {Json} result */
function constantsCard({ unknowns }) {
  const rows = Object.entries(/** @type {Json} */ (unknowns)).map(([name, { value, stderr, at_bound }]) => {
    const shown = [estimate(value, stderr), at_bound && badge("warn", "At its bound")];
    return div("constant", h("dt", {}, h("var", {}, name)), h("dd", { title: value }, shown));
  });
  const help = div("help", "Each ± is one standard error.");
  const hasErrors = Object.values(unknowns).some(({ stderr }) => stderr != null);
  return rows.length > 0 && card("Constants", null, h("dl", { class: "constants" }, rows), hasErrors && help);
}

/** @param {Json} spec */
function problemCard({ equations, conditions, constants }) {
  const known = Object.entries(constants).map(([name, value]) => `${name} = ${number(value, 12)}`);
  const details = [...conditions.map(formula), ...known];
  return card(
    "Equation",
    null,
    equations.map((/** @type {string} */ text) => div("equation", formula(text))),
    details.length > 0 &&
      div(
        "equation-details",
        details.map((text) => h("span", {}, text)),
      ),
  );
}

/** @param {Json} result @param {Json} spec */
function fitCard(result, spec) {
  const { data, data_rms, residual_rms, relative_l2, trust_until } = result;
  return card(
    "Fit",
    null,
    facts([
      ["Misfit to the data (RMS)", data_rms != null && number(data_rms, 3)],
      ["Equation residual (RMS)", number(residual_rms, 3)],
      ["Error against the reference", relative_l2 != null && number(relative_l2, 3)],
      ["Trust until", trust_until != null && `t = ${number(trust_until)}`],
      ["Rows used", data.rows_used > 0 && count(data.rows_used)],
      ["Rows skipped", data.rows_skipped > 0 && count(data.rows_skipped)],
      ["Method", spec.train.method],
      ["Training", trainingTime(result)],
    ]),
  );
}

/** The states, and those derivatives that were measured or asked for. @param {Predictions} predictions */
function shownSeries({ states, data }) {
  const wanted = (/** @type {string} */ name) => currentQuery().derivatives || name in data;
  return states.flatMap((state) => [state, ...[`${state}'`].filter(wanted)]);
}

/** A chart for each series. @param {AbortSignal} signal */
function curveCharts(signal) {
  const element = div("curves");
  /** @type {Map<string, Chart>} */
  const charts = new Map();
  /** @param {Job} job @param {Predictions} predictions @param {Predictions} [final] holds the axes still */
  function show(job, predictions, final) {
    const wanted = shownSeries(predictions).map((name) => {
      const chart = charts.get(name) ?? new Chart(signal);
      const yRange = final && fittedHeight(curvePicture(job, final, name), [-Infinity, Infinity]);
      charts.set(name, chart);
      chart.show({ ...curvePicture(job, predictions, name), yRange });
      return chart.element;
    });
    if (wanted.length !== element.childElementCount) fill(element, wanted);
  }
  return { element, show };
}

/** @param {Job} job @param {AbortSignal} pageSignal */
export function pinnPanel(job, pageSignal) {
  const curves = curveCharts(pageSignal);
  const [misfit, residual] = [new Chart(pageSignal, { class: "low" }), new Chart(pageSignal, { class: "low" })];
  const residuals = div("pair");
  const side = div("stack");
  /** @type {Predictions | undefined} */
  let final;

  const view = modelView(pageSignal, curves.element, async (signal) => {
    const path = `jobs/${job.id}/predictions`;
    const step = snapshots.step();
    if (hasEnded(job)) final ??= await get(path, signal);
    /** @type {Predictions} */
    const predictions = step === undefined && final ? final : await get(path, signal, { step });
    curves.show(job, predictions, final);
    misfit.show(misfitPicture(job, predictions));
    residual.show(residualPicture(job, predictions));
    if (residuals.childElementCount > 0) return;
    const hasData = predictions.data.t.length > 0;
    fill(
      residuals,
      hasData && card("Data residuals", null, misfit.element),
      card("Equation residual", null, residual.element),
    );
  });
  const snapshots = snapshotPlayer(pageSignal, view.redraw);
  const derivatives = toggle("Derivatives", Boolean(currentQuery().derivatives), (pressed) => {
    remember({ derivatives: pressed ? 1 : null });
    view.redraw();
  });

  return {
    element: div(
      "stack",
      div("main-and-side", card("Solution", derivatives, view.element, snapshots.element), side),
      residuals,
    ),
    /** @param {Job} latest @param {Models} models */
    update(latest, models) {
      job = latest;
      const { result, spec } = job;
      refill(side, result && constantsCard(result), problemCard(spec), result && fitCard(result, spec));
      snapshots.update(job, models);
      return view.update(job, models);
    },
  };
}
