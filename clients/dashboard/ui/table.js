// Tables, including ones that are updated while someone is using them.
import { div, h, refill } from "../base/dom.js";

/** @import { Child } from "../base/dom.js" */
/**
 * `class` may hold "numeric", "wide" (the column that gives way) and "optional" (left out on narrow screens).
 * @template Row
 * @typedef {{title: Child, cell: (row: Row) => Child, class?: string}} Column
 */

/**
 * `show` touches only the cells that changed, so the focus and any ticked boxes stay.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {(row: Row, index: number) => unknown} keyOf
 */
export function liveTable(columns, keyOf) {
  const titles = columns.map((column) => h("th", { class: column.class, scope: "col" }, column.title));
  const body = h("tbody");
  /** @type {Map<unknown, HTMLTableRowElement>} */
  let shown = new Map();
  const newLine = () => h("tr", {}, ...columns.map((column) => h("td", { class: column.class })));

  /** @param {Row[]} rows */
  function show(rows) {
    const wanted = new Map(rows.map(keyOf).map((key) => [key, shown.get(key) ?? newLine()]));
    for (const [key, line] of shown) if (!wanted.has(key)) line.remove();
    shown = wanted;
    [...wanted.values()].forEach((line, index) => {
      columns.forEach((column, place) => refill(line.cells[place], column.cell(rows[index])));
      if (body.rows[index] !== line) body.insertBefore(line, body.rows[index] ?? null);
    });
  }

  return { element: div("table", h("table", {}, h("thead", {}, h("tr", {}, titles)), body)), show };
}

/** @template Row @param {Column<Row>[]} columns @param {Row[]} rows */
export function table(columns, rows) {
  const { element, show } = liveTable(columns, (_, index) => index);
  show(rows);
  return element;
}
