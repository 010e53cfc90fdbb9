// Inputs that edit a spec in place, and the server's errors shown at the input that they point to.
import { div, fill, h } from "../../base/dom.js";
import { sentence } from "../../base/format.js";
import { setAt, valueAt } from "../../base/json.js";
import { button, iconButton, labelled, select } from "../../ui/controls.js";

/** @import { ApiError } from "../../base/api.js" */
/** @import { Child } from "../../base/dom.js" */
/** @import { Json } from "../../base/json.js" */
/** @import { Choice } from "../../ui/controls.js" */

/**
 * A place where errors about this path, and what lies under it, appear.
 * @param {string} path
 * @param {Child[]} content
 */
export function errorSite(path, ...content) {
  const pointer = path && `/${path.replaceAll(".", "/")}`;
  return h(
    "div",
    { class: "site", "data-pointer": pointer },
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

/** @param {Element} form @param {ApiError} error */
export function showError(form, { pointer = "", character, message }) {
  const sites = /** @type {HTMLElement[]} */ ([...form.querySelectorAll(".site")]);
  const [site] = sites
    .filter(({ dataset }) => `${pointer}/`.startsWith(`${dataset.pointer}/`))
    .sort((a, b) => String(b.dataset.pointer).length - String(a.dataset.pointer).length);
  site.closest("details")?.setAttribute("open", "");
  const input = /** @type {HTMLElement | null} */ (site.querySelector("input, select"));
  input?.setAttribute("aria-invalid", String(!site.querySelector(".site")));
  input?.focus({ preventScroll: true });
  const marked = character && input instanceof HTMLInputElement ? markCharacter(input, character) : null;
  const problem = /** @type {Element} */ (site.lastElementChild);
  // The message names the place for those who cannot be shown it.
  fill(problem, marked, sentence(marked ? message.replace(/^\S+, at character \d+: /, "") : message));
  problem.scrollIntoView({ block: "center" });
}

/** What is no number goes to the server as typed, which says what is wrong with it. @param {string} text */
export function parseNumber(text) {
  if (text.trim() === "") return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

/** @param {string} text */
export function parseNumbers(text) {
  return text.trim() === ""
    ? undefined
    : text
        .trim()
        .split(/\s*[,\s]\s*/)
        .map(parseNumber);
}

/**
 * @param {Json} spec
 * @param {string} path
 * @param {string} label
 * @param {{parse?: (text: string) => unknown, placeholder?: string, help?: string}} options
 */
export function inputField(spec, path, label, { parse = parseNumber, placeholder, help } = {}) {
  const value = [valueAt(spec, path) ?? []].flat();
  const input = h("input", {
    name: path,
    value: value.every((item) => typeof item !== "object") ? value.join(", ") : "",
    placeholder,
    autocomplete: "off",
    oninput: (event) => setAt(spec, path, parse(event.target.value)),
  });
  return errorSite(path, labelled(label, input, help));
}

/**
 * The empty choice leaves the member out.
 * @param {Json} spec
 * @param {string} path
 * @param {string} label
 * @param {Choice[]} choices
 * @param {{parse?: (text: string) => unknown, help?: string, onChange?: () => void}} options
 */
export function choiceField(spec, path, label, choices, { parse = String, help, onChange } = {}) {
  /** @param {string} value */
  const change = (value) => {
    setAt(spec, path, value === "" ? undefined : parse(value));
    onChange?.();
  };
  return errorSite(
    path,
    labelled(label, select(choices, String(valueAt(spec, path) ?? ""), change, { name: path }), help),
  );
}

/**
 * A list of formulas that can grow and shrink. Empty ones are left out of the spec.
 * @param {Json} spec
 * @param {string} path
 * @param {{noun: string, placeholder: string, least: number, onChange: () => void}} options
 */
export function formulaList(spec, path, { noun, placeholder, least, onChange }) {
  const rows = div("formulas");

  function read() {
    const inputs = [...rows.querySelectorAll("input")];
    const given = inputs.filter((input, index) => input.value.trim() !== "" || index < least);
    for (const input of inputs) {
      const site = /** @type {HTMLElement} */ (input.closest(".site"));
      site.dataset.pointer = `/${path}/${given.indexOf(input)}`;
    }
    setAt(spec, path, given.length > 0 ? given.map((input) => input.value) : undefined);
    onChange();
  }

  /** @param {string} value */
  function addRow(value) {
    const plainText = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
    const input = h("input", { name: path, value, placeholder, "aria-label": noun, ...plainText, oninput: read });
    const remove = iconButton("close", `Remove this ${noun}`, () => {
      row.remove();
      read();
    });
    const row = errorSite(
      `${path}.${rows.childElementCount}`,
      div("row", input, rows.childElementCount >= least && remove),
    );
    rows.append(row);
    return input;
  }

  (spec[path] ?? Array(least).fill("")).forEach(addRow);
  return errorSite(
    path,
    rows,
    button(`Add ${noun}`, () => addRow("").focus(), { icon: "plus", look: "quiet" }),
  );
}
