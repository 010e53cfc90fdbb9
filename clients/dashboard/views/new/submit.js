// Starting the job, or taking it elsewhere as JSON or a curl command.
import { ApiError } from "../../base/api.js";
import { div, h } from "../../base/dom.js";
import { pretty } from "../../base/json.js";
import { button } from "../../ui/controls.js";
import { ask, showDialog } from "../../ui/overlays.js";
import { card, codeBlock, facts } from "../../ui/parts.js";
import { splitTags } from "../owned.js";
import { doubtsIn } from "./columns.js";
import { starter } from "./derive.js";
import { clearErrors, errorSite, showError } from "./errors.js";
import { inputField } from "./fields.js";

/** @import { Child } from "../../base/dom.js" */
/** @import { Json } from "../../base/json.js" */
/** @import { Question } from "./question.js" */
/** @typedef {{dataFields?: HTMLElement, cards: HTMLElement[], check?: () => void}} FormParts check throws as the server would */

/** @param {Json} spec */
function showCurl(spec) {
  const url = new URL("jobs", document.baseURI);
  const command = `curl --oauth2-bearer "$FIELDWORK_TOKEN" -d @- '${url}' <<'JSON'\n${pretty(spec)}\nJSON`;
  showDialog("This job with curl", codeBlock(command), div("help", "Set FIELDWORK_TOKEN to your token first."));
}

/** @param {Json} spec @param {(text: string) => Promise<void>} start */
function showJson(spec, start) {
  const content = h("textarea", { name: "spec", rows: 18, spellcheck: "false", "aria-label": "Spec" }, pretty(spec));
  ask({ title: "This job as JSON", content, action: "Start job" }, (answers) => start(String(answers.get("spec"))));
}

/** @param {[string, string][]} doubts @param {() => void} onConfirmed */
function askAbout(doubts, onConfirmed) {
  const content = [h("p", {}, "The file does not settle these, so they were guessed."), facts(doubts)];
  ask(
    { title: "Are these the right columns?", content, action: "Yes, start" },
    async () => void setTimeout(onConfirmed),
  );
}

/** The form has a row for each unknown by its name, not by its place in a list. @param {Json} spec @param {string} pointer */
function byName({ unknowns }, pointer) {
  return pointer.replace(/^\/unknowns\/(\d+)/, (_, index) => `/unknowns/${unknowns[index]}`);
}

/** @param {Question} question @param {Child[]} cards @param {FormParts["check"]} check */
export function jobForm(question, cards, check) {
  const { spec } = question;
  const start = starter("jobs");
  const submit = h("button", { class: "button primary" }, "Start job");
  const side = card(
    "Job",
    [
      button("JSON", () => showJson(spec, start), { look: "quiet" }),
      button("curl", () => showCurl(spec), { look: "quiet" }),
    ],
    inputField(spec, "name", "Name", { parse: (text) => text || undefined }),
    inputField(spec, "tags", "Tags", { parse: splitTags, placeholder: "separated by commas" }),
    spec.init && inputField(spec, "init.job", "Starts from the model of job", { placeholder: "none" }),
    errorSite("", submit),
  );
  const form = h("form", { class: "main-and-side job-form" }, div("stack", ...cards), side);
  form.addEventListener("input", () => clearErrors(form));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clearErrors(form);
    const doubts = question.confirmed ? [] : doubtsIn(form);
    if (doubts.length > 0)
      return askAbout(doubts, () => {
        question.confirmed = true;
        form.requestSubmit();
      });
    submit.disabled = true;
    try {
      check?.();
      await start(JSON.stringify(spec));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      showError(form, { ...error, message: error.message, pointer: byName(spec, error.pointer ?? "") });
    } finally {
      submit.disabled = false;
    }
  });
  return form;
}
