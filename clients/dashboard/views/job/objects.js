// How strongly each object of an Aether job feels the field, and acts on the others.
import { download, get } from "../../base/api.js";
import { div, fill } from "../../base/dom.js";
import { count, estimate, words } from "../../base/format.js";
import { button } from "../../ui/controls.js";
import { card, loaded } from "../../ui/parts.js";
import { table } from "../../ui/table.js";

/** @import { Json } from "../../base/json.js" */

const PAGE_SIZE = 8;
const HELP =
  "Response multiplies the field that an object feels, and strength its force on others. Each has a mean size of 1.";

/** @param {number} id of the job @param {string[]} factors @param {AbortSignal} signal */
export function objectsCard(id, factors, signal) {
  const path = `jobs/${id}/objects`;
  const content = div("stack");

  /** @param {number[]} cursors those that led to this page @returns {Promise<HTMLElement>} */
  async function page(cursors) {
    /** @type {{items: Json[], total: number, next: number | null}} */
    const { items, total, next } = await get(path, signal, { limit: PAGE_SIZE, before: cursors.at(-1) });
    const columns = [
      ...["scene", "object"]
        .filter((key) => items.some((item) => item[key] != null))
        .map((key) => ({ title: words(key), cell: (/** @type {Json} */ item) => item[key] })),
      ...factors.map((key) => ({
        title: words(key),
        class: "numeric",
        cell: (/** @type {Json} */ item) => estimate(item[key].value, item[key].stderr),
      })),
    ];
    /** @param {string} label @param {number[] | null} to */
    const turn = (label, to) =>
      Object.assign(
        button(label, async () => to && fill(content, await page(to))),
        { disabled: !to },
      );
    const skipped = PAGE_SIZE * cursors.length;
    const pager = [
      div("help", `${count(skipped + 1)} to ${count(skipped + items.length)} of ${count(total)}`),
      turn("Previous", skipped > 0 ? cursors.slice(0, -1) : null),
      turn("Next", next === null ? null : [...cursors, next]),
    ];
    return div("stack", table(columns, items), div("row end", pager));
  }

  fill(
    content,
    loaded(() => page([])),
  );
  const save = button("CSV", () => download(path, `job-${id}-objects.csv`, { format: "csv" }), {
    icon: "download",
    look: "quiet",
  });
  return card("Objects", save, div("help", HELP), content);
}
