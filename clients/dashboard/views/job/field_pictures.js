// An Aether job's field, its error or its potential: as maps beside the truth or, in one dimension, as a curve.
import { div, fill, h } from "../../base/dom.js";
import { percent } from "../../base/format.js";
import { seriesColour } from "../../base/theme.js";
import { Chart } from "../../charts/chart.js";
import { fieldScene, magnitudes } from "../../charts/field_map.js";
import { heatScale } from "../../charts/heat.js";
import { Plane } from "../../charts/plane.js";
import { extent } from "../../charts/ticks.js";
import { errorBand } from "../../charts/underlay.js";
import { forceName, inForceUnits } from "./units.js";

/** @import { Query } from "../../base/route.js" */
/** @import { FieldGrid, Layer, Vectors } from "../../charts/field_map.js" */
/** @import { Series } from "../../charts/picture.js" */
/** @typedef {{map: string, style: string, tracks: boolean}} Look */

const TALLEST = 470;
const NOTABLE_CIRCULATION = 0.005;

/** Null where the map is blank. @template Value @param {FieldGrid} reply @param {Value[]} values */
function supported({ support, support_threshold }, values) {
  return values.map((value, index) => (support[index] >= support_threshold ? value : null));
}

/** @param {FieldGrid} reply @param {Vectors} vectors @param {string} label @param {Vectors} scaledLike @returns {Layer} */
function vectorLayer(reply, vectors, label, scaledLike = vectors) {
  return { values: magnitudes(vectors), scale: heatScale(magnitudes(supported(reply, scaledLike))), label, vectors };
}

/** @param {FieldGrid} reply @param {string} map @returns {Layer} */
function learnedLayer(reply, map) {
  const { field, truth, stderr, potential, units } = reply;
  if (map === "error" && stderr)
    return { ...vectorLayer(reply, stderr, inForceUnits("standard error", reply)), vectors: undefined };
  if (map === "potential" && potential) {
    const scale = {
      range: /** @type {[number, number]} */ ([0, Math.max(extent([potential])[1], 0) || 1]),
      log: false,
    };
    return {
      values: potential.map((value) => value ?? NaN),
      scale,
      label: inForceUnits("potential", reply, "²"),
      contours: true,
    };
  }
  // The two maps share a scale when they share their units.
  return vectorLayer(
    reply,
    field,
    inForceUnits(`|${forceName(reply)}|`, reply),
    (units !== "latent" && truth) || field,
  );
}

/** @param {FieldGrid} reply @param {Look} look */
function caption({ units, grid, slice, velocity_matters, circulation = 0, stderr }, { map, tracks }) {
  const flat = grid.rows > 1;
  return [
    units === "velocity" &&
      "The motion is overdamped, so this field is a drift: the mean velocity of an object at each place.",
    flat && map === "field" && "Colour is the field's magnitude.",
    map === "error" && "This is one standard error of the field.",
    map === "potential" && "The field is minus the slope of this potential.",
    map === "potential" &&
      flat &&
      circulation >= NOTABLE_CIRCULATION &&
      `It leaves out the part that circulates, ${percent(circulation)} of the field.`,
    stderr ? "It is blank where the data do not fix the field." : "It is blank where too little data lay near.",
    flat && tracks && "Orange lines are some of the tracks.",
    slice && map === "field" && "Directions are those within the slice.",
    velocity_matters && "This field depends on velocity, so each map holds for one velocity only.",
    units === "latent" && "This model's field is latent: it may be turned, flipped or scaled, and is not a force.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {FieldGrid} reply @param {string} map */
function curvePicture(reply, map) {
  const x = reply.positions.map(([place]) => place);
  const scalars = (/** @type {Vectors} */ vectors) => supported(reply, vectors).map((vector) => vector?.[0] ?? null);
  const [field, errors, colour] = [scalars(reply.field), reply.stderr && scalars(reply.stderr), seriesColour(0)];
  const xLabel = reply.axis_names[0];
  if (map !== "field") {
    const y = (map === "error" ? errors : reply.potential) ?? [];
    return { xLabel, yLabel: learnedLayer(reply, map).label, series: [{ label: map, colour, x, y }] };
  }
  /** @type {Series[]} */
  const truth = reply.truth ? [{ label: "True", colour: "ink", style: "dashed", x, y: scalars(reply.truth) }] : [];
  const series = [{ label: "Learned", colour, x, y: field }, ...truth];
  return {
    xLabel,
    yLabel: inForceUnits(forceName(reply), reply),
    series,
    bands: errors && [errorBand(x, field, errors, colour)],
  };
}

/** @param {AbortSignal} signal */
export function fieldPictures(signal) {
  const [found, truth] = ["Learned", "True"].map((title) => {
    const plane = new Plane(signal, TALLEST);
    return { plane, element: h("figure", {}, h("h3", {}, title), plane.element) };
  });
  const curve = new Chart(signal, { class: "filling" });
  const [maps, note] = [div("maps", found.element, truth.element), div("help")];
  /** What a figure needs, to look the same. @type {() => Query} */
  let view = () => ({});

  /** @param {FieldGrid} reply @param {Look} look */
  function showMaps(reply, look) {
    const layer = learnedLayer(reply, look.map);
    found.plane.show(fieldScene(`Learned ${look.map}`, reply, layer, look));
    truth.element.hidden = !reply.truth || look.map !== "field";
    const trueLabel = inForceUnits("|acceleration|", { ...reply, units: "acceleration" });
    if (reply.truth)
      truth.plane.show(fieldScene("True field", reply, vectorLayer(reply, reply.truth, trueLabel), look));
    view = () => ({ color_scale: layer.scale.log ? "log" : "linear", color_range: layer.scale.range.join(",") });
  }

  /** @param {FieldGrid} reply @param {Look} look */
  function show(reply, look) {
    maps.hidden = reply.grid.rows === 1;
    curve.element.hidden = !maps.hidden;
    if (maps.hidden) {
      curve.show(curvePicture(reply, look.map));
      view = () => ({ view: curve.zoom?.x.join(",") });
    } else showMaps(reply, look);
    fill(note, caption(reply, look));
  }

  return { element: div("stack", maps, curve.element, note), show, view: () => view() };
}
