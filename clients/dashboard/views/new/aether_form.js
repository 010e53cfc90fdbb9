// The form for an Aether job.
import { div } from "../../base/dom.js";
import { setAt } from "../../base/json.js";
import { card } from "../../ui/parts.js";
import { TITLES, columnField, fieldGroup, findColumn, guessColumn } from "./columns.js";
import { choiceField, errorSite, inputField } from "./fields.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset } from "../../base/types.js" */
/** @import { Selector } from "./columns.js" */

/** @param {Dataset} dataset */
function guessColumns(dataset) {
  /** @type {(Selector | undefined)[]} */
  const taken = [];
  // A tracker's plain "id" may number its spots and not its tracks.
  const objectTitle = findColumn(dataset, TITLES.object) ? TITLES.object : TITLES.id;
  for (const title of [TITLES.time, objectTitle, TITLES.x, TITLES.y]) taken.push(guessColumn(dataset, title, taken));
  taken.push(findColumn(dataset, TITLES.z, taken));
  const [time, object, ...position] = taken;
  return { time, object, position: position.filter((selector) => selector !== undefined) };
}

/** @param {Json} spec @param {Dataset} dataset */
function columnChoices(spec, dataset) {
  const columns = (spec.data.columns ??= guessColumns(dataset));
  /** @param {string} key @param {string} label @param {string} none */
  const single = (key, label, none) => {
    const path = `data.columns.${key}`;
    return columnField(dataset, { path, label, none }, columns[key], (selector) => setAt(columns, key, selector));
  };
  /** @param {string} key @param {string[]} labels @param {string} none */
  const vector = (key, labels, none) => {
    const parts = [...(columns[key] ?? [])];
    return labels.map((label, axis) => {
      const field = { path: `data.columns.${key}.${axis}`, label, none: axis === 2 ? "None (2-D)" : none };
      return columnField(dataset, field, parts[axis], (selector) => {
        parts[axis] = selector;
        const given = parts.filter((part) => part !== undefined);
        setAt(columns, key, given.length > 0 ? given : undefined);
      });
    });
  };
  const seconds = { placeholder: "1", help: "Such as 0.04 for frames at 25 a second." };
  return errorSite(
    "data.columns",
    fieldGroup("Columns", [
      single("time", "Time or frame", "Choose…"),
      single("object", "Object or track", "Choose…"),
      inputField(spec, "data.time_scale", "Seconds per unit of time", seconds),
      ...vector("position", ["x", "y", "z"], "Choose…"),
    ]),
    fieldGroup("Optional columns", [
      ...vector("velocity", ["Velocity x", "Velocity y", "Velocity z"], "Not measured"),
      ...["Class", "Scene", "Heading"].map((label) => single(label.toLowerCase(), label, "None")),
    ]),
  );
}

/** @param {Json} spec */
function simulationFields(spec) {
  return fieldGroup("Simulation", [
    choiceField(spec, "data.simulate.system", "System", ["electrostatic", "gravitational", "lorentz"]),
    inputField(spec, "data.simulate.scenes", "Scenes", { placeholder: "automatic" }),
    inputField(spec, "data.simulate.objects", "Objects in a scene", { placeholder: "as published" }),
  ]);
}

/** @param {Json} spec @param {Dataset | null} dataset */
export function aetherForm(spec, dataset) {
  const fields = [
    choiceField(spec, "model.field", "Field", [
      ["static", "The same in every scene"],
      ["dynamic", "Different in each scene"],
      ["none", "None: interactions only"],
    ]),
    inputField(spec, "evaluate.observe", "Frames observed", { placeholder: "8, or what fits" }),
    inputField(spec, "evaluate.predict", "Frames forecast", { placeholder: "12, or what fits" }),
  ];
  const tableFields = dataset?.format === "table" ? columnChoices(spec, dataset) : undefined;
  return {
    dataFields: spec.data?.simulate ? simulationFields(spec) : tableFields,
    cards: [card("Field and forecasts", null, div("fields", fields))],
  };
}
