// Which column measures what in a PINN job, and with how much noise. A choice stays with its place in the equations
// when the name there changes.
import { div, fill } from "../../base/dom.js";
import { formula } from "../../base/format.js";
import { isObject, setAt } from "../../base/json.js";
import { columnCalled, columnField, fieldGroup, indexOf } from "./columns.js";
import { errorSite } from "./errors.js";
import { inputField, parseNumber, parseNumbers, textField } from "./fields.js";
import { listedNames, statesOf } from "./names.js";

/** @import { Json } from "../../base/json.js" */
/** @import { Dataset, Selector } from "../../base/types.js" */
/** @import { Question } from "./question.js" */
/** @typedef {{name: string, place: string}} Slot such as x' at "state 0'" */
/**
 * @typedef {object} Pick
 * @property {string} place
 * @property {Selector | null} [column] the user's choice, in which null is "not measured"
 * @property {{file: number, column: Selector, doubtful?: boolean}} [guess]
 * @property {unknown} [sigma]
 */
/** @typedef {Record<string, Pick | undefined>} Picks by name */

const ALL_SERIES = "*";
/** The columns that are no series, with their roles in the server's guess. */
const LABELS = [
  { name: "t", role: "time", label: "Time, t", none: "None: rows are evenly spaced" },
  { name: "run", role: "scene", label: "Run or trial", none: "None: one run" },
];

/** Whether the spec, or a run, has a column or a list for this series. @param {Json} spec @param {string} name */
function isRead(spec, name) {
  return [spec, ...(spec.runs ?? [])].some(({ data }) => (data?.columns?.[name] ?? data?.[name]) !== undefined);
}

/** All that data may measure. @param {Json} spec @returns {Slot[]} */
function seriesOf(spec) {
  const derivatives = [...statesOf(spec)].flatMap(([state, order], index) => {
    const slots = [];
    for (let primes = ""; primes.length <= Math.max(order, 2); primes += "'")
      if (primes.length <= order || isRead(spec, state + primes))
        slots.push({ name: state + primes, place: `state ${index}${primes}` });
    return slots;
  });
  const named = (/** @type {string} */ key) =>
    listedNames(spec[key]).map((name, index) => ({ name, place: `${key} ${index}` }));
  return [...derivatives, ...named("inputs"), ...named("definitions")];
}

/** A spec that names columns has chosen them all. @param {Json} spec @returns {Picks} */
function picksIn(spec) {
  const ofRuns = spec.runs?.some((/** @type {Json} */ run) => run.data?.columns);
  const { columns = ofRuns ? {} : undefined, sigma } = spec.data ?? {};
  const slots = [...LABELS.map(({ name }) => ({ name, place: name })), ...seriesOf(spec)];
  const picks = slots.map(({ name, place }) => [
    name,
    { place, column: columns && (columns[name] ?? null), sigma: isObject(sigma) ? sigma[name] : undefined },
  ]);
  return {
    ...Object.fromEntries(picks),
    [ALL_SERIES]: { place: ALL_SERIES, sigma: isObject(sigma) ? undefined : sigma },
  };
}

/** @param {Pick | undefined} pick */
function isTouched(pick) {
  return pick?.column !== undefined || pick?.sigma !== undefined;
}

/** Gives each new name the pick of the one that stood in its place. @param {Json} spec @param {Picks} picks @param {Slot[]} series */
function followRenames(spec, picks, series) {
  for (const { name, place } of series) {
    const former = Object.keys(picks).find(
      (key) => picks[key]?.place === place && !series.some((each) => each.name === key),
    );
    if (former === undefined || isTouched(picks[name])) picks[name] ??= { place };
    else {
      picks[name] = picks[former];
      delete picks[former];
      for (const { data } of spec.runs ?? []) {
        if (data?.columns?.[former] === undefined) continue;
        data.columns[name] = data.columns[former];
        delete data.columns[former];
      }
    }
  }
}

/** @param {Pick | undefined} pick */
function columnOf(pick) {
  return (pick?.column === undefined ? pick?.guess?.column : pick.column) ?? undefined;
}

/** Guesses the time and the runs as the server did, series by their titles, and failing that the first state. @param {Picks} picks @param {Slot[]} series @param {Dataset} dataset */
function guessColumns(picks, series, dataset) {
  const { columns = {}, unsure = [] } = dataset.guess ?? {};
  const current = [...LABELS, ...series].map(({ name }) => /** @type {Pick} */ (picks[name]));
  for (const pick of current) if (pick.guess?.file !== dataset.id) delete pick.guess;
  /** @param {string} name @param {Selector | undefined} column @param {boolean} [doubtful] */
  const offer = (name, column, doubtful) => {
    const pick = /** @type {Pick} */ (picks[name]);
    const rival = current.find(
      (other) => other !== pick && indexOf(dataset, columnOf(other)) === indexOf(dataset, column),
    );
    const yields = !doubtful && rival?.column === undefined && rival?.guess?.doubtful;
    if (column === undefined || (rival && !yields)) return;
    delete rival?.guess;
    pick.guess = { file: dataset.id, column, doubtful };
  };
  for (const { name } of series) offer(name, columnCalled(dataset, name));
  for (const { name, role } of LABELS) offer(name, columns[role] ?? columnCalled(dataset, name), unsure.includes(role));
  if (series.length > 0 && series.every(({ name }) => columnOf(picks[name]) === undefined))
    offer(series[0].name, columns.series?.[0], unsure.includes("series"));
}

/** @param {Json} spec @param {Picks} picks @param {string[]} measured */
function writeSigma(spec, picks, measured) {
  const common = picks[ALL_SERIES]?.sigma;
  const bySeries = measured
    .map((name) => [name, picks[name]?.sigma ?? common])
    .filter(([, sigma]) => sigma !== undefined);
  const differ = measured.some((name) => picks[name]?.sigma !== undefined);
  setAt(spec, "data.sigma", differ ? Object.fromEntries(bySeries) : common);
}

/**
 * @param {Question} question
 * @param {Dataset | undefined} dataset
 * @param {() => void} onPick
 */
export function seriesFields(question, dataset, onPick) {
  const { spec } = question;
  /** @type {Picks} */
  const picks = (question.picks ??= picksIn(spec));
  const sigmaColumns = spec.data?.columns?.sigma;
  const [columns, noise] = [div(""), div("")];
  /** @type {Slot[]} */
  let series = [];
  const measured = () =>
    series.filter((slot) => isRead(spec, slot.name) && !slot.place.startsWith("inputs")).map(({ name }) => name);

  function write() {
    const chosen = [...LABELS, ...series].map(({ name }) => [name, columnOf(picks[name])]);
    if (dataset) {
      setAt(spec, "data.columns", undefined);
      for (const [name, column] of [...chosen, ["sigma", sigmaColumns]]) setAt(spec, `data.columns.${name}`, column);
    }
    if (measured().length > 0) writeSigma(spec, picks, measured());
  }

  /** @param {string} name */
  function sigmaField(name) {
    const pick = /** @type {Pick} */ (picks[name]);
    const [path, label, placeholder] =
      name === ALL_SERIES
        ? ["data.sigma", "Of every series", "automatic"]
        : [`data.sigma.${name}`, `Of ${formula(name)}`, dataset ? "number or column" : "a number"];
    return textField(path, label, pick.sigma, { placeholder }, (text) => {
      pick.sigma = Array.isArray(pick.sigma) && text.includes(",") ? parseNumbers(text) : parseNumber(text);
      write();
    });
  }

  function showNoise() {
    const names = measured();
    fill(
      noise,
      names.length > 0 &&
        !sigmaColumns &&
        fieldGroup("Noise, as a standard deviation (optional)", [ALL_SERIES, ...names].map(sigmaField)),
    );
  }

  /** @param {Dataset} file @param {{name: string, label: string, none: string}} field */
  function pickField(file, { name, label, none }) {
    const pick = /** @type {Pick} */ (picks[name]);
    const doubtful = pick.column === undefined && pick.guess?.doubtful;
    return columnField(file, { path: `data.columns.${name}`, label, none, doubtful }, columnOf(pick), (column) => {
      pick.column = column ?? null;
      for (const slot of series) /** @type {Pick} */ (picks[slot.name]).place = slot.place;
      write();
      showNoise();
      onPick();
    });
  }

  /** @param {Dataset} file */
  function showColumns(file) {
    const [time, run] = LABELS.map((field) => pickField(file, field));
    const spacing = inputField(spec, "data.dt", "Time between rows", { placeholder: "if no time column" });
    const measurements = series.map(({ name }) =>
      pickField(file, { name, label: formula(name), none: "Not measured" }),
    );
    fill(columns, errorSite("data.columns", fieldGroup("Columns", [time, spacing, run, ...measurements])));
  }

  function update() {
    series = seriesOf(spec);
    followRenames(spec, picks, series);
    if (dataset) guessColumns(picks, series, dataset);
    write();
    if (dataset) showColumns(dataset);
    showNoise();
  }

  update();
  return {
    element: div("stack", columns, noise),
    update,
    isEmpty: () => series.length > 0 && !series.some(({ name }) => isRead(spec, name)),
  };
}
