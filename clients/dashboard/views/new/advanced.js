// Every other option of a job, read from the server's OpenAPI document so that the form cannot fall behind it.
import { div, fill, h } from "../../base/dom.js";
import { words } from "../../base/format.js";
import { setAt } from "../../base/json.js";
import { fieldGroup } from "./columns.js";
import { choiceField, inputField, parseNumber, parseNumbers } from "./fields.js";

/** @import { Json } from "../../base/json.js" */

const GROUPS = { train: "Training", model: "Model", data: "Data" };
// These have fields of their own, or follow from the data.
const ELSEWHERE = [
  ...["dataset", "datasets", "t", "dt", "time_scale", "box", "sigma"].map((key) => `data.${key}`),
  "model.field",
  "model.dynamics",
];
// Changing one of these makes the other options of its groups meaningless.
/** @type {Record<string, string[]>} */
const RESETS = { "train.method": ["train"], "model.architecture": ["model", "train"] };

/** @param {Json} spec @param {string} path */
function resetAround(spec, path) {
  const [group, key] = path.split(".");
  const kept = { [key]: spec[group]?.[key], field: spec[group]?.field };
  for (const each of RESETS[path]) delete spec[each];
  for (const [name, value] of Object.entries(kept)) setAt(spec, `${group}.${name}`, value);
}

/** @param {Json} spec @param {string} path @param {Json} schema @param {(path: string) => void} onChoice */
function optionField(spec, path, schema, onChoice) {
  const label = words(path.replace(/.*\./, ""));
  const help = schema.description;
  const usual = schema.default === undefined ? "automatic" : [schema.default].flat().join(", ");
  const type = schema.type ?? schema.anyOf?.[0].type;
  if (schema.enum || type === "boolean") {
    const choices = [
      ["", schema.default === undefined ? usual : `default (${usual})`],
      ...(schema.enum ?? ["true", "false"]),
    ];
    return choiceField(spec, path, label, choices, {
      help,
      parse: schema.enum ? String : JSON.parse,
      onChange: () => onChoice(path),
    });
  }
  if (!["number", "integer", "array"].includes(type)) return null;
  return inputField(spec, path, label, {
    help,
    placeholder: usual,
    parse: type === "array" ? parseNumbers : parseNumber,
  });
}

/** @param {Json} spec @param {Json} openapi */
export function advancedOptions(spec, openapi) {
  /** @type {Json} */
  const { properties } = Object.values(openapi.components.schemas).find(
    (schema) => schema.properties?.train && schema.properties.kind.enum.includes(spec.kind),
  );
  const groups = div("stack");

  /** @param {string} path */
  function onChoice(path) {
    if (!RESETS[path]) return;
    resetAround(spec, path);
    draw();
    /** @type {HTMLElement} */ (groups.querySelector(`[name="${path}"]`)).focus();
  }

  function draw() {
    const sections = Object.entries(GROUPS).map(([group, title]) => {
      const options = Object.entries(properties[group]?.properties ?? {}).filter(
        ([key]) => !ELSEWHERE.includes(`${group}.${key}`),
      );
      const fields = options.map(([key, schema]) => optionField(spec, `${group}.${key}`, schema, onChoice));
      if (group === "train") fields.push(optionField(spec, "seed", properties.seed, onChoice));
      return (
        fields.some(Boolean) &&
        fieldGroup(
          title,
          fields.filter((field) => field !== null),
        )
      );
    });
    fill(groups, sections);
  }

  draw();
  const summary = h(
    "summary",
    {},
    h("h2", {}, "More options"),
    h("span", { class: "help" }, "The defaults need no tuning."),
  );
  return h("details", { class: "card" }, summary, groups);
}
