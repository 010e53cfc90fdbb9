// The user's own quotas and tokens.
import { get, send } from "../base/api.js";
import { div, h } from "../base/dom.js";
import { bytes, count, plural } from "../base/format.js";
import { button, labelled } from "../ui/controls.js";
import { listing } from "../ui/listing.js";
import { ask, showDialog } from "../ui/overlays.js";
import { card, codeBlock, emptyState, loaded, pageHeading, timeAgo } from "../ui/parts.js";

/** @import { Page, User } from "../base/types.js" */
/** @typedef {{id: number, name: string | null, created_at: string}} Token */

/** @param {number} used @param {number} most @param {(amount: number) => string} format */
export function usage(used, most, format = count) {
  const bar = h("progress", { max: most, value: used, "aria-label": "Share of the quota in use" });
  return div("progress", bar, `${format(used)} of ${format(most)}`);
}

/** @param {string} owner @param {string} token */
export function showToken(owner, token) {
  showDialog(`A token for ${owner}`, h("p", {}, "Copy it now: it cannot be shown again."), codeBlock(token));
}

/** @param {string} owner */
function tokensPath(owner) {
  return `users/${encodeURIComponent(owner)}/tokens`;
}

/** @param {string} owner @param {() => unknown} onDone */
export function askForToken(owner, onDone) {
  const content = labelled("What is it for?", h("input", { name: "name", placeholder: "such as laptop, or cluster" }));
  ask({ title: "New token", content, action: "Make token" }, async (answers) => {
    const { token } = await send("POST", tokensPath(owner), { body: { name: answers.get("name") || undefined } });
    showToken(owner, token);
    onDone();
  });
}

/** @param {string} owner @param {Token} token @param {() => unknown} onDone */
function askToRevoke(owner, token, onDone) {
  const content = h("p", {}, "Whatever uses it is signed out at once, this browser included.");
  ask({ title: "Revoke this token?", content, action: "Revoke", danger: true }, async () => {
    await send("DELETE", `${tokensPath(owner)}/${token.id}`);
    onDone();
  });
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
  /** @returns {void} */
  const refresh = () => tokens.refresh();
  const tokens = listing(signal, {
    path: tokensPath(user.name),
    columns: [
      { title: "Token", class: "wide", cell: (/** @type {Token} */ token) => token.name || `Token ${token.id}` },
      { title: "Created", class: "muted", cell: (token) => timeAgo(token.created_at) },
      { title: "", class: "actions", cell: (token) => button("Revoke", () => askToRevoke(user.name, token, refresh)) },
    ],
    empty: () => emptyState("code", "No tokens", "Make one to use curl or Python."),
  });
  const make = button("New token", () => askForToken(user.name, refresh), { icon: "plus" });
  return [
    pageHeading("Account", `Signed in as ${user.name}${user.admin ? ", an admin" : ""}`),
    loaded(() => quotas(signal)),
    div("section-heading spread", h("h2", {}, "Tokens"), make),
    tokens.element,
  ];
}
