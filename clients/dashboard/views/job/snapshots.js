// Choosing which of a job's models is shown: a snapshot from training, or the final one.
import { div, fill } from "../../base/dom.js";
import { count } from "../../base/format.js";
import { currentQuery, remember } from "../../base/route.js";
import { latestOnly } from "../../base/time.js";
import { button } from "../../ui/controls.js";
import { emptyState, errorState, loadingState } from "../../ui/parts.js";
import { player } from "../../ui/player.js";
import { hasEnded } from "./status.js";

/** @import { Query } from "../../base/route.js" */
/** @import { Job } from "../../base/types.js" */
/** @typedef {{snapshots: number[], checkpoints: number[]}} Models their steps, in order */

/** @param {Models} models */
export function anyModel({ snapshots, checkpoints }) {
  return snapshots.length + checkpoints.length > 0;
}

/** The parameters of a query about what the page shows. @param {boolean} ofField @returns {Query} */
export function modelQuery(ofField = false) {
  const query = currentQuery();
  const names = ["step", ...(ofField ? ["class", "scene", "velocity", "axis", "slice"] : [])];
  return Object.fromEntries(names.map((name) => [name, query[name]]));
}

/**
 * Holds a picture that needs a model. Until the first one is drawn, or if drawing fails, it says so instead.
 * @param {AbortSignal} pageSignal
 * @param {HTMLElement} content
 * @param {(signal: AbortSignal) => Promise<void>} draw
 */
export function modelView(pageSignal, content, draw) {
  const element = div("model-view", loadingState());
  let hasModel = false;
  let shown = "";
  /** @type {() => Promise<void>} */
  const redraw = latestOnly(pageSignal, async (signal) => {
    if (!hasModel) return;
    try {
      await draw(signal);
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

  /** Draws again when the job has a newer model. @param {Job} job @param {Models} models */
  async function update(job, models) {
    const ended = hasEnded(job);
    const wanted = JSON.stringify([ended, models]);
    if (wanted === shown) return;
    shown = wanted;
    hasModel = anyModel(models);
    if (hasModel) await redraw();
    else if (ended) fill(element, emptyState("chart", "Nothing to draw", "The job ended before it saved a model."));
    else fill(element, loadingState("Waiting for the first snapshot…"));
  }

  return { element, redraw, update };
}

/** The slider. At its end it follows the training. @param {AbortSignal} signal @param {() => unknown} redraw */
export function snapshotPlayer(signal, redraw) {
  /** `undefined` is the final model. @type {(number | undefined)[]} */
  let steps = [];
  const slider = player(signal, "Training step", (index) => {
    remember({ step: index < steps.length - 1 ? steps[index] : null });
    return redraw();
  });
  const chosenIndex = () => {
    const index = steps.indexOf(Number(currentQuery().step));
    return index < 0 ? steps.length - 1 : index;
  };
  return {
    element: slider.element,
    step: () => steps[chosenIndex()],
    /** @param {Job} job @param {Models} models */
    update(job, { snapshots }) {
      steps = hasEnded(job) ? [...snapshots, undefined] : snapshots;
      slider.setFrames(
        steps.map((step) => (step === undefined ? "Final" : `Step ${count(step)}`)),
        chosenIndex(),
      );
    },
  };
}
