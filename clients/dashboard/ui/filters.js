// A list's filters, which live in the address.
import { h } from "../base/dom.js";
import { words } from "../base/format.js";
import { address, currentPath, currentQuery, remember } from "../base/route.js";
import { linkButton, select } from "./controls.js";
import { emptyState } from "./parts.js";

/** @import { Choice } from "./controls.js" */

const FILTERS = ["q", "state", "kind", "owner", "tag", "sweep"];

export function chosenFilters() {
  const query = currentQuery();
  return Object.fromEntries(FILTERS.map((name) => [name, query[name]]));
}

/**
 * @param {() => void} refresh
 * @param {Record<string, Choice[]>} [choices] for the filters that pick from a list
 */
export function filterInputs(refresh, choices = {}) {
  const chosen = chosenFilters();
  /** @param {string} name @param {string} value */
  const change = (name, value) => {
    remember({ [name]: value.trim(), before: null });
    refresh();
  };
  /** @param {string} name @param {string} label */
  const text = (name, label, type = "text") =>
    h("input", {
      type,
      value: chosen[name],
      placeholder: label,
      "aria-label": label,
      oninput: (event) => change(name, event.target.value),
    });
  const lists = Object.entries(choices).map(([name, offers]) =>
    select([["", `Any ${name}`], ...offers], chosen[name], (value) => change(name, value), {
      "aria-label": words(name),
    }),
  );
  return [text("q", "Search by name or number", "search"), ...lists, text("owner", "Owner"), text("tag", "Tag")];
}

/** What an empty list shows if the filters have emptied it, and null otherwise. @param {string} things */
export function nothingMatches(things) {
  if (!Object.values(chosenFilters()).some(Boolean) && !currentQuery().before) return null;
  const all = linkButton(`Show all ${things}`, address(currentPath()));
  return emptyState("list", `No ${things} match`, "Try fewer filters.", all);
}
