// Live charts of the metrics of one job, or of several together.
import { getIfThere } from "../base/api.js";
import { div, h } from "../base/dom.js";
import { seriesColour } from "../base/theme.js";
import { Chart } from "../charts/chart.js";
import { smoothed } from "../charts/smooth.js";
import { toggle } from "../ui/controls.js";
import { card } from "../ui/parts.js";
import { titleOf } from "./owned.js";

/** @import { Job } from "../base/types.js" */
/** @import { Series } from "../charts/picture.js" */

// Points in each series. Jobs on one chart share the finer allowance.
const COARSE = 2000;
const FINE = 1_000_000;
const LOSS_PARTS = ["data_loss", "physics_loss"];
const ZOOM_HINT = "Drag across a chart to zoom, and double-click to go back.";

/** @param {Job} job */
export function jobLabel(job) {
  return `#${job.id} ${titleOf("job", job)}`;
}

/** One job's series. They start thinned, and are fetched again in detail to zoom in or to smooth. */
class Feed {
  /** @type {Map<string, {x: number[], y: (number | null)[]}>} */
  series = new Map();
  #detail = COARSE;
  /** @type {number | undefined} */
  #cursor;

  /** @param {Job} job */
  constructor(job) {
    this.job = job;
  }

  /** Returns whether there were new points. @param {AbortSignal} signal @param {number} detail */
  async fetch(signal, detail) {
    const afresh = detail !== this.#detail;
    const query = { after: afresh ? null : this.#cursor, max_points: detail };
    /** @type {{cursor: number, series: Record<string, {step: number[], value: (number | null)[]}>} | null} */
    const reply = await getIfThere(`jobs/${this.job.id}/metrics`, signal, query);
    if (!reply) return false;
    [this.#detail, this.#cursor] = [detail, reply.cursor];
    const arrived = Object.entries(reply.series).filter(([, { step }]) => step.length > 0);
    for (const [name, { step, value }] of arrived) {
      const known = afresh ? undefined : this.series.get(name);
      this.series.set(name, known ? { x: known.x.concat(step), y: known.y.concat(value) } : { x: step, y: value });
    }
    return arrived.length > 0;
  }
}

/**
 * The series of each chart. One job's loss shares a chart with its parts; several jobs share one for each metric.
 * @param {Feed[]} feeds
 */
function chartSeries(feeds) {
  /** @type {Map<string, Series[]>} */
  const charts = new Map();
  const alone = feeds.length === 1;
  feeds.forEach((feed, place) => {
    for (const [name, points] of feed.series) {
      const title = alone && LOSS_PARTS.includes(name) ? "loss" : name;
      const series = charts.get(title) ?? [];
      charts.set(title, series);
      series.push({
        ...points,
        label: alone ? name : jobLabel(feed.job),
        colour: seriesColour(alone ? series.length : place),
      });
    }
  });
  return charts;
}

/** @param {string} title @param {AbortSignal} signal @param {() => unknown} needDetail */
function metricChart(title, signal, needDetail) {
  const chart = new Chart(signal, { class: "metric", onZoom: (zoom) => zoom && needDetail() });
  const isError = /(^|_)(loss|error)$/.test(title);
  const shown = { series: /** @type {Series[]} */ ([]), log: isError, smooth: false };
  /** @param {Partial<typeof shown>} changes */
  function show(changes) {
    const { series, log, smooth } = Object.assign(shown, changes);
    if (smooth) needDetail();
    chart.show({ series: smooth ? smoothed(series) : series, log, xLabel: "step", wholeX: true });
  }
  const tools = [
    isError && toggle("Smooth", false, (smooth) => show({ smooth })),
    toggle("Log", isError, (log) => show({ log })),
  ];
  return { element: card(title, tools, chart.element), show };
}

/** @param {Job[]} jobs @param {AbortSignal} signal */
export function metricsPanel(jobs, signal) {
  const feeds = jobs.map((job) => new Feed(job));
  const grid = div("metrics");
  const heading = div("section-heading", h("h2", {}, "Metrics"), div("help optional", ZOOM_HINT));
  const element = h("section", { class: "stack", "aria-label": "Metrics", hidden: true }, heading, grid);
  /** @type {Map<string, ReturnType<metricChart>>} */
  const charts = new Map();
  let detail = COARSE;
  let queue = Promise.resolve();

  async function fetchAndDraw() {
    const news = await Promise.all(feeds.map((feed) => feed.fetch(signal, detail)));
    if (!news.includes(true)) return;
    element.hidden = false;
    for (const [title, series] of chartSeries(feeds)) {
      const chart = charts.get(title) ?? metricChart(title, signal, needDetail);
      if (!charts.has(title)) grid.append(chart.element);
      charts.set(title, chart);
      chart.show({ series });
    }
  }

  // One at a time, since each goes on from the cursor of the one before.
  const update = () => (queue = queue.then(fetchAndDraw, fetchAndDraw));

  function needDetail() {
    if (detail !== COARSE) return;
    detail = Math.floor(FINE / jobs.length);
    update();
  }

  return { element, update };
}
