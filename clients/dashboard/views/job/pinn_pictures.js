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
 * @property {string[]} series
 * @property {string[]} inputs
 * @property {Record<string, string>} titles of the columns that were read
 * @property {string} [run]
 * @property {string[]} [runs]
 * @property {Record<string, number[]>} [set_aside] the times of outliers
 * @property {number[]} t
 * @property {number[]} collocation
 * @property {{t: number[]} & Record<string, Values>} data
 * @property {Record<string, Values>} [reference]
 * @property {Record<string, {lower: Values, upper: Values}>} [band]
 * @property {{data: Record<string, Values>, equations: Values[]}} residuals
 * @typedef {Curves & Record<string, any>} Predictions
 */

/** With the title of its column, and so its unit. @param {Predictions} predictions @param {string} name */
function axisLabel({ titles }, name) {
  const title = titles[name] ?? name;
  return title.split(/[\s([/]/)[0] === name ? formula(name) + title.slice(name.length) : `${formula(name)}: ${title}`;
}

/** @param {Predictions} predictions @param {string} name @returns {Series | undefined} */
function outliers({ data, set_aside }, name) {
  const times = new Set(set_aside?.[name]);
  const y = data[name]?.map((value, row) => (times.has(data.t[row]) ? value : null));
  return times.size > 0 ? { label: "Set aside", colour: "bad", style: "ring", x: data.t, y } : undefined;
}

/** @param {Job} job @param {string} name @returns {Series[]} */
function otherSolutions({ result }, name) {
  const curves = (result?.alternatives ?? []).flatMap((/** @type {{curve?: Record<string, number[]>}} */ { curve }) =>
    curve?.[name] ? curve : [],
  );
  return curves.map((/** @type {Record<string, number[]>} */ curve) => ({
    label: "Another solution",
    colour: seriesColour(3),
    style: "dashed",
    x: curve.t,
    y: curve[name],
  }));
}

/**
 * @param {Job} job
 * @param {Predictions} predictions
 * @param {string} name of a series
 * @returns {Picture}
 */
export function curvePicture(job, predictions, name) {
  const { t, data, reference, band, collocation } = predictions;
  const trustUntil = job.result?.trust_until;
  /** @type {(Series | undefined)[]} */
  const series = [
    data[name] && { label: "Data", colour: seriesColour(1), style: "dots", x: data.t, y: data[name] },
    {
      label: predictions.inputs.includes(name) ? "Input" : "Prediction",
      colour: seriesColour(0),
      x: t,
      y: predictions[name],
    },
    reference?.[name] && { label: "Reference", colour: "ink", style: "dashed", x: t, y: reference[name] },
    outliers(predictions, name),
    ...otherSolutions(job, name),
  ];
  return {
    xLabel: axisLabel(predictions, "t"),
    yLabel: axisLabel(predictions, name),
    series: series.filter((each) => each !== undefined),
    bands: band?.[name] && [{ label: "95% band", colour: seriesColour(0), x: t, ...band[name] }],
    rug:
      collocation.length > 0 && predictions.states.includes(name)
        ? { label: "Collocation points", colour: seriesColour(2), x: collocation }
        : undefined,
    doubt: trustUntil == null ? undefined : { label: "Not to be trusted", colour: "bad", from: trustUntil },
  };
}

/** @param {Predictions} predictions @returns {Picture} */
export function misfitPicture(predictions) {
  const { data, residuals } = predictions;
  const series = Object.entries(residuals.data).map(([name, y], index) => ({
    label: formula(name),
    colour: seriesColour(index + 1),
    style: /** @type {const} */ ("dots"),
    x: data.t,
    y,
  }));
  return { xLabel: axisLabel(predictions, "t"), yLabel: "data − prediction", series };
}

/** @param {Predictions} predictions @returns {Picture} */
export function residualPicture(predictions) {
  const series = predictions.residuals.equations.map((y, index) => ({
    label: `Equation ${index + 1}`,
    colour: seriesColour(index + 2),
    x: predictions.t,
    y,
  }));
  return { xLabel: axisLabel(predictions, "t"), yLabel: "left side − right side", series };
}
