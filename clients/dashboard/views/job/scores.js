// How an Aether job's forecasts compare with the baselines.
import { div, h } from "../../base/dom.js";
import { count, threeDigits, withUnit } from "../../base/format.js";
import { seriesColour } from "../../base/theme.js";
import { Chart } from "../../charts/chart.js";
import { swatch } from "../../charts/legend.js";
import { select, toggle } from "../../ui/controls.js";
import { card, facts } from "../../ui/parts.js";
import { table } from "../../ui/table.js";
import { trainingTime } from "./status.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Style } from "../../charts/legend.js" */

const BASELINE_NAMES = { constant_velocity: "Constant velocity", linear: "Linear fit", still: "Standing still" };
/** @type {Record<string, string>} */
const BY_STEP = { distance_by_step: "Mean distance", mse: "MSE", median_se_by_step: "Median squared error" };
const TOTALS = [
  ["ade", "ADE", "The mean distance from the true position, over all steps"],
  ["fde", "FDE", "The mean distance at the last step"],
  ["position_mse", "Position MSE", "Over all steps"],
];

/** @param {Json} result */
function contenders({ test, baselines }) {
  const simple = Object.entries(BASELINE_NAMES).map(([key, label]) => ({ label, score: baselines[key] }));
  return [{ label: "This model", score: test }, ...simple].map((each, index) => ({
    ...each,
    colour: seriesColour(index),
    style: /** @type {Style} */ (test.mse.length === 1 ? "dots" : index === 0 ? "line" : "dashed"),
  }));
}

/** @param {Json} result @param {AbortSignal} signal */
export function errorCard(result, signal) {
  const chart = new Chart(signal, { class: "filling" });
  const choices = { measure: "distance_by_step", log: false };
  /** @param {Partial<typeof choices>} changes */
  const draw = (changes = {}) => {
    const { measure, log } = Object.assign(choices, changes);
    const series = contenders(result).map(({ score, ...look }) => {
      /** @type {number[]} */
      const y = score[measure];
      return { ...look, x: y.map((_, index) => index + 1), y };
    });
    chart.show({
      series,
      log,
      wholeX: true,
      xLabel: "frames ahead",
      yLabel: withUnit(BY_STEP[measure], measure === "distance_by_step" ? result.data.length_unit : null),
    });
  };
  draw();
  const tools = [
    select(Object.entries(BY_STEP), choices.measure, (measure) => draw({ measure }), {
      "aria-label": "Measure of error",
    }),
    toggle("Log", choices.log, (log) => draw({ log })),
  ];
  return card("Error by step", tools, chart.element);
}

/** @param {Json} result */
function scoresTable(result) {
  const rows = contenders(result);
  /** @typedef {(typeof rows)[number]} Row */
  const totals = TOTALS.map(([key, title, help]) => {
    const best = Math.min(...rows.map(({ score }) => score[key] ?? Infinity));
    const cell = (/** @type {Row} */ { score }) =>
      h(score[key] === best ? "strong" : "span", {}, threeDigits(score[key]));
    return { title: h("abbr", { title: help }, title), class: "numeric", cell };
  });
  const name = (/** @type {Row} */ row) => div("entry", swatch(row.colour, row.style), row.label);
  return table([{ title: "Forecast", cell: name }, ...totals], rows);
}

/** @param {Json} result */
export function scoresCard(result) {
  const { data, test, forecasts_beat_baselines: beaten } = result;
  return card(
    "Scores on the test part",
    null,
    test && scoresTable(result),
    facts([
      ["Forecasts beat the baselines", beaten != null && (beaten ? "Yes" : "No")],
      [
        "Windows: train, validation, test",
        [data.train, data.validation, data.test].map((part) => count(part?.windows ?? 0)).join(" · "),
      ],
      ["Rows used", data.rows_used > 0 && count(data.rows_used)],
      ["Training", trainingTime(result)],
    ]),
  );
}
