// The form for a new job, redrawn when its files or its kind change.
import { getIfThere } from "../../base/api.js";
import { div, fill } from "../../base/dom.js";
import { saveDraft } from "../../base/draft.js";
import { plural } from "../../base/format.js";
import { iconButton, segments } from "../../ui/controls.js";
import { card, notice } from "../../ui/parts.js";
import { titleOf } from "../owned.js";
import { datasetPreview, describeDataset, dropZone, readingPickers } from "../upload.js";
import { advancedOptions } from "./advanced.js";
import { aetherForm } from "./aether_form.js";
import { errorSite } from "./errors.js";
import { pinnForm } from "./pinn_form.js";
import { addFiles, filesOf, inlineRows, questionAbout, replaceFiles } from "./question.js";
import { jobForm } from "./submit.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset } from "../../base/types.js" */
/** @import { Question } from "./question.js" */
/** @typedef {{kind: string, questions: Record<string, Question>}} Draft what was typed under each tab */
/** @typedef {{spec: Json, note?: HTMLElement | false}} Origin */

/** @type {[string, string][]} */
const PURPOSES = [
  ["pinn", "Fit an equation"],
  ["aether", "Find a field from tracks"],
];

/** @param {Json} spec @param {Dataset[]} files @param {(file: Dataset) => void} remove */
function dataSummary(spec, files, remove) {
  const inline = [spec, ...(spec.runs ?? [])].reduce((rows, { data }) => rows + inlineRows(data), 0);
  const lines = files.map((file) =>
    div(
      "row help",
      `${titleOf("dataset", file)} · ${describeDataset(file)}`,
      spec.data?.datasets?.length > 1 && iconButton("close", "Remove this file", () => remove(file)),
    ),
  );
  return [
    files.length < filesOf(spec).length &&
      notice("warn", "This job's file is not available", "It was deleted, or is not shared with you."),
    ...lines,
    ...files.slice(0, 1).flatMap(datasetPreview),
    inline > 0 && div("help", `${plural(inline, "row")}, held in the spec itself.`),
    spec.kind === "pinn" && !spec.data && !spec.runs && div("help", "None: the conditions alone fix the solution."),
  ];
}

export class Editor {
  element = div("stack");
  /** @type {Map<number, Dataset>} */
  #datasets = new Map();

  /** @param {AbortSignal} signal @param {Json} openapi @param {Origin | null} origin @param {Draft} draft */
  constructor(signal, openapi, origin, draft) {
    this.signal = signal;
    this.openapi = openapi;
    this.origin = origin;
    this.draft = draft;
    for (const type of ["input", "change", "click"]) this.element.addEventListener(type, () => saveDraft(draft));
  }

  get #question() {
    return this.draft.questions[this.draft.kind];
  }

  /** Those that can be read: a copied job's may be gone, or private. */
  get #files() {
    return filesOf(this.#question.spec).flatMap((id) => this.#datasets.get(id) ?? []);
  }

  /** @param {Dataset[]} known */
  async load(known) {
    const ids = filesOf(this.#question.spec).filter((id) => !known.some((file) => file.id === id));
    const fetched = await Promise.all(ids.map((id) => getIfThere(`datasets/${id}`, this.signal)));
    this.#show([...known, ...fetched.filter(Boolean)]);
  }

  /** Both tabs are about the same files. @param {(question: Question, old: Dataset[]) => void} change @param {Dataset[]} added */
  #changeFiles(change, added) {
    const old = this.#files;
    for (const question of Object.values(this.draft.questions)) change(question, old);
    this.#show(added);
  }

  /** @param {Dataset[]} files */
  #replace(files) {
    this.#changeFiles((question, old) => replaceFiles(question, this.origin?.spec ?? null, old, files), files);
  }

  /** @param {string} kind */
  #switchTo(kind) {
    this.draft.questions[kind] ??= questionAbout(kind, this.#files);
    this.draft.kind = kind;
    this.#show([]);
  }

  /** @param {HTMLElement | undefined} fields */
  #dataCard(fields) {
    const [{ spec }, files] = [this.#question, this.#files];
    const tabs =
      !this.origin && files.length > 0 && segments("What to do", PURPOSES, spec.kind, (kind) => this.#switchTo(kind));
    const doubt = tabs && Object.keys(this.draft.questions).length === 1 && files[0].guess?.unsure.includes("kind");
    const summary = dataSummary(spec, files, (file) => this.#replace(files.filter((other) => other !== file)));
    const add = (/** @type {Dataset[]} */ added) =>
      this.#changeFiles((question, old) => addFiles(question.spec, old, added), added);
    return card(
      "Data",
      tabs,
      doubt &&
        notice(
          "warn",
          "Which do you want?",
          "This file could hold one measured series or the tracks of objects. Choose above.",
        ),
      errorSite(
        "data",
        summary,
        files.length === 1 &&
          div(
            "row toolbar",
            readingPickers(files[0], (file) => this.#replace([file])),
          ),
        fields,
      ),
      div(
        "zones",
        dropZone(this.signal, files.length > 0 ? "Drop another file" : "Drop a file to use your own data", (others) =>
          this.#replace(others),
        ),
        files.length > 0 &&
          dropZone(this.signal, spec.kind === "pinn" ? "Add files as more runs" : "Add files as more scenes", add, {
            anywhere: false,
          }),
      ),
    );
  }

  /** @param {Dataset[]} added */
  #show(added) {
    for (const file of added) this.#datasets.set(file.id, file);
    const question = this.#question;
    const { dataFields, cards, check } = (this.draft.kind === "aether" ? aetherForm : pinnForm)(question, this.#files);
    const all = [this.#dataCard(dataFields), ...cards, advancedOptions(question.spec, this.openapi)];
    fill(this.element, this.origin?.note, jobForm(question, all, check));
    saveDraft(this.draft);
  }
}
