// How a job's state, progress and verdict are put into words, and what can be done to it.
import { send } from "../../base/api.js";
import { div, h } from "../../base/dom.js";
import { count, duration, plural, sentence, words } from "../../base/format.js";
import { go } from "../../base/route.js";
import { badge, notice } from "../../ui/parts.js";
import { askToDelete, mayChange } from "../owned.js";

/** @import { Job, State, Sweep, User } from "../../base/types.js" */
/** @import { IconName } from "../../ui/icons.js" */
/** @import { Tone } from "../../ui/parts.js" */
/** @typedef {{label: string, icon: IconName, run: () => unknown}} Action */

export const KIND_NAMES = { pinn: "PINN", aether: "Aether" };
export const MOST_COMPARED = 24;
/** The numbers in a result that jobs are compared by, as dotted paths. */
export const MAIN_FIGURES =
  /^(train_seconds|data_rms|residual_rms|relative_l2|field_error|test\.(ade|fde|position_mse))$/;

/** @type {Record<State, Tone>} */
export const STATE_TONES = {
  queued: "plain",
  running: "busy",
  paused: "warn",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
};

/** @type {Record<string, string>} */
const VERDICT_HEADLINES = {
  ok: "This result passed its checks",
  not_converged: "Do not use this curve: it does not obey the equation",
  poor_fit: "This equation does not explain the data",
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

/** @param {Job} job */
export function progressOf({ state, progress, result }) {
  const { step, steps, seconds_left, queue_position } = progress;
  if (result) return div("progress", `${plural(result.steps, "step")} in ${duration(result.train_seconds)}`);
  if (state === "queued")
    return div("progress", queue_position ? `Number ${count(queue_position)} in line` : "Waiting");
  if (hasEnded({ state })) return div("progress", step > 0 ? `Stopped at step ${count(step)}` : "Never started");
  const bar = h("progress", { max: steps, value: steps && step, class: state, "aria-label": "Progress" });
  const done = h("span", {}, steps ? `${count(step)} / ${count(steps)}` : `Step ${count(step)}`);
  const left = seconds_left != null && h("span", {}, `${duration(Math.ceil(seconds_left) || 1)} left`);
  return div("progress", bar, div("row spread", done, left));
}

/**
 * @param {"job" | "sweep"} noun
 * @param {Job | Sweep} item
 * @param {User} user
 * @param {{changed: () => unknown, deleted: () => unknown}} after
 * @returns {Action[]}
 */
export function actionsOn(noun, item, user, after) {
  /** @param {string} verb @param {IconName} icon @returns {Action} */
  const change = (verb, icon) => ({
    label: words(verb),
    icon,
    run: () => send("POST", `${noun}s/${item.id}/${verb}`).finally(after.changed),
  });
  /** @type {Action[]} */
  const copy = noun === "job" ? [{ label: "Copy", icon: "copy", run: () => go("new", { from: item.id }) }] : [];
  if (!mayChange(user, item)) return copy;
  const hold = item.state === "paused" ? change("resume", "play") : change("pause", "pause");
  return [
    ...(hasEnded(item) ? [] : [hold, change("cancel", "cancel")]),
    ...copy,
    { label: "Delete", icon: "delete", run: () => askToDelete(noun, item, after.deleted) },
  ];
}
