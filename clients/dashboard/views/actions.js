// What can be done to a job or a sweep.
import { send } from "../base/api.js";
import { h } from "../base/dom.js";
import { go } from "../base/route.js";
import { button, iconButton } from "../ui/controls.js";
import { ask } from "../ui/overlays.js";
import { hasEnded } from "./job/status.js";
import { askForSweep } from "./new/sweep.js";
import { askToDelete, askToEdit, mayChange, titleOf } from "./owned.js";

/** @import { Job, Sweep, User } from "../base/types.js" */
/** @import { IconName } from "../ui/icons.js" */
/** @typedef {{label: string, icon: IconName, run: (event: MouseEvent) => unknown}} Action */
/** @typedef {{changed: () => unknown, deleted: () => unknown}} After */

/** @param {"job" | "sweep"} noun @param {Job | Sweep} item @param {() => Promise<unknown>} cancel */
function askToCancel(noun, item, cancel) {
  const content = h(
    "p",
    {},
    `“${titleOf(noun, item)}” stops for good, and keeps what it has saved. To go on later, pause it instead.`,
  );
  ask({ title: `Cancel this ${noun}?`, content, action: `Cancel ${noun}`, danger: true }, cancel);
}

/**
 * @param {"job" | "sweep"} noun
 * @param {Job | Sweep} item
 * @param {User} user
 * @param {After} after
 * @returns {Action[]}
 */
function actionsOn(noun, item, user, after) {
  /** @param {string} verb */
  const change = (verb) => send("POST", `${noun}s/${item.id}/${verb}`).finally(after.changed);
  /** @type {Action[]} */
  const copy = noun === "job" ? [{ label: "Copy", icon: "copy", run: () => go("new", { from: item.id }) }] : [];
  if (!mayChange(user, item)) return copy;
  const paused = item.state === "paused";
  /** @type {Action[]} */
  const controls = [
    {
      label: paused ? "Resume" : "Pause",
      icon: paused ? "play" : "pause",
      // The second half of a double click would land on the opposite button.
      run: (event) => event.detail <= 1 && change(paused ? "resume" : "pause"),
    },
    { label: "Cancel", icon: "cancel", run: () => askToCancel(noun, item, () => change("cancel")) },
  ];
  return [
    ...(hasEnded(item) ? [] : controls),
    ...copy,
    { label: "Delete", icon: "delete", run: () => askToDelete(noun, item, after.deleted) },
  ];
}

/** For a row of a list. @param {Parameters<typeof actionsOn>} subject */
export function actionIcons(...subject) {
  return actionsOn(...subject).map(({ label, icon, run }) => iconButton(icon, label, run));
}

/**
 * For its own page.
 * @param {"job" | "sweep"} noun
 * @param {Job | Sweep} item
 * @param {User} user
 * @param {() => unknown} refresh
 */
export function actionButtons(noun, item, user, refresh) {
  const actions = actionsOn(noun, item, user, { changed: refresh, deleted: () => go(`${noun}s`) });
  if (noun === "job") actions.unshift({ label: "Sweep", icon: "list", run: () => askForSweep(item.id) });
  if (mayChange(user, item))
    actions.unshift({ label: "Edit", icon: "edit", run: () => askToEdit(noun, item, refresh) });
  return actions.map(({ label, icon, run }) => button(label, run, { icon }));
}
