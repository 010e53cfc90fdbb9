// Choosing what the field is drawn for: a class, a scene, a velocity, a time and, in 3-D, a slice. Each picker shows
// what the last reply was for.
import { fill, h } from "../../base/dom.js";
import { resolved } from "../../base/format.js";
import { options, picker, select } from "../../ui/controls.js";
import { player } from "../../ui/player.js";
import { timeCaptions } from "./units.js";

/** @import { Query } from "../../base/route.js" */
/** @import { FieldGrid } from "../../charts/field_map.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @typedef {(choices: Query) => unknown} Choose */
/** @typedef {{element: HTMLElement, update: (reply: FieldGrid) => void}} Picker */

export const AXES = ["x", "y", "z"];

const SLICE_STOPS = 40;
const TIME_STOPS = 60;

/** As the query takes it. @param {number[]} velocity */
export function velocityText(velocity) {
  return velocity.map((part) => Number(part.toPrecision(3))).join(",");
}

/** @param {string} label @param {"class" | "scene"} name @param {"classes" | "scenes"} offers @param {Choose} choose @returns {Picker} */
function labelPicker(label, name, offers, choose) {
  const list = select([], undefined, (value) => choose({ [name]: value, time: null }), { name });
  const element = picker(label, list);
  return {
    element,
    update(reply) {
      element.hidden = reply[offers].length < 2;
      if (list.length !== reply[offers].length) fill(list, options(reply[offers].map(String)));
      list.value = String(reply[name]);
    },
  };
}

/** @param {Choose} choose @returns {Picker} */
function velocityPicker(choose) {
  /** @returns {unknown} */
  const onchange = () =>
    choose({
      velocity: typed.value
        .trim()
        .split(/\s*[,\s]\s*/)
        .join(","),
    });
  const typed = h("input", { class: "vector", "aria-label": "Velocity components", onchange });
  const offered = select([], undefined, (velocity) => (velocity ? choose({ velocity }) : typed.select()));
  const element = picker("Velocity", offered, typed);
  return {
    element,
    update({ units, velocity, dominant_velocities }) {
      element.hidden = units === "velocity";
      /** @type {Choice[]} */
      const common = dominant_velocities.map((each, index) => [
        velocityText(each),
        ["Most common", "Second most common"][index],
      ]);
      /** @type {Choice[]} */
      const offers = [[velocityText(velocity.map(() => 0)), "At rest"], ...common, ["", "Other"]];
      const current = velocityText(velocity);
      fill(offered, options(offers, offers.some(([value]) => value === current) ? current : ""));
      typed.value = velocity.map((part) => Number(part.toPrecision(6))).join(", ");
    },
  };
}

/** @param {Choose} choose @returns {Picker} */
function slicePicker(choose) {
  const slider = h("input", { type: "range", "aria-label": "Position of the slice" });
  const place = h("output");
  slider.addEventListener("input", () => choose({ slice: slider.valueAsNumber }));
  const across = select([], undefined, (axis) => choose({ axis, slice: null }), { name: "axis" });
  const element = picker("Slice", across, slider, place);
  return {
    element,
    update({ slice, axis_names }) {
      element.hidden = !slice;
      if (!slice) return;
      const [low, high] = slice.range;
      fill(
        across,
        options(
          AXES.map((axis, index) => [axis, axis_names[index]]),
          slice.axis,
        ),
      );
      Object.assign(slider, { min: low, max: high, step: (high - low) / SLICE_STOPS });
      if (document.activeElement !== slider) slider.valueAsNumber = slice.at;
      place.value = `= ${resolved(slice.at, high - low)}`;
    },
  };
}

/** For a field that changes in time. @param {AbortSignal} signal @param {Choose} choose @returns {Picker} */
export function timePicker(signal, choose) {
  /** @type {number[]} */
  let stops = [];
  const slider = player(signal, "Time of the field", (index) => choose({ time: stops[index] }));
  return {
    element: slider.element,
    update(reply) {
      const { times: [first, last] = [0, 0], time = first } = reply;
      if (first === last) return;
      const even = Array.from({ length: TIME_STOPS }, (_, index) => first + (index * (last - first)) / TIME_STOPS);
      const index = Math.round((TIME_STOPS * (time - first)) / (last - first));
      stops = [...even, last].with(index, time);
      slider.setFrames(timeCaptions(stops, reply), index);
    },
  };
}

/** @param {Choose} choose */
export function fieldPickers(choose) {
  return [
    labelPicker("Class", "class", "classes", choose),
    labelPicker("Scene", "scene", "scenes", choose),
    velocityPicker(choose),
    slicePicker(choose),
  ];
}
