// Dropping files in, and showing how they were read.
import { ApiError, fetchFile, send } from "../base/api.js";
import { div, fill, h } from "../base/dom.js";
import { NOTHING, bytes, count, interval, plural, sentence } from "../base/format.js";
import { picker, select } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { notice } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Query } from "../base/route.js" */
/** @import { Dataset } from "../base/types.js" */

const PREVIEW_ROWS = 6;
const PREVIEW_COLUMNS = 100; // a browser takes seconds to lay out thousands
const FORMATS = "Text, Excel, NumPy or a simulator's dump, packed or not";
const ENCODINGS = [
  "UTF-8",
  "windows-1252",
  "UTF-16",
  "macintosh",
  "windows-1250",
  "windows-1251",
  "Shift_JIS",
  "GB18030",
];

/** @param {Blob} file @param {Query} query @param {AbortSignal} [signal] @returns {Promise<Dataset>} */
function store(file, query, signal) {
  return send("POST", "datasets", { query, body: file, signal });
}

/** Offers the choice that would mend a refusal, if there is one. @param {ApiError} error @param {(query: Query) => void} retry */
function remedy({ pointer = "" }, retry) {
  const name = pointer.slice(1);
  if (name === "encoding")
    return picker(
      "Read it as",
      select([["", "Choose…"], ...ENCODINGS], "", (encoding) => retry({ encoding })),
    );
  if (name !== "sheet" && name !== "member") return null;
  return picker(`Read the ${name} named`, h("input", { onchange: (event) => retry({ [name]: event.target.value }) }));
}

/**
 * Takes files that are chosen here, or dropped anywhere on the page.
 * @param {AbortSignal} signal
 * @param {string} invitation
 * @param {(datasets: Dataset[]) => unknown} onUploaded
 * @param {{anywhere?: boolean}} options a page's second zone takes only what is dropped on it
 */
export function dropZone(signal, invitation, onUploaded, { anywhere = true } = {}) {
  const input = h("input", { type: "file", class: "unseen", multiple: true });
  const title = h("strong", {}, invitation);
  const zone = h(
    "label",
    { class: "drop-zone" },
    input,
    icon("upload"),
    div("", title, anywhere && div("help", FORMATS)),
  );
  const outcome = div("outcome");

  /** @param {File[]} files @param {Dataset[]} done @param {Query} [choices] for the first of the files */
  async function upload([file, ...rest], done = [], choices = {}) {
    if (!file) return done.length > 0 && onUploaded(done);
    fill(outcome);
    fill(title, `Reading ${file.name} (${bytes(file.size)})…`);
    try {
      done.push(await store(file, { name: file.name, ...choices }, signal));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const again = remedy(error, (choice) => upload([file, ...rest], done, { ...choices, ...choice }));
      return fill(outcome, notice("bad", `${file.name} could not be read`, sentence(error.message)), again);
    } finally {
      fill(title, invitation);
      input.value = "";
    }
    upload(rest, done);
  }

  /** @param {DragEvent} event */
  function onDrag(event) {
    if (!zone.isConnected || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") upload([...event.dataTransfer.files]);
  }

  input.addEventListener("change", () => upload([...(input.files ?? [])]));
  for (const type of ["dragover", "dragleave", "drop"])
    (anywhere ? window : zone).addEventListener(type, /** @type {EventListener} */ (onDrag), { signal });
  return div("upload", zone, outcome);
}

/**
 * Pickers for what the server chose by itself: the file in an archive, the sheet and the encoding. Another choice
 * stores the file again, as a new dataset.
 * @param {Dataset} dataset
 * @param {(dataset: Dataset) => unknown} onRead
 */
export function readingPickers({ id, name, member, members = [], sheet, sheets = [], encoding }, onRead) {
  /** @param {Query} choices */
  const readAgain = async (choices) =>
    onRead(await store(await fetchFile(`datasets/${id}/file`), { name, ...choices }));
  const encodings = [...new Set([encoding ?? "", ...ENCODINGS])];
  return [
    members.length > 1 &&
      picker(
        "File",
        select(members, member, (chosen) => readAgain({ member: chosen })),
      ),
    sheets.length > 1 &&
      picker(
        "Sheet",
        select(sheets, sheet, (chosen) => readAgain({ member, sheet: chosen })),
      ),
    encoding &&
      !encoding.startsWith("UTF-") &&
      picker(
        "Read as",
        select(encodings, encoding, (chosen) => readAgain({ member, encoding: chosen })),
      ),
  ];
}

/** @param {Dataset} dataset */
export function describeDataset({ rows, columns, arrays, size, member, sheet }) {
  const content = columns
    ? `${plural(rows, "row")}, ${plural(columns.length, "column")}`
    : plural(Object.keys(arrays).length, "array");
  return [member, sheet && `sheet ${sheet}`, content, bytes(size)].filter(Boolean).join(" · ");
}

/** @param {NonNullable<Dataset["column_details"]>[number]} details */
function describeColumn({ type, min, max, missing }) {
  const kind = type === "number" ? interval(min ?? null, max ?? null) : type;
  return missing > 0 && type !== "empty" ? `${kind}, ${count(missing)} missing` : kind;
}

/** @param {Dataset} dataset */
export function datasetPreview({ columns, column_details = [], preview, arrays }) {
  if (!columns) {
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
  const shown = columns.slice(0, PREVIEW_COLUMNS).map((name, index) => ({
    title: [
      name,
      h("div", { class: "about", title: column_details[index].problem }, describeColumn(column_details[index])),
    ],
    class: column_details[index].type === "number" ? "numeric" : undefined,
    cell: (/** @type {Dataset["preview"][number]} */ row) => row[index] ?? NOTHING,
  }));
  const rest =
    columns.length > shown.length && div("help", `The first ${shown.length} of ${count(columns.length)} columns.`);
  return [div("preview", table(shown, preview.slice(0, PREVIEW_ROWS))), rest];
}
