// Pictures that are drawn from a model.
import { ApiError, get } from "../../base/api.js";
import { div, fill } from "../../base/dom.js";
import { sentence } from "../../base/format.js";
import { currentQuery, remember } from "../../base/route.js";
import { latestOnly } from "../../base/time.js";
import { button } from "../../ui/controls.js";
import { toast } from "../../ui/overlays.js";
import { emptyState, errorState, loadingState } from "../../ui/parts.js";
import { hasEnded } from "./status.js";

/** @import { Query } from "../../base/route.js" */
/** @import { Job } from "../../base/types.js" */
/** @import { Model } from "./snapshots.js" */
/**
 * @typedef {object} Download
 * @property {string} label
 * @property {string} path below the job's
 * @property {string} name
 * @property {() => Query} query for what is shown now, but for the step
 * @property {() => Query} [about] what the file's name says, but for the step
 */
/**
 * The part of a job's page that depends on its kind. Unless the model is the final one, the job comes without a result.
 * @typedef {{element: HTMLElement, downloads: Download[], show: (job: Job, model: Model | undefined) => Promise<unknown>}} Panel
 */

/** Those of these choices that the address holds. @param {string[]} names @returns {Query} */
export function chosen(names) {
  return Object.fromEntries(Object.entries(currentQuery()).filter(([name]) => names.includes(name)));
}

/**
 * A query with choices from the address. One that the server refuses is reported and dropped, so that the picture and
 * its pickers stay.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Query} usual
 * @param {string[]} names
 * @returns {Promise<any>}
 */
export async function getChosen(path, signal, usual, names) {
  const choices = chosen(names);
  try {
    return await get(path, signal, { ...usual, ...choices });
  } catch (error) {
    const given = Object.keys(choices);
    if (!(error instanceof ApiError && error.status === 422 && given.length > 0)) throw error;
    const blamed = given.filter((name) => error.pointer?.split("/")[1] === name);
    remember(Object.fromEntries((blamed.length > 0 ? blamed : given).map((name) => [name, null])));
    toast("bad", `That choice was not used. ${sentence(error.message)}`);
    return getChosen(path, signal, usual, names);
  }
}

/**
 * Until the first picture is drawn, or if drawing fails, it says so instead.
 * @param {AbortSignal} pageSignal
 * @param {HTMLElement} content
 * @param {(signal: AbortSignal, model: Model) => Promise<void>} draw
 */
export function modelView(pageSignal, content, draw) {
  const element = div("model-view", loadingState());
  /** @type {Model | undefined} */
  let model;
  let shown = "";
  /** @type {() => Promise<void>} */
  const redraw = latestOnly(pageSignal, async (signal) => {
    if (!model) return;
    try {
      await draw(signal, model);
      if (content.parentNode !== element) fill(element, content);
    } catch (error) {
      fill(
        element,
        errorState(
          error,
          button("Try again", () => redraw()),
        ),
      );
    }
  });

  /** Draws again if the model is another. @param {Job} job @param {Model | undefined} latest */
  async function show(job, latest) {
    const wanted = JSON.stringify(latest ?? hasEnded(job));
    if (wanted === shown) return;
    [shown, model] = [wanted, latest];
    if (model) await redraw();
    else if (hasEnded(job))
      fill(element, emptyState("chart", "Nothing to draw", "The job ended before it saved a model."));
    else fill(element, loadingState("Waiting for the first snapshot…"));
  }

  return { element, redraw, show };
}
