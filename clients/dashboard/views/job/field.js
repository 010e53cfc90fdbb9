// An Aether job's field, beside the truth when that is known.
import { get } from "../../base/api.js";
import { div, fill, h } from "../../base/dom.js";
import { currentQuery, remember } from "../../base/route.js";
import { fieldScene, magnitudes } from "../../charts/field_map.js";
import { heatScale } from "../../charts/heat.js";
import { Plane } from "../../charts/plane.js";
import { segments, toggle } from "../../ui/controls.js";
import { card } from "../../ui/parts.js";
import { fieldPickers, velocityText } from "./field_pickers.js";
import { modelQuery, modelView, snapshotPlayer } from "./snapshots.js";

/** @import { Query } from "../../base/route.js" */
/** @import { Job } from "../../base/types.js" */
/** @import { FieldGrid, Vectors } from "../../charts/field_map.js" */
/** @import { Models } from "./snapshots.js" */

const RESOLUTION = 96;
const TALLEST = 470;

function showsTracks() {
  return currentQuery().tracks !== "0";
}

/** @param {FieldGrid} reply */
function caption({ units, slice, velocity_matters }) {
  return [
    "Colour is the field's magnitude, blank where too little data lay near.",
    showsTracks() && "Orange lines are some of the tracks.",
    slice && "Directions are those within the slice.",
    velocity_matters && "This field depends on velocity, so each map holds for one velocity only.",
    units === "latent" && "This model's field is latent: it may be turned, flipped or scaled, and is not a force.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {AbortSignal} signal */
function fieldMaps(signal) {
  const [found, truth] = ["Learned", "True"].map((title) => {
    const plane = new Plane(signal, TALLEST);
    return { plane, title, element: h("figure", {}, h("h3", {}, title), plane.element) };
  });
  const note = div("help");

  /** @param {FieldGrid} reply */
  function show(reply) {
    /** @param {Vectors} vectors */
    const scaleOf = (vectors) =>
      heatScale(magnitudes(vectors).filter((_, index) => reply.support[index] >= reply.support_threshold));
    /** @param {typeof found} map @param {Vectors} vectors @param {Vectors} scaledLike @param {string} units */
    const draw = ({ plane, title }, vectors, scaledLike, units) => {
      const look = { scale: scaleOf(scaledLike), arrows: currentQuery().style === "arrows", tracks: showsTracks() };
      plane.show(fieldScene(`${title} field`, reply, vectors, look, units));
    };
    truth.element.hidden = !reply.truth;
    const latent = reply.units === "latent";
    // The two maps share a scale when they share their units.
    draw(found, reply.field, (!latent && reply.truth) || reply.field, latent ? "|latent field|" : "|acceleration|");
    if (reply.truth) draw(truth, reply.truth, reply.truth, "|acceleration|");
    fill(note, caption(reply));
  }

  return { element: div("stack", div("maps", found.element, truth.element), note), show };
}

/** @param {Job} job @param {AbortSignal} pageSignal */
export function fieldCard(job, pageSignal) {
  const maps = fieldMaps(pageSignal);
  const toolbar = div("row toolbar");
  /** @type {ReturnType<fieldPickers> | undefined} */
  let pickers;
  /** @type {FieldGrid | undefined} */
  let reply;

  /** @param {AbortSignal} signal @returns {Promise<FieldGrid>} */
  const fetchGrid = (signal) =>
    get(`jobs/${job.id}/field`, signal, { ...modelQuery(true), step: snapshots.step(), resolution: RESOLUTION });
  const view = modelView(pageSignal, maps.element, async (signal) => {
    reply = await fetchGrid(signal);
    if (reply.velocity_matters && reply.dominant_velocities.length > 0 && !currentQuery().velocity) {
      // The map at rest would mislead.
      remember({ velocity: velocityText(reply.dominant_velocities[0]) });
      reply = await fetchGrid(signal);
      pickers = undefined;
    }
    if (!pickers) fill(toolbar, (pickers = fieldPickers(reply, choose)).elements);
    pickers.update(reply);
    maps.show(reply);
  });
  const snapshots = snapshotPlayer(pageSignal, view.redraw);

  /** @param {Query} choices */
  function choose(choices) {
    remember(choices);
    view.redraw();
  }

  /** @param {Query} choices */
  function restyle(choices) {
    remember(choices);
    if (reply) maps.show(reply);
  }

  const tools = [
    toggle("Tracks", showsTracks(), (pressed) => restyle({ tracks: Number(pressed) })),
    segments(
      "Style",
      [
        ["lines", "Streamlines"],
        ["arrows", "Arrows"],
      ],
      currentQuery().style ?? "lines",
      (style) => restyle({ style }),
    ),
  ];
  return {
    element: card("Field", tools, toolbar, view.element, snapshots.element),
    /** @param {Job} latest @param {Models} models */
    update(latest, models) {
      snapshots.update(latest, models);
      return view.update(latest, models);
    },
  };
}
