// An Aether job's test forecasts, played against what happened.
import { get } from "../../base/api.js";
import { div, fill, h } from "../../base/dom.js";
import { count, number } from "../../base/format.js";
import { currentQuery, remember } from "../../base/route.js";
import { PATH_KEYS, forecastScene } from "../../charts/forecast_map.js";
import { legendEntry } from "../../charts/legend.js";
import { Plane } from "../../charts/plane.js";
import { picker, select } from "../../ui/controls.js";
import { card } from "../../ui/parts.js";
import { player } from "../../ui/player.js";
import { AXES } from "./field_pickers.js";
import { modelView } from "./snapshots.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Paths } from "../../charts/forecast_map.js" */
/** @typedef {{time: number[], object: (string | number)[]} & Record<string, any>} Columns */
/** @typedef {Columns & {window_count: number, history: Columns}} Forecast one window of GET /jobs/{id}/predictions */

const TALLEST = 380;
const VIEWS = ["xy", "xz", "yz"];

/** @param {Forecast} forecast @param {string[]} axes */
function pathsOf(forecast, axes) {
  /** @type {Map<string | number, Paths>} */
  const objects = new Map();
  /** @param {Columns} columns @param {keyof Paths} role @param {string} prefix */
  const gather = (columns, role, prefix = "") =>
    columns.object.forEach((id, row) => {
      const paths = objects.get(id) ?? { observed: [], actual: [], forecast: [] };
      objects.set(id, paths);
      if (role !== "observed" && paths[role].length === 0) paths[role].push(...paths.observed.slice(-1));
      const [x, y] = axes.map((axis) => columns[prefix + axis][row]);
      if (x !== null && y !== null) paths[role].push({ time: columns.time[row], point: [x, y] });
    });
  gather(forecast.history, "observed");
  gather(forecast, "actual", "true_");
  gather(forecast, "forecast");
  return [...objects.values()];
}

/** @param {Job} job @param {string} axis */
function axisName({ spec }, axis) {
  const column = spec.data.columns?.position[AXES.indexOf(axis)];
  return typeof column === "number" ? `column ${column}` : (column ?? axis);
}

/** @param {Forecast} forecast @param {() => unknown} onWindow @param {() => unknown} onView */
function pickers({ window_count, z }, onWindow, onView) {
  const { window = 0, view } = currentQuery();
  const input = h("input", {
    type: "number",
    class: "short",
    min: 1,
    max: window_count,
    required: true,
    value: Number(window) + 1,
  });
  input.addEventListener("change", () => {
    if (!input.reportValidity()) return;
    remember({ window: input.valueAsNumber - 1 });
    onWindow();
  });
  const chooseView = (/** @type {string} */ chosen) => {
    remember({ view: chosen });
    onView();
  };
  return [z && picker("View", select(VIEWS, view, chooseView)), picker("Window", input, `of ${count(window_count)}`)];
}

/** @param {Job} job @param {AbortSignal} pageSignal */
export function forecastCard(job, pageSignal) {
  const plane = new Plane(pageSignal, TALLEST);
  const tools = div("row");
  /** @type {Forecast} */
  let forecast;
  /** @type {number[]} */
  let times = [];
  let frame = 0;

  function draw() {
    const axes = [...((forecast.z && VIEWS.find((each) => each === currentQuery().view)) || VIEWS[0])];
    plane.show(
      forecastScene(
        pathsOf(forecast, axes),
        times[frame],
        axes.map((axis) => axisName(job, axis)),
      ),
    );
  }

  const slider = player(pageSignal, "Time", (index) => {
    frame = index;
    draw();
  });
  const legend = div(
    "legend",
    Object.values(PATH_KEYS).map((key) => legendEntry(key)),
  );
  const view = modelView(pageSignal, div("", legend, plane.element, slider.element), async (signal) => {
    forecast = await get(`jobs/${job.id}/predictions`, signal, { window: currentQuery().window ?? 0 });
    times = [...new Set([...forecast.history.time, ...forecast.time])].sort((a, b) => a - b);
    frame = times.length - 1;
    slider.setFrames(
      times.map((time) => `t = ${number(time, 7)}`),
      frame,
    );
    if (tools.childElementCount === 0) fill(tools, pickers(forecast, view.redraw, draw));
    draw();
  });
  return { element: card("Forecasts", tools, view.element), update: view.update };
}
