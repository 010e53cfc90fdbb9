// An Aether job: its field, forecasts, pair law and scores.
import { div } from "../../base/dom.js";
import { fieldCard } from "./field.js";
import { forecastCard } from "./forecasts.js";
import { pairLawCard } from "./pair_law.js";
import { errorCard, scoresCard } from "./scores.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Models } from "./snapshots.js" */

/** @param {Job} job @param {AbortSignal} signal */
export function aetherPanel(job, signal) {
  const { field: fieldKind, architecture } = job.spec.model;
  const field = fieldKind === "none" ? null : fieldCard(job, signal);
  const forecasts = forecastCard(job, signal);
  const pairLaw = architecture === "paper" ? null : pairLawCard(job, signal);
  const others = div("pair", forecasts.element, pairLaw?.element);
  let scored = false;
  return {
    element: div("stack", field?.element, others),
    /** @param {Job} latest @param {Models} models */
    async update(latest, models) {
      if (latest.result && !scored) others.append(errorCard(latest.result, signal), scoresCard(latest.result));
      scored = Boolean(latest.result);
      // Only the field follows every snapshot. The rest cost the server more, and wait for checkpoints.
      const settled = { ...models, snapshots: models.snapshots.slice(0, 1) };
      await field?.update(latest, models);
      await Promise.all([forecasts.update(latest, settled), pairLaw?.update(latest, settled)]);
    },
  };
}
