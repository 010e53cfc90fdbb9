// Uploaded files.
import { download } from "../base/api.js";
import { div, h } from "../base/dom.js";
import { address } from "../base/route.js";
import { iconButton, linkButton } from "../ui/controls.js";
import { filterInputs } from "../ui/filters.js";
import { listing } from "../ui/listing.js";
import { showDialog } from "../ui/overlays.js";
import { emptyState, pageHeading } from "../ui/parts.js";
import { OWNER_COLUMNS, askToDelete, askToEdit, mayChange, nameCell, titleOf } from "./owned.js";
import { datasetPreview, describeDataset, dropZone, readingPickers } from "./upload.js";

/** @import { Dataset, Page } from "../base/types.js" */

/** @param {Dataset} dataset @param {() => void} refresh */
function showPreview(dataset, refresh) {
  const pickers = readingPickers(dataset, (other) => {
    dialog.close();
    refresh();
    showPreview(other, refresh);
  });
  const dialog = showDialog(titleOf("dataset", dataset), datasetPreview(dataset), div("row toolbar", pickers));
}

/** @param {Dataset} dataset @param {() => void} refresh */
function name(dataset, refresh) {
  const preview = h(
    "button",
    { class: "name", onclick: () => showPreview(dataset, refresh) },
    titleOf("dataset", dataset),
  );
  return nameCell(dataset, preview, describeDataset(dataset));
}

/** @param {Page} page */
export function datasetsPage({ signal, user }) {
  /** @returns {void} */
  const refresh = () => list.refresh();
  /** @param {Dataset} dataset */
  const actions = (dataset) => [
    linkButton("New job", address("new", { dataset: dataset.id })),
    iconButton("download", "Download", () => download(`datasets/${dataset.id}/file`, titleOf("dataset", dataset))),
    mayChange(user, dataset) && iconButton("edit", "Edit", () => askToEdit("dataset", dataset, refresh)),
    mayChange(user, dataset) && iconButton("delete", "Delete", () => askToDelete("dataset", dataset, refresh)),
  ];
  const list = listing(signal, {
    path: "datasets",
    columns: [
      { title: "Dataset", class: "wide", cell: (/** @type {Dataset} */ dataset) => name(dataset, refresh) },
      ...OWNER_COLUMNS,
      { title: "", class: "actions", cell: actions },
    ],
    empty: () =>
      emptyState("upload", "No datasets yet", "Files that you upload are kept here, for any number of jobs."),
  });
  return [
    pageHeading("Datasets"),
    dropZone(signal, "Drop a file here, or choose one", refresh),
    div("row filters", filterInputs(refresh)),
    list.element,
  ];
}
