// The live list of jobs.
import { div, fill, h } from "../base/dom.js";
import { address, currentQuery, go } from "../base/route.js";
import { button, linkButton } from "../ui/controls.js";
import { filterInputs } from "../ui/filters.js";
import { listing } from "../ui/listing.js";
import { emptyState, pageHeading } from "../ui/parts.js";
import { actionIcons } from "./actions.js";
import { KIND_NAMES, STATE_CHOICES, progressOf, stateBadge, verdictBadge } from "./job/status.js";
import { OWNER_COLUMNS, linkTo, nameCell } from "./owned.js";

/** @import { Job, Page, User } from "../base/types.js" */
/** @import { Column } from "../ui/table.js" */

/** @param {() => void} refresh */
function filterBar(refresh) {
  const { sweep } = currentQuery();
  return div(
    "row filters",
    filterInputs(refresh, { state: STATE_CHOICES, kind: Object.entries(KIND_NAMES) }),
    sweep ? button(`Sweep ${sweep}`, () => go("jobs"), { icon: "close" }) : null,
  );
}

/** The jobs ticked for comparing. */
function comparison() {
  /** @type {Set<number>} */
  const ids = new Set();
  const element = button("", () => go("compare", { jobs: [...ids].join(",") }));
  const update = () => {
    element.disabled = ids.size < 2;
    element.title = element.disabled ? "Tick two or more jobs" : "";
    fill(element, ids.size < 2 ? "Compare" : `Compare ${ids.size} jobs`);
  };
  /** @param {Job} job */
  const tickBox = ({ id }) => {
    const box = h("input", { type: "checkbox", "aria-label": `Select job ${id}` });
    box.checked = ids.has(id);
    box.addEventListener("change", () => {
      if (!ids.delete(id)) ids.add(id);
      update();
    });
    return box;
  };
  update();
  return { element, tickBox, forget: (/** @type {number} */ id) => ids.delete(id) && update() };
}

/** @param {User} user @param {ReturnType<comparison>} compared @param {() => void} refresh @returns {Column<Job>[]} */
function columns(user, compared, refresh) {
  /** @param {Job} job */
  const actions = (job) => {
    const deleted = () => {
      compared.forget(job.id);
      refresh();
    };
    return actionIcons("job", job, user, { changed: refresh, deleted });
  };
  return [
    { title: "", class: "tick", cell: compared.tickBox },
    {
      title: "Job",
      class: "wide",
      cell: (job) => nameCell(job, linkTo("job", job), [KIND_NAMES[job.kind], job.sweep && ` · sweep ${job.sweep}`]),
    },
    { title: "State", class: "job-state", cell: (job) => stateBadge(job.state) },
    { title: "Progress", class: "job-progress", cell: progressOf },
    {
      title: "Verdict",
      class: "verdict",
      cell: ({ result }) => result && verdictBadge(result.verdict, result.summary),
    },
    ...OWNER_COLUMNS,
    { title: "", class: "actions", cell: actions },
  ];
}

function empty() {
  const start = linkButton("Start a job", address("new"), { icon: "plus", look: "primary" });
  return emptyState("chart", "No jobs yet", "Drop in a file from your lab, or try a preset.", start);
}

/** @param {Page} page */
export function jobsPage({ signal, user }) {
  const compared = comparison();
  /** @returns {void} */
  const refresh = () => list.refresh();
  const list = listing(signal, { path: "jobs", columns: columns(user, compared, refresh), empty });
  list.element.classList.add("jobs");
  return [pageHeading("Jobs", null, compared.element), filterBar(refresh), list.element];
}
