// Where an axis gets its labels.
import { exponentOf, number, powerOfTen, resolved, withMinus } from "../base/format.js";

/** @typedef {[number, number]} Range */
/** @typedef {{v: number, label: string}} Tick named as dygraphs wants */

const SPACING_ACROSS = 70;
const SPACING_PER_LETTER = 13;
const LETTER_WIDTH = 7.7;

/** Round values, about `wanted` of them. @param {Range} range @param {number} wanted @returns {Tick[]} */
export function linearTicks([low, high], wanted, smallestStep = 0) {
  const rough = Math.max((high - low) / Math.max(wanted, 2), smallestStep);
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (!(rough > size * 1e-15) || !Number.isFinite(rough)) return [];
  const decade = 10 ** exponentOf(rough);
  const step = decade * ([1, 2, 5].find((factor) => factor * 1.4 * decade >= rough) ?? 10);
  const decimals = -exponentOf(Number(step.toPrecision(1)));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const v = (first + index) * step;
    return {
      v,
      label: decimals > 0 && decimals <= 4 ? withMinus(v.toFixed(decimals)) : resolved(v, step, 2),
    };
  });
}

/** @param {Range} range @param {number} wanted @returns {Tick[]} */
export function logTicks([low, high], wanted) {
  if (!(low > 0 && Number.isFinite(high))) return [];
  const [first, last] = [Math.floor(Math.log10(low)), Math.floor(Math.log10(high))];
  const exponents = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const decades = Math.log10(high / low);
  if (decades < 1) return linearTicks([low, high], wanted - 1).filter(({ v }) => v > 0);
  const stride = Math.ceil(decades / Math.max(wanted, 2));
  const ticks =
    decades < Math.min(wanted / 2, 2.5)
      ? exponents
          .flatMap((exponent) => [1, 2, 5].map((factor) => factor * 10 ** exponent))
          .map((v) => ({ v, label: number(v) }))
      : exponents
          .filter((exponent) => exponent % stride === 0)
          .map((exponent) => ({
            v: 10 ** exponent,
            label: first >= -3 && last <= 3 ? number(10 ** exponent) : powerOfTen(exponent),
          }));
  return ticks.filter(({ v }) => v >= low && v <= high);
}

/** The pixels that the longest label needs. @param {Tick[]} ticks */
export function labelWidth(ticks) {
  return Math.ceil(LETTER_WIDTH * Math.max(0, ...ticks.map(({ label }) => label.length)));
}

/**
 * As many as fit side by side, however long the labels.
 * @param {number} pixels
 * @param {(wanted: number) => Tick[]} ticks
 */
export function ticksAcross(pixels, ticks) {
  const longest = Math.max(0, ...ticks(pixels / SPACING_ACROSS).map(({ label }) => label.length));
  return ticks(pixels / Math.max(SPACING_ACROSS, SPACING_PER_LETTER * longest));
}

/**
 * The lowest and highest of the values that lie above `floor`.
 * @param {(number | null)[][]} lists
 * @returns {Range}
 */
export function extent(lists, floor = -Infinity) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (value === null || !(value > floor)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [low, high];
}

/** Widens each end by a share of the length. An empty or flat range gets one. @param {Range} range @returns {Range} */
export function padded([low, high], share = 0.05) {
  if (!(low <= high)) return [0, 1];
  const margin = share * (high - low) || 0.1 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}
