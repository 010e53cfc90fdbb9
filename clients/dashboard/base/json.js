// Nested documents such as specs and results.

/** @typedef {Record<string, any>} Json */

const LINE_WIDTH = 72;

/** @param {unknown} value @returns {value is Json} */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** @param {Json} root @param {string} path such as "train.steps" @returns {any} */
export function valueAt(root, path) {
  return path.split(".").reduce((value, key) => value?.[key], root);
}

/**
 * Sets a member and makes the objects on the way. `undefined` removes it, and any object that it leaves empty.
 * @param {Json} root
 * @param {string} path
 * @param {unknown} value
 */
export function setAt(root, path, value) {
  const [key, ...rest] = path.split(".");
  if (rest.length > 0) {
    const inner = isObject(root[key]) ? root[key] : {};
    setAt(inner, rest.join("."), value);
    value = Object.keys(inner).length > 0 ? inner : undefined;
  }
  if (value === undefined) delete root[key];
  else root[key] = value;
}

/** RFC 7386: objects merge, null removes, and anything else replaces. @param {unknown} target @param {any} patch @returns {any} */
export function mergePatch(target, patch) {
  if (!isObject(patch)) return patch;
  const merged = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}

/** Each member that is no object, by its dotted path. @param {Json} root @returns {[string, any][]} */
export function leaves(root, prefix = "") {
  return Object.entries(root).flatMap(([key, value]) =>
    isObject(value) ? leaves(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

/** Indented, but with lists and short objects on one line. @param {unknown} value @returns {string} */
export function pretty(value, indent = "") {
  if (Array.isArray(value)) return `[${value.map((item) => pretty(item ?? null, indent)).join(", ")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const inner = `${indent}  `;
  const given = Object.entries(value).filter(([, member]) => member !== undefined);
  const members = given.map(([key, member]) => `${JSON.stringify(key)}: ${pretty(member, inner)}`);
  const line = `{${members.join(", ")}}`;
  return indent && line.length <= LINE_WIDTH ? line : `{\n${inner}${members.join(`,\n${inner}`)}\n${indent}}`;
}
