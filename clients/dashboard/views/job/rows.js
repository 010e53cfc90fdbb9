// Which of a file's rows a job did not use, and why.
import { count, plural, sentence } from "../../base/format.js";
import { notice } from "../../ui/parts.js";

/** @import { Job } from "../../base/types.js" */

/** Counted in `rows_skipped`. */
const SKIPPED = {
  rows_outside_domain: "outside the time span",
  rows_without_time: "without a time",
  rows_without_value: "without a value in the chosen columns",
  rows_in_other_runs: "in runs that were not asked for",
  rows_unreadable: "commented out, or text under the data",
};
/** Counted beside it. */
const OTHERS = {
  rows_thinned: "between the frames that were kept",
  rows_unused: "outside the split",
};
const REST = "with a value missing, commented out, or text under the data";
const NOTABLE_SHARE = 0.05;

/** @param {Job} job */
export function rowsNotice({ result }) {
  if (!result?.data) return null;
  /** @type {Record<string, number>} */
  const { rows_used, rows_skipped = 0, ...counts } = result.data;
  /** @param {Record<string, string>} reasons @returns {[number, string][]} */
  const tally = (reasons) => Object.entries(reasons).map(([key, reason]) => [counts[key] ?? 0, reason]);
  const sum = (/** @type {[number, string][]} */ tallies) => tallies.reduce((total, [rows]) => total + rows, 0);
  const reasons = [...tally(SKIPPED), [rows_skipped - sum(tally(SKIPPED)), REST], ...tally(OTHERS)];
  const total = rows_skipped + sum(tally(OTHERS));
  if (total === 0) return null;
  const text = reasons
    .flatMap(([rows, reason]) => (Number(rows) > 0 ? `${count(Number(rows))} ${reason}` : []))
    .join("; ");
  const title = `${count(total)} of ${plural(rows_used + total, "row")} ${total === 1 ? "was" : "were"} left out`;
  return notice(total > NOTABLE_SHARE * rows_used ? "warn" : "plain", title, `${sentence(text)}.`);
}
