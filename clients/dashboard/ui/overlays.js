// Dialogs and toasts.
import { ApiError, send } from "../base/api.js";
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
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/** They belong to the page, and to the user, that opened them. */
export function closeDialogs() {
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
}

/**
 * Asks before doing something. If the server refuses, the dialog stays open and says why.
 * @param {{title: string, content: Child, action: string, danger?: boolean}} question
 * @param {(answers: FormData, changed: (name: string) => boolean) => Promise<unknown>} perform
 */
export function ask({ title, content, action, danger }, perform) {
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: `button ${danger ? "danger" : "primary"}` }, action);
  const back = button("Back", () => dialog.close());
  const form = h("form", { class: "stack" }, content, problem, div("row end", back, confirm));
  const dialog = showDialog(title, form);
  const initial = new FormData(form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const answers = new FormData(form);
      await perform(answers, (name) => answers.get(name) !== initial.get(name));
      dialog.close();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(problem, sentence(error.message));
    } finally {
      confirm.disabled = false;
    }
  });
}

/**
 * Edits what the API keeps at a path. The dialog opens with it as it is now, and sends only what the user changed.
 * @param {string} title
 * @param {string} path
 * @param {{inputs: (item: any) => Child, read: (answers: FormData) => Record<string, unknown>}} form each member that
 *   is read has an input of its name
 * @param {() => unknown} onDone
 */
export async function askToPatch(title, path, { inputs, read }, onDone) {
  const content = inputs(await send("GET", path));
  closeDialogs();
  ask({ title, content, action: "Save" }, async (answers, changed) => {
    const changes = Object.entries(read(answers)).filter(([name]) => changed(name));
    if (changes.length > 0) await send("PATCH", path, { body: Object.fromEntries(changes) });
    onDone();
  });
}
