// A user's tokens, for that user or for an admin.
import { send } from "../base/api.js";
import { div, h } from "../base/dom.js";
import { currentQuery } from "../base/route.js";
import { button, labelled } from "../ui/controls.js";
import { listing } from "../ui/listing.js";
import { ask, showDialog } from "../ui/overlays.js";
import { codeBlock, emptyState, pageHeading, timeAgo } from "../ui/parts.js";

/** @import { Page } from "../base/types.js" */
/** @typedef {{id: number, name: string | null, created_at: string}} Token */

/** @param {string} owner @param {string} token */
export function showToken(owner, token) {
  showDialog(`A token for ${owner}`, h("p", {}, "Copy it now: it cannot be shown again."), codeBlock(token));
}

/** @param {string} owner */
function tokensPath(owner) {
  return `users/${encodeURIComponent(owner)}/tokens`;
}

/** @param {string} owner @param {() => unknown} onDone */
function askForToken(owner, onDone) {
  const content = labelled("What is it for?", h("input", { name: "name", placeholder: "such as laptop, or cluster" }));
  ask({ title: "New token", content, action: "Make token" }, async (answers) => {
    const { token } = await send("POST", tokensPath(owner), { body: { name: answers.get("name") || undefined } });
    showToken(owner, token);
    onDone();
  });
}

/** @param {string} owner @param {Token} token @param {() => unknown} onDone */
function askToRevoke(owner, token, onDone) {
  const content = h("p", {}, "Every program and browser that uses it is signed out at once.");
  ask({ title: "Revoke this token?", content, action: "Revoke", danger: true }, async () => {
    await send("DELETE", `${tokensPath(owner)}/${token.id}`);
    onDone();
  });
}

/** @param {string} owner @param {AbortSignal} signal */
export function tokenList(owner, signal) {
  /** @returns {void} */
  const refresh = () => tokens.refresh();
  const tokens = listing(signal, {
    path: tokensPath(owner),
    columns: [
      { title: "Token", class: "wide", cell: (/** @type {Token} */ token) => token.name || `Token ${token.id}` },
      { title: "Created", class: "muted", cell: (token) => timeAgo(token.created_at) },
      { title: "", class: "actions", cell: (token) => button("Revoke", () => askToRevoke(owner, token, refresh)) },
    ],
    empty: () => emptyState("code", "No tokens", "Make one to sign in, or to use curl or Python."),
  });
  const make = button("New token", () => askForToken(owner, refresh), { icon: "plus" });
  return [div("section-heading spread", h("h2", {}, "Tokens"), make), tokens.element];
}

/** @param {Page} page */
export function tokensPage({ signal, user }) {
  const owner = currentQuery().user ?? user.name;
  return [pageHeading(owner), ...tokenList(owner, signal)];
}
