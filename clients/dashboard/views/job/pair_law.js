// The learned acceleration between two objects, against their distance.
import { ApiError, get } from "../../base/api.js";
import { div, fill } from "../../base/dom.js";
import { sentence } from "../../base/format.js";
import { seriesColour } from "../../base/theme.js";
import { Chart } from "../../charts/chart.js";
import { picker, select, toggle } from "../../ui/controls.js";
import { card, emptyState } from "../../ui/parts.js";
import { modelView } from "./snapshots.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Series } from "../../charts/picture.js" */
/** @typedef {{receiver?: string | number, sender?: string | number, acceleration: number[], truth?: number[]}} Pair */
/** @typedef {{distance: number[], pairs: Pair[]}} Interaction */

/** @param {Interaction} interaction @param {string} receiver @param {boolean} log @returns {Series[]} */
function lawSeries({ distance: x, pairs }, receiver, log) {
  const sized = (/** @type {number[]} */ values) => (log ? values.map(Math.abs) : values);
  const shown = pairs.filter((pair) => String(pair.receiver) === receiver);
  const learned = shown.map(({ sender, acceleration }, index) => ({
    label: sender === undefined ? "Learned" : `Near class ${sender}`,
    colour: seriesColour(index),
    x,
    y: sized(acceleration),
  }));
  /** @type {Series[]} */
  const truths = shown.flatMap(({ truth }) =>
    truth ? [{ label: "True", colour: "ink", style: "dashed", x, y: sized(truth) }] : [],
  );
  return [...learned, ...truths];
}

/** @param {Job} job @param {AbortSignal} pageSignal */
export function pairLawCard(job, pageSignal) {
  const chart = new Chart(pageSignal, { class: "filling" });
  const [content, tools] = [div("model-view"), div("row")];
  const choices = { receiver: "", log: false };
  /** @type {Interaction} */
  let interaction;

  /** @param {Partial<typeof choices>} changes */
  function draw(changes = {}) {
    const { receiver, log } = Object.assign(choices, changes);
    const yLabel = log ? "|acceleration|" : "acceleration (below 0 repels)";
    chart.show({ series: lawSeries(interaction, receiver, log), log, logX: true, xLabel: "distance", yLabel });
  }

  function showFirst() {
    const receivers = [...new Set(interaction.pairs.map((pair) => String(pair.receiver)))];
    choices.receiver = receivers[0];
    const classes = picker(
      "Acting on class",
      select(receivers, choices.receiver, (receiver) => draw({ receiver })),
    );
    fill(
      tools,
      receivers.length > 1 && classes,
      toggle("Log", choices.log, (log) => draw({ log })),
    );
    fill(content, chart.element);
  }

  const view = modelView(pageSignal, content, async (signal) => {
    try {
      interaction = await get(`jobs/${job.id}/interaction`, signal);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 422)) throw error;
      return fill(content, emptyState("chart", "No pair law", sentence(error.message)));
    }
    if (tools.childElementCount === 0) showFirst();
    draw();
  });
  return { element: card("Pair law", tools, view.element), update: view.update };
}
