// An Aether job's test forecasts, played against what happened.
import { div, fill, h } from "../../base/dom.js";
import { count, withUnit } from "../../base/format.js";
import { currentQuery, remember } from "../../base/route.js";
import { Chart } from "../../charts/chart.js";
import { PATH_KEYS, forecastScene, forecastSeries } from "../../charts/forecast_map.js";
import { legendEntry } from "../../charts/legend.js";
import { Plane } from "../../charts/plane.js";
import { picker, select, toggle } from "../../ui/controls.js";
import { card, emptyState } from "../../ui/parts.js";
import { player } from "../../ui/player.js";
import { AXES } from "./field_pickers.js";
import { getChosen, modelView } from "./model_view.js";
import { stepOf } from "./snapshots.js";
import { timeCaptions } from "./units.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Path, Paths } from "../../charts/forecast_map.js" */
/** @import { Panel } from "./model_view.js" */
/** @import { Units } from "./units.js" */
/** @typedef {{time: number[], object: (string | number)[]} & Record<string, any>} Columns */
/**
 * One window of GET /jobs/{id}/predictions.
 * @typedef {Columns & Units & {window_count: number, history: Columns, samples?: Columns[], box?: (number | null)[]}} Forecast
 */

const TALLEST = 380;
const VIEWS = ["xy", "xz", "yz"];
const SAMPLES = 20;

/** In a periodic box, the image nearest to the point before. @param {number} value @param {number | undefined} before @param {number | null | undefined} period */
function unwrapped(value, before, period) {
  return period && before !== undefined ? value - period * Math.round((value - before) / period) : value;
}

/** @param {Forecast} forecast @param {string[]} axes */
function pathsOf(forecast, axes) {
  /** @type {Map<string | number, Paths>} */
  const objects = new Map();
  /** @param {Columns} columns @param {(paths: Paths) => Path} pathOf @param {string} prefix */
  const gather = (columns, pathOf, prefix = "") =>
    columns.object.forEach((id, row) => {
      const paths = objects.get(id) ?? { observed: [], actual: [], forecast: [], samples: [] };
      objects.set(id, paths);
      const path = pathOf(paths);
      if (path.length === 0) path.push(...paths.observed.slice(-1));
      const values = axes.map((axis) => columns[prefix + axis][row]);
      const [x, y] = values.map((value, place) =>
        unwrapped(value, path.at(-1)?.point[place], forecast.box?.[AXES.indexOf(axes[place])]),
      );
      if (!values.includes(null)) path.push({ time: columns.time[row], point: [x, y] });
    });
  gather(forecast.history, (paths) => paths.observed);
  gather(forecast, (paths) => paths.actual, "true_");
  gather(forecast, (paths) => paths.forecast);
  forecast.samples?.forEach((sample, index) =>
    gather({ ...forecast, ...sample }, (paths) => (paths.samples[index] ??= [])),
  );
  return [...objects.values()];
}

/** @param {Forecast} forecast */
function shownAxes({ y, z }) {
  return y ? [...((z && VIEWS.find((each) => each === currentQuery().view)) || VIEWS[0])] : ["x"];
}

/** @param {() => unknown} onChoice */
function windowPicker(onChoice) {
  const [input, total] = [h("input", { type: "number", class: "short", min: 1, required: true }), h("span")];
  input.addEventListener("change", () => {
    if (!input.reportValidity()) return;
    remember({ window: input.valueAsNumber - 1 });
    onChoice();
  });
  /** @param {Forecast} forecast */
  function update({ window_count, scene }) {
    Object.assign(input, { max: window_count, valueAsNumber: Number(currentQuery().window ?? 0) + 1 });
    fill(total, `of ${count(window_count)}`, scene?.[0] != null && `, in scene ${scene[0]}`);
  }
  return { element: picker("Window", input, total), update };
}

/** @param {Forecast} forecast @param {boolean} random whether the model has noise to draw from @param {() => unknown} fetch @param {() => unknown} draw */
function lookButtons({ z }, random, fetch, draw) {
  const { view, samples } = currentQuery();
  /** @param {Record<string, string | number | null>} choice @param {() => unknown} then */
  const choose = (choice, then) => {
    remember(choice);
    then();
  };
  return [
    random &&
      toggle("Sampled futures", Boolean(samples), (pressed) => choose({ samples: pressed ? SAMPLES : null }, fetch)),
    z &&
      picker(
        "View",
        select(VIEWS, view, (chosen) => choose({ view: chosen }, draw)),
      ),
  ];
}

/** @param {Job} job @param {AbortSignal} pageSignal @param {HTMLElement | null} modelSlider @returns {Panel} */
export function forecastCard(job, pageSignal, modelSlider) {
  const [plane, chart] = [new Plane(pageSignal, TALLEST), new Chart(pageSignal, { class: "filling" })];
  const [content, tools, legend] = [div("model-view"), div("row"), div("legend")];
  const windows = windowPicker(() => view.redraw());
  /** @type {Forecast} */
  let forecast;
  /** @type {number[]} */
  let times = [];
  let frame = 0;

  function draw() {
    const axes = shownAxes(forecast);
    const labels = axes.map((axis) => forecast.axis_names[AXES.indexOf(axis)]);
    const objects = pathsOf(forecast, axes);
    if (axes.length > 1) plane.show(forecastScene(objects, times[frame], labels));
    else chart.show({ series: forecastSeries(objects), xLabel: withUnit("t", forecast.time_unit), yLabel: labels[0] });
  }

  const slider = player(pageSignal, "Time", (index) => {
    frame = index;
    draw();
  });
  const map = div("", legend, plane.element, slider.element);
  const view = modelView(pageSignal, content, async (signal, model) => {
    if (job.result && !job.result.test)
      return fill(content, emptyState("chart", "No forecasts", "No test track is long enough."));
    forecast = await getChosen(`jobs/${job.id}/predictions`, signal, { step: stepOf(model), window: 0 }, [
      "window",
      "samples",
    ]);
    times = [...new Set([...forecast.history.time, ...forecast.time])].sort((a, b) => a - b);
    frame = times.length - 1;
    slider.setFrames(timeCaptions(times, forecast), frame);
    windows.update(forecast);
    fill(
      legend,
      Object.entries(PATH_KEYS).map(([role, key]) => (role !== "samples" || forecast.samples) && legendEntry(key)),
    );
    if (tools.childElementCount === 0) {
      fill(
        tools,
        lookButtons(
          forecast,
          "dynamics" in job.spec.model && job.spec.model.architecture !== "paper",
          view.redraw,
          draw,
        ),
        windows.element,
      );
      fill(content, forecast.y ? map : chart.element);
    }
    draw();
  });
  return {
    element: card("Forecasts", tools, view.element, modelSlider),
    downloads: [
      { label: "Predictions (CSV)", path: "/predictions", name: "predictions.csv", query: () => ({ format: "csv" }) },
    ],
    show: (latest, model) => view.show((job = latest), model),
  };
}
