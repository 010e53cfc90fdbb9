// What can be done to a job or a sweep.
import { send } from "../base/api.js";
import { words } from "../base/format.js";
import { go } from "../base/route.js";
import { button, iconButton } from "../ui/controls.js";
import { hasEnded } from "./job/status.js";
import { askToDelete, askToEdit, mayChange } from "./owned.js";

/** @import { Job, Sweep, User } from "../base/types.js" */
/** @import { IconName } from "../ui/icons.js" */
/** @typedef {{label: string, icon: IconName, run: () => unknown}} Action */
/** @typedef {{changed: () => unknown, deleted: () => unknown}} After */

/**
 * @param {"job" | "sweep"} noun
 * @param {Job | Sweep} item
 * @param {User} user
 * @param {After} after
 * @returns {Action[]}
 */
function actionsOn(noun, item, user, after) {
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
  if (mayChange(user, item))
    actions.unshift({ label: "Edit", icon: "edit", run: () => askToEdit(noun, item, refresh) });
  return actions.map(({ label, icon, run }) => button(label, run, { icon }));
}
