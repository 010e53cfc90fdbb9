// Choosing what the field is drawn for: a class, a scene, a velocity and, in 3-D, a slice.
import { h } from "../../base/dom.js";
import { number } from "../../base/format.js";
import { picker, select } from "../../ui/controls.js";

/** @import { Query } from "../../base/route.js" */
/** @import { FieldGrid } from "../../charts/field_map.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @typedef {(choices: Query) => void} Choose */

export const AXES = ["x", "y", "z"];

const SLICE_STOPS = 40;

/** As the query takes it. @param {number[]} velocity */
export function velocityText(velocity) {
  return velocity.map((part) => Number(part.toPrecision(3))).join(",");
}

/** @param {FieldGrid} reply @param {Choose} choose */
function velocityPicker({ velocity, dominant_velocities }, choose) {
  const spaced = (/** @type {string} */ text) => text.replaceAll(",", ", ");
  /** @type {Choice[]} */
  const offers = [
    [velocityText(velocity.map(() => 0)), "At rest"],
    ...dominant_velocities.map(
      (each, index) => /** @type {Choice} */ ([velocityText(each), ["Most common", "Second most common"][index]]),
    ),
    ["", "Other"],
  ];
  const current = velocityText(velocity);
  const typed = h("input", { class: "vector", value: spaced(current), "aria-label": "Velocity components" });
  const offered = select(offers, offers.some(([value]) => value === current) ? current : "", (value) => {
    if (!value) return typed.select();
    typed.value = spaced(value);
    choose({ velocity: value });
  });
  typed.addEventListener("change", () => {
    offered.value = "";
    choose({ velocity: typed.value.replaceAll(" ", "") });
  });
  return picker("Velocity", offered, typed);
}

/** @param {FieldGrid} reply @param {Choose} choose */
function slicePicker({ axis_names }, choose) {
  const slider = h("input", { type: "range", "aria-label": "Position of the slice" });
  const place = h("output");
  slider.addEventListener("input", () => choose({ slice: Number(slider.valueAsNumber.toPrecision(10)) }));
  /** @type {Choice[]} */
  const axes = AXES.map((axis, index) => [axis, axis_names[index]]);
  const across = select(axes, undefined, (axis) => choose({ axis, slice: null }));
  return {
    element: picker("Slice", across, slider, place),
    /** @param {NonNullable<FieldGrid["slice"]>} slice */
    update({ axis, at, range: [low, high] }) {
      across.value = axis;
      Object.assign(slider, { min: low, max: high, step: (high - low) / SLICE_STOPS });
      if (document.activeElement !== slider) slider.valueAsNumber = at;
      place.value = `= ${number(at, 3)}`;
    },
  };
}

/** @param {FieldGrid} first @param {Choose} choose */
export function fieldPickers(first, choose) {
  /** @param {string} label @param {"class" | "scene"} name @param {(string | number)[]} offers */
  const among = (label, name, offers) =>
    offers.length > 1 &&
    picker(
      label,
      select(offers.map(String), String(first[name]), (value) => choose({ [name]: value })),
    );
  const slice = first.slice && slicePicker(first, choose);
  return {
    elements: [
      among("Class", "class", first.classes),
      among("Scene", "scene", first.scenes),
      velocityPicker(first, choose),
      slice?.element,
    ],
    /** @param {FieldGrid} reply */
    update: (reply) => reply.slice && slice?.update(reply.slice),
  };
}
