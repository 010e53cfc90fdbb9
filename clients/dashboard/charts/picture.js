// What a chart is asked to show, and how that becomes ranges and dygraphs' options.
import { colour } from "../base/theme.js";
import { firstFrom } from "./thin.js";
import { extent, labelWidth, linearTicks, logTicks, padded, ticksAcross } from "./ticks.js";

/** @import { Style } from "./legend.js" */
/** @import { Points } from "./thin.js" */
/** @import { Range, Tick } from "./ticks.js" */
/** @import { Underlay } from "./underlay.js" */
/** @typedef {Points & {label: string, colour: string, style?: Style}} Series */
/** @typedef {(low: number, high: number, pixels: number) => Tick[]} Ticker */
/**
 * @typedef {object} Axes
 * @property {string} xLabel
 * @property {string} [yLabel]
 * @property {Range} [yRange] by default what is in view
 * @property {boolean} [log] whether y is
 * @property {boolean} [logX]
 * @property {boolean} [wholeX] whether x counts something
 * @typedef {{series: Series[]} & Axes & Underlay} Picture
 */

const Y_TICK_SPACING = 40;
const LEAST_MARGIN = { left: 44, right: 18 };
const FEW_POINTS = 30;
const MANY_DOTS = 400;

/** @param {Series["y"][]} lists @param {boolean | undefined} log @param {number} margin @returns {Range} */
function rangeOf(lists, log, margin) {
  if (!log) return padded(extent(lists), margin);
  const [low, high] = padded(/** @type {Range} */ (extent(lists, 0).map(Math.log10)), margin);
  return [10 ** low, 10 ** high];
}

/** @param {Picture} picture */
export function wholeWidth({ series, logX }) {
  const ends = series.map(({ x }) => [x[0], x[x.length - 1]]);
  return rangeOf(ends, logX, 0.012);
}

/** A range of y that holds what is in view. @param {Picture} picture @param {Range} view @returns {Range} */
export function fittedHeight({ series, bands = [], log }, [from, to]) {
  const edges = bands.flatMap(({ x, lower, upper }) => [lower, upper].map((y) => ({ x, y })));
  const inView = [...series, ...edges].map(({ x, y }) =>
    y.slice(Math.max(firstFrom(x, from) - 1, 0), firstFrom(x, to) + 1),
  );
  return rangeOf(inView, log, 0.07);
}

/** Those that a legend lists: one for each label. @param {Picture} picture */
export function namedSeries({ series }) {
  return [...new Map(series.map((each) => [each.label, each])).values()];
}

/** The point nearest to x, if the series reaches there. @param {Series} series @param {number} x */
export function valueNear(series, x) {
  const after = firstFrom(series.x, x);
  if (series.x[after] === x) return series.y[after];
  if (after === 0 || after === series.x.length) return null;
  return series.y[x - series.x[after - 1] < series.x[after] - x ? after - 1 : after];
}

/** @type {import("dygraphs").dygraphs.Options["drawPointCallback"]} */
const drawRing = (_graph, _name, pen, x, y, ink, radius) => {
  Object.assign(pen, { strokeStyle: ink, lineWidth: 1.5 });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
};

/** @param {Series} series */
function seriesOptions({ style, x, colour: name }) {
  const common = { color: colour(name), strokePattern: null, drawPoints: false, drawPointCallback: null };
  if (style === "dots")
    return { ...common, strokeWidth: 0, drawPoints: true, pointSize: x.length > MANY_DOTS ? 1.2 : 2.6 };
  if (style === "ring")
    return { ...common, strokeWidth: 0, drawPoints: true, pointSize: 4, drawPointCallback: drawRing };
  if (style === "faint") return { ...common, strokeWidth: 1, color: common.color.replace(")", ", 0.22)") };
  if (style === "dashed") return { ...common, strokeWidth: 1.4, strokePattern: [6, 4] };
  return { ...common, strokeWidth: 1.8, drawPoints: x.length <= FEW_POINTS, pointSize: 2 };
}

/** @param {Picture} picture @param {{x: Range, y: Range, width: number, height: number}} view */
export function graphOptions({ series, log, logX, wholeX }, view) {
  /** @type {Ticker} */
  const across = (low, high, pixels) =>
    ticksAcross(pixels, (wanted) => (logX ? logTicks : linearTicks)([low, high], wanted, wholeX ? 1 : 0));
  /** @type {Ticker} */
  const up = (low, high, pixels) => (log ? logTicks : linearTicks)([low, high], pixels / Y_TICK_SPACING);
  const keys = series.map((_, index) => `series ${index}`);
  return {
    labels: ["x", ...keys],
    series: Object.fromEntries(series.map((each, index) => [keys[index], seriesOptions(each)])),
    axes: {
      x: { ticker: across, logscale: Boolean(logX), axisLabelWidth: 28 },
      y: {
        ticker: up,
        logscale: Boolean(log),
        axisLabelWidth: Math.max(labelWidth(up(...view.y, view.height)), LEAST_MARGIN.left),
      },
    },
    rightGap: Math.max(labelWidth(across(...view.x, view.width)) / 2, LEAST_MARGIN.right),
    connectSeparatedPoints: true,
    gridLineColor: colour("grid"),
    gridLineWidth: 1,
    axisLineColor: colour("axis"),
    axisLineWidth: 1,
    axisLabelFontSize: 12,
    highlightCircleSize: 3.5,
  };
}
