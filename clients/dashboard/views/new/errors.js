// The server's errors, shown at the input that they point to.
import { fill, h } from "../../base/dom.js";
import { sentence } from "../../base/format.js";

/** @import { Child } from "../../base/dom.js" */

/** @param {string} path */
export function pointerTo(path) {
  return path && `/${path.replaceAll(".", "/")}`;
}

/**
 * A place where errors about this path, and what lies under it, appear.
 * @param {string} path
 * @param {Child[]} content
 */
export function errorSite(path, ...content) {
  return h(
    "div",
    { class: "site", "data-pointer": pointerTo(path) },
    ...content,
    h("div", { class: "problem", role: "alert" }),
  );
}

/** @param {Element} form */
export function clearErrors(form) {
  form.querySelectorAll(".site > .problem").forEach((problem) => fill(problem));
  form.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
}

/**
 * Repeats the formula with one character marked, and selects it.
 * @param {HTMLInputElement} input
 * @param {number} character
 */
function markCharacter(input, character) {
  const letters = [...input.value];
  const [before, marked] = [letters.slice(0, character - 1).join(""), letters[character - 1] ?? " "];
  input.setSelectionRange(before.length, before.length + marked.length);
  return h("pre", {}, before, h("mark", {}, marked), letters.slice(character).join(""));
}

/** @param {Element} form @param {{pointer?: string, character?: number, message: string}} error */
export function showError(form, { pointer = "", character, message }) {
  const sites = /** @type {HTMLElement[]} */ ([...form.querySelectorAll(".site")]);
  const [site] = sites
    .filter(({ dataset }) => `${pointer}/`.startsWith(`${dataset.pointer}/`))
    .sort((a, b) => String(b.dataset.pointer).length - String(a.dataset.pointer).length);
  site.closest("details")?.setAttribute("open", "");
  // A site that holds others is about none of their inputs.
  const input = [...site.querySelectorAll("input, select")].findLast((each) => each.closest(".site") === site);
  input?.setAttribute("aria-invalid", "true");
  if (input instanceof HTMLElement) input.focus({ preventScroll: true });
  const marked = character && input instanceof HTMLInputElement ? markCharacter(input, character) : null;
  const problem = /** @type {Element} */ (site.lastElementChild);
  // The message names the place for those who cannot be shown it.
  fill(problem, marked, sentence(marked ? message.replace(/^\S+, at character \d+: /, "") : message));
  problem.scrollIntoView({ block: "center" });
}
