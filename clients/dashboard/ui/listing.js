// One page of a collection, kept up to date. Only that page is ever fetched, however long the collection is.
import { get, poll } from "../base/api.js";
import { div, fill, refill } from "../base/dom.js";
import { address, currentPath, currentQuery } from "../base/route.js";
import { latestOnly } from "../base/time.js";
import { linkButton } from "./controls.js";
import { chosenFilters, nothingMatches } from "./filters.js";
import { errorState, loadingState } from "./parts.js";
import { liveTable } from "./table.js";

/** @import { Column } from "./table.js" */

const PAGE_SIZE = 50;
const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 3000;

/** @param {number | null} next */
function pager(next) {
  const query = currentQuery();
  return [
    query.before && linkButton("Newest", address(currentPath(), { ...query, before: null })),
    next != null && linkButton("Older", address(currentPath(), { ...query, before: next })),
  ];
}

/**
 * @template {{id: number, state?: string}} Item
 * @param {AbortSignal} pageSignal
 * @param {{path: string, columns: Column<Item>[], empty: () => HTMLElement}} source
 */
export function listing(pageSignal, { path, columns, empty }) {
  const rows = liveTable(columns, (item) => item.id);
  const frame = div("card flush", loadingState());
  const pages = div("row end");

  const refresh = latestOnly(pageSignal, async (signal) => {
    try {
      await poll(signal, async () => {
        /** @type {{items: Item[], next: number | null}} */
        const page = await get(path, signal, { ...chosenFilters(), limit: PAGE_SIZE, before: currentQuery().before });
        rows.show(page.items);
        if (page.items.length === 0) refill(frame, nothingMatches(path.replace(/.*\//, "")) ?? empty());
        else if (rows.element.parentNode !== frame) fill(frame, rows.element);
        refill(pages, pager(page.next));
        const busy = page.items.some((item) => item.state === "running" || item.state === "queued");
        return busy ? BUSY_POLL_MS : IDLE_POLL_MS;
      });
    } catch (error) {
      fill(frame, errorState(error));
    }
  });
  refresh();
  return { element: div("stack", frame, pages), refresh: () => void refresh() };
}
