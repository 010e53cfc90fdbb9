// A slider with a play button, for snapshots and for forecasts.
import { div, fill, h } from "../base/dom.js";
import { sleep } from "../base/time.js";
import { iconButton } from "./controls.js";
import { icon } from "./icons.js";

const WHOLE_RUN_MS = 5000;
const SLOWEST_FRAME_MS = 350;

/**
 * @param {AbortSignal} signal
 * @param {string} label what it steps through
 * @param {(index: number) => unknown} show playing waits for any promise that this returns
 */
export function player(signal, label, show) {
  const slider = h("input", { type: "range", min: 0, max: 0, "aria-label": label });
  const caption = h("output");
  const playButton = iconButton("play", "Play", () => (run ? stop() : play()));
  /** @type {string[]} */
  let captions = [];
  /** @type {object | null} */
  let run = null;

  /** @param {number} index */
  function point(index) {
    slider.valueAsNumber = index;
    slider.ariaValueText = caption.value = captions[index] ?? "";
  }

  /** @param {object | null} next */
  function setRun(next) {
    run = next;
    playButton.title = playButton.ariaLabel = run ? "Pause playing" : "Play";
    fill(playButton, icon(run ? "pause" : "play"));
  }

  function stop() {
    setRun(null);
  }

  async function play() {
    const own = {};
    setRun(own);
    try {
      const start = (slider.valueAsNumber + 1) % captions.length;
      for (let index = start; index < captions.length && run === own; index++) {
        point(index);
        await Promise.all([show(index), sleep(Math.min(WHOLE_RUN_MS / captions.length, SLOWEST_FRAME_MS), signal)]);
      }
    } finally {
      if (run === own) stop();
    }
  }

  slider.addEventListener("input", () => {
    stop();
    point(slider.valueAsNumber);
    show(slider.valueAsNumber);
  });

  const element = div("player", playButton, slider, caption);
  element.hidden = true;
  return {
    element,
    /** @param {string[]} frames a caption for each @param {number} index */
    setFrames(frames, index) {
      captions = frames;
      slider.max = String(frames.length - 1);
      element.hidden = frames.length < 2;
      point(index);
    },
  };
}
