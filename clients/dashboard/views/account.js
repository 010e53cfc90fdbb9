// The user's own quotas and tokens.
import { get } from "../base/api.js";
import { div, h } from "../base/dom.js";
import { bytes, count, plural } from "../base/format.js";
import { card, loaded, pageHeading } from "../ui/parts.js";
import { tokenList } from "./tokens.js";

/** @import { Page, User } from "../base/types.js" */

/** @param {number} used @param {number} most @param {(amount: number) => string} format */
export function usage(used, most, format = count) {
  const bar = h("progress", { max: most, value: used, "aria-label": "Share of the quota in use" });
  return div("progress", bar, `${format(used)} of ${format(most)}`);
}

/** @param {AbortSignal} signal */
async function quotas(signal) {
  /** @type {User} */
  const me = await get("me", signal);
  return div(
    "tiles",
    card("Storage", null, usage(me.storage_bytes, me.max_storage_bytes, bytes)),
    card("Queued jobs", null, usage(me.queued, me.max_queued)),
    card(
      "Cores",
      null,
      div("progress", `Up to ${plural(me.max_cores, "core")} at once, with ${plural(me.running, "job")} running now`),
    ),
  );
}

/** @param {Page} page */
export function accountPage({ signal, user }) {
  return [
    pageHeading("Account", `Signed in as ${user.name}${user.admin ? ", an admin" : ""}`),
    loaded(() => quotas(signal)),
    ...tokenList(user.name, signal),
  ];
}
