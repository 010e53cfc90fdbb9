// Which columns hold an Aether job's tracks.
import { div, fill } from "../../base/dom.js";
import { setAt } from "../../base/json.js";
import { button } from "../../ui/controls.js";
import { columnField, fieldGroup } from "./columns.js";
import { errorSite } from "./errors.js";
import { inputField, parseNumbers } from "./fields.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset, Selector } from "../../base/types.js" */
/** @import { Question } from "./question.js" */
/** @typedef {(Selector | null | undefined)[]} Vector a column for each axis */

const AXES = ["x", "y", "z"];
const GUESSED = ["time", "object", "position", "velocity", "class", "scene"];
const OPTIONAL = {
  class: "Class",
  scene: "Scene",
  heading: "Heading",
  response: "Response to the field",
  strength: "Strength as a source",
};

/** The server's guess. Velocities in another unit of time are left to the user. @param {Dataset} dataset @returns {Json} */
function guessedColumns({ guess }) {
  const roles = GUESSED.filter((role) => role !== "velocity" || (guess?.time_scale ?? 1) === 1);
  return Object.fromEntries(roles.map((role) => [role, guess?.columns[role]]));
}

/** A vector for each object in a row. @param {any} value @returns {Vector[]} */
function vectorsIn(value) {
  return structuredClone(Array.isArray(value?.[0]) ? value : [value ?? []]);
}

/** @param {Vector[]} vectors */
function withoutBlanks(vectors) {
  const given = vectors.map((vector) => vector.filter((part) => part != null)).filter((vector) => vector.length > 0);
  return given.length > 1 ? given : (given[0] ?? null);
}

/** @param {Json} spec */
function scaleFields(spec) {
  const parseBox = (/** @type {string} */ text) =>
    parseNumbers(text)?.map((period) => (period === "none" ? null : period));
  return [
    inputField(spec, "data.time_scale", "Seconds per unit of time", {
      placeholder: "1",
      help: "Such as 0.04 for frames at 25 a second.",
    }),
    inputField(spec, "data.box", "Periodic box", {
      parse: parseBox,
      placeholder: "automatic",
      help: "Such as 10, 10, none.",
    }),
  ];
}

/** @param {Question} question @param {Dataset} dataset */
export function trackColumns(question, dataset) {
  const { spec } = question;
  // A spec that names columns has chosen them all.
  const picks = (question.picks ??= spec.data.columns
    ? { ...Object.fromEntries(GUESSED.map((role) => [role, null])), ...spec.data.columns }
    : {});
  const columns = () => ({ ...guessedColumns(dataset), ...picks });
  const write = () =>
    setAt(spec, "data.columns", Object.fromEntries(Object.entries(columns()).filter(([, value]) => value != null)));
  const isDoubtful = (/** @type {string} */ role) => !(role in picks) && dataset.guess?.unsure.includes(role);

  /** @param {string} role @param {unknown} value */
  function pick(role, value) {
    picks[role] = value ?? null;
    write();
  }

  /** @param {string} role @param {string} label @param {string} none */
  function single(role, label, none) {
    if (Array.isArray(columns()[role])) return div("all", vectorFields(role, `${label} `, none));
    const field = { path: `data.columns.${role}`, label, none, doubtful: isDoubtful(role) };
    return columnField(dataset, field, columns()[role], (column) => pick(role, column));
  }

  /** @param {string} role @param {string} prefix @param {string} none */
  function vectorFields(role, prefix, none) {
    const vectors = vectorsIn(columns()[role]);
    const element = div("fields");
    /** @param {Vector} vector @param {number} object */
    const fieldsOf = (vector, object) =>
      AXES.map((name, axis) => {
        const wide = vectors.length > 1;
        const field = {
          path: `data.columns.${role}${wide ? `.${object}` : ""}.${axis}`,
          label: prefix + name + (wide ? ` of object ${object + 1}` : ""),
          none: axis === 0 || role !== "position" ? none : "None",
          doubtful: isDoubtful(role) && (axis === 0 || vector[axis] != null),
        };
        return columnField(dataset, field, vector[axis], (column) => {
          vector[axis] = column;
          pick(role, withoutBlanks(vectors));
        });
      });
    const draw = () => fill(element, vectors.flatMap(fieldsOf));
    draw();
    const another = button("Add an object that has columns of its own", () => vectors.push([]) && draw(), {
      icon: "plus",
      look: "quiet",
    });
    return errorSite(`data.columns.${role}`, element, role === "position" && another);
  }

  write();
  return errorSite(
    "data.columns",
    fieldGroup("Columns", [
      single("time", "Time or frame", "None: a row is a frame"),
      single("object", "Object or track", "None: one track"),
      div("all", vectorFields("position", "", "Choose…")),
      ...scaleFields(spec),
    ]),
    fieldGroup("Optional columns", [
      div("all", vectorFields("velocity", "Velocity ", "Not measured")),
      ...Object.entries(OPTIONAL).map(([role, label]) => single(role, label, "None")),
    ]),
  );
}
