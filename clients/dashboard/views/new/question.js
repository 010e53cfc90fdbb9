// What a form holds, and how that changes with its files.
import { leaves, setAt, valueAt } from "../../base/json.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset } from "../../base/types.js" */
/**
 * @typedef {object} Question
 * @property {Json} spec as it will be sent
 * @property {Json} [picks] the columns that the user chose, as each kind of form keeps them; the rest are guessed
 * @property {boolean} [confirmed] whether the user has accepted the doubtful guesses about these files
 */

export const FIRST_EQUATION = "x'' + c*x' + k*(x - rest) = 0";
const ABOUT_THE_DATA = /^(data|domain|reference|evaluate)($|\.)/;

/** @param {Dataset} dataset */
function stemOf({ name }) {
  return name?.replace(/(\.[a-z]\w*){1,2}$/i, "") || undefined;
}

/** The ids of a spec's datasets. @param {Json} spec @returns {number[]} */
export function filesOf({ data, runs = [] }) {
  const ids = [data?.dataset, ...(data?.datasets ?? []), ...runs.map((/** @type {Json} */ run) => run.data?.dataset)];
  return [...new Set(ids)].filter((id) => id != null);
}

/** How many rows a spec's `data` holds in lists of its own. @param {Json | undefined} data */
export function inlineRows(data) {
  const list = Object.entries(data ?? {}).find(([key, value]) => key !== "datasets" && Array.isArray(value));
  return list?.[1].length ?? 0;
}

/** More scenes for an Aether job, and more runs for a PINN job. @param {Json} spec @param {Dataset[]} old @param {Dataset[]} added */
export function addFiles(spec, old, added) {
  const runOf = (/** @type {Dataset} */ file) => ({ name: stemOf(file), data: { dataset: file.id } });
  if (spec.kind === "pinn") spec.runs = [...(spec.runs ?? old.map(runOf)), ...added.map(runOf)];
  else spec.data = { ...spec.data, dataset: undefined, datasets: [...old, ...added].map(({ id }) => id) };
}

/** @param {Json} spec @param {Dataset[]} files */
function setFiles(spec, [first, ...rest]) {
  if (spec.runs?.some((/** @type {Json} */ run) => run.data?.dataset || inlineRows(run.data))) delete spec.runs;
  for (const key of ["datasets", "simulate"]) delete spec.data?.[key];
  setAt(spec, "data.dataset", first.id);
  if (rest.length > 0) addFiles(spec, [first], rest);
}

/** @param {string} kind @param {Dataset[]} files @returns {Question} */
export function questionAbout(kind, files) {
  const spec = { kind, name: stemOf(files[0]), equations: kind === "pinn" ? [FIRST_EQUATION] : undefined };
  setFiles(spec, files);
  return { spec };
}

/**
 * Keeps all that the user gave. What only described a preset's own data goes, and a name taken from the old file
 * follows the new one.
 * @param {Question} question
 * @param {Json | null} origin the spec that the form opened with
 * @param {Dataset[]} old
 * @param {Dataset[]} files
 */
export function replaceFiles(question, origin, old, files) {
  const { spec } = question;
  if (origin && filesOf(spec).length === 0 && (origin.kind === "pinn" || spec.data?.simulate)) {
    for (const [path, value] of leaves(origin))
      if (ABOUT_THE_DATA.test(path) && String(valueAt(spec, path)) === String(value)) setAt(spec, path, undefined);
  }
  const stem = old[0] && stemOf(old[0]);
  if (stem && (spec.name === stem || spec.name?.startsWith(`${stem} (`))) spec.name = stemOf(files[0]);
  setFiles(spec, files);
  question.confirmed = false;
}
