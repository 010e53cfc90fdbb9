// Which of a job's models the page is about: a snapshot from training, or the final one.
import { get } from "../../base/api.js";
import { count } from "../../base/format.js";
import { currentQuery, remember } from "../../base/route.js";
import { player } from "../../ui/player.js";
import { hasEnded } from "./status.js";

/** @import { Job } from "../../base/types.js" */
/**
 * @typedef {object} Model
 * @property {number} step
 * @property {boolean} final whether it is the best of a job that has ended
 * @property {boolean} [fleeting] a checkpoint, which training may replace at any moment
 */

/** What the query for a picture takes as `step`. @param {Model} model */
export function stepOf({ step, final, fleeting }) {
  return final || fleeting ? undefined : step;
}

/** In the order of training. @param {Job} job @param {AbortSignal} signal @returns {Promise<Model[]>} */
export async function listModels(job, signal) {
  /** @type {{items: {step: number, best?: boolean}[]}[]} */
  const [snapshots, checkpoints] = await Promise.all(
    ["snapshots", "checkpoints"].map((role) => get(`jobs/${job.id}/${role}`, signal)),
  );
  /** @type {Model[]} */
  const models = snapshots.items.map(({ step }) => ({ step, final: false })).reverse();
  const best = checkpoints.items.find((item) => item.best) ?? snapshots.items[0];
  if (best && (hasEnded(job) || models.length === 0))
    models.push({ step: best.step, final: hasEnded(job), fleeting: job.state === "running" });
  return models;
}

/** The slider. At its end it follows the training. @param {AbortSignal} signal @param {() => unknown} onChoice */
export function modelSlider(signal, onChoice) {
  /** @type {Model[]} */
  let models = [];
  const slider = player(signal, "Training step", choose);

  function chosenIndex() {
    const index = models.findIndex(({ step }) => String(step) === currentQuery().step);
    return index < 0 ? models.length - 1 : index;
  }

  function point() {
    slider.setFrames(
      models.map(({ step, final }) => (final ? "Final" : `Step ${count(step)}`)),
      chosenIndex(),
    );
  }

  /** @param {number} index */
  function choose(index) {
    remember({ step: index < models.length - 1 ? models[index].step : null });
    return onChoice();
  }

  return {
    element: slider.element,
    /** @returns {Model | undefined} */
    chosen: () => models[chosenIndex()],
    chooseFinal() {
      choose(models.length - 1);
      point();
    },
    /** @param {Model[]} latest */
    update(latest) {
      models = latest;
      point();
    },
  };
}
