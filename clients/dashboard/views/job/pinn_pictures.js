// A PINN's predictions as pictures for charts.
import { formula } from "../../base/format.js";
import { seriesColour } from "../../base/theme.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Picture, Series } from "../../charts/picture.js" */
/** @typedef {(number | null)[]} Values */
/**
 * The reply to GET /jobs/{id}/predictions, which also has a list for each series, such as x and x'.
 * @typedef {object} Curves
 * @property {string[]} states
 * @property {number[]} t
 * @property {number[]} collocation
 * @property {{t: number[]} & Record<string, Values>} data
 * @property {Record<string, Values>} [reference]
 * @property {Record<string, {lower: Values, upper: Values}>} [band]
 * @property {{data: Record<string, Values>, equations: Values[]}} residuals
 * @typedef {Curves & Record<string, any>} Predictions
 */

/** With the title of the column that it was fitted to. @param {Job} job @param {string} name */
function axisLabel({ spec }, name) {
  const column = spec.data?.columns?.[name];
  return typeof column === "string" && column !== name ? `${formula(name)}: ${column}` : formula(name);
}

/**
 * @param {Job} job
 * @param {Predictions} predictions
 * @param {string} name a state or its derivative
 * @returns {Picture}
 */
export function curvePicture(job, predictions, name) {
  const { t, data, reference, band, collocation } = predictions;
  const trustUntil = job.result?.trust_until;
  /** @type {(Series | undefined)[]} */
  const series = [
    data[name] && { label: "Data", colour: seriesColour(1), style: "dots", x: data.t, y: data[name] },
    { label: "Prediction", colour: seriesColour(0), x: t, y: predictions[name] },
    reference?.[name] && { label: "Reference", colour: "ink", style: "dashed", x: t, y: reference[name] },
  ];
  return {
    xLabel: axisLabel(job, "t"),
    yLabel: axisLabel(job, name),
    series: series.filter((each) => each !== undefined),
    band: band?.[name] && { label: "95% band", colour: seriesColour(0), x: t, ...band[name] },
    rug: collocation.length > 0 ? { label: "Collocation points", colour: seriesColour(2), x: collocation } : undefined,
    doubt: trustUntil == null ? undefined : { label: "Not to be trusted", colour: "bad", from: trustUntil },
  };
}

/** @param {Job} job @param {Predictions} predictions @returns {Picture} */
export function misfitPicture(job, predictions) {
  const { data, residuals } = predictions;
  const series = Object.entries(residuals.data).map(([name, y], index) => ({
    label: formula(name),
    colour: seriesColour(index + 1),
    style: /** @type {const} */ ("dots"),
    x: data.t,
    y,
  }));
  return { xLabel: axisLabel(job, "t"), yLabel: "data − prediction", series };
}

/** @param {Job} job @param {Predictions} predictions @returns {Picture} */
export function residualPicture(job, predictions) {
  const series = predictions.residuals.equations.map((y, index) => ({
    label: `Equation ${index + 1}`,
    colour: seriesColour(index + 2),
    x: predictions.t,
    y,
  }));
  return { xLabel: axisLabel(job, "t"), yLabel: "left side − right side", series };
}
