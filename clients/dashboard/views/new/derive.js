// New work that starts from a job.
import { send } from "../../base/api.js";
import { randomKey } from "../../base/draft.js";
import { mergePatch, setAt } from "../../base/json.js";
import { go } from "../../base/route.js";
import { titleOf } from "../owned.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Job } from "../../base/types.js" */

/**
 * What the user asked, without what the server then worked out from the data. Jobs stored by 0.1.0 kept only both
 * together.
 * @param {Job} job
 * @returns {Json}
 */
export function questionOf(job) {
  return structuredClone({
    ...(job.given_spec ?? job.spec),
    preset: undefined,
    name: titleOf("job", job),
    tags: job.tags,
  });
}

/** The columns are those that the job read, also where it found them by itself. @param {Job} job */
export function copyOf(job) {
  const spec = questionOf(job);
  spec.name += " (copy)";
  if (job.spec.data?.columns && !spec.data?.columns) setAt(spec, "data.columns", job.spec.data.columns);
  if (job.kind === "aether" && !job.given_spec) setAt(spec, "data.dt", undefined);
  return spec;
}

/** Scores an Aether job's model on data still to be chosen, read in the same way. @param {Job} job @returns {Json} */
export function scoringOf(job) {
  const { data, ...spec } = copyOf(job);
  for (const key of ["dataset", "datasets", "simulate", "split", "frames"]) delete data[key];
  return { ...spec, name: `${titleOf("job", job)} (scored)`, data, init: { job: job.id }, train: { steps: 0 } };
}

/** Posts a body and opens what it made. Sending the same text again finds the same one. @param {"jobs" | "sweeps"} path */
export function starter(path) {
  let last = { text: "", key: "" };
  return async (/** @type {string} */ text) => {
    if (text !== last.text) last = { text, key: randomKey() };
    const { id } = await send("POST", path, { body: new Blob([text]), headers: { "Idempotency-Key": last.key } });
    go(`${path}/${id}`);
  };
}

const startJob = starter("jobs");

/** @param {Job} job @param {Json} patch @param {string} label what the new job's name gains */
export function startPatched(job, patch, label) {
  const name = `${titleOf("job", job)} (${label})`;
  return startJob(JSON.stringify({ ...mergePatch(questionOf(job), patch), name }));
}
