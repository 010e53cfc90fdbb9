// Several jobs side by side: their results, the differences between their specs, and their metrics.
import { get } from "../base/api.js";
import { div, h, refill } from "../base/dom.js";
import { NOTHING, estimate, literal, number } from "../base/format.js";
import { leaves } from "../base/json.js";
import { address, currentQuery } from "../base/route.js";
import { seriesColour } from "../base/theme.js";
import { pause } from "../base/time.js";
import { swatch } from "../charts/legend.js";
import { linkButton } from "../ui/controls.js";
import { card, emptyState, loaded, pageHeading } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { MAIN_FIGURES, MOST_COMPARED, hasEnded, stateBadge, verdictBadge } from "./job/status.js";
import { jobLabel, metricsPanel } from "./metrics.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Job, Page } from "../base/types.js" */
/** @typedef {{name: Child, cells: Child[]}} Row */

const POLL_MS = 1500;
const LONGEST_VALUE = 80;

/** @param {Job[]} jobs @param {Row[]} rows */
function sideBySide(jobs, rows) {
  const columns = jobs.map((job, index) => ({
    title: h("a", { class: "entry", href: address(`jobs/${job.id}`) }, swatch(seriesColour(index)), jobLabel(job)),
    cell: (/** @type {Row} */ row) => row.cells[index],
  }));
  return div("side-by-side", table([{ title: "", cell: (row) => row.name }, ...columns], rows));
}

/** A row for each key that any job has. @param {[string, string][][]} entries each job's */
function keyedRows(entries) {
  const maps = entries.map((each) => new Map(each));
  const keys = new Set(entries.flat().map(([key]) => key));
  return [...keys].map((key) => ({ name: h("code", {}, key), cells: maps.map((map) => map.get(key) ?? NOTHING) }));
}

/** @param {Job} job @returns {[string, string][]} */
function figuresOf({ result }) {
  const unknowns = Object.entries(result?.unknowns ?? {}).map(([name, found]) => [
    name,
    estimate(found.value, found.stderr),
  ]);
  const others = leaves(result ?? {}).filter(([key]) => MAIN_FIGURES.test(key));
  return /** @type {[string, string][]} */ ([...unknowns, ...others.map(([key, value]) => [key, number(value)])]);
}

/** @param {Job[]} jobs */
function resultsCard(jobs) {
  const rows = [
    { name: "State", cells: jobs.map((job) => stateBadge(job.state)) },
    {
      name: "Verdict",
      cells: jobs.map(({ result }) => (result ? verdictBadge(result.verdict, result.summary) : NOTHING)),
    },
    ...keyedRows(jobs.map(figuresOf)),
  ];
  return card("Results", null, sideBySide(jobs, rows));
}

/** @param {Job[]} jobs */
function differencesCard(jobs) {
  const settings = jobs.map(({ spec }) => leaves({ ...spec, name: {}, tags: {} }));
  const shortened = (/** @type {string} */ text) =>
    text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
  const rows = keyedRows(settings.map((each) => each.map(([key, value]) => [key, literal(value)])))
    .filter(({ cells }) => new Set(cells).size > 1)
    .map(({ name, cells }) => ({ name, cells: cells.map(shortened) }));
  const content = rows.length > 0 ? sideBySide(jobs, rows) : div("help", "These jobs have the same spec.");
  return card("Differences between the specs", null, content);
}

/** @param {string[]} ids @param {AbortSignal} signal */
async function comparison(ids, signal) {
  /** @returns {Promise<Job[]>} */
  const fetchJobs = () => Promise.all(ids.map((id) => get(`jobs/${id}`, signal)));
  let jobs = await fetchJobs();
  const results = div("");
  const metrics = metricsPanel(jobs, signal);
  const follow = async () => {
    for (;;) {
      refill(results, resultsCard(jobs));
      await metrics.update();
      if (jobs.every(hasEnded)) return;
      await pause(POLL_MS, signal);
      jobs = await fetchJobs();
    }
  };
  follow();
  return [div("compared", metrics.element), differencesCard(jobs), results];
}

/** @param {Page} page */
export function comparePage({ signal }) {
  const ids = [...new Set(currentQuery().jobs?.match(/\d+/g))];
  const pick = linkButton("Go to the jobs", address("jobs"));
  if (ids.length === 0)
    return [pageHeading("Compare"), emptyState("chart", "Nothing to compare", "Tick some jobs in the list.", pick)];
  const about = ids.length > MOST_COMPARED && `Only the first ${MOST_COMPARED} of ${ids.length} jobs are shown.`;
  return [pageHeading("Compare", about), loaded(() => comparison(ids.slice(0, MOST_COMPARED), signal))];
}
