// A magnitude as colour, and the bar that explains it.
import { h } from "../base/dom.js";
import { colour } from "../base/theme.js";
import { writeUpright } from "./plane.js";
import { labelWidth, linearTicks, logTicks } from "./ticks.js";

/** @import { Surface } from "./plane.js" */
/** @import { Range } from "./ticks.js" */
/** @typedef {{range: Range, log: boolean}} HeatScale */

const STOPS = ["heat-0", "heat-1", "heat-2", "heat-3", "heat-4"];
const LEVELS = 256;
const CONTOURS = 12;
const LOG_FROM_RATIO = 15;
const MOST_DECADES = 3;
const BAR = { gap: 12, width: 11, tickSpacing: 55, tick: 5, title: 20, mostTicks: 8 };

/**
 * Leaves out the few largest, which lie at sources, and turns logarithmic when the rest still spread widely.
 * @param {number[]} magnitudes
 * @returns {HeatScale}
 */
export function heatScale(magnitudes) {
  const sorted = Float64Array.from(magnitudes.filter(Number.isFinite)).sort();
  const quantile = (/** @type {number} */ share) => sorted[Math.floor(share * sorted.length)];
  const [low, lowerQuarter, high] = [0.03, 0.25, 0.985].map(quantile);
  if (lowerQuarter > 0 && high > LOG_FROM_RATIO * lowerQuarter)
    return { range: [Math.max(low, high / 10 ** MOST_DECADES), high], log: true };
  // An even field sits in the middle of the scale, where departures from it show.
  return { range: [0, Math.max(high, 2 * lowerQuarter) || 1], log: false };
}

/** From 0 to 1. @param {HeatScale} scale @param {number} value */
export function shareOf({ range: [low, high], log }, value) {
  const share = log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
  return Math.min(Math.max(share, 0), 1);
}

/** @param {CanvasRenderingContext2D} pen @param {number} bottom */
function gradient(pen, bottom) {
  const ramp = pen.createLinearGradient(0, bottom, 0, 0);
  STOPS.forEach((name, index) => ramp.addColorStop(index / (STOPS.length - 1), colour(name)));
  return ramp;
}

/** @param {number} width @param {number} height */
function scratchPen(width, height) {
  return /** @type {CanvasRenderingContext2D} */ (h("canvas", { width, height }).getContext("2d"));
}

/** A pixel for each level, from the lowest. */
function palette() {
  const pen = scratchPen(1, LEVELS);
  pen.fillStyle = gradient(pen, LEVELS);
  pen.fillRect(0, 0, 1, LEVELS);
  return new Uint32Array(pen.getImageData(0, 0, 1, LEVELS).data.buffer).reverse();
}

/** @param {Surface} surface @param {HeatScale} scale @param {(x: number, y: number) => number} valueAt NaN is blank */
export function drawHeat({ pen, width, height }, scale, valueAt) {
  const colours = palette();
  const scratch = scratchPen(width, height);
  const image = scratch.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const value = valueAt(x + 0.5, y + 0.5);
      if (!Number.isNaN(value)) pixels[y * width + x] = colours[Math.round((LEVELS - 1) * shareOf(scale, value))];
    }
  }
  scratch.putImageData(image, 0, 0);
  pen.drawImage(scratch.canvas, 0, 0);
}

/**
 * Lines of equal value, at even steps: the pixels where one step meets the next.
 * @param {Surface} surface
 * @param {HeatScale} scale
 * @param {(x: number, y: number) => number} valueAt
 */
export function drawContours({ pen, width, height }, scale, valueAt) {
  const step = (/** @type {number} */ x, /** @type {number} */ y) =>
    Math.floor(CONTOURS * shareOf(scale, valueAt(x + 0.5, y + 0.5)));
  pen.globalAlpha = 0.5;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const own = step(x, y);
      if (Math.abs(own - step(x + 1, y)) + Math.abs(own - step(x, y + 1)) > 0) pen.fillRect(x, y, 1, 1);
    }
  }
  pen.globalAlpha = 1;
}

/** As wide as its labels need. @param {HeatScale} scale @param {string} label */
export function colourBar(scale, label) {
  const ticks = (/** @type {number} */ wanted) => (scale.log ? logTicks : linearTicks)(scale.range, wanted);
  const labelsFrom = BAR.gap + BAR.width + BAR.tick;
  const titleFrom = labelsFrom + labelWidth([...ticks(2), ...ticks(BAR.mostTicks)]);
  /** @param {Surface} surface */
  function draw({ pen, width, height }) {
    pen.fillStyle = gradient(pen, height);
    pen.fillRect(width + BAR.gap, 0, BAR.width, height);
    pen.fillStyle = colour("muted");
    pen.textAlign = "left";
    for (const tick of ticks(Math.min(height / BAR.tickSpacing, BAR.mostTicks))) {
      const y = Math.round(height * (1 - shareOf(scale, tick.v)));
      pen.fillRect(width + BAR.gap + BAR.width, Math.min(y, height - 1), 3, 1);
      pen.fillText(tick.label, width + labelsFrom, y);
    }
    writeUpright(pen, label, [width + titleFrom + BAR.title / 2, height / 2]);
  }
  return { width: titleFrom + BAR.title, draw };
}
