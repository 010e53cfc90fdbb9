// One job, followed live.
import { get, poll } from "../../base/api.js";
import { div, fill, h, refill } from "../../base/dom.js";
import { count } from "../../base/format.js";
import { pretty } from "../../base/json.js";
import { address } from "../../base/route.js";
import { ENDED_POLL_MS } from "../../base/time.js";
import { button, linkButton } from "../../ui/controls.js";
import { showDialog } from "../../ui/overlays.js";
import { codeBlock, notice, pageHeading } from "../../ui/parts.js";
import { actionButtons } from "../actions.js";
import { metricsPanel } from "../metrics.js";
import { byline, followedPage, titleOf } from "../owned.js";
import { aetherPanel } from "./aether.js";
import { downloadMenu } from "./downloads.js";
import { pinnPanel } from "./pinn.js";
import { rowsNotice } from "./rows.js";
import { listModels, modelSlider } from "./snapshots.js";
import { KIND_NAMES, hasEnded, outcomeNotice, progressOf, stateBadge } from "./status.js";

/** @import { Job, Page, User } from "../../base/types.js" */

const POLL_MS = 600;
const PANELS = { pinn: pinnPanel, aether: aetherPanel };

/** @param {Job} job @param {HTMLElement} downloads @param {User} user @param {() => unknown} refresh */
function heading(job, downloads, user, refresh) {
  const sweep = job.sweep && h("a", { href: address(`sweeps/${job.sweep}`) }, `Sweep ${job.sweep}`);
  return pageHeading(
    titleOf("job", job),
    [stateBadge(job.state), ...byline(job, KIND_NAMES[job.kind]), sweep],
    button("Spec", () => showDialog("Spec", codeBlock(pretty(job.spec))), { icon: "code" }),
    downloads,
    job.kind === "aether" &&
      job.result &&
      linkButton("Score a file", address("new", { score: job.id }), { icon: "upload" }),
    actionButtons("job", job, user, refresh),
  );
}

/** @param {number} step @param {() => unknown} showFinal */
function snapshotNotice(step, showFinal) {
  return notice("plain", `This is the model at step ${count(step)} of training`, [
    "The verdict and the results are about the final model. ",
    h("button", { class: "link", onclick: showFinal }, "Show the final model"),
  ]);
}

/** @param {Page} page @param {HTMLElement} element */
async function follow({ id, signal, user }, element) {
  /** @type {Job} */
  let job = await get(`jobs/${id}`, signal);
  const [top, outcome] = [div(""), div("outcome")];
  const slider = modelSlider(signal, showModel);
  const panel = PANELS[job.kind](job, signal, slider.element);
  const metrics = metricsPanel([job], signal);
  let headingShown = "";
  let settled = false;

  /** @returns {Promise<unknown>} */
  function showModel() {
    const model = slider.chosen();
    if (job.result && model && !model.final) {
      refill(outcome, snapshotNotice(model.step, slider.chooseFinal));
      return panel.show({ ...job, result: null }, model);
    }
    refill(outcome, !hasEnded(job) && div("card", progressOf(job)), outcomeNotice(job), rowsNotice(job));
    return panel.show(job, model);
  }

  function showHeading() {
    // Drawn again only when it must be, or an open menu would close.
    const wanted = JSON.stringify([job.state, job.name, job.tags, job.shared, !slider.chosen()]);
    if (wanted !== headingShown)
      fill(top, heading(job, downloadMenu(job.id, panel.downloads, slider.chosen), user, refresh));
    headingShown = wanted;
  }

  async function show() {
    if (settled) return showHeading();
    const ended = hasEnded(job);
    slider.update(await listModels(job, signal));
    showHeading();
    if (!top.isConnected) fill(element, top, outcome, panel.element, metrics.element);
    await Promise.all([showModel(), metrics.update()]);
    settled = ended;
  }

  async function refresh() {
    job = await get(`jobs/${id}`, signal);
    await show();
  }

  await poll(signal, async () => {
    await (top.isConnected ? refresh() : show());
    return settled ? ENDED_POLL_MS : POLL_MS;
  });
}

/** @param {Page} page */
export function jobPage(page) {
  return followedPage("job", (element) => follow(page, element));
}
