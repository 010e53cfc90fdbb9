// Fitted constants, with their errors and how those go together.
import { div, h } from "../../base/dom.js";
import { estimate, interval, withMinus } from "../../base/format.js";
import { badge, card } from "../../ui/parts.js";
import { table } from "../../ui/table.js";
import { typeset } from "../../ui/typeset.js";

/** @import { Json } from "../../base/json.js" */
/** @typedef {{value: number, stderr: number | null, interval?: [number | null, number | null], at_bound?: boolean}} Estimate */

const LARGEST_MATRIX = 10;
const STRONGEST_PAIRS = 12;

/** Both ends to the same place. @param {number | null} low @param {number | null} high */
function confidenceInterval(low, high) {
  const ends = interval(low, high, 2).split(" to ");
  if (!ends.every((end) => /^−?[\d.]+$/.test(end))) return ends.join(" to ");
  const places = Math.max(...ends.map((end) => end.split(".")[1]?.length ?? 0));
  return [low, high].map((end) => withMinus(Number(end).toFixed(places))).join(" to ");
}

/** @param {Record<string, Estimate>} estimates */
function estimateList(estimates) {
  const rows = Object.entries(estimates).map(([name, found]) =>
    div(
      "constant",
      h("dt", {}, typeset(name)),
      h(
        "dd",
        { title: found.value },
        estimate(found.value, found.stderr),
        found.at_bound && badge("warn", "At its bound"),
      ),
      found.interval && found.stderr !== 0 && div("about", `95%: ${confidenceInterval(...found.interval)}`),
    ),
  );
  return rows.length > 0 && h("dl", { class: "constants" }, rows);
}

/** @param {Json} result */
export function constantsCard({ unknowns = {}, derived = {} }) {
  const [fitted, following] = [unknowns, derived].map(estimateList);
  const hasErrors = Object.values({ ...unknowns, ...derived }).some(({ stderr }) => stderr != null);
  const help = hasErrors && div("help", "Each ± is one standard error.");
  return (fitted || following) && card("Constants", null, fitted, following && h("h3", {}, "Derived"), following, help);
}

/** Shaded by its size. @param {number | null} value */
function coefficient(value) {
  if (value == null) return null;
  const cell = h("span", { class: "coefficient" }, withMinus((Math.round(100 * value) / 100 || 0).toFixed(2)));
  cell.style.setProperty("--share", `${Math.round(45 * Math.abs(value))}%`);
  return cell;
}

/** @param {string[]} names @param {Json} correlation */
function matrix(names, correlation) {
  const columns = names.slice(0, -1).map((name, place) => ({
    title: typeset(name),
    class: "numeric",
    cell: (/** @type {string} */ other) => names.indexOf(other) > place && coefficient(correlation[name][other]),
  }));
  return table([{ title: "", cell: typeset }, ...columns], names.slice(1));
}

/** @param {string[]} names @param {Json} correlation */
function strongestPairs(names, correlation) {
  const pairs = names.flatMap((first, place) =>
    names.slice(place + 1).map((second) => ({ first, second, value: correlation[first][second] })),
  );
  pairs.sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  return table(
    [
      { title: "Strongest pairs", cell: (pair) => typeset(`${pair.first}, ${pair.second}`) },
      { title: "", class: "numeric", cell: (pair) => coefficient(pair.value) },
    ],
    pairs.slice(0, STRONGEST_PAIRS),
  );
}

/** @param {Json} result */
export function correlationCard({ correlation }) {
  const names = Object.keys(correlation ?? {});
  const help = div("help", "Near ±1, the data fix a combination of the two better than either.");
  return (
    names.length > 1 &&
    card("Correlations", null, (names.length > LARGEST_MATRIX ? strongestPairs : matrix)(names, correlation), help)
  );
}
