// The names in a spec's formulas. The server's parser has the last word.

/** @import { Json } from "../../base/json.js" */

// A number, or a name with its primes and any bracket that follows.
const TOKEN = /[\d.]+(?:e[-+]?\d+)?|([\p{L}_][\p{L}\p{M}\d₀-₉_]*)(['′’‘"″”‴]*)\s*(\(?)/giu;
const BUILT_IN = "t pi π sin cos tan tanh sinh cosh exp log sqrt abs sign atan min max".split(" ");
const AETHER_VARIABLES = ["x", "y", "z", "r"];

/** @param {string[]} texts */
function tokensIn(texts) {
  return [...texts.join(";").matchAll(TOKEN)]
    .filter(([, name]) => name)
    .map(([, name, primes, bracket]) => ({
      name,
      order: primes.replace(/["″”]/g, "''").replaceAll("‴", "'''").length,
      called: Boolean(bracket),
    }));
}

/** The names in a member that is a list of them, or an object. @param {string[] | Json | undefined} member */
export function listedNames(member) {
  return Array.isArray(member) ? member : Object.keys(member ?? {});
}

/** Those that need a value. @param {string[]} texts @param {string[]} taken */
function symbolsIn(texts, taken) {
  const names = tokensIn(texts).flatMap(({ name, called }) => (called ? [] : [name]));
  return [...new Set(names)].filter((name) => !BUILT_IN.includes(name) && !taken.includes(name));
}

/** Each state of a PINN job with its order, as the equations bring them up. @param {Json} spec */
export function statesOf({ equations = [], definitions = {}, inputs }) {
  const others = [...Object.keys(definitions), ...listedNames(inputs)];
  /** @type {Map<string, number>} */
  const orders = new Map();
  for (const { name, order } of tokensIn([...equations, ...Object.values(definitions)]))
    if (order > 0 && !others.includes(name)) orders.set(name, Math.max(order, orders.get(name) ?? 0));
  return orders;
}

/** @param {Json} spec */
export function symbolsOf(spec) {
  if (spec.kind === "aether") return symbolsIn(Object.values(spec.model?.formulas ?? {}).flat(), AETHER_VARIABLES);
  const {
    equations = [],
    conditions = [],
    candidates = [],
    definitions = {},
    sensors = {},
    reference = {},
    runs = [],
  } = spec;
  const ofRuns = runs.flatMap((/** @type {Json} */ run) => run.conditions ?? []);
  const texts = [
    equations,
    Object.values(definitions),
    Object.values(sensors),
    conditions,
    ofRuns,
    candidates,
    Object.values(reference),
  ];
  const taken = [
    ...statesOf(spec).keys(),
    ...Object.keys(definitions),
    ...listedNames(spec.inputs),
    ...listedNames(spec.functions),
  ];
  return symbolsIn(texts.flat(), taken);
}
