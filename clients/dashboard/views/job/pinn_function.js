// A function that a PINN job has learned: a curve with its band or, of two arguments, a map.
import { get } from "../../base/api.js";
import { div, fill } from "../../base/dom.js";
import { formula } from "../../base/format.js";
import { colour, seriesColour } from "../../base/theme.js";
import { Chart } from "../../charts/chart.js";
import { interpolator } from "../../charts/field_map.js";
import { colourBar, drawContours, drawHeat } from "../../charts/heat.js";
import { Plane } from "../../charts/plane.js";
import { extent, padded } from "../../charts/ticks.js";
import { card } from "../../ui/parts.js";
import { modelView } from "./model_view.js";
import { stepOf } from "./snapshots.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Scene } from "../../charts/plane.js" */
/** @import { Range } from "../../charts/ticks.js" */
/** @import { Panel } from "./model_view.js" */
/** @typedef {(number | null)[]} Values */
/**
 * The reply to GET /jobs/{id}/function. On a grid, the second argument varies fastest.
 * @typedef {{arguments: string[], range: Range[], at: number[], axes?: number[][], value: Values, stderr?: Values, lower?: Values, upper?: Values}} Learned
 */

const TALLEST = 280;

/** @param {Learned} learned @param {number[][]} axes @param {Values} values @param {string} label @returns {Scene} */
function functionScene({ arguments: names, range }, [across, up], values, label) {
  const byRow = up.flatMap((_, row) => across.map((_, column) => values[column * up.length + row] ?? NaN));
  const scale = { range: padded(extent([values]), 0), log: false };
  return {
    description: `Map of ${label}`,
    xRange: range[0],
    yRange: range[1],
    xLabel: formula(names[0]),
    yLabel: formula(names[1]),
    square: true,
    key: colourBar(scale, label),
    draw(surface) {
      const valueAt = interpolator({ columns: across.length, rows: up.length }, surface, byRow);
      drawHeat(surface, scale, valueAt);
      surface.pen.fillStyle = colour("flow");
      drawContours(surface, scale, valueAt);
    },
  };
}

/** @param {Job} job @param {string} name @param {AbortSignal} pageSignal @returns {Panel} */
export function functionCard(job, name, pageSignal) {
  const chart = new Chart(pageSignal, { class: "filling" });
  const [values, errors] = [new Plane(pageSignal, TALLEST), new Plane(pageSignal, TALLEST)];
  const content = div("model-view");
  const view = modelView(pageSignal, content, async (signal, model) => {
    /** @type {Learned} */
    const learned = await get(`jobs/${job.id}/function`, signal, { name, step: stepOf(model) });
    const { at: x, axes, value, stderr, lower, upper } = learned;
    const [label, line] = [formula(`${name}(${learned.arguments.join(", ")})`), seriesColour(0)];
    const hasErrors = stderr?.some((error) => error !== null);
    if (axes) {
      fill(content, div("maps", values.element, hasErrors && errors.element));
      values.show(functionScene(learned, axes, value, label));
      return errors.show(functionScene(learned, axes, stderr ?? [], "standard error"));
    }
    if (!chart.element.isConnected) fill(content, chart.element);
    const bands = hasErrors && lower && upper ? [{ label: "95% band", colour: line, x, lower, upper }] : [];
    chart.show({
      xLabel: formula(learned.arguments[0]),
      yLabel: label,
      series: [{ label: "Learned", colour: line, x, y: value }],
      bands,
    });
  });
  const table = {
    label: `Function ${name} (CSV)`,
    path: "/function",
    name: `function-${name}.csv`,
    query: () => ({ name, format: "csv" }),
  };
  return { element: card(`Learned function ${name}`, null, view.element), downloads: [table], show: view.show };
}
