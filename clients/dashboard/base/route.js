// Addresses such as #/jobs/7?step=200. Whatever a page shows is in its address, so links can be shared and reloaded.

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** @param {Query} query */
export function queryString(query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text.replaceAll("%2C", ",")}`;
}

/** @param {string} path @param {Query} [query] */
export function address(path, query) {
  return `#/${path}${queryString(query)}`;
}

export function currentPath() {
  return location.hash.replace(/^#?\/?/, "").split("?")[0];
}

/** @returns {Record<string, string | undefined>} */
export function currentQuery() {
  return Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));
}

/** Records a choice in the address without drawing the page again. @param {Query} changes */
export function remember(changes) {
  history.replaceState(history.state, "", address(currentPath(), { ...currentQuery(), ...changes }));
}

/** @param {string} path @param {Query} [query] */
export function go(path, query) {
  location.hash = address(path, query);
}
