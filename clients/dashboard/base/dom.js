// Building the page. Strings only ever become text nodes or attribute values, so users' text stays text.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** Each element's listeners, by the type of event. @type {WeakMap<Element, Record<string, (event: Event) => unknown>>} */
const listeners = new WeakMap();

/** @this {Element} @param {Event} event */
function dispatch(event) {
  listeners.get(this)?.[event.type]?.(event);
}

/** @param {Element} element @param {Record<string, (event: Event) => unknown>} byType */
function listen(element, byType) {
  listeners.set(element, byType);
  for (const type of Object.keys(byType)) element.addEventListener(type, dispatch);
}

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
    if (typeof value === "function") listen(element, { ...listeners.get(element), [name.slice("on".length)]: value });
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
 * selection. What stays takes over the new listeners, since the old ones know only the old data.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const fresh = /** @type {Element} */ (element.cloneNode());
  fill(fresh, ...children);
  if (!fresh.isEqualNode(element)) return element.replaceChildren(...fresh.childNodes);
  const kept = element.querySelectorAll("*");
  fresh.querySelectorAll("*").forEach((twin, index) => listen(kept[index], listeners.get(twin) ?? {}));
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
