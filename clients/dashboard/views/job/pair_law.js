// What two objects do to each other, against their distance.
import { ApiError, get } from "../../base/api.js";
import { div, fill } from "../../base/dom.js";
import { sentence, withUnit, words } from "../../base/format.js";
import { seriesColour } from "../../base/theme.js";
import { Chart } from "../../charts/chart.js";
import { errorBand } from "../../charts/underlay.js";
import { picker, select, toggle } from "../../ui/controls.js";
import { card, emptyState } from "../../ui/parts.js";
import { modelView } from "./model_view.js";
import { stepOf } from "./snapshots.js";
import { forceName, inForceUnits } from "./units.js";

/** @import { Job } from "../../base/types.js" */
/** @import { Picture, Series } from "../../charts/picture.js" */
/** @import { Panel } from "./model_view.js" */
/** @import { ForceUnits } from "./units.js" */
/** @typedef {{receiver?: string | number, sender?: string | number, stderr?: number[], truth?: number[]} & Record<string, any>} Pair */
/** @typedef {ForceUnits & {distance: number[], pairs: Pair[], found?: boolean}} Interaction */
/** @typedef {{receiver: string, part: string, log: boolean}} Choices */

const CENTRAL = "attraction";
const OTHER_PARTS = ["alignment", "damping", "bearing", "swirl"];

/** @param {Interaction} interaction @param {Choices} choices @returns {Picture} */
function lawPicture(interaction, { receiver, part, log }) {
  const { distance: x, pairs, units, length_unit } = interaction;
  const sized = (/** @type {number[]} */ values) => (log ? values.map(Math.abs) : values);
  const shown = pairs.filter((pair) => String(pair.receiver) === receiver && (part === CENTRAL || pair[part]));
  const learned = shown.map((pair, index) => {
    /** @type {{value: number[], stderr?: number[]}} */
    const { value, stderr } = part === CENTRAL ? { value: pair[units], stderr: pair.stderr } : pair[part];
    const label = pair.sender === undefined ? "Learned" : `Near class ${pair.sender}`;
    return { label, colour: seriesColour(index), x, y: sized(value), stderr };
  });
  /** @type {Series[]} */
  const truths = shown.flatMap(({ truth }) =>
    truth && part === CENTRAL ? [{ label: "True", colour: "ink", style: "dashed", x, y: sized(truth) }] : [],
  );
  const name = forceName(interaction);
  return {
    series: [...learned, ...truths],
    bands: learned.flatMap(({ y, stderr, colour }) => (stderr ? [errorBand(x, y, stderr, colour)] : [])),
    log,
    logX: true,
    xLabel: withUnit("distance", length_unit),
    yLabel: part === CENTRAL ? inForceUnits(log ? `|${name}|` : name, interaction) : part,
  };
}

/** @param {Interaction} interaction @param {Choices} choices @param {(changes: Partial<Choices>) => void} draw */
function lawButtons({ pairs }, choices, draw) {
  const receivers = [...new Set(pairs.map((pair) => String(pair.receiver)))];
  const parts = [CENTRAL, ...OTHER_PARTS.filter((part) => pairs.some((pair) => pair[part]))];
  if (!receivers.includes(choices.receiver)) choices.receiver = receivers[0];
  if (!parts.includes(choices.part)) choices.part = CENTRAL;
  return [
    parts.length > 1 &&
      picker(
        "Part",
        select(
          parts.map((part) => [part, words(part)]),
          choices.part,
          (part) => draw({ part }),
        ),
      ),
    receivers.length > 1 &&
      picker(
        "Acting on class",
        select(receivers, choices.receiver, (receiver) => draw({ receiver })),
      ),
    toggle("Log", choices.log, (log) => draw({ log })),
  ];
}

/** @param {Job} job @param {AbortSignal} pageSignal @returns {Panel} */
export function pairLawCard(job, pageSignal) {
  const chart = new Chart(pageSignal, { class: "filling" });
  const [content, tools] = [div("model-view"), div("row")];
  const help = div("help", "Above 0 two objects attract, and below 0 they repel.");
  const choices = { receiver: "", part: CENTRAL, log: false };
  /** @type {Interaction} */
  let interaction;

  /** @param {Partial<Choices>} changes */
  function draw(changes = {}) {
    chart.show(lawPicture(interaction, Object.assign(choices, changes)));
    help.hidden = choices.log || choices.part !== CENTRAL;
  }

  /** @param {string} reason */
  function showNone(reason) {
    fill(tools);
    fill(content, emptyState("chart", "No pair law", reason));
  }

  const view = modelView(pageSignal, content, async (signal, model) => {
    try {
      interaction = await get(`jobs/${job.id}/interaction`, signal, { step: stepOf(model) });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 422)) throw error;
      return showNone(sentence(error.message));
    }
    if (interaction.found === false) return showNone("The data show no force between the objects.");
    fill(tools, lawButtons(interaction, choices, draw));
    if (!help.isConnected) fill(content, chart.element, help);
    draw();
  });
  const table = {
    label: "Pair law (CSV)",
    path: "/interaction",
    name: "pair-law.csv",
    query: () => ({ format: "csv" }),
  };
  return { element: card("Pair law", tools, view.element), downloads: [table], show: view.show };
}
