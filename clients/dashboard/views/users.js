// For admins: the server's users and their quotas.
import { send } from "../base/api.js";
import { div, h } from "../base/dom.js";
import { bytes, count } from "../base/format.js";
import { address, go } from "../base/route.js";
import { button, checkbox, iconButton, labelled } from "../ui/controls.js";
import { listing } from "../ui/listing.js";
import { ask, askToPatch } from "../ui/overlays.js";
import { badge, emptyState, pageHeading } from "../ui/parts.js";
import { usage } from "./account.js";
import { showToken } from "./tokens.js";

/** @import { Page, User } from "../base/types.js" */

const QUOTAS = /** @type {const} */ ([
  { key: "max_cores", label: "Cores", unit: 1 },
  { key: "max_queued", label: "Queued jobs", unit: 1 },
  { key: "max_storage_bytes", label: "Storage (GiB)", unit: 2 ** 30 },
]);

/** @param {() => unknown} onDone */
function askToAdd(onDone) {
  const content = labelled("Name", h("input", { name: "name", required: true, autocomplete: "off" }));
  ask({ title: "New user", content, action: "Add user" }, async (answers) => {
    const { name, token } = await send("POST", "users", { body: { name: answers.get("name") } });
    showToken(name, token);
    onDone();
  });
}

const SETTINGS = {
  /** @param {User} user */
  inputs: (user) => [
    div(
      "fields",
      QUOTAS.map(({ key, label, unit }) =>
        labelled(
          label,
          h("input", { type: "number", name: key, min: 0, step: unit === 1 ? 1 : "any", value: user[key] / unit }),
        ),
      ),
    ),
    div("help", "An empty quota follows the server's default."),
    checkbox("Admin: sees all work, and manages users", "admin", user.admin),
    checkbox("Disabled: cannot sign in", "disabled", user.disabled),
  ],
  /** @param {FormData} answers */
  read: (answers) => ({
    ...Object.fromEntries(
      QUOTAS.map(({ key, unit }) => [key, answers.get(key) ? Math.round(Number(answers.get(key)) * unit) : null]),
    ),
    admin: answers.has("admin"),
    disabled: answers.has("disabled"),
  }),
};

/** @param {User} user */
function name(user) {
  const link = h("a", { class: "name", href: address("jobs", { owner: user.name }) }, user.name);
  return div("row", link, user.admin && badge("busy", "Admin"), user.disabled && badge("bad", "Disabled"));
}

/** @param {Page} page */
export function usersPage({ signal, user: viewer }) {
  if (!viewer.admin)
    return [pageHeading("Users"), emptyState("alert", "For admins only", "Ask one to add a user or change a quota.")];
  /** @returns {void} */
  const refresh = () => list.refresh();
  /** @param {User} user */
  const actions = (user) => [
    iconButton("key", "Tokens", () => go("tokens", { user: user.name })),
    iconButton("edit", "Edit", () =>
      askToPatch(`Edit ${user.name}`, `users/${encodeURIComponent(user.name)}`, SETTINGS, refresh),
    ),
  ];
  const list = listing(signal, {
    path: "users",
    columns: [
      { title: "User", class: "wide", cell: (/** @type {User & {id: number}} */ user) => name(user) },
      { title: "Running", class: "numeric optional", cell: (user) => count(user.running) },
      { title: "Cores", class: "numeric optional", cell: (user) => count(user.max_cores) },
      { title: "Queued", class: "optional", cell: (user) => usage(user.queued, user.max_queued) },
      { title: "Storage", cell: (user) => usage(user.storage_bytes, user.max_storage_bytes, bytes) },
      { title: "", class: "actions", cell: actions },
    ],
    empty: () => emptyState("list", "No more users", "This is the end of the list."),
  });
  return [
    pageHeading(
      "Users",
      null,
      button("New user", () => askToAdd(refresh), { icon: "plus" }),
    ),
    list.element,
  ];
}
