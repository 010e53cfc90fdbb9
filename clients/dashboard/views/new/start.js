// Where a new job begins: a file, or a preset.
import { get } from "../../base/api.js";
import { div, h } from "../../base/dom.js";
import { plural, words } from "../../base/format.js";
import { address, go } from "../../base/route.js";
import { picker, select } from "../../ui/controls.js";
import { badge } from "../../ui/parts.js";
import { typeset } from "../../ui/typeset.js";
import { KIND_NAMES } from "../job/status.js";
import { titleOf } from "../owned.js";
import { dropZone } from "../upload.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset, Job } from "../../base/types.js" */

const MOST_EQUATIONS = 2;
const KIND_PURPOSES = {
  pinn: "Solve differential equations, or fit their constants to measurements.",
  aether: "Learn a force field and forecasts from the tracks of moving objects.",
};

/** What sets a preset apart. @param {Json} spec */
function trait({ unknowns = [], equations = [], runs, inputs, functions, train = {}, model = {} }) {
  const text = [
    equations.join().includes("?") && "Finds the law",
    functions && "Learns a function",
    inputs && "Recorded input",
    runs && "Several runs",
    Object.keys(unknowns).length > 0 && "Fits constants",
    train.method === "adam" && (train.physics_weight === 0 ? "Data alone" : "Classic recipe"),
    model.architecture === "paper" && "Published model",
    model.field === "dynamic" && "A field for each scene",
  ].find(Boolean);
  return text && badge("plain", text);
}

/** @param {Json} data */
function describeSimulation({ simulate: { system, scenes } }) {
  return `${words(system)} system, ${scenes ? plural(scenes, "simulated scene") : "simulated"}`;
}

/** @param {[string, Json]} preset */
function presetCard([name, spec]) {
  const about = spec.equations
    ? spec.equations.slice(0, MOST_EQUATIONS).map((/** @type {string} */ text) => div("equation", typeset(text)))
    : div("help", describeSimulation(spec.data));
  return h(
    "a",
    { class: "card preset", href: address("new", { preset: name }) },
    div("row spread", h("strong", {}, name), trait(spec)),
    about,
    spec.equations?.length > MOST_EQUATIONS && div("help", `and ${spec.equations.length - MOST_EQUATIONS} more`),
  );
}

/** @param {AbortSignal} signal */
export async function startChoices(signal) {
  /** @type {[Record<string, Json>, {items: Dataset[]}]} */
  const [presets, datasets] = await Promise.all([get("presets", signal), get("datasets", signal, { limit: 100 })]);
  const earlier = datasets.items.map(
    (dataset) => /** @type {[string, string]} */ ([String(dataset.id), titleOf("dataset", dataset)]),
  );
  const reuse = select([["", "Choose…"], ...earlier], "", (dataset) => go("new", { dataset }));
  const inOrder = Object.entries(presets).sort(([a], [b]) => a.localeCompare(b));
  const sections = /** @type {Job["kind"][]} */ (Object.keys(KIND_NAMES)).flatMap((kind) => [
    div("section-heading", h("h2", {}, `${KIND_NAMES[kind]} presets`), div("help", KIND_PURPOSES[kind])),
    div("presets", inOrder.filter(([, spec]) => spec.kind === kind).map(presetCard)),
  ]);
  return [
    div(
      "large",
      dropZone(signal, "Drop a file here, or choose one", (files) =>
        go("new", { dataset: files.map(({ id }) => id).join(",") }),
      ),
    ),
    earlier.length > 0 && picker("Or use an earlier upload", reuse),
    ...sections,
  ];
}
