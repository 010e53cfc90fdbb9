// A canvas with labelled axes at equal scale, for pictures of space.
import { h, keepDrawn } from "../base/dom.js";
import { colour } from "../base/theme.js";
import { labelWidth, linearTicks, ticksAcross } from "./ticks.js";

/** @import { Range } from "./ticks.js" */
/** @typedef {[number, number]} Point */
/**
 * The part of the canvas inside the axes, in pixels from its own top left.
 * @typedef {{pen: CanvasRenderingContext2D, width: number, height: number, place: (point: Point) => Point}} Surface
 */
/**
 * @typedef {object} Scene
 * @property {string} description for screen readers
 * @property {Range} xRange
 * @property {Range} yRange
 * @property {string} xLabel
 * @property {string} yLabel
 * @property {boolean} [square] for axes in different units, in place of an equal scale
 * @property {(surface: Surface) => void} draw
 * @property {{width: number, draw: (surface: Surface) => void}} [key] in the margin to the right
 */

const MARGIN = { title: 24, top: 8, bottom: 42, right: 10 };
const TICK_LENGTH = 4;
const TICK_SPACING = 70;
const THINNEST = 70;

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {Point} centre */
export function writeUpright(pen, text, [x, y]) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(-Math.PI / 2);
  pen.textAlign = "center";
  pen.fillText(text, 0, 0);
  pen.restore();
}

/** @param {CanvasRenderingContext2D} pen @param {Point[]} points */
export function strokeLine(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

/** @param {Surface} surface @param {Scene} scene @param {number} leftMargin */
function drawAxes({ pen, width, height, place }, { xRange, yRange, xLabel, yLabel }, leftMargin) {
  pen.strokeStyle = colour("axis");
  pen.fillStyle = colour("muted");
  pen.strokeRect(-0.5, -0.5, width + 1, height + 1);
  pen.textAlign = "center";
  for (const { v, label } of ticksAcross(width, (wanted) => linearTicks(xRange, wanted))) {
    const x = Math.round(place([v, 0])[0]);
    pen.fillRect(x, height, 1, TICK_LENGTH);
    pen.fillText(label, x, height + 14);
  }
  pen.fillText(xLabel, width / 2, height + 33, width);
  pen.textAlign = "right";
  for (const { v, label } of linearTicks(yRange, height / TICK_SPACING)) {
    const y = Math.round(place([0, v])[1]);
    pen.fillRect(-TICK_LENGTH, y, TICK_LENGTH, 1);
    pen.fillText(label, -TICK_LENGTH - 3, y);
  }
  writeUpright(pen, yLabel, [7 - leftMargin, height / 2]);
}

export class Plane {
  #canvas = h("canvas", { role: "img" });
  element = h("div", { class: "plane" }, this.#canvas);
  /** @type {Scene | undefined} */
  #scene;
  #tallest;

  /** @param {AbortSignal} signal @param {number} tallest in pixels */
  constructor(signal, tallest) {
    this.#tallest = tallest;
    keepDrawn(this.element, signal, () => this.#draw());
  }

  /** @param {Scene} scene */
  show(scene) {
    this.#scene = scene;
    this.#canvas.ariaLabel = scene.description;
    this.#draw();
  }

  /** Sizes the canvas so that a unit is as long across as up, unless that leaves a sliver. @param {Scene} scene @param {number} leftMargin */
  #surface({ xRange: [left, right], yRange: [bottom, top], key, square }, leftMargin) {
    const overhang = labelWidth(linearTicks([left, right], 2)) / 2;
    const margins = leftMargin + (key?.width ?? Math.max(overhang, MARGIN.right));
    const [across, up] = square ? [1, 1] : [right - left, top - bottom];
    const scale = Math.min((this.element.clientWidth - margins) / across, this.#tallest / up);
    const [width, height] = [across, up].map((span) => Math.max(Math.floor(scale * span), THINNEST));
    this.#canvas.width = (width + margins) * devicePixelRatio;
    this.#canvas.height = (height + MARGIN.top + MARGIN.bottom) * devicePixelRatio;
    this.#canvas.style.width = `${width + margins}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(leftMargin, MARGIN.top);
    pen.font = `12px ${getComputedStyle(this.element).fontFamily}`;
    pen.textBaseline = "middle";
    pen.lineJoin = pen.lineCap = "round";
    /** @type {Surface["place"]} */
    const place = ([x, y]) => [(width * (x - left)) / (right - left), (height * (top - y)) / (top - bottom)];
    return { pen, width, height, place };
  }

  #draw() {
    const scene = this.#scene;
    if (!scene || this.element.clientWidth === 0) return;
    const leftMargin = MARGIN.title + labelWidth(linearTicks(scene.yRange, this.#tallest / TICK_SPACING));
    const surface = this.#surface(scene, leftMargin);
    const { pen, width, height } = surface;
    pen.save();
    pen.beginPath();
    pen.rect(0, 0, width, height);
    pen.clip();
    scene.draw(surface);
    pen.restore();
    drawAxes(surface, scene, leftMargin);
    scene.key?.draw(surface);
  }
}
