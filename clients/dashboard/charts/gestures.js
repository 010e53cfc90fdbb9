// Zooming and panning a chart by mouse, touch and keyboard.
import { Dygraph } from "./library.js";

/** @import { Range } from "./ticks.js" */

export const GESTURE_HELP = "Drag to zoom, shift-drag to pan, double-click to reset. Keys: + − ← → 0.";

/** How far each end of the view moves, as a share of its length. @type {Record<string, Range | undefined>} */
const KEY_MOVES = {
  "+": [0.25, -0.25],
  "=": [0.25, -0.25],
  "-": [-0.5, 0.5],
  0: [-1e30, 1e30],
  ArrowLeft: [-0.2, -0.2],
  ArrowRight: [0.2, 0.2],
};

/** The library's own gestures, except that one finger still scrolls the page. @param {() => void} reset */
export function interactionModel(reset) {
  const usual = /** @type {Record<string, any>} */ (Dygraph.defaultInteractionModel);
  /** @param {string} name @returns {(event: TouchEvent, ...rest: unknown[]) => void} */
  function withTwoFingers(name) {
    return (event, ...rest) => event.touches.length === 2 && usual[name](event, ...rest);
  }
  return {
    mousedown: usual.mousedown,
    willDestroyContextMyself: true,
    touchstart: withTwoFingers("touchstart"),
    touchmove: withTwoFingers("touchmove"),
    dblclick: reset,
  };
}

/**
 * The view after a key: `whole` itself once zoomed all the way out, and null for a key that does nothing.
 * @param {KeyboardEvent} event
 * @param {Range} view
 * @param {Range} whole
 * @returns {Range | null}
 */
export function viewAfterKey(event, [from, to], whole) {
  const move = KEY_MOVES[event.key];
  if (!move || event.ctrlKey || event.metaKey || event.altKey) return null;
  const length = (to - from) * (1 - move[0] + move[1]);
  if (length >= 0.999 * (whole[1] - whole[0])) return whole;
  const start = Math.min(Math.max(from + move[0] * (to - from), whole[0]), whole[1] - length);
  return [start, start + length];
}
