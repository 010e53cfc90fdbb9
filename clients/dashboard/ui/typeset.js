// A formula as it would be printed: names in italics, with raised powers and lowered subscripts.
import { h } from "../base/dom.js";
import { formula, number } from "../base/format.js";

/** @import { Leaf } from "../base/dom.js" */

const BRACKETED = String.raw`\((?:[^()]|\([^()]*\))*\)`;
const POWER = String.raw`(?:\^|\*\*)\s*(?<power>${BRACKETED}|-?[\d.]+(?:e[-+]?\d+)?|-?[\p{L}_][\p{L}\d_]*(?![\p{L}\d_(']))`;
const NAME = String.raw`(?<name>\p{L}[\p{L}\p{M}]*)(?:_(?<index>[\p{L}\d_]+)|(?<digits>\d+)(?![\p{L}_]))?`;
const TOKEN = new RegExp(String.raw`${POWER}|(?<number>[\d.]+e[-+]?\d+)|${NAME}|'+|[^]`, "giu");
const UPRIGHT = /^(a?(sin|cos|tan)h?|exp|log|sqrt|abs|sign|min|max)$/;

/** @param {string} text @returns {Leaf[]} */
export function typeset(text) {
  return [...text.matchAll(TOKEN)].flatMap((token) => {
    const { power, number: digitsWithPower, name, index, digits } = token.groups ?? {};
    if (power) return h("sup", {}, typeset(power.replace(/^\((.*)\)$/, "$1")));
    if (digitsWithPower) return number(Number(digitsWithPower), 12);
    if (!name) return formula(token[0]);
    return [
      UPRIGHT.test(name) ? name : h("var", {}, name === "pi" ? "π" : name),
      (index ?? digits) && h("sub", {}, index ?? digits),
    ];
  });
}
