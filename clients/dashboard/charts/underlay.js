// What a chart shows beneath its series: a band, marks along the axis, and a stretch not to be trusted.
import { colour } from "../base/theme.js";

/** @import { Graph } from "./library.js" */
/**
 * @typedef {object} Underlay
 * @property {{label: string, colour: string, x: number[], lower: (number | null)[], upper: (number | null)[]}} [band]
 * @property {{label: string, colour: string, x: number[]}} [rug]
 * @property {{label: string, colour: string, from: number}} [doubt]
 */

const RUG_HEIGHT = 6;
const RUG_SPACING = 4; // dense points are drawn no closer

/** The legend's entries for it. @param {Underlay} underlay */
export function underlayKeys({ band, rug, doubt }) {
  return [
    band && { ...band, style: /** @type {const} */ ("band") },
    rug && { ...rug, style: /** @type {const} */ ("rug") },
    doubt && { ...doubt, style: /** @type {const} */ ("band") },
  ].filter((key) => key !== undefined);
}

/** @param {Underlay} underlay @param {CanvasRenderingContext2D} pen @param {Readonly<Graph>} graph */
export function drawUnderlay({ band, rug, doubt }, pen, graph) {
  const area = graph.getArea();
  const across = (/** @type {number} */ x) => graph.toDomXCoord(x) ?? 0;
  pen.lineJoin = "round"; // for the series too, or sharp peaks would overshoot
  pen.save();
  pen.beginPath();
  pen.rect(area.x, area.y, area.w, area.h);
  pen.clip();
  if (doubt) {
    pen.globalAlpha = 0.12;
    pen.fillStyle = colour(doubt.colour);
    const left = Math.max(across(doubt.from), area.x);
    pen.fillRect(left, area.y, area.w, area.h);
  }
  if (band) {
    const edge = (/** @type {(number | null)[]} */ values) =>
      values.flatMap((value, index) =>
        value === null ? [] : [[across(band.x[index]), graph.toDomYCoord(value) ?? 0]],
      );
    pen.globalAlpha = 0.25;
    pen.fillStyle = colour(band.colour);
    pen.beginPath();
    for (const [x, y] of [...edge(band.upper), ...edge(band.lower).reverse()]) pen.lineTo(x, y);
    pen.fill();
  }
  if (rug) {
    pen.globalAlpha = 0.8;
    pen.fillStyle = colour(rug.colour);
    let last = -Infinity;
    for (const x of rug.x.map((each) => Math.round(across(each)))) {
      if (x >= last + RUG_SPACING) pen.fillRect((last = x), area.y + area.h - RUG_HEIGHT, 1, RUG_HEIGHT);
    }
  }
  pen.restore();
}
