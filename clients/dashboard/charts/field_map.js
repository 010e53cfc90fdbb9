// A quantity on a grid as colour, under the tracks and its directions or contours. It is blank where it is not known.
import { colour } from "../base/theme.js";
import { drawArrows, drawStreamlines } from "./flow.js";
import { colourBar, drawContours, drawHeat, shareOf } from "./heat.js";
import { strokeLine } from "./plane.js";

/** @import { ForceUnits } from "../views/job/units.js" */
/** @import { HeatScale } from "./heat.js" */
/** @import { Point, Scene, Surface } from "./plane.js" */
/** @typedef {(number[] | null)[]} Vectors */
/**
 * The reply to GET /jobs/{id}/field.
 * @typedef {object} GridDetails
 * @property {number[][]} positions row by row, from the lowest
 * @property {Vectors} field
 * @property {Vectors} [stderr]
 * @property {(number | null)[]} [potential]
 * @property {number} [circulation]
 * @property {Vectors} [truth]
 * @property {number[]} support
 * @property {number} support_threshold
 * @property {{columns: number, rows: number, axes: [number, number]}} grid
 * @property {{axis: string, at: number, range: [number, number]}} [slice]
 * @property {string[]} axis_names
 * @property {Vectors} tracks a null ends each
 * @property {string | number} [class]
 * @property {(string | number)[]} classes
 * @property {string | number} [scene]
 * @property {(string | number)[]} scenes
 * @property {number} [time]
 * @property {[number, number]} [times]
 * @property {number[]} velocity
 * @property {number[][]} dominant_velocities
 * @property {boolean} velocity_matters
 * @typedef {ForceUnits & GridDetails} FieldGrid
 */
/** @typedef {{values: number[], scale: HeatScale, label: string, vectors?: Vectors, contours?: boolean}} Layer */
/** @typedef {{style: string, tracks: boolean}} Look */

const TRACK_COVER = 0.2; // of the map's pixels, before the tracks fade
const PALEST_TRACK = 0.25;

/** @param {Vectors} vectors */
export function magnitudes(vectors) {
  return vectors.map((vector) => (vector ? Math.hypot(...vector) : NaN));
}

/**
 * Reads values on the grid at any pixel, bilinearly.
 * @param {{columns: number, rows: number}} grid
 * @param {Surface} surface
 * @param {number[]} values
 * @returns {(x: number, y: number) => number}
 */
export function interpolator({ columns, rows }, { width, height }, values) {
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

/** A tangle is drawn paler, so that the map shows through. @param {Surface} surface @param {FieldGrid} reply */
function drawTracks({ pen, place, width, height }, { tracks, grid: { axes } }) {
  /** @type {Point[][]} */
  const lines = [[]];
  let length = 0;
  for (const position of tracks) {
    if (!position) {
      lines.push([]);
      continue;
    }
    const [line, point] = [lines[lines.length - 1], place([position[axes[0]], position[axes[1]]])];
    const [x, y] = line.at(-1) ?? point;
    length += Math.hypot(point[0] - x, point[1] - y);
    line.push(point);
  }
  pen.strokeStyle = colour("track");
  pen.globalAlpha = Math.min(Math.max((TRACK_COVER * width * height) / length, PALEST_TRACK), 1);
  for (const line of lines) strokeLine(pen, line);
  pen.globalAlpha = 1;
}

/** @param {Surface} surface @param {FieldGrid} reply @param {Layer} layer @param {Look} look */
function drawLayer(surface, reply, { values, scale, vectors, contours }, look) {
  const read = (/** @type {number[]} */ onGrid) => interpolator(reply.grid, surface, onGrid);
  const [supportAt, sizeAt] = [read(reply.support), read(values)];
  /** @param {number} x @param {number} y */
  const shownAt = (x, y) => (supportAt(x, y) >= reply.support_threshold ? sizeAt(x, y) : NaN);
  drawHeat(surface, scale, shownAt);
  if (look.tracks) drawTracks(surface, reply);
  surface.pen.strokeStyle = surface.pen.fillStyle = colour("flow");
  if (contours) drawContours(surface, scale, shownAt);
  if (!vectors) return;
  const [acrossAt, upAt] = reply.grid.axes.map((axis) => read(vectors.map((vector) => vector?.[axis] ?? NaN)));
  /** @param {Point} point @returns {Point | null} */
  const directionAt = (point) => {
    const [across, down] = [acrossAt(...point), -upAt(...point)];
    const length = Math.hypot(across, down);
    return supportAt(...point) >= reply.support_threshold && length > 0 ? [across / length, down / length] : null;
  };
  if (look.style === "arrows") drawArrows(surface, directionAt, (point) => shareOf(scale, sizeAt(...point)));
  else drawStreamlines(surface, directionAt);
}

/** @param {string} description @param {FieldGrid} reply @param {Layer} layer @param {Look} look @returns {Scene} */
export function fieldScene(description, reply, layer, look) {
  const [across, up] = reply.grid.axes;
  const [first, last] = [reply.positions[0], reply.positions[reply.positions.length - 1]];
  return {
    description,
    xRange: [first[across], last[across]],
    yRange: [first[up], last[up]],
    xLabel: reply.axis_names[across],
    yLabel: reply.axis_names[up],
    draw: (surface) => drawLayer(surface, reply, layer, look),
    key: colourBar(layer.scale, layer.label),
  };
}
