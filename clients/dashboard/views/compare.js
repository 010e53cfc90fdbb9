// Several jobs side by side: their results, the differences between their specs, and their metrics.
import { getIfThere, poll } from "../base/api.js";
import { div, fill, h, refill } from "../base/dom.js";
import { NOTHING, estimate, number } from "../base/format.js";
import { leaves } from "../base/json.js";
import { address, currentQuery } from "../base/route.js";
import { seriesColour } from "../base/theme.js";
import { ENDED_POLL_MS } from "../base/time.js";
import { swatch } from "../charts/legend.js";
import { linkButton } from "../ui/controls.js";
import { card, emptyState, loadingState, notice, pageHeading } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { specDifferences } from "./differences.js";
import { MAIN_FIGURES, MOST_COMPARED, hasEnded, stateBadge, verdictBadge } from "./job/status.js";
import { jobLabel, metricsPanel } from "./metrics.js";
import { followedPage } from "./owned.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Job, Page } from "../base/types.js" */
/** @typedef {{name: Child, cells: Child[]}} Row */

const POLL_MS = 1500;

/** @param {Job[]} jobs @param {Row[]} rows */
function sideBySide(jobs, rows) {
  const columns = jobs.map((job, index) => ({
    title: h("a", { class: "entry", href: address(`jobs/${job.id}`) }, swatch(seriesColour(index)), jobLabel(job)),
    cell: (/** @type {Row} */ row) => row.cells[index],
  }));
  return div("side-by-side", table([{ title: "", cell: (row) => row.name }, ...columns], rows));
}

/** @param {Job} job @returns {Map<string, string>} */
function figuresOf({ result }) {
  const figures = new Map();
  for (const [name, { value, stderr }] of Object.entries({ ...result?.unknowns, ...result?.derived }))
    figures.set(name, estimate(value, stderr));
  for (const [key, value] of leaves(result ?? {})) if (MAIN_FIGURES.test(key)) figures.set(key, number(value));
  return figures;
}

/** @param {Job[]} jobs */
function resultsCard(jobs) {
  const figures = jobs.map(figuresOf);
  const keys = new Set(figures.flatMap((each) => [...each.keys()]));
  const rows = [
    { name: "State", cells: jobs.map((job) => stateBadge(job.state)) },
    {
      name: "Verdict",
      cells: jobs.map(({ result }) => (result ? verdictBadge(result.verdict, result.summary) : NOTHING)),
    },
    ...[...keys].map((key) => ({ name: h("code", {}, key), cells: figures.map((each) => each.get(key) ?? NOTHING) })),
  ];
  return card("Results", null, sideBySide(jobs, rows));
}

/** @param {Job[]} jobs */
function differencesCard(jobs) {
  const rows = specDifferences(jobs).map(({ key, cells }) => ({ name: h("code", {}, key), cells }));
  const content = rows.length > 0 ? sideBySide(jobs, rows) : div("help", "These jobs have the same spec.");
  return card("Differences between the specs", null, content);
}

/** @param {string[]} ids */
function missingNotice(ids) {
  const names = ids.map((id) => `#${id}`).join(", ");
  return ids.length > 0 && notice("warn", `Left out: ${names}`, "Deleted, or not shared with you.");
}

/** @param {string[]} ids @param {AbortSignal} signal @param {HTMLElement} element */
function follow(ids, signal, element) {
  const [missing, charts, tables] = [div("outcome"), div("compared", loadingState()), div("stack")];
  /** @type {ReturnType<metricsPanel>} */
  let metrics;
  let charted = -1;
  return poll(signal, async () => {
    /** @type {(Job | null)[]} */
    const found = await Promise.all(ids.map((id) => getIfThere(`jobs/${id}`, signal)));
    const jobs = found.filter((job) => job !== null);
    if (jobs.length !== charted) fill(charts, (metrics = metricsPanel(jobs, signal)).element);
    charted = jobs.length;
    refill(missing, missingNotice(ids.filter((_, index) => !found[index])));
    refill(tables, jobs.length > 0 && [differencesCard(jobs), resultsCard(jobs)]);
    if (!tables.isConnected) fill(element, missing, charts, tables);
    await metrics.update();
    return jobs.every(hasEnded) ? ENDED_POLL_MS : POLL_MS;
  });
}

/** @param {Page} page */
export function comparePage({ signal }) {
  const ids = [...new Set(currentQuery().jobs?.match(/\d+/g))];
  const pick = linkButton("Go to the jobs", address("jobs"));
  if (ids.length === 0)
    return [pageHeading("Compare"), emptyState("chart", "Nothing to compare", "Tick some jobs in the list.", pick)];
  const about = ids.length > MOST_COMPARED && `Only the first ${MOST_COMPARED} of ${ids.length} jobs are shown.`;
  return [
    pageHeading("Compare", about),
    followedPage("job", (element) => follow(ids.slice(0, MOST_COMPARED), signal, element)),
  ];
}
