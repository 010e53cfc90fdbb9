// Turns long series into the few rows that a chart can tell apart.

/** @import { Range } from "./ticks.js" */
/** @typedef {{x: number[], y: (number | null)[]}} Points in order of x */

const BUCKETS_IN_VIEW = 1200;
const BUCKETS_OUT_OF_VIEW = 200;

/** The first index whose value is at least `wanted`. @param {number[]} sorted @param {number} wanted */
export function firstFrom(sorted, wanted) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The ends of the stretch, and the lowest and highest point of each bucket, so that no spike is lost.
 * @param {Points["y"]} y
 * @param {number} start
 * @param {number} end
 * @param {number} buckets
 */
function extremes(y, start, end, buckets) {
  const size = Math.ceil((end - start) / buckets);
  const kept = start < end ? [start] : [];
  for (let first = start; first < end; first += size) {
    let [lowest, highest, low, high] = [first, first, Infinity, -Infinity];
    for (let index = first; index < Math.min(first + size, end); index++) {
      const value = y[index] ?? NaN;
      if (value < low) [lowest, low] = [index, value];
      if (value > high) [highest, high] = [index, value];
    }
    kept.push(Math.min(lowest, highest), Math.max(lowest, highest));
  }
  if (start < end) kept.push(end - 1);
  return kept.filter((index, place) => index !== kept[place - 1]);
}

/** Fine inside the view, and coarse outside it, where panning may go. @param {Points} points @param {Range} view */
function thinned({ x, y }, [from, to]) {
  const [start, end] = [firstFrom(x, from), firstFrom(x, to)];
  return [
    ...extremes(y, 0, start, BUCKETS_OUT_OF_VIEW),
    ...extremes(y, start, end, BUCKETS_IN_VIEW),
    ...extremes(y, end, x.length, BUCKETS_OUT_OF_VIEW),
  ];
}

/**
 * Rows of [x, a value for each series]. A line runs on through null and breaks at NaN. Dots are all kept, since
 * their density matters.
 * @param {(Points & {style?: string})[]} series
 * @param {Range} view
 */
export function rowsOf(series, view) {
  /** @type {Map<number, (number | null)[][]>} */
  const rowsAt = new Map();
  series.forEach((points, place) => {
    for (const index of points.style === "dots" ? points.x.keys() : thinned(points, view)) {
      const x = points.x[index];
      const rows = rowsAt.get(x) ?? [];
      rowsAt.set(x, rows);
      // Measurements may repeat a time.
      if (rows.at(-1)?.[place + 1] !== null) rows.push([x, ...series.map(() => null)]);
      rows[rows.length - 1][place + 1] = points.y[index] ?? NaN;
    }
  });
  return [...rowsAt].sort(([a], [b]) => a - b).flatMap(([, rows]) => rows);
}
