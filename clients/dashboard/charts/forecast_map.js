// One forecast, up to a moment, against what happened.
import { colour, seriesColour } from "../base/theme.js";
import { strokeLine } from "./plane.js";
import { extent, padded } from "./ticks.js";

/** @import { Series } from "./picture.js" */
/** @import { Point, Scene, Surface } from "./plane.js" */
/** @import { Range } from "./ticks.js" */
/** @typedef {{time: number, point: Point}[]} Path */
/** @typedef {{observed: Path, actual: Path, forecast: Path, samples: Path[]}} Paths one object's */

export const PATH_KEYS = /** @type {const} */ ({
  observed: { label: "Observed", colour: "axis", style: "line" },
  actual: { label: "What happened", colour: seriesColour(1), style: "ring" },
  samples: { label: "Sampled futures", colour: seriesColour(0), style: "faint" },
  forecast: { label: "Forecast", colour: seriesColour(0), style: "dots" },
});

const SHAPE = 1.5; // width over height
const CROWD = 60;
const MOST_CURVES = 8;
// A good forecast runs inside the broad, pale true path.
const STROKES = {
  observed: { width: 1.5, opacity: 1, mark: 3.5 },
  actual: { width: 6, opacity: 0.4, mark: 6 },
  samples: { width: 1, opacity: 0.25, mark: 0 },
  forecast: { width: 1.5, opacity: 1, mark: 3.5 },
};
const ROLES = /** @type {(keyof Paths)[]} */ (Object.keys(PATH_KEYS));

/** @param {Paths} paths @param {keyof Paths} role */
function pathsIn(paths, role) {
  return role === "samples" ? paths.samples : [paths[role]];
}

/** @param {Surface} surface @param {Path} path @param {number} now @param {keyof Paths} role @param {number} size */
function drawPath({ pen, place }, path, now, role, size) {
  const past = path.filter(({ time }) => time <= now);
  const points = past.map(({ point }) => place(point));
  pen.strokeStyle = pen.fillStyle = colour(PATH_KEYS[role].colour);
  pen.lineWidth = size * STROKES[role].width;
  pen.globalAlpha = STROKES[role].opacity;
  strokeLine(pen, points);
  pen.globalAlpha = 1;
  if (past.at(-1)?.time !== now) return;
  pen.beginPath();
  pen.arc(...points[points.length - 1], size * STROKES[role].mark, 0, 2 * Math.PI);
  pen.lineWidth = size * 1.5;
  if (role === "actual") pen.stroke();
  else pen.fill();
}

/** The same shape for every window, so that the page holds still. @param {Paths[]} objects @returns {Range[]} */
function frameOf(objects) {
  const points = objects
    .flatMap(({ observed, actual, samples }) => [...observed, ...actual, ...samples.flat()])
    .map(({ point }) => point);
  const [across, up] = [0, 1].map((axis) => padded(extent([points.map((point) => point[axis])]), 0.08));
  const height = Math.max(up[1] - up[0], (across[1] - across[0]) / SHAPE);
  /** @param {Range} range @param {number} length @returns {Range} */
  const centred = ([low, high], length) => [(low + high - length) / 2, (low + high + length) / 2];
  return [centred(across, SHAPE * height), centred(up, height)];
}

/** @param {Paths[]} objects @param {number} now @param {string[]} labels @returns {Scene} */
export function forecastScene(objects, now, [xLabel, yLabel]) {
  const [xRange, yRange] = frameOf(objects);
  const size = objects.length > CROWD ? 0.55 : 1;
  return {
    description: "Forecast paths beside the true ones",
    xRange,
    yRange,
    xLabel,
    yLabel,
    draw: (surface) =>
      ROLES.forEach((role) =>
        objects.flatMap((paths) => pathsIn(paths, role)).forEach((path) => drawPath(surface, path, now, role, size)),
      ),
  };
}

/** In one dimension, positions are drawn against time. @param {Paths[]} objects @returns {Series[]} */
export function forecastSeries(objects) {
  return ROLES.flatMap((role) =>
    objects
      .slice(0, MOST_CURVES)
      .flatMap((paths) => pathsIn(paths, role))
      .map((path) => ({
        ...PATH_KEYS[role],
        style: role === "samples" ? "faint" : "line",
        x: path.map(({ time }) => time),
        y: path.map(({ point }) => point[0]),
      })),
  );
}
