// The list of sweeps, and one sweep's table.
import { download, get, poll } from "../base/api.js";
import { div, fill, h, refill } from "../base/dom.js";
import { count, plural } from "../base/format.js";
import { address } from "../base/route.js";
import { ENDED_POLL_MS } from "../base/time.js";
import { button, linkButton } from "../ui/controls.js";
import { filterInputs } from "../ui/filters.js";
import { listing } from "../ui/listing.js";
import { card, emptyState, pageHeading } from "../ui/parts.js";
import { actionButtons, actionIcons } from "./actions.js";
import { MOST_COMPARED, STATE_CHOICES, hasEnded, stateBadge } from "./job/status.js";
import { OWNER_COLUMNS, byline, followedPage, linkTo, nameCell, titleOf } from "./owned.js";
import { sweepTable } from "./sweep_table.js";

/** @import { Page, State, Sweep, User } from "../base/types.js" */
/** @import { SweepRow } from "./sweep_table.js" */
/** @typedef {Sweep & {jobs: number[], rows: SweepRow[]}} WholeSweep */

const POLL_MS = 1500;

/** @param {Sweep} sweep */
function sweepProgress(sweep) {
  const tallies = /** @type {[State, number][]} */ (Object.entries(sweep.states));
  const total = (/** @type {typeof tallies} */ some) => some.reduce((sum, [, jobs]) => sum + jobs, 0);
  const done = total(tallies.filter(([state]) => hasEnded({ state })));
  const bar = h("progress", { max: total(tallies), value: done, class: sweep.state, "aria-label": "Progress" });
  return div(
    "progress",
    !hasEnded(sweep) && bar,
    tallies.map(([state, jobs]) => `${count(jobs)} ${state}`).join(" · "),
  );
}

/** @param {Page} page */
export function sweepsPage({ signal, user }) {
  /** @returns {void} */
  const refresh = () => list.refresh();
  const list = listing(signal, {
    path: "sweeps",
    columns: [
      {
        title: "Sweep",
        class: "wide",
        cell: (/** @type {Sweep} */ sweep) =>
          nameCell(sweep, linkTo("sweep", sweep), Object.keys(sweep.grid).join(" × ")),
      },
      { title: "State", cell: (sweep) => stateBadge(sweep.state) },
      { title: "Jobs", class: "job-progress optional", cell: sweepProgress },
      ...OWNER_COLUMNS,
      {
        title: "",
        class: "actions",
        cell: (sweep) => actionIcons("sweep", sweep, user, { changed: refresh, deleted: refresh }),
      },
    ],
    empty: () =>
      emptyState(
        "list",
        "No sweeps yet",
        "A sweep runs a job for each combination of values. Open any job and choose Sweep.",
      ),
  });
  return [pageHeading("Sweeps"), div("row filters", filterInputs(refresh, { state: STATE_CHOICES })), list.element];
}

/** @param {WholeSweep} sweep @param {User} user @param {() => unknown} refresh */
function heading(sweep, user, refresh) {
  const save = () => download(`sweeps/${sweep.id}`, `sweep-${sweep.id}.csv`, { format: "csv" });
  return pageHeading(
    titleOf("sweep", sweep),
    [stateBadge(sweep.state), ...byline(sweep, plural(sweep.jobs.length, "job"))],
    linkButton("Its jobs", address("jobs", { sweep: sweep.id }), { icon: "list" }),
    linkButton(
      "Compare",
      address("compare", {
        jobs: sweep.rows
          .slice(0, MOST_COMPARED)
          .map((row) => row.jobs[0])
          .join(","),
      }),
      { icon: "chart" },
    ),
    button("CSV", save, { icon: "download" }),
    actionButtons("sweep", sweep, user, refresh),
  );
}

/** @param {Page} page @param {HTMLElement} element */
async function follow({ id, signal, user }, element) {
  const [top, progress, table] = [div(""), div("card"), sweepTable()];
  const results = card(
    "Results",
    div("help", "Mean ± standard deviation over the seeds that succeeded"),
    table.element,
  );
  async function refresh() {
    /** @type {WholeSweep} */
    const sweep = await get(`sweeps/${id}`, signal);
    refill(top, heading(sweep, user, refresh));
    fill(progress, sweepProgress(sweep));
    progress.hidden = sweep.state === "succeeded";
    table.show(sweep.rows);
    if (!top.isConnected) fill(element, top, progress, results);
    return hasEnded(sweep) ? ENDED_POLL_MS : POLL_MS;
  }
  await poll(signal, refresh);
}

/** @param {Page} page */
export function sweepPage(page) {
  return followedPage("sweep", (element) => follow(page, element));
}
