// Building the page. Strings only ever become text nodes or attribute values, so users' text stays text.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Child[]} children */
function nodes(children) {
  return children
    .flat()
    .filter((child) => child != null && child !== false)
    .map((child) => (child instanceof Node ? child : String(child)));
}

/**
 * Makes an element. A function under a key such as `onclick` listens for that event.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {string} className @param {Child[]} children */
export function div(className, ...children) {
  return h("div", { class: className || null }, ...children);
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/**
 * Like `fill`, but leaves the element alone when it would look the same, so that live updates keep the focus and the
 * selection.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const fresh = /** @type {Element} */ (element.cloneNode());
  fill(fresh, ...children);
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

/**
 * Calls `redraw` once the element has a size, and again whenever that or the theme changes.
 * @param {Element} element
 * @param {AbortSignal} signal
 * @param {() => void} redraw
 */
export function keepDrawn(element, signal, redraw) {
  const observer = new ResizeObserver(() => element.clientWidth > 0 && redraw());
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  addEventListener("themechange", () => element.clientWidth > 0 && redraw(), { signal });
}
