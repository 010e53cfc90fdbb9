// A sweep's settings and their results, sorted by any column.
import { div, fill, h } from "../base/dom.js";
import { NOTHING, count, estimate, literal, number, plural } from "../base/format.js";
import { address, currentQuery, remember } from "../base/route.js";
import { liveTable } from "../ui/table.js";
import { MAIN_FIGURES, MOST_COMPARED, verdictBadge } from "./job/status.js";

/** @import { Column } from "../ui/table.js" */
/**
 * @typedef {object} SweepRow
 * @property {Record<string, unknown>} setting
 * @property {number[]} jobs
 * @property {Record<string, number>} states
 * @property {Record<string, number>} verdicts
 * @property {Record<string, {mean: number, std: number | null, count: number} | undefined>} results
 */

const MOST_ROWS = 200;
const FITTED = /^(?:unknowns|derived)\.(.+)\.value$/;

/** Rows without the value come last either way. @param {SweepRow[]} rows */
function sorted(rows) {
  const { sort, descending } = currentQuery();
  if (!sort) return rows;
  /** @param {SweepRow} row @returns {any} */
  const valueOf = (row) => row.setting[sort] ?? row.results[sort]?.mean;
  const ranked = rows.filter((row) => valueOf(row) != null);
  ranked.sort((a, b) => (descending ? -1 : 1) * (Number(valueOf(a) > valueOf(b)) - Number(valueOf(a) < valueOf(b))));
  return [...ranked, ...rows.filter((row) => valueOf(row) == null)];
}

/** @param {string} key @param {() => void} onSort */
function sortButton(key, onSort) {
  const onclick = () => {
    const { sort, descending } = currentQuery();
    remember({ sort: key, descending: sort === key && !descending ? 1 : null });
    onSort();
  };
  return h("button", { class: "sort", "data-key": key, onclick }, FITTED.exec(key)?.[1] ?? key);
}

/** @param {SweepRow} row */
function jobsLink({ jobs, states }) {
  const target =
    jobs.length > 1 ? address("compare", { jobs: jobs.slice(0, MOST_COMPARED).join(",") }) : address(`jobs/${jobs[0]}`);
  const { succeeded = 0, ...others } = states;
  const leftOut = Object.entries(others).map(([state, amount]) => `${count(amount)} ${state}`);
  const label = plural(jobs.length, "job");
  return [
    h("a", { href: target }, succeeded < jobs.length ? `${count(succeeded)} of ${label}` : label),
    div("about", leftOut.join(" · ")),
  ];
}

/** @param {SweepRow} row */
function verdicts({ verdicts: tallies }) {
  return Object.entries(tallies).map(([verdict, jobs]) =>
    h("span", { class: "entry" }, verdictBadge(verdict), jobs > 1 && `×${count(jobs)} `),
  );
}

/** @param {SweepRow} row @param {string} key */
function spread({ results, states }, key) {
  const tally = results[key];
  if (!tally) return NOTHING;
  const partial = tally.count < states.succeeded && div("about", `from ${plural(tally.count, "job")}`);
  return [tally.std ? estimate(tally.mean, tally.std) : number(tally.mean), partial];
}

/** @param {string[]} settings @param {string[]} figures @param {() => void} onSort @returns {Column<SweepRow>[]} */
function columns(settings, figures, onSort) {
  return [
    ...settings.map((key) => ({
      title: sortButton(key, onSort),
      cell: (/** @type {SweepRow} */ row) => h("b", {}, literal(row.setting[key])),
    })),
    { title: "Jobs", cell: jobsLink },
    { title: "Verdicts", cell: verdicts },
    ...figures.map((key) => ({
      title: sortButton(key, onSort),
      class: "numeric",
      cell: (/** @type {SweepRow} */ row) => spread(row, key),
    })),
  ];
}

export function sweepTable() {
  const [frame, note] = [div("stack"), div("help")];
  /** @type {ReturnType<typeof liveTable<SweepRow>> | undefined} */
  let table;
  /** @type {SweepRow[]} */
  let latest = [];
  let figuresShown = "";

  function show(rows = latest) {
    latest = rows;
    const keys = [...new Set(rows.flatMap((row) => Object.keys(row.results)))];
    const figures = [FITTED, MAIN_FIGURES].flatMap((pattern) => keys.filter((key) => pattern.test(key)));
    if (!table || String(figures) !== figuresShown) {
      table = liveTable(
        columns(Object.keys(rows[0]?.setting ?? {}), figures, () => show()),
        (row) => row.jobs[0],
      );
      figuresShown = String(figures);
      fill(frame, table.element, note);
    }
    table.show(sorted(rows).slice(0, MOST_ROWS));
    const { sort, descending } = currentQuery();
    for (const title of frame.querySelectorAll("th")) {
      const chosen = sort && title.querySelector("button")?.dataset.key === sort;
      title.ariaSort = chosen ? (descending ? "descending" : "ascending") : null;
    }
    note.hidden = rows.length <= MOST_ROWS;
    fill(note, `The first ${MOST_ROWS} of ${count(rows.length)} settings in this order. The CSV has them all.`);
  }

  return { element: frame, show };
}
