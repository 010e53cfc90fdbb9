// Dropping a file in, and showing how it was read.
import { ApiError, send } from "../base/api.js";
import { div, fill, h } from "../base/dom.js";
import { NOTHING, bytes, count, number, plural, sentence } from "../base/format.js";
import { picker, select } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { notice } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Dataset } from "../base/types.js" */

const PREVIEW_ROWS = 6;
const ENCODINGS = ["windows-1252", "UTF-16", "macintosh", "windows-1250", "windows-1251", "Shift_JIS", "GB18030"];

/**
 * Takes a file that is chosen here, or dropped anywhere on the page.
 * @param {AbortSignal} signal
 * @param {string} invitation
 * @param {(dataset: Dataset) => unknown} onUploaded
 */
export function dropZone(signal, invitation, onUploaded) {
  const input = h("input", { type: "file", class: "unseen" });
  const title = h("strong", {}, invitation);
  const help = div("help", "A table as your instrument or spreadsheet saved it, or a NumPy .npz");
  const zone = h("label", { class: "drop-zone" }, input, icon("upload"), div("", title, help));
  const outcome = div("outcome");

  /** @param {File | undefined} file @param {string} [encoding] */
  async function upload(file, encoding) {
    if (!file) return;
    fill(outcome);
    fill(title, `Reading ${file.name} (${bytes(file.size)})…`);
    try {
      onUploaded(await send("POST", "datasets", { query: { name: file.name, encoding }, body: file, signal }));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const again = select([["", "Choose…"], ...ENCODINGS], encoding, (chosen) => upload(file, chosen));
      const askEncoding = error.message.includes("encoding") && picker("Read it as", again);
      fill(outcome, notice("bad", `${file.name} could not be read`, sentence(error.message)), askEncoding);
    } finally {
      fill(title, invitation);
      input.value = "";
    }
  }

  /** @param {DragEvent} event */
  function onDrag(event) {
    if (!zone.isConnected || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") upload(event.dataTransfer.files[0]);
  }

  input.addEventListener("change", () => upload(input.files?.[0]));
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
    addEventListener(type, onDrag, { signal });
  return div("upload", zone, outcome);
}

/** @param {Dataset} dataset */
export function describeDataset({ format, rows, columns, arrays, size }) {
  const content =
    format === "npz"
      ? plural(Object.keys(arrays).length, "array")
      : `${plural(rows, "row")}, ${plural(columns.length, "column")}`;
  return `${content} · ${bytes(size)}`;
}

/** @param {Dataset["column_details"][number]} details */
function describeColumn({ type, min, max, missing }) {
  const kind = type === "number" ? `${number(min, 3)} to ${number(max, 3)}` : type;
  return missing > 0 && type !== "empty" ? `${kind}, ${count(missing)} missing` : kind;
}

/** @param {Dataset} dataset */
export function datasetPreview({ format, columns, column_details, preview, arrays }) {
  if (format === "npz") {
    /** @typedef {[string, Dataset["arrays"][string]]} Entry */
    return table(
      [
        { title: "Array", cell: (/** @type {Entry} */ [name]) => name },
        { title: "Type", cell: ([, { dtype }]) => dtype },
        { title: "Shape", cell: ([, { shape }]) => shape.join(" × ") || "one number" },
      ],
      Object.entries(arrays),
    );
  }
  const shown = columns.map((name, index) => ({
    title: [
      name,
      h("div", { class: "about", title: column_details[index].problem }, describeColumn(column_details[index])),
    ],
    class: column_details[index].type === "number" ? "numeric" : undefined,
    cell: (/** @type {Dataset["preview"][number]} */ row) => row[index] ?? NOTHING,
  }));
  return div("preview", table(shown, preview.slice(0, PREVIEW_ROWS)));
}
