// A new job, from files, a preset or another job.
import { ApiError, get } from "../../base/api.js";
import { savedDraft } from "../../base/draft.js";
import { currentQuery } from "../../base/route.js";
import { loaded, notice, pageHeading } from "../../ui/parts.js";
import { copyOf, scoringOf } from "./derive.js";
import { Editor } from "./editor.js";
import { questionAbout, replaceFiles } from "./question.js";
import { startChoices } from "./start.js";

/** @import { Dataset, Job, Page } from "../../base/types.js" */
/** @import { Draft, Origin } from "./editor.js" */

/** The preset or the job that the address names, if any. @param {AbortSignal} signal @returns {Promise<Origin | null>} */
async function namedOrigin(signal) {
  const { preset, from, score } = currentQuery();
  if (from ?? score) {
    /** @type {Job} */
    const job = await get(`jobs/${encodeURIComponent(from ?? score ?? "")}`, signal);
    if (score)
      return {
        spec: scoringOf(job),
        note: notice("plain", `Scoring job #${job.id}`, "Its model is run on your file, and learns nothing from it."),
      };
    const text =
      "That job did not keep what was typed apart from what was worked out. Check values such as the time span before you change the data.";
    return { spec: copyOf(job), note: !job.given_spec && notice("warn", "This copy holds filled-in values", text) };
  }
  if (!preset) return null;
  const found = new Map(Object.entries(await get("presets", signal))).get(preset);
  if (!found) throw new ApiError({ status: 404, detail: `There is no preset called ${preset}.` });
  return { spec: { kind: found.kind, name: preset, ...found } };
}

/** @param {Origin | null} origin @param {Dataset[]} files @returns {Draft} */
function firstDraft(origin, files) {
  const kind = origin?.spec.kind ?? files[0].guess?.kind ?? (files[0].arrays?.positions ? "aether" : "pinn");
  const question = origin ? { spec: structuredClone(origin.spec) } : questionAbout(kind, files);
  if (origin && files.length > 0) replaceFiles(question, origin.spec, [], files);
  return { kind, questions: { [kind]: question } };
}

/** @param {AbortSignal} signal */
async function editor(signal) {
  const ids = currentQuery().dataset?.split(",") ?? [];
  const saved = savedDraft();
  const [origin, openapi, ...files] = await Promise.all([
    namedOrigin(signal),
    get("openapi.json", signal),
    ...(saved ? [] : ids.map((id) => get(`datasets/${encodeURIComponent(id)}`, signal))),
  ]);
  const form = new Editor(signal, openapi, origin, saved ?? firstDraft(origin, files));
  await form.load(files);
  return form.element;
}

/** @param {Page} page */
export function newJobPage({ signal }) {
  const { preset, from, score, dataset } = currentQuery();
  const hasStart = preset || from || score || dataset;
  return [
    pageHeading(score ? "Score a file" : "New job"),
    loaded(() => (hasStart ? editor(signal) : startChoices(signal))),
  ];
}
