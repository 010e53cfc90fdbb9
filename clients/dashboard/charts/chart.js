// A zoomable chart of series against one axis, on dygraphs.
import { div, fill, h, keepDrawn, refill } from "../base/dom.js";
import { resolved } from "../base/format.js";
import { button } from "../ui/controls.js";
import { GESTURE_HELP, interactionModel, viewAfterKey } from "./gestures.js";
import { legendEntry } from "./legend.js";
import { Dygraph } from "./library.js";
import { fittedHeight, graphOptions, namedSeries, valueNear, wholeWidth } from "./picture.js";
import { rowsOf } from "./thin.js";
import { drawUnderlay, underlayKeys } from "./underlay.js";

/** @import { Graph } from "./library.js" */
/** @import { Picture } from "./picture.js" */
/** @import { Range } from "./ticks.js" */
/** @typedef {{x: Range, y?: Range}} Zoom y fits what is in view unless the user has set it too */

const READOUT_DIGITS = 5;
const MOST_KEYS = 24;

export class Chart {
  #canvas = div("");
  #plot = h("div", { class: "plot", tabindex: 0, role: "img", "aria-description": GESTURE_HELP }, this.#canvas);
  #legend = div("legend");
  #xLabel = div("x-label");
  #yLabel = div("y-label");
  #readout = h("div", { class: "readout", hidden: true });
  #reset = button("Reset zoom", () => this.#zoomTo(null));
  /** @type {Graph | undefined} */
  #graph;
  /** @type {Picture} */
  #picture = { series: [], xLabel: "" };
  /** @type {Zoom | null} */
  #zoom = null;
  /** The ranges last asked for. Any others come from a gesture. @type {Required<Zoom>} */
  #drawn = { x: [0, 1], y: [0, 1] };
  #onZoom;

  /** @param {AbortSignal} signal @param {{class?: string, onZoom?: (zoom: Zoom | null) => unknown}} options */
  constructor(signal, options = {}) {
    this.#onZoom = options.onZoom;
    this.#reset.hidden = true;
    this.#plot.addEventListener("keydown", (event) => this.#onKey(event));
    const frame = div("frame", this.#yLabel, this.#plot, this.#readout, this.#reset);
    this.element = h("figure", { class: `chart ${options.class ?? ""}` }, this.#legend, frame, this.#xLabel);
    keepDrawn(this.#plot, signal, () => this.#draw());
    signal.addEventListener("abort", () => this.#graph?.destroy());
  }

  /** @param {Picture} picture */
  show(picture) {
    if (this.#zoom && picture.log !== this.#picture.log) this.#zoom = { x: this.#zoom.x };
    this.#picture = picture;
    const keys = [...namedSeries(picture), ...underlayKeys(picture)];
    refill(this.#legend, keys.length > 1 && keys.slice(0, MOST_KEYS).map((key) => legendEntry(key)));
    fill(this.#xLabel, picture.xLabel);
    fill(this.#yLabel, picture.yLabel);
    this.#plot.ariaLabel = `Chart of ${keys.map((key) => key.label).join(", ")} against ${picture.xLabel}`;
    this.#draw();
  }

  #draw() {
    const [picture, zoom] = [this.#picture, this.#zoom];
    const [width, height] = [this.#plot.clientWidth, this.#plot.clientHeight];
    if (width === 0 || picture.series.every(({ x }) => x.length === 0)) return;
    const dateWindow = zoom?.x ?? wholeWidth(picture);
    const valueRange = (zoom ? zoom.y : picture.yRange) ?? fittedHeight(picture, dateWindow);
    this.#drawn = { x: dateWindow, y: valueRange };
    const file = /** @type {any} */ (rowsOf(picture.series, dateWindow));
    const options = /** @type {any} */ ({
      ...graphOptions(picture, { x: dateWindow, y: valueRange, width, height }),
      dateWindow,
      valueRange,
    });
    this.#graph?.updateOptions({ ...options, file });
    this.#graph?.resize(width, height);
    this.#graph ??= new Dygraph(this.#canvas, file, { ...options, ...this.#callbacks(), width, height });
  }

  /** @returns {import("dygraphs").dygraphs.Options} */
  #callbacks() {
    return {
      interactionModel: interactionModel(() => this.#zoomTo(null)),
      underlayCallback: (pen, _, graph) => drawUnderlay(this.#picture, pen, graph),
      drawCallback: (graph) => queueMicrotask(() => this.#followGesture(graph)),
      highlightCallback: (_, x) => this.#showReadout(x),
      unhighlightCallback: () => (this.#readout.hidden = true),
    };
  }

  get zoom() {
    return this.#zoom;
  }

  /** What is in view. */
  get ranges() {
    return this.#drawn;
  }

  /** The rows are thinned again for each view. @param {Zoom | null} zoom */
  setZoom(zoom) {
    this.#zoom = zoom;
    this.#reset.hidden = !zoom;
    this.#draw();
  }

  /** By the user's hand. @param {Zoom | null} zoom */
  #zoomTo(zoom) {
    this.setZoom(zoom);
    this.#onZoom?.(zoom);
  }

  /** @param {Readonly<Graph>} graph */
  #followGesture(graph) {
    const [x, y] = /** @type {Range[]} */ ([[...graph.xAxisRange()], [...graph.yAxisRange()]]);
    if (String(y) !== String(this.#drawn.y)) this.#zoomTo({ x, y });
    else if (String(x) !== String(this.#drawn.x)) this.#zoomTo({ ...this.#zoom, x });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const whole = wholeWidth(this.#picture);
    const x = viewAfterKey(event, this.#zoom?.x ?? whole, whole);
    if (!x) return;
    event.preventDefault();
    this.#zoomTo(x === whole ? null : { x });
  }

  /** @param {number} x */
  #showReadout(x) {
    const { series, xLabel } = this.#picture;
    const {
      x: [from, to],
      y: [low, high],
    } = this.#drawn;
    const entries = series
      .filter(({ style }) => style !== "faint")
      .slice(0, MOST_KEYS)
      .map((each) => legendEntry(each, resolved(valueNear(each, x), high - low, READOUT_DIGITS)));
    fill(
      this.#readout,
      h("span", { class: "entry" }, h("span", {}, xLabel), h("b", {}, resolved(x, to - from, READOUT_DIGITS))),
      entries,
    );
    this.#readout.classList.toggle("left", (this.#graph?.toPercentXCoord(x) ?? 0) > 0.5);
    this.#readout.hidden = false;
  }
}
