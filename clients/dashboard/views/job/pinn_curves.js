// A PINN job's curves and residuals, for one run at a time. They zoom together.
import { div, fill } from "../../base/dom.js";
import { currentQuery, remember } from "../../base/route.js";
import { Chart } from "../../charts/chart.js";
import { fittedHeight } from "../../charts/picture.js";
import { options, picker, select, toggle } from "../../ui/controls.js";
import { card } from "../../ui/parts.js";
import { chosen, getChosen, modelView } from "./model_view.js";
import { curvePicture, misfitPicture, residualPicture } from "./pinn_pictures.js";
import { stepOf } from "./snapshots.js";
import { hasEnded } from "./status.js";

/** @import { Query } from "../../base/route.js" */
/** @import { Job } from "../../base/types.js" */
/** @import { Zoom } from "../../charts/chart.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @import { Download } from "./model_view.js" */
/** @import { Predictions } from "./pinn_pictures.js" */

const MOST_CHARTS = 12;

/** A derivative has a chart if it was measured or asked for, and a definition if it varies. @param {Predictions} predictions @param {string} name */
function isCharted(predictions, name) {
  if (name in predictions.data || predictions.states.includes(name)) return true;
  return name.endsWith("'") ? Boolean(currentQuery().derivatives) : new Set(predictions[name]).size > 1;
}

/** In groups that fit a page. @param {Predictions} predictions */
function seriesGroups(predictions) {
  const names = predictions.series.filter((name) => isCharted(predictions, name));
  return Array.from({ length: Math.ceil(names.length / MOST_CHARTS) }, (_, group) =>
    names.slice(group * MOST_CHARTS, (group + 1) * MOST_CHARTS),
  );
}

/** @param {AbortSignal} signal */
function linkedCharts(signal) {
  /** @type {Map<string, Chart>} */
  const charts = new Map();
  /** @type {Zoom | null} */
  let zoom = null;
  /** @param {Zoom | null} chosenZoom @param {Chart} [source] which keeps its own height */
  function zoomAll(chosenZoom, source) {
    zoom = chosenZoom && { x: chosenZoom.x };
    for (const chart of charts.values()) if (chart !== source) chart.setZoom(zoom);
  }
  /** @param {string} name @param {string} [look] */
  function named(name, look) {
    /** @type {Chart} */
    const chart = charts.get(name) ?? new Chart(signal, { class: look, onZoom: (own) => zoomAll(own, chart) });
    if (!charts.has(name)) chart.setZoom(zoom);
    charts.set(name, chart);
    return chart;
  }
  return { named, reset: () => zoomAll(null) };
}

/** @param {string} label @param {(value: string) => unknown} onChoice */
function listPicker(label, onChoice) {
  const list = select([], undefined, onChoice);
  const element = Object.assign(picker(label, list), { hidden: true });
  /** @param {Choice[]} choices @param {string | undefined} value */
  function update(choices, value) {
    element.hidden = choices.length < 2;
    fill(list, options(choices, value));
  }
  return { element, update };
}

/** @param {Job} job @param {AbortSignal} pageSignal @param {HTMLElement} slider */
export function solutionCards(job, pageSignal, slider) {
  const charts = linkedCharts(pageSignal);
  const curves = div("curves");
  const [misfit, residual] = ["data residuals", "equation residual"].map((name) => charts.named(name, "low"));
  const [misfitCard, residualCard] = [
    card("Data residuals", null, misfit.element),
    card("Equation residual", null, residual.element),
  ];
  const [runs, groups] = [listPicker("Run", showRun), listPicker("Series", (group) => choose({ group }))];
  /** Of the run that is shown. It holds the axes still while snapshots play. @type {Predictions | undefined} */
  let final;
  let shown = { names: /** @type {string[]} */ ([]), span: [0, 0], run: /** @type {string | undefined} */ (undefined) };
  misfitCard.hidden = residualCard.hidden = true;

  /** @param {Predictions} predictions */
  function draw(predictions) {
    const all = seriesGroups(predictions);
    const names = all[Number(currentQuery().group)] ?? all[0];
    if (String(names) !== String(shown.names))
      fill(
        curves,
        names.map((name) => charts.named(name).element),
      );
    shown = { names, span: [predictions.t[0], predictions.t[predictions.t.length - 1]], run: predictions.run };
    for (const name of names) {
      const yRange = final && fittedHeight(curvePicture(job, final, name), [-Infinity, Infinity]);
      charts.named(name).show({ ...curvePicture(job, predictions, name), yRange });
    }
    runs.update(predictions.runs ?? [], predictions.run);
    groups.update(
      all.map((group, index) => [String(index), `${group[0]} to ${group.at(-1)}`]),
      String(all.indexOf(names)),
    );
    [misfitCard.hidden, residualCard.hidden] = [Object.keys(predictions.residuals.data).length === 0, false];
    misfit.show(misfitPicture(predictions));
    residual.show(residualPicture(predictions));
  }

  const view = modelView(pageSignal, curves, async (signal, model) => {
    const fetchCurves = (/** @type {Query} */ query) => getChosen(`jobs/${job.id}/predictions`, signal, query, ["run"]);
    if (hasEnded(job)) final ??= await fetchCurves({});
    draw(model.final && final ? final : await fetchCurves({ step: stepOf(model) }));
  });

  /** @param {Query} choices */
  function choose(choices) {
    remember(choices);
    view.redraw();
  }

  /** @param {string} run */
  function showRun(run) {
    final = undefined;
    charts.reset();
    choose({ run });
  }

  /** @returns {Query} */
  function figure() {
    const drawn = shown.names.map((name) => charts.named(name));
    const [from, to] = drawn[0]?.zoom?.x.map((end) => Math.min(Math.max(end, shown.span[0]), shown.span[1])) ?? [];
    return {
      ...chosen(["run"]),
      series: shown.names.join(","),
      from,
      to,
      y: drawn.flatMap(({ ranges }) => ranges.y).join(","),
    };
  }

  const about = () => ({ run: shown.run });
  const derivatives = toggle("Derivatives", Boolean(currentQuery().derivatives), (pressed) =>
    choose({ derivatives: pressed ? 1 : null, group: null }),
  );
  /** @type {Download[]} */
  const downloads = [
    { label: "Figure (SVG)", path: "/plot.svg", name: "plot.svg", query: figure, about },
    {
      label: "Predictions (CSV)",
      path: "/predictions",
      name: "predictions.csv",
      query: () => ({ ...chosen(["run"]), format: "csv" }),
      about,
    },
  ];
  return {
    element: card("Solution", [runs.element, groups.element, derivatives], view.element, slider),
    residuals: div("pair", misfitCard, residualCard),
    downloads,
    showRun,
    /** @type {typeof view.show} */
    show: (latest, model) => view.show((job = latest), model),
  };
}
