// The dygraphs library, which index.html loads as a classic script.

/** @typedef {import("dygraphs").default} Graph */

const library = /** @type {any} */ (globalThis).Dygraph;

// Its legend writes markup and inline styles. Ours is built from text.
library.PLUGINS = library.PLUGINS.filter((/** @type {unknown} */ plugin) => plugin !== library.Plugins.Legend);

/** @type {typeof import("dygraphs").default} */
export const Dygraph = library;
