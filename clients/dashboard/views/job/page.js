// One job, followed live until it ends.
import { download, get, poll } from "../../base/api.js";
import { div, fill, h, refill } from "../../base/dom.js";
import { pretty } from "../../base/json.js";
import { address } from "../../base/route.js";
import { IDLE_POLL_MS } from "../../base/time.js";
import { button, menu } from "../../ui/controls.js";
import { showDialog } from "../../ui/overlays.js";
import { codeBlock, pageHeading } from "../../ui/parts.js";
import { actionButtons } from "../actions.js";
import { metricsPanel } from "../metrics.js";
import { byline, followedPage, titleOf } from "../owned.js";
import { aetherPanel } from "./aether.js";
import { pinnPanel } from "./pinn.js";
import { anyModel, modelQuery } from "./snapshots.js";
import { KIND_NAMES, hasEnded, outcomeNotice, progressOf, stateBadge } from "./status.js";

/** @import { Query } from "../../base/route.js" */
/** @import { Job, Page, User } from "../../base/types.js" */
/** @import { Models } from "./snapshots.js" */

const POLL_MS = 600;
const PANELS = { pinn: pinnPanel, aether: aetherPanel };

/** The picture and the field are downloaded as the page shows them. @param {Job} job @param {Models} models */
function downloads({ id, kind, spec }, models) {
  /** @param {string} label @param {string} path @param {string} name @param {() => Query} query */
  const item = (label, path, name, query = () => ({})) =>
    button(label, () => download(`jobs/${id}${path}`, `job-${id}-${name}`, query()), { look: "quiet" });
  const hasField = kind === "aether" && spec.model.field !== "none";
  const hasModel = anyModel(models);
  const items = [
    hasModel && item("Figure (SVG)", "/plot.svg", "plot.svg", () => modelQuery(hasField)),
    hasModel &&
      item("Predictions (CSV)", "/predictions", "predictions.csv", () => ({ ...modelQuery(), format: "csv" })),
    hasModel && hasField && item("Field (CSV)", "/field", "field.csv", () => ({ ...modelQuery(true), format: "csv" })),
    item("Metrics (CSV)", "/metrics", "metrics.csv", () => ({ format: "csv", max_points: 0 })),
    hasModel && item("Checkpoint (safetensors)", "/checkpoints/best", "best.safetensors"),
    item("Spec and result (JSON)", "", "summary.json"),
  ];
  return menu(
    "Download",
    "download",
    items.filter((each) => each !== false),
  );
}

/** @param {Job} job @param {Models} models @param {User} user @param {() => unknown} refresh */
function heading(job, models, user, refresh) {
  const sweep = job.sweep && h("a", { href: address(`sweeps/${job.sweep}`) }, `Sweep ${job.sweep}`);
  return pageHeading(
    titleOf("job", job),
    [stateBadge(job.state), ...byline(job, KIND_NAMES[job.kind]), sweep],
    button("Spec", () => showDialog("Spec", codeBlock(pretty(job.spec))), { icon: "code" }),
    downloads(job, models),
    actionButtons("job", job, user, refresh),
  );
}

/** @param {Job} job @param {AbortSignal} signal @returns {Promise<Models>} */
async function listModels({ id }, signal) {
  const [snapshots, checkpoints] = await Promise.all(
    ["snapshots", "checkpoints"].map(async (role) => {
      /** @type {{items: {step: number}[]}} */
      const { items } = await get(`jobs/${id}/${role}`, signal);
      return items.map(({ step }) => step).reverse();
    }),
  );
  return { snapshots, checkpoints };
}

/** @param {Page} page @param {HTMLElement} element */
async function follow({ id, signal, user }, element) {
  /** @type {Job} */
  let job = await get(`jobs/${id}`, signal);
  const [top, outcome] = [div(""), div("outcome")];
  const panel = PANELS[job.kind](job, signal);
  const metrics = metricsPanel([job], signal);
  let headingShown = "";

  async function show() {
    const models = await listModels(job, signal);
    // Drawn again only when it must be, or an open menu would close.
    const wanted = JSON.stringify([job.state, job.name, job.tags, job.shared, anyModel(models)]);
    if (wanted !== headingShown) fill(top, heading(job, models, user, refresh));
    headingShown = wanted;
    refill(outcome, !hasEnded(job) && div("card", progressOf(job)), outcomeNotice(job));
    if (!top.isConnected) fill(element, top, outcome, panel.element, metrics.element);
    await Promise.all([panel.update(job, models), metrics.update()]);
  }

  async function refresh() {
    job = await get(`jobs/${id}`, signal);
    await show();
  }

  await poll(signal, async () => {
    await (top.isConnected ? refresh() : show());
    return hasEnded(job) ? IDLE_POLL_MS : POLL_MS;
  });
}

/** @param {Page} page */
export function jobPage(page) {
  return followedPage("job", (element) => follow(page, element));
}
