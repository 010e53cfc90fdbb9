// What surrounds every page: the navigation and the server's state.
import { connection } from "../base/api.js";
import { div, h } from "../base/dom.js";
import { address, currentPath, go } from "../base/route.js";
import { signOut } from "../base/session.js";
import { toggleTheme } from "../base/theme.js";
import { iconButton, linkButton } from "./controls.js";
import { icon } from "./icons.js";

/** @import { User } from "../base/types.js" */

export function logo() {
  return [h("img", { src: "assets/icon.svg", alt: "", width: 26, height: 26 }), h("span", {}, "Fieldwork")];
}

export function outageBanner() {
  const text =
    "The server is busy or cannot be reached. Your jobs are safe, and this page will carry on when it is back.";
  const banner = h("div", { class: "outage", role: "alert", hidden: true }, icon("alert"), text);
  connection.addEventListener("unreachable", () => (banner.hidden = false));
  connection.addEventListener("reachable", () => (banner.hidden = true));
  return banner;
}

/** @param {User} user */
export function topBar(user) {
  const section = currentPath()
    .split("/")[0]
    .replace(/^(compare)?$/, "jobs")
    .replace("tokens", "users");
  const links = ["Jobs", "Sweeps", "Datasets", "Account", ...(user.admin ? ["Users"] : [])].map((title) => {
    const path = title.toLowerCase();
    return h("a", { href: address(path), "aria-current": path === section && "page" }, title);
  });
  return h(
    "header",
    { class: "top-bar" },
    h("button", { class: "button skip", onclick: () => document.querySelector("main")?.focus() }, "Skip to content"),
    h("a", { class: "logo", href: address("jobs") }, logo()),
    h("nav", { "aria-label": "Sections" }, links),
    div(
      "row",
      linkButton("New job", address("new"), { icon: "plus", look: "primary" }),
      h("span", { class: "user optional" }, user.name),
      iconButton("theme", "Switch between light and dark", toggleTheme),
      iconButton("leave", "Sign out", signOut),
    ),
  );
}

/** "n" starts a new job and "/" goes to the search box, unless the user is typing. @param {KeyboardEvent} event */
export function onShortcut(event) {
  const busy = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
  if (busy || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("input[type=search]");
  if (event.key === "n") go("new");
  if (event.key === "/" && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
}
