// The names in a PINN's formulas. Each is a constant if it is given a value, and is fitted otherwise.
import { div, fill, h } from "../../base/dom.js";
import { isObject } from "../../base/json.js";
import { errorSite, parseNumber } from "./fields.js";

/** @import { Json } from "../../base/json.js" */

// A number, or a name with its primes and any bracket that follows. The server's parser has the last word.
const TOKEN = /[\d.]+(?:e[-+]?\d+)?|([\p{L}_][\p{L}\p{M}\d₀-₉_]*)(['′’‘"″”]*)\s*(\(?)/giu;
const GIVEN_NAMES = ["t", "pi", "π"];

/** @param {Json} spec */
export function namesIn({ equations = [], conditions = [], reference = {} }) {
  const tokens = (/** @type {string[]} */ texts) => [...texts.join(";").matchAll(TOKEN)].filter(([, name]) => name);
  const states = [...new Set(tokens(equations).flatMap(([, name, primes]) => (primes ? [name] : [])))];
  const others = tokens([...equations, ...conditions, ...Object.values(reference)]).flatMap(([, name, , bracket]) =>
    bracket ? [] : [name],
  );
  return { states, symbols: [...new Set(others)].filter((name) => ![...states, ...GIVEN_NAMES].includes(name)) };
}

/** @param {Json} spec */
export function symbolTable(spec) {
  // What was typed is remembered, even while a name is half edited.
  /** @type {Map<string, unknown>} */
  const values = new Map(Object.entries(spec.constants ?? {}));
  /** @type {Map<string, Json>} */
  const hints = new Map(isObject(spec.unknowns) ? Object.entries(spec.unknowns) : []);
  const rows = div("symbols");

  function write() {
    const { symbols } = namesIn(spec);
    const known = symbols.filter((name) => values.get(name) !== undefined);
    const unknown = symbols.filter((name) => !known.includes(name));
    const hinted = unknown.some((name) => Object.values(hints.get(name) ?? {}).some((hint) => hint !== undefined));
    spec.constants = Object.fromEntries(known.map((name) => [name, values.get(name)]));
    spec.unknowns = hinted ? Object.fromEntries(unknown.map((name) => [name, hints.get(name) ?? {}])) : unknown;
  }

  /** @param {string} name @param {string} what @param {unknown} value @param {(value: unknown) => void} store */
  function numberInput(name, what, value, store) {
    const placeholder = what === "value" ? "fit it" : "optional";
    const input = h("input", { value: String(value ?? ""), placeholder, "aria-label": `${what} of ${name}` });
    input.addEventListener("input", () => {
      store(parseNumber(input.value));
      write();
    });
    return errorSite(what === "value" ? `constants.${name}` : `unknowns.${name}.${what}`, input);
  }

  /** @param {string} name */
  function row(name) {
    const hintInputs = ["guess", "min", "max"].map((hint) =>
      numberInput(name, hint, hints.get(name)?.[hint], (value) =>
        hints.set(name, { ...hints.get(name), [hint]: value }),
      ),
    );
    const known = numberInput(name, "value", values.get(name), (value) => values.set(name, value));
    return div("symbol", h("var", {}, name), known, hintInputs);
  }

  function update() {
    const { symbols } = namesIn(spec);
    const titles = div(
      "symbol",
      ["", "Known value", "Guess", "Min", "Max"].map((title) => div("label", title)),
    );
    fill(
      rows,
      symbols.length > 0 ? [titles, ...symbols.map(row)] : div("help", "Names in the equation will appear here."),
    );
    write();
  }

  update();
  return { element: errorSite("unknowns", errorSite("constants", rows)), update };
}
