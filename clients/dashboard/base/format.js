// Numbers, times and names as people read them.

export const NOTHING = "–";

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const MOST_DIGITS = 12;
const DOUBLE_DIGITS = 16;
const LONGEST_MANTISSA = 6;

/** @param {string} text */
export function withMinus(text) {
  return text.replace("-", "−");
}

/** @param {number} value */
export function exponentOf(value) {
  return Number(value.toExponential().split("e")[1]);
}

/** @param {number} exponent */
export function powerOfTen(exponent) {
  return `10${String(exponent).replace(/./g, (digit) => (digit === "-" ? "⁻" : SUPERSCRIPTS[Number(digit)]))}`;
}

/** Whether numbers of this size read best without a power of ten. @param {number} exponent */
function isPlain(exponent) {
  return exponent >= -3 && exponent <= 5;
}

/** @param {number | null | undefined} value @param {number} digits significant ones */
export function number(value, digits = 4) {
  if (value == null || !Number.isFinite(value)) return NOTHING;
  const [mantissa, exponent] = value
    .toExponential(digits - 1)
    .split("e")
    .map(Number);
  if (isPlain(exponent) || (exponent > 0 && exponent < digits))
    return withMinus(String(Number(value.toPrecision(Math.max(digits, exponent + 1)))));
  return `${withMinus(String(mantissa))}×${powerOfTen(exponent)}`;
}

/**
 * With the digits that tell it from a value `spacing` away, however far both lie from zero.
 * @param {number | null} value
 * @param {number} spacing
 * @param {number} digits of the spacing
 */
export function resolved(value, spacing, digits = 3) {
  if (!value || !(spacing > 0 && spacing < Infinity)) return number(value, digits);
  const size = exponentOf(value);
  const needed = Math.min(digits + Math.max(size - exponentOf(spacing), 0), DOUBLE_DIGITS);
  // As with clock times, a power of ten would then save nothing.
  return number(value, needed > LONGEST_MANTISSA && size < DOUBLE_DIGITS ? Math.max(needed, size + 1) : needed);
}

/** Null is an open end. @param {number | null} low @param {number | null} high */
export function interval(low, high, digits = 3) {
  const width = low === null || high === null ? NaN : high - low;
  return `${low === null ? "−∞" : resolved(low, width, digits)} to ${high === null ? "∞" : resolved(high, width, digits)}`;
}

/** @param {string} label @param {string | null} [unit] */
export function withUnit(label, unit) {
  return unit ? `${label} (${unit})` : label;
}

/** With its trailing zeros, to line up in a table. @param {number | null} value */
export function threeDigits(value) {
  return value && isPlain(exponentOf(value)) && Math.abs(value) < 999
    ? withMinus(value.toPrecision(3))
    : number(value, 3);
}

/** @param {number} value */
export function count(value) {
  return value.toLocaleString("en-US");
}

/** @param {number} fraction */
export function percent(fraction) {
  return `${number(100 * fraction, 2)}%`;
}

/**
 * As in a paper: the error to two digits, and the value to the same place.
 * @param {number | null} value
 * @param {number | null | undefined} error
 */
export function estimate(value, error) {
  if (value == null || error == null) return number(value, 6);
  const size = exponentOf(Math.max(Math.abs(value), error));
  const place = exponentOf(Number(error.toPrecision(2))) - 1;
  if (error === 0 || size - place >= MOST_DIGITS) return `${number(value, MOST_DIGITS)} ± ${number(error, 2)}`;
  const shift = isPlain(size) && place <= 0 ? 0 : size;
  const [shown, margin] = [value, error].map((part) => (part / 10 ** shift).toFixed(shift - place));
  const pair = `${Number(shown) === 0 ? shown.replace("-", "") : withMinus(shown)} ± ${margin}`;
  return shift === 0 ? pair : `(${pair})×${powerOfTen(shift)}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${number(1000 * seconds, seconds < 0.01 ? 2 : 3)} ms`;
  if (seconds < 59.5) return `${number(seconds, 2)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${number(size / 1024 ** power, 3)} ${units[power]}`;
}

/** @param {string} time in ISO 8601 */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** "learning_rate" becomes "Learning rate". @param {string} key */
export function words(key) {
  return sentence(key.replaceAll("_", " "));
}

/** Capitalises, unless the text opens with a symbol or a field's name. @param {string} text */
export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z]+(?: |$))/, (letter) => letter.toUpperCase());
}

/** @param {number} amount @param {string} noun */
export function plural(amount, noun) {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A value from a spec, exactly. @param {unknown} value */
export function literal(value) {
  if (value === undefined) return NOTHING;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** An equation or a series' name with a printer's signs. @param {string} text */
export function formula(text) {
  return text
    .replaceAll("'''", "‴")
    .replaceAll("''", "″")
    .replaceAll("'", "′")
    .replace(/(?:\^|\*\*)(\d)(?![\d.])/g, (_, digit) => SUPERSCRIPTS[digit])
    .replaceAll("**", "^")
    .replaceAll("*", "·")
    .replace(/(?<!\de)-/gi, "−");
}
