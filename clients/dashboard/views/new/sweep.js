// Starting a sweep from a job.
import { ApiError, send } from "../../base/api.js";
import { div, fill, h } from "../../base/dom.js";
import { literal, plural } from "../../base/format.js";
import { leaves, valueAt } from "../../base/json.js";
import { button, iconButton, labelled } from "../../ui/controls.js";
import { ask } from "../../ui/overlays.js";
import { questionOf, starter } from "./derive.js";
import { parseNumber } from "./fields.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Job } from "../../base/types.js" */

const LONGEST_RANGE = 100_000;
const NOT_SWEPT = /^(kind|name|tags|reference|data\.(dt|t))($|\.)/;

/** "0..4", values separated by commas, or JSON values such as lists. @param {string} text @returns {unknown[]} */
function parseValues(text) {
  const [, first, last] = /^\s*(-?\d+)\s*\.\.\s*(-?\d+)\s*$/.exec(text)?.map(Number) ?? [];
  if (last - first < LONGEST_RANGE) return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  try {
    return JSON.parse(`[${text}]`);
  } catch {
    return text.split(",").flatMap((part) => parseNumber(part.trim()) ?? []);
  }
}

/** @param {FormData} answers @returns {[string, unknown[]][]} */
function axesOf(answers) {
  const values = answers.getAll("values");
  return answers.getAll("option").map((option, index) => [String(option).trim(), parseValues(String(values[index]))]);
}

/** @param {Json} spec @param {string} path @param {string} values @param {(() => void) | null} onRemoved */
function axisRow(spec, path, values, onRemoved) {
  const plain = { required: true, autocomplete: "off", spellcheck: "false" };
  const option = h("input", {
    name: "option",
    list: "sweep-options",
    value: path,
    placeholder: "Option",
    "aria-label": "Option",
    ...plain,
  });
  const list = h("input", { name: "values", value: values, placeholder: "Values", "aria-label": "Values", ...plain });
  option.addEventListener("input", () => (list.placeholder = `now ${literal(valueAt(spec, option.value))}`));
  const remove = () => {
    row.remove();
    onRemoved?.();
  };
  const row = div("row", option, list, onRemoved && iconButton("close", "Remove this option", remove));
  return row;
}

/** Seeds, where they make a difference. @param {Json} spec @returns {[string, string]} */
function firstAxis({ train, constants = {} }) {
  if (train.method !== "gauss-newton") return ["seed", "0..4"];
  const [first] = Object.entries(constants);
  return first ? [`constants.${first[0]}`, `${first[1]}`] : ["", ""];
}

/** @param {number} id of the job */
export async function askForSweep(id) {
  /** @type {Job} */
  const job = await send("GET", `jobs/${id}`);
  const base = questionOf(job);
  const options = leaves(job.spec).filter(([path]) => !NOT_SWEPT.test(path));
  const [rows, total] = [div("formulas", axisRow(job.spec, ...firstAxis(job.spec), null)), h("output")];
  const countJobs = () => {
    const axes = axesOf(new FormData(total.form ?? undefined));
    fill(
      total,
      plural(
        axes.reduce((jobs, [, values]) => jobs * values.length, 1),
        "job",
      ),
    );
  };
  const addRow = () =>
    rows
      .appendChild(axisRow(job.spec, "", "", countJobs))
      .querySelector("input")
      ?.focus();
  rows.addEventListener("input", countJobs);
  const content = [
    labelled("Name", h("input", { name: "name", value: base.name })),
    div("help", "A job runs for each combination. Separate values by commas, or write a range such as 0..4."),
    rows,
    h(
      "datalist",
      { id: "sweep-options" },
      options.map(([value]) => h("option", { value })),
    ),
    div("row spread", button("Add option", addRow, { icon: "plus", look: "quiet" }), total),
  ];
  const start = starter("sweeps");
  ask({ title: "Sweep from this job", content, action: "Start sweep" }, (answers) => {
    const axes = axesOf(answers);
    const grid = Object.fromEntries(axes);
    if (Object.keys(grid).length < axes.length)
      throw new ApiError({ status: 422, detail: "An option is listed twice." });
    return start(
      JSON.stringify({ name: answers.get("name"), tags: job.tags, base: { ...base, name: answers.get("name") }, grid }),
    );
  });
  countJobs();
}
