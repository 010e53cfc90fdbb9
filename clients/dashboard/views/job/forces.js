// What an Aether job found, and how well it knows it.
import { div } from "../../base/dom.js";
import { estimate, percent, withUnit } from "../../base/format.js";
import { card, facts } from "../../ui/parts.js";
import { typeset } from "../../ui/typeset.js";
import { rateUnit } from "./units.js";

/** @import { Json } from "../../base/json.js" */

/** @type {Record<string, string>} */
const MOTIONS = { inertial: "With inertia", overdamped: "Overdamped" };

/** Jobs of the published model, and those stored by 0.1.0, have no error bars. @param {Json} result */
export function forcesCard({ uncertainty, dynamics, noise, terms, data, field_error, velocity_dependence }) {
  const error = (/** @type {string} */ part) =>
    uncertainty && (uncertainty[part] === null ? "none found" : `± ${percent(uncertainty[part])}`);
  const size = (/** @type {Json | undefined} */ found) => found && estimate(found.value, found.stderr);
  const rows = facts([
    ["Field", error("field")],
    ["Pair law", error("interaction")],
    ["Field's true error (median)", field_error != null && percent(field_error)],
    [
      "Field's dependence on velocity",
      velocity_dependence != null && dynamics !== "overdamped" && percent(velocity_dependence),
    ],
    ["Motion", MOTIONS[dynamics]],
    ["Terms", terms],
    [withUnit("Tracker's noise", data.length_unit), size(noise?.tracker)],
    [withUnit("Diffusion", rateUnit(data, "²", dynamics === "inertial" ? "³" : "")), size(noise?.diffusion)],
    [
      "Periodic box",
      data.box?.some(Boolean) && data.box.map((/** @type {number | null} */ period) => period ?? "open").join(" × "),
    ],
  ]);
  const help = uncertainty && div("help", "A ± in percent is the estimated RMS error over the data.");
  return rows.childElementCount > 0 && card("Forces", null, rows, help);
}

/** @param {Json} spec */
export function formulasCard({ model: { formulas } }) {
  if (!formulas) return null;
  /** @type {string[]} */
  const lines = (formulas.field ?? []).map(
    (/** @type {string} */ text, /** @type {number} */ axis) => `F_${"xyz"[axis]} = ${text}`,
  );
  if (formulas.pair) lines.push(`F_pair = ${formulas.pair}`);
  return card(
    "Formulas",
    null,
    lines.map((line) => div("equation", typeset(line))),
  );
}
