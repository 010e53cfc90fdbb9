// A vector field over its magnitude and the tracks, blank where there was no data.
import { colour } from "../base/theme.js";
import { drawArrows, drawStreamlines } from "./flow.js";
import { drawColourBar, drawHeat, shareOf } from "./heat.js";
import { strokeLine } from "./plane.js";

/** @import { HeatScale } from "./heat.js" */
/** @import { Point, Scene, Surface } from "./plane.js" */
/** @typedef {(number[] | null)[]} Vectors */
/**
 * The reply to GET /jobs/{id}/field.
 * @typedef {object} FieldGrid
 * @property {"acceleration" | "latent"} units
 * @property {number[][]} positions row by row, from the lowest
 * @property {Vectors} field
 * @property {Vectors} [truth]
 * @property {number[]} support
 * @property {number} support_threshold
 * @property {{columns: number, rows: number, axes: [number, number]}} grid
 * @property {{axis: string, at: number, range: [number, number]}} [slice]
 * @property {string[]} axis_names
 * @property {Vectors} tracks a null ends each
 * @property {string | number} [class]
 * @property {(string | number)[]} classes
 * @property {number} [scene]
 * @property {number[]} scenes
 * @property {number[]} velocity
 * @property {number[][]} dominant_velocities
 * @property {boolean} velocity_matters
 */
/** @typedef {{scale: HeatScale, arrows: boolean, tracks: boolean}} Look */

/** @param {Vectors} vectors */
export function magnitudes(vectors) {
  return vectors.map((vector) => (vector ? Math.hypot(...vector) : NaN));
}

/**
 * Reads values on the grid at any pixel, bilinearly.
 * @param {FieldGrid["grid"]} grid
 * @param {Surface} surface
 * @param {number[]} values
 * @returns {(x: number, y: number) => number}
 */
function interpolator({ columns, rows }, { width, height }, values) {
  return (x, y) => {
    if (!(x >= 0 && x < width && y > 0 && y <= height)) return NaN;
    const across = (x / width) * (columns - 1);
    const up = (1 - y / height) * (rows - 1);
    const corner = Math.floor(up) * columns + Math.floor(across);
    const right = across % 1;
    const lower = values[corner] + right * (values[corner + 1] - values[corner]);
    const upper = values[corner + columns] + right * (values[corner + columns + 1] - values[corner + columns]);
    return lower + (up % 1) * (upper - lower);
  };
}

/** @param {Surface} surface @param {FieldGrid} reply */
function drawTracks({ pen, place }, { tracks, grid: { axes } }) {
  pen.strokeStyle = colour("track");
  /** @type {Point[]} */
  let track = [];
  for (const point of [...tracks, null]) {
    if (point) track.push(place([point[axes[0]], point[axes[1]]]));
    else {
      strokeLine(pen, track);
      track = [];
    }
  }
}

/** @param {Surface} surface @param {FieldGrid} reply @param {Vectors} vectors @param {Look} look */
function drawField(surface, reply, vectors, look) {
  const read = (/** @type {number[]} */ values) => interpolator(reply.grid, surface, values);
  const [supportAt, sizeAt] = [read(reply.support), read(magnitudes(vectors))];
  const [acrossAt, upAt] = reply.grid.axes.map((axis) => read(vectors.map((vector) => vector?.[axis] ?? NaN)));
  /** @param {Point} point @returns {Point | null} */
  const directionAt = (point) => {
    const [across, down] = [acrossAt(...point), -upAt(...point)];
    const length = Math.hypot(across, down);
    return supportAt(...point) >= reply.support_threshold && length > 0 ? [across / length, down / length] : null;
  };
  drawHeat(surface, look.scale, (x, y) => (supportAt(x, y) >= reply.support_threshold ? sizeAt(x, y) : NaN));
  if (look.tracks) drawTracks(surface, reply);
  surface.pen.strokeStyle = surface.pen.fillStyle = colour("flow");
  if (look.arrows) drawArrows(surface, directionAt, (point) => shareOf(look.scale, sizeAt(...point)));
  else drawStreamlines(surface, directionAt);
}

/**
 * @param {string} description
 * @param {FieldGrid} reply
 * @param {Vectors} vectors its field or its truth
 * @param {Look} look
 * @param {string} units
 * @returns {Scene}
 */
export function fieldScene(description, reply, vectors, look, units) {
  const [across, up] = reply.grid.axes;
  const [first, last] = [reply.positions[0], reply.positions[reply.positions.length - 1]];
  return {
    description,
    xRange: [first[across], last[across]],
    yRange: [first[up], last[up]],
    xLabel: reply.axis_names[across],
    yLabel: reply.axis_names[up],
    draw: (surface) => drawField(surface, reply, vectors, look),
    drawKey: (surface) => drawColourBar(surface, look.scale, units),
  };
}
