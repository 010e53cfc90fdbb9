// The runs of a PINN job: one law, with data, constants and conditions of their own.
import { div, fill, h } from "../../base/dom.js";
import { formula } from "../../base/format.js";
import { setAt } from "../../base/json.js";
import { button, iconButton } from "../../ui/controls.js";
import { titleOf } from "../owned.js";
import { columnField } from "./columns.js";
import { errorSite } from "./errors.js";
import { parseNumber, parseNumbers, textField } from "./fields.js";
import { inlineRows } from "./question.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset } from "../../base/types.js" */

/** @param {string} text */
function parts(text) {
  return text.split(";").flatMap((part) => part.trim() || []);
}

/** "m = 0.2; L = 1". @param {string} text */
function parseConstants(text) {
  const pairs = parts(text.replace(/,(?=\s*[^\s\d][^,]*=)/g, ";")).map((part) => part.split("="));
  return Object.fromEntries(pairs.map(([name, value = ""]) => [name.trim(), parseNumber(value) ?? value]));
}

/** @param {Json} run @param {string} path @param {() => void} onChange */
function settingFields(run, path, onChange) {
  /** @param {string} key @param {string} label @param {unknown} shown @param {string} placeholder @param {(text: string) => unknown} parse */
  const field = (key, label, shown, placeholder, parse) =>
    textField(`${path}.${key}`, label, shown, { placeholder }, (text) => {
      setAt(run, key, text.trim() ? parse(text) : undefined);
      onChange();
    });
  const constants = Object.entries(run.constants ?? {}).map((pair) => pair.join(" = "));
  return [
    field("name", "Name", run.name, "its number", String),
    field("constants", "Its constants", constants.join("; "), "m = 0.2; L = 1", parseConstants),
    field("conditions", "Its conditions", run.conditions?.join("; "), "x(0) = 1; x'(0) = 0", parts),
    field("domain", "Its time span", run.domain, "as for all", parseNumbers),
  ];
}

/** @param {Json} spec @param {Json} run @param {string} path @param {Dataset} dataset */
function columnFields(spec, run, path, dataset) {
  const names = Object.keys({ ...spec.data?.columns, ...run.data?.columns }).filter((name) => name !== "run");
  return names.map((name) => {
    const field = {
      path: `${path}.data.columns.${name}`,
      label: `Its column for ${formula(name)}`,
      none: "As for all",
    };
    return columnField(dataset, field, run.data?.columns?.[name], (column) =>
      setAt(run, `data.columns.${name}`, column),
    );
  });
}

/**
 * @param {Json} spec
 * @param {Dataset[]} files
 * @param {() => void} onChange
 */
export function runList(spec, files, onChange) {
  const rows = div("runs");

  /** @param {Json[]} runs */
  function setRuns(runs) {
    setAt(spec, "runs", runs.length > 0 ? runs : undefined);
    update();
    onChange();
  }

  /** @param {Json} run @param {number} index */
  function row(run, index) {
    const path = `runs.${index}`;
    const dataset = inlineRows(run.data)
      ? undefined
      : files.find(({ id }) => id === (run.data?.dataset ?? spec.data?.dataset));
    const remove = iconButton("close", "Remove this run", () => setRuns(spec.runs.toSpliced(index, 1)));
    const heading = div(
      "row spread",
      h("h3", {}, `Run ${index + 1}`, dataset && ` · ${titleOf("dataset", dataset)}`),
      remove,
    );
    const fields = [...settingFields(run, path, onChange), ...(dataset ? columnFields(spec, run, path, dataset) : [])];
    return errorSite(path, heading, div("fields", fields));
  }

  function update() {
    fill(rows, spec.runs?.map(row));
  }

  update();
  const add = button("Add run", () => setRuns([...(spec.runs ?? []), {}]), { icon: "plus", look: "quiet" });
  return { element: errorSite("runs", rows, add), update };
}
