// Dialogs and toasts.
import { ApiError } from "../base/api.js";
import { div, fill, h } from "../base/dom.js";
import { sentence } from "../base/format.js";
import { button, iconButton } from "./controls.js";

/** @import { Child } from "../base/dom.js" */

const TOAST_MS = { good: 3000, bad: 10_000 };

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {"good" | "bad"} tone @param {string} text */
export function toast(tone, text) {
  const element = toasts.appendChild(div(`toast ${tone}`, text));
  setTimeout(() => element.remove(), TOAST_MS[tone]);
}

/** @param {string} title @param {Child[]} content */
export function showDialog(title, ...content) {
  const dialog = h("dialog", { "aria-label": title });
  const close = () => dialog.close();
  fill(dialog, h("h2", {}, title), ...content, iconButton("close", "Close", close));
  dialog.addEventListener("close", () => {
    dialog.remove();
    removeEventListener("hashchange", close);
  });
  addEventListener("hashchange", close);
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/**
 * Asks before doing something. If the server refuses, the dialog stays open and says why.
 * @param {{title: string, content: Child, action: string, danger?: boolean}} question
 * @param {(answers: FormData) => Promise<unknown>} perform
 */
export function ask({ title, content, action, danger }, perform) {
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: `button ${danger ? "danger" : "primary"}` }, action);
  const back = button("Back", () => dialog.close());
  const form = h("form", { class: "stack" }, content, problem, div("row end", back, confirm));
  const dialog = showDialog(title, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await perform(new FormData(form));
      dialog.close();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(problem, sentence(error.message));
    } finally {
      confirm.disabled = false;
    }
  });
}
