// What a chart shows beneath its series: bands, marks along the axis, and a stretch not to be trusted.
import { colour } from "../base/theme.js";

/** @import { Graph } from "./library.js" */
/** @typedef {{label: string, colour: string, x: number[], lower: (number | null)[], upper: (number | null)[]}} Band */
/**
 * @typedef {object} Underlay
 * @property {Band[]} [bands]
 * @property {{label: string, colour: string, x: number[]}} [rug]
 * @property {{label: string, colour: string, from: number}} [doubt]
 */

const NORMAL_95 = 1.96;
const RUG_HEIGHT = 6;
const RUG_SPACING = 4; // dense points are drawn no closer

/** From standard errors. @param {number[]} x @param {(number | null)[]} values @param {(number | null)[]} errors @param {string} colourName @returns {Band} */
export function errorBand(x, values, errors, colourName) {
  const edge = (/** @type {number} */ side) =>
    values.map((value, index) => (value === null || errors[index] === null ? null : value + side * errors[index]));
  return { label: "95% band", colour: colourName, x, lower: edge(-NORMAL_95), upper: edge(NORMAL_95) };
}

/** The legend's entries for it. @param {Underlay} underlay */
export function underlayKeys({ bands: [band] = [], rug, doubt }) {
  return [
    band && { ...band, style: /** @type {const} */ ("band") },
    rug && { ...rug, style: /** @type {const} */ ("rug") },
    doubt && { ...doubt, style: /** @type {const} */ ("band") },
  ].filter((key) => key !== undefined);
}

/** @param {Underlay} underlay @param {CanvasRenderingContext2D} pen @param {Readonly<Graph>} graph */
export function drawUnderlay({ bands = [], rug, doubt }, pen, graph) {
  const area = graph.getArea();
  // toDomXCoord knows no logarithmic axis.
  const across = (/** @type {number} */ x) => area.x + area.w * (graph.toPercentXCoord(x) ?? 0);
  // On a logarithmic axis, a band may reach below zero.
  const up = (/** @type {number} */ y) => graph.toDomYCoord(Math.max(y, graph.yAxisRange()[0])) ?? 0;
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
  for (const band of bands) {
    const edge = (/** @type {(number | null)[]} */ values) =>
      values.flatMap((value, index) => (value === null ? [] : [[across(band.x[index]), up(value)]]));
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
