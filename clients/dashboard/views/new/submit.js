// Starting the job, or taking it elsewhere as JSON or a curl command.
import { ApiError, send } from "../../base/api.js";
import { div, h } from "../../base/dom.js";
import { pretty } from "../../base/json.js";
import { go } from "../../base/route.js";
import { button } from "../../ui/controls.js";
import { ask, showDialog } from "../../ui/overlays.js";
import { card, codeBlock } from "../../ui/parts.js";
import { splitTags } from "../owned.js";
import { clearErrors, errorSite, inputField, showError } from "./fields.js";

/** @import { Child } from "../../base/dom.js" */
/** @import { Json } from "../../base/json.js" */

/** Sending the same text again after a lost reply finds the same job. */
function starter() {
  let last = { text: "", key: "" };
  return async (/** @type {string} */ text) => {
    if (text !== last.text) last = { text, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const job = await send("POST", "jobs", { body: new Blob([text]), headers: { "Idempotency-Key": last.key } });
    go(`jobs/${job.id}`);
  };
}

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

/** @param {Json} spec @param {Child[]} cards */
export function jobForm(spec, cards) {
  const start = starter();
  const submit = h("button", { class: "button primary" }, "Start job");
  const side = card(
    "Job",
    [
      button("JSON", () => showJson(spec, start), { look: "quiet" }),
      button("curl", () => showCurl(spec), { look: "quiet" }),
    ],
    inputField(spec, "name", "Name", { parse: (text) => text || undefined }),
    inputField(spec, "tags", "Tags", { parse: splitTags, placeholder: "separated by commas" }),
    errorSite("", submit),
  );
  const form = h("form", { class: "main-and-side job-form" }, div("stack", ...cards), side);
  form.addEventListener("input", () => clearErrors(form));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clearErrors(form);
    submit.disabled = true;
    try {
      await start(JSON.stringify(spec));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      showError(form, error);
    } finally {
      submit.disabled = false;
    }
  });
  return form;
}
