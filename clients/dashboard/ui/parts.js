// The pieces that pages are made of.
import { ApiError } from "../base/api.js";
import { div, fill, h } from "../base/dom.js";
import { ago, sentence } from "../base/format.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { toast } from "./overlays.js";

/** @import { Child } from "../base/dom.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {"good" | "warn" | "bad" | "busy" | "plain"} Tone */

/** Also names the browser's tab. @param {string} title @param {Child} [subtitle] @param {Child[]} actions */
export function pageHeading(title, subtitle, ...actions) {
  document.title = `${title} · Fieldwork`;
  const titles = div("titles", h("h1", {}, title), subtitle && div("subtitle", subtitle));
  return h("header", { class: "page-heading" }, titles, div("row", ...actions));
}

/** @param {string} title @param {Child} tools @param {Child[]} content */
export function card(title, tools, ...content) {
  const heading = h("header", {}, h("h2", {}, title), div("row", tools));
  return h("section", { class: "card", "aria-label": title }, heading, ...content);
}

/** @param {Tone} tone @param {string} text @param {string} [title] */
export function badge(tone, text, title) {
  return h("span", { class: `badge ${tone}`, title }, text);
}

/** @param {Tone} tone @param {string} title @param {Child} text */
export function notice(tone, title, text) {
  const body = div("", h("strong", {}, title), h("p", {}, text));
  const role = tone === "bad" ? "alert" : "status";
  return h("div", { class: `notice ${tone}`, role }, icon(tone === "good" ? "check" : "alert"), body);
}

/** Rows without a value are left out. @param {[label: Child, value: Child][]} rows */
export function facts(rows) {
  const given = rows.filter(([, value]) => value != null && value !== false);
  return h(
    "dl",
    { class: "facts" },
    given.map(([label, value]) => div("", h("dt", {}, label), h("dd", {}, value))),
  );
}

/** @param {string} time in ISO 8601 */
export function timeAgo(time) {
  return h("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));
}

/** Text to take elsewhere. @param {string} text */
export function codeBlock(text) {
  const code = h("pre", { tabindex: 0 }, text);
  const copy = async () => {
    getSelection()?.selectAllChildren(code);
    // Browsers offer the clipboard only over HTTPS and on loopback.
    await navigator.clipboard?.writeText(text);
    toast("good", navigator.clipboard ? "Copied." : "Selected: press Ctrl+C to copy.");
  };
  return div("code", code, button("Copy", copy, { icon: "copy" }));
}

/** @param {IconName} name @param {string} title @param {Child} text @param {Child} [action] */
export function emptyState(name, title, text, action) {
  return div("state", icon(name), h("h2", {}, title), h("p", {}, text), action);
}

/** @param {string} text */
export function loadingState(text = "Loading…") {
  return h("div", { class: "state loading", role: "status" }, div("spinner"), h("p", {}, text));
}

/** Only the API's refusals are shown so; anything else is thrown on. @param {unknown} error @param {Child} [action] */
export function errorState(error, action) {
  if (!(error instanceof ApiError)) throw error;
  const title = error.status === 404 ? "Not found" : "This could not be shown";
  const state = emptyState("alert", title, sentence(error.message), action);
  state.role = "alert";
  return state;
}

/** Shows that it is loading, then what the task made or why it failed. @param {() => Promise<Child>} task */
export function loaded(task) {
  const element = div("stack");
  const attempt = async () => {
    fill(element, loadingState());
    try {
      fill(element, await task());
    } catch (error) {
      fill(element, errorState(error, button("Try again", attempt)));
    }
  };
  attempt();
  return element;
}
