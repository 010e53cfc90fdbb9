// What an Aether job's numbers are measured in.
import { resolved, withUnit } from "../../base/format.js";

/** @typedef {{length_unit?: string, time_unit?: string, time_origin?: string}} Units as far as the file's titles tell */
/** @typedef {Units & {units: "acceleration" | "velocity" | "latent"}} ForceUnits */

const FORCE_NAMES = { acceleration: "acceleration", velocity: "drift velocity", latent: "latent field" };

/** Such as µm²/s. @param {Units} units @param {string} lengthPower @param {string} timePower */
export function rateUnit({ length_unit, time_unit }, lengthPower, timePower) {
  return length_unit && time_unit && `${length_unit}${lengthPower}/${time_unit}${timePower}`;
}

/** @param {ForceUnits} reply */
export function forceName({ units }) {
  return FORCE_NAMES[units];
}

/** @param {string} label @param {ForceUnits} reply @param {string} lengthPower "²" for a potential */
export function inForceUnits(label, reply, lengthPower = "") {
  return withUnit(
    label,
    reply.units === "latent" ? null : rateUnit(reply, lengthPower, reply.units === "velocity" ? "" : "²"),
  );
}

/** A date where the file had dates. @param {number[]} times in order @param {Units} units */
export function timeCaptions(times, { time_unit, time_origin }) {
  const spacing = (times[times.length - 1] - times[0]) / (times.length - 1);
  const origin = Date.parse(`${time_origin?.replace(/Z$/, "")}Z`);
  return times.map((time) => {
    if (Number.isNaN(origin) || spacing < 1e-3) return `t = ${resolved(time, spacing)} ${time_unit ?? ""}`.trim();
    return new Date(origin + Math.round(1000 * time))
      .toISOString()
      .replace("T", " ")
      .slice(0, spacing < 1 ? -1 : -5);
  });
}
