// The card with an Aether job's field and its pickers.
import { div, fill } from "../../base/dom.js";
import { words } from "../../base/format.js";
import { currentQuery, remember } from "../../base/route.js";
import { segments, toggle } from "../../ui/controls.js";
import { card } from "../../ui/parts.js";
import { fieldPickers, timePicker, velocityText } from "./field_pickers.js";
import { fieldPictures } from "./field_pictures.js";
import { chosen, getChosen, modelView } from "./model_view.js";
import { stepOf } from "./snapshots.js";

/** @import { Query } from "../../base/route.js" */
/** @import { Job } from "../../base/types.js" */
/** @import { FieldGrid } from "../../charts/field_map.js" */
/** @import { Choice } from "../../ui/controls.js" */
/** @import { Look } from "./field_pictures.js" */
/** @import { Download, Panel } from "./model_view.js" */

const RESOLUTION = 96;
const CHOICES = ["class", "scene", "velocity", "axis", "slice", "time"];
/** @type {Choice[]} */
const STYLES = [
  ["lines", "Streamlines"],
  ["arrows", "Arrows"],
];

/** @param {FieldGrid | undefined} reply */
function mapsOn(reply) {
  return ["field", reply?.stderr && "error", reply?.potential && "potential"].filter((map) => map != null);
}

/** @param {FieldGrid | undefined} reply @returns {Look} */
function lookOf(reply) {
  const { map = "", style, tracks } = currentQuery();
  return {
    map: mapsOn(reply).includes(map) ? map : "field",
    style: style === "arrows" ? style : "lines",
    tracks: tracks !== "0",
  };
}

/** @param {FieldGrid} reply @param {(choices: Query) => void} restyle */
function lookButtons(reply, restyle) {
  const [look, maps, flat] = [lookOf(reply), mapsOn(reply), reply.grid.rows > 1];
  return [
    maps.length > 1 &&
      segments(
        "Map",
        maps.map((map) => [map, words(map)]),
        look.map,
        (map) => restyle({ map }),
      ),
    flat && toggle("Tracks", look.tracks, (pressed) => restyle({ tracks: Number(pressed) })),
    flat && segments("Style", STYLES, look.style, (style) => restyle({ style })),
  ];
}

/** @param {Job} job @param {AbortSignal} pageSignal @param {HTMLElement} slider @returns {Panel} */
export function fieldCard(job, pageSignal, slider) {
  const pictures = fieldPictures(pageSignal);
  const [pickers, clock, tools] = [fieldPickers(choose), timePicker(pageSignal, choose), div("row")];
  /** @type {FieldGrid | undefined} */
  let reply;
  let mapsShown = "";

  const content = div(
    "stack",
    div(
      "row toolbar",
      pickers.map(({ element }) => element),
    ),
    pictures.element,
    clock.element,
  );
  const view = modelView(pageSignal, content, async (signal, model) => {
    /** @returns {Promise<FieldGrid>} */
    const fetchGrid = () =>
      getChosen(`jobs/${job.id}/field`, signal, { step: stepOf(model), resolution: RESOLUTION }, CHOICES);
    let grid = await fetchGrid();
    if (
      grid.velocity_matters &&
      grid.dominant_velocities.length > 0 &&
      !currentQuery().velocity &&
      !grid.velocity.some(Boolean)
    ) {
      // The map at rest would mislead.
      remember({ velocity: velocityText(grid.dominant_velocities[0]) });
      grid = await fetchGrid();
    }
    for (const picker of [...pickers, clock]) picker.update(grid);
    if (mapsShown !== String(mapsOn(grid))) fill(tools, lookButtons(grid, restyle));
    [reply, mapsShown] = [grid, String(mapsOn(grid))];
    pictures.show(grid, lookOf(grid));
  });

  /** @param {Query} choices */
  function choose(choices) {
    remember(choices);
    return view.redraw();
  }

  /** @param {Query} choices */
  function restyle(choices) {
    remember(choices);
    if (reply) pictures.show(reply, lookOf(reply));
  }

  // The velocity is spelt out, or the figure would add maps at others.
  const query = () => ({
    velocity: reply?.velocity_matters ? reply.velocity.join(",") : null,
    ...chosen(CHOICES),
    resolution: RESOLUTION,
  });
  const about = () => ({ class: reply?.class, scene: reply?.scene, ...chosen(CHOICES) });
  const look = () => ({ ...lookOf(reply), tracks: Number(lookOf(reply).tracks), ...pictures.view() });
  /** @type {Download[]} */
  const downloads = [
    {
      label: "Figure (SVG)",
      path: "/plot.svg",
      name: "plot.svg",
      query: () => ({ ...query(), ...look() }),
      about: () => ({ ...about(), ...chosen(["map"]) }),
    },
    { label: "Field (CSV)", path: "/field", name: "field.csv", query: () => ({ ...query(), format: "csv" }), about },
  ];
  return { element: card("Field", tools, view.element, slider), downloads, show: view.show };
}
