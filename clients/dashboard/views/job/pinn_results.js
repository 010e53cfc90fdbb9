// A PINN job's question and its answers, as cards.
import { div, h } from "../../base/dom.js";
import { count, estimate, formula, number, resolved } from "../../base/format.js";
import { button } from "../../ui/controls.js";
import { card, facts } from "../../ui/parts.js";
import { table } from "../../ui/table.js";
import { typeset } from "../../ui/typeset.js";
import { startPatched } from "../new/derive.js";
import { trainingTime } from "./status.js";

/** @import { Child } from "../../base/dom.js" */
/** @import { Json } from "../../base/json.js" */
/** @import { Job } from "../../base/types.js" */
/** @import { Column } from "../../ui/table.js" */

/** @type {Record<string, string>} */
const NOISE_MODELS = {
  white: "White",
  growing: "Growing with the signal",
  correlated: "Correlated in time",
  random_force: "White, with a random force",
  heavy_tails: "With outliers",
};
const MOST_RUNS = 200;

/** @param {string} text */
function equation(text) {
  return div("equation", typeset(text));
}

/** @param {Json} spec */
export function problemCard({ equations, conditions = [], constants = {}, definitions = {}, sensors = {} }) {
  const details = [
    ...Object.entries(definitions).map(([name, text]) => `${name} = ${text}`),
    ...Object.entries(sensors).map(([name, text]) => `${name}_measured = ${text}`),
    ...conditions,
    ...Object.entries(constants).map(([name, value]) => `${name} = ${value}`),
  ];
  const lines =
    details.length > 0 &&
    div(
      "equation-details",
      details.map((text) => h("span", {}, typeset(text))),
    );
  return card("Equation", null, div("equations", equations.map(equation)), lines);
}

/** @param {Json} result @param {Json} spec */
export function fitCard(result, { train, data: given, domain: [first, last] = [0, Infinity] }) {
  const { data, data_rms, residual_rms, relative_l2, trust_until, chi2, degrees_of_freedom } = result;
  return card(
    "Fit",
    null,
    facts([
      ["Misfit to the data (RMS)", data_rms != null && number(data_rms, 3)],
      // Without a stated sigma, χ² serves only to compare laws.
      [
        "χ² / degrees of freedom",
        chi2 != null &&
          (given?.sigma ?? given?.columns?.sigma) != null &&
          `${number(chi2)} / ${count(degrees_of_freedom)}`,
      ],
      ["Equation residual (RMS)", number(residual_rms, 3)],
      ["Error against the reference", relative_l2 != null && number(relative_l2, 3)],
      ["Trust until", trust_until != null && `t = ${resolved(trust_until, last - first, 4)}`],
      ["Rows used", data.rows_used > 0 && count(data.rows_used)],
      ["Method", train.method],
      ["Training", trainingTime(result)],
    ]),
  );
}

/** @param {Json} noise one series' */
function noiseSizes({ sigma, exponent, least_sigma, correlated_sigma, correlation_time, force = {}, rows_set_aside }) {
  const sizes = [
    ["σ", sigma],
    ["power of the signal", exponent],
    ["least σ", least_sigma],
    ["correlated σ", correlated_sigma],
    ["correlation time", correlation_time],
    ...Object.entries(force).map(([state, size]) => [`force on ${state}`, size]),
    ["rows set aside", rows_set_aside?.length],
  ];
  return sizes.flatMap(([label, size]) => (size == null ? [] : `${label} = ${number(size, 3)}`)).join(", ");
}

/** @param {Json | undefined} noise by series */
export function noiseCard(noise = {}) {
  const rows = Object.entries(noise);
  /** @type {Column<[string, Json]>[]} */
  const columns = [
    { title: "Series", cell: ([name]) => typeset(name) },
    {
      title: "What the error bars allow for",
      class: "wide",
      cell: ([, found]) => [NOISE_MODELS[found.model], div("about", noiseSizes(found))],
    },
  ];
  return rows.length > 0 && card("Noise", null, table(columns, rows));
}

/** What `?` became. @param {Json} result */
export function lawCard({ law, terms }) {
  if (!law) return null;
  /** @type {Json[]} */
  const rows = terms.flatMap((/** @type {Json[]} */ found, /** @type {number} */ index) =>
    found.map((term) => ({ ...term, index })),
  );
  const columns = [
    ...(law.length > 1 ? [{ title: "Equation", cell: (/** @type {Json} */ row) => row.index + 1 }] : []),
    { title: "Term", cell: (/** @type {Json} */ row) => h("span", { class: "equation" }, typeset(row.term)) },
    { title: "Coefficient", class: "numeric", cell: (/** @type {Json} */ row) => estimate(row.value, row.stderr) },
  ];
  // The table has the digits.
  const rounded = (/** @type {string} */ text) =>
    text.replace(/\d*\.\d{4,}(e[-+]?\d+)?/g, (digits) => String(Number(Number(digits).toPrecision(4))));
  return card(
    "Discovered law",
    null,
    div("law", law.map(rounded).map(equation)),
    rows.length > 0 && div("preview", table(columns, rows)),
  );
}

/** @param {Job} job @param {Child} text @param {Json | undefined} patch @param {string} label */
function offer(job, text, patch, label) {
  return div("offer", div("", text), patch && button("Apply", () => startPatched(job, patch, label), { icon: "play" }));
}

/** @param {Job} job @param {Json} result */
export function suggestionsCard(job, { suggestions = [] }) {
  const offers = suggestions.map((/** @type {Json} */ { summary, patch }, /** @type {number} */ index) => {
    const changed = patch.equations?.filter((/** @type {string} */ text) => !job.spec.equations.includes(text)) ?? [];
    return offer(job, [h("p", {}, summary), ...changed.map(equation)], patch, `suggestion ${index + 1}`);
  });
  return offers.length > 0 && card("Suggestions", div("help", "Apply starts a new job with the change."), offers);
}

/** @param {Job} job @param {Json} result */
export function alternativesCard(job, { alternatives = [] }) {
  const offers = alternatives.map(
    (/** @type {Json} */ { unknowns = {}, terms = [], chi2, patch, curve }, /** @type {number} */ index) => {
      const values = Object.entries(unknowns).map(([name, value]) => `${name} = ${number(value, 6)}`);
      const rival = terms.flat().map((/** @type {Json} */ { term }) => formula(term));
      const text = [
        rival.length > 0 ? `A law with the terms ${rival.join(", ")}` : values.join(", "),
        curve && h("p", {}, "Another solution of the same equations, drawn dashed."),
        chi2 != null && div("help", `χ² = ${number(chi2)}`),
      ];
      return offer(job, text, patch, `alternative ${index + 1}`);
    },
  );
  return (
    offers.length > 0 &&
    card("Alternatives that fit as well", div("help", "Apply starts a new job with that one."), offers)
  );
}

/** @param {Json} result @param {(name: string) => unknown} showRun */
export function runsCard({ runs = [] }, showRun) {
  if (runs.length === 0) return null;
  /** @param {Json} run @returns {Json} */
  const estimates = (run) => ({ ...run.unknowns, ...run.derived });
  const own = Object.keys(estimates(runs[0])).map((name) => ({
    title: typeset(name),
    class: "numeric",
    cell: (/** @type {Json} */ run) => estimate(estimates(run)[name]?.value ?? null, estimates(run)[name]?.stderr),
  }));
  const columns = [
    {
      title: "Run",
      cell: (/** @type {Json} */ { name }) => h("button", { class: "link", onclick: () => showRun(name) }, name),
    },
    ...own,
    { title: "Misfit (RMS)", class: "numeric", cell: (/** @type {Json} */ run) => number(run.data_rms, 3) },
  ];
  const more =
    runs.length > MOST_RUNS &&
    div("help", `The first ${MOST_RUNS} of ${count(runs.length)}. The result's JSON has them all.`);
  return card("Runs", null, table(columns, runs.slice(0, MOST_RUNS)), more);
}
