// A noisy series' trend.

/** @import { Series } from "./picture.js" */

const WINDOW_SHARE = 0.02;
const FEWEST_POINTS = 50;

/** A centred moving mean, which narrows near the start, where a loss falls fastest. @param {Series["y"]} values */
function movingMean(values) {
  const reach = Math.ceil(WINDOW_SHARE * values.length);
  // Summed from the end, where a loss is smallest, so that its early sizes do not swamp the digits.
  const [sums, counts] = [new Float64Array(values.length + 1), new Uint32Array(values.length + 1)];
  for (let index = values.length - 1; index >= 0; index--) {
    sums[index] = sums[index + 1] + (values[index] ?? 0);
    counts[index] = counts[index + 1] + Number(values[index] !== null);
  }
  return values.map((_, index) => {
    const half = Math.min(reach, index >> 1);
    const [first, end] = [index - half, Math.min(index + half + 1, values.length)];
    return (sums[first] - sums[end]) / (counts[first] - counts[end]);
  });
}

/** Each long series as its trend, over a faint copy of itself. @param {Series[]} series @returns {Series[]} */
export function smoothed(series) {
  const isLong = (/** @type {Series} */ { x }) => x.length >= FEWEST_POINTS;
  return [
    ...series.filter(isLong).map((each) => ({ ...each, style: /** @type {const} */ ("faint") })),
    ...series.map((each) => (isLong(each) ? { ...each, y: movingMean(each.y) } : each)),
  ];
}
