// A new job, from a file, a preset or a copy of another.
import { ApiError, get } from "../../base/api.js";
import { div, fill } from "../../base/dom.js";
import { plural } from "../../base/format.js";
import { setAt } from "../../base/json.js";
import { currentQuery, remember } from "../../base/route.js";
import { segments } from "../../ui/controls.js";
import { card, loaded, notice, pageHeading } from "../../ui/parts.js";
import { titleOf } from "../owned.js";
import { datasetPreview, describeDataset, dropZone } from "../upload.js";
import { advancedOptions } from "./advanced.js";
import { aetherForm } from "./aether_form.js";
import { looksLikeTracks } from "./columns.js";
import { errorSite } from "./fields.js";
import { FIRST_EQUATION, pinnForm } from "./pinn_form.js";
import { startChoices } from "./start.js";
import { jobForm } from "./submit.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset, Page } from "../../base/types.js" */

/** @type {[string, string][]} */
const PURPOSES = [
  ["pinn", "Fit an equation"],
  ["aether", "Find a field from tracks"],
];

/** @param {Dataset} dataset @param {string} [kind] @returns {Json} */
function specFor(dataset, kind = looksLikeTracks(dataset) ? "aether" : "pinn") {
  const common = { kind, name: dataset.name?.replace(/\.\w+$/, ""), data: { dataset: dataset.id } };
  return kind === "pinn" ? { ...common, equations: [FIRST_EQUATION] } : common;
}

/** Drops whatever described the old data. @param {Json} spec @param {Dataset} dataset @returns {Json} */
function withDataset(spec, dataset) {
  return { ...spec, data: { dataset: dataset.id }, domain: undefined, reference: undefined, evaluate: undefined };
}

/** The preset or the job that the address names, if any. @param {AbortSignal} signal @returns {Promise<Json | null>} */
async function namedSpec(signal) {
  const { preset, from } = currentQuery();
  if (from) {
    const job = await get(`jobs/${encodeURIComponent(from)}`, signal);
    setAt(job.spec, "data.dt", undefined);
    return { ...job.spec, preset: undefined, name: `${titleOf("job", job)} (copy)`, tags: job.tags };
  }
  if (!preset) return null;
  const found = new Map(Object.entries(await get("presets", signal))).get(preset);
  if (!found) throw new ApiError({ status: 404, detail: `There is no preset called ${preset}.` });
  return { kind: found.kind, name: preset, ...found };
}

/** A copied job's dataset may be gone, or private. @param {Json} spec @param {AbortSignal} signal */
async function datasetOf(spec, signal) {
  try {
    return spec.data?.dataset ? await get(`datasets/${spec.data.dataset}`, signal) : null;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

/** @param {Json} spec @param {Dataset | null} dataset */
function dataSummary({ data }, dataset) {
  if (dataset)
    return [div("help", `${titleOf("dataset", dataset)} · ${describeDataset(dataset)}`), datasetPreview(dataset)];
  if (data?.dataset)
    return notice("warn", "This job's file is not available", "It was deleted, or is not shared with you.");
  if (data?.t) return div("help", `${plural(data.t.length, "measurement")}, held in the spec itself.`);
  return !data && div("help", "None: the conditions alone fix the solution.");
}

/** @param {AbortSignal} signal */
async function editor(signal) {
  const query = currentQuery();
  const [named, given, openapi] = await Promise.all([
    namedSpec(signal),
    query.dataset ? get(`datasets/${encodeURIComponent(query.dataset)}`, signal) : null,
    get("openapi.json", signal),
  ]);
  const element = div("");

  /** @param {Json} spec @param {Dataset | null} dataset */
  function show(spec, dataset) {
    const { dataFields, cards } = (spec.kind === "aether" ? aetherForm : pinnForm)(spec, dataset);
    const replace = dropZone(signal, dataset ? "Drop another file" : "Drop a file to use your own data", (uploaded) => {
      remember({ dataset: uploaded.id });
      show(withDataset(spec, uploaded), uploaded);
    });
    const switchKind = (/** @type {string} */ kind) => {
      remember({ kind });
      if (dataset) show(specFor(dataset, kind), dataset);
    };
    const purpose = !named && segments("What to do", PURPOSES, spec.kind, switchKind);
    const data = card("Data", purpose, errorSite("data", dataSummary(spec, dataset), dataFields), replace);
    fill(element, jobForm(spec, [data, ...cards, advancedOptions(spec, openapi)]));
  }

  if (!named) show(specFor(given, query.kind), given);
  else if (given) show(withDataset(named, given), given);
  else show(named, await datasetOf(named, signal));
  return element;
}

/** @param {Page} page */
export function newJobPage({ signal }) {
  const { preset, from, dataset } = currentQuery();
  return [pageHeading("New job"), loaded(() => (preset || from || dataset ? editor(signal) : startChoices(signal)))];
}
