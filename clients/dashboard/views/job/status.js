// How a job's state, progress and verdict are put into words.
import { div, h } from "../../base/dom.js";
import { count, duration, plural, sentence, words } from "../../base/format.js";
import { badge, notice } from "../../ui/parts.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Job, State } from "../../base/types.js" */
/** @import { Tone } from "../../ui/parts.js" */

export const KIND_NAMES = { pinn: "PINN", aether: "Aether" };
export const MOST_COMPARED = 24;
/** The numbers in a result that jobs are compared by, as dotted paths. */
export const MAIN_FIGURES =
  /^(train_seconds|data_rms|residual_rms|relative_l2|chi2|field_error|uncertainty\.(field|interaction)|test\.(ade|fde|position_mse))$/;

/** @type {Record<State, Tone>} */
const STATE_TONES = {
  queued: "plain",
  running: "busy",
  paused: "warn",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
};

/** @type {[string, string][]} */
export const STATE_CHOICES = Object.keys(STATE_TONES).map((state) => [state, words(state)]);

/** @type {Record<string, string>} */
const VERDICT_HEADLINES = {
  ok: "This result passed its checks",
  not_converged: "Do not use this curve: it does not obey the equation",
  poor_fit: "This model does not explain the data",
  incomplete: "The law lacks something that would move its constants",
  uncertain: "Forces were found, but the data fix them only roughly",
  chaotic: "The motion is chaotic: trust only its beginning",
  unidentifiable: "The data cannot fix these constants",
  no_better_than_baseline: "The model is no better than a simple baseline",
};

/** @param {{state: State}} job */
export function hasEnded({ state }) {
  return state === "succeeded" || state === "failed" || state === "cancelled";
}

/** @param {State} state */
export function stateBadge(state) {
  return badge(STATE_TONES[state], words(state));
}

/** @param {string} verdict @param {string} [summary] */
export function verdictBadge(verdict, summary) {
  return verdict === "ok" ? badge("good", "OK", summary) : badge("warn", words(verdict), summary);
}

/** The verdict or the failure, in plain words. @param {Job} job */
export function outcomeNotice({ result, error, state }) {
  if (error)
    return notice(
      state === "failed" ? "bad" : "warn",
      `This job ${state === "failed" ? "failed" : "is held up"}`,
      sentence(error.detail),
    );
  if (!result) return null;
  const headline = VERDICT_HEADLINES[result.verdict] ?? words(result.verdict);
  return notice(result.verdict === "ok" ? "good" : "warn", headline, sentence(result.summary));
}

/** @param {Json} result */
export function trainingTime({ steps, train_seconds }) {
  return `${plural(steps, "step")} in ${duration(train_seconds)}`;
}

/** @param {Job} job */
export function progressOf({ state, progress, result }) {
  const { step, steps, seconds_left, queue_position } = progress;
  if (result) return div("progress", trainingTime(result));
  if (state === "queued")
    return div("progress", queue_position ? `Number ${count(queue_position)} in line` : "Waiting");
  if (hasEnded({ state })) return div("progress", step > 0 ? `Stopped at step ${count(step)}` : "Never started");
  const bar = h("progress", { max: steps, value: steps && step, class: state, "aria-label": "Progress" });
  const done = h("span", {}, steps ? `${count(step)} / ${count(steps)}` : `Step ${count(step)}`);
  const left = seconds_left != null && h("span", {}, `${duration(Math.ceil(seconds_left) || 1)} left`);
  return div("progress", bar, div("row spread", done, left));
}
