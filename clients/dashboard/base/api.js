// The HTTP API. Paths are relative, so the dashboard also works under a proxy's prefix.
import { h } from "./dom.js";
import { queryString } from "./route.js";
import { currentToken } from "./session.js";
import { pause, sleep } from "./time.js";

/** @import { Query } from "./route.js" */
/** @typedef {{query?: Query, body?: object, headers?: Record<string, string>, signal?: AbortSignal}} Options */

const RETRY_MS = 1000;
const UNREACHABLE = 0;
const GATEWAY_FAILURES = [502, 504];
const BUSY = [429, 503];

export class ApiError extends Error {
  /** @param {{status: number, detail: string, pointer?: string, character?: number}} problem */
  constructor({ status, detail, pointer, character }) {
    super(detail);
    this.status = status;
    this.pointer = pointer;
    this.character = character;
  }
}

/** Fires "unreachable" while a page waits for the server, "reachable" at each answer, and "refused" when the token is not accepted. */
export const connection = new EventTarget();

/** @param {string} method @param {string} path @param {Options} options */
async function exchange(method, path, { query, body, headers, signal }) {
  try {
    const response = await fetch(path + queryString(query), {
      method,
      headers: { Authorization: `Bearer ${currentToken()}`, ...headers },
      body: body instanceof Blob ? body : JSON.stringify(body),
      signal,
    });
    return GATEWAY_FAILURES.includes(response.status) ? null : { response, content: await response.blob() };
  } catch {
    signal?.throwIfAborted();
    return null;
  }
}

/** @param {string} method @param {string} path @param {Options} options */
async function request(method, path, options) {
  const token = currentToken();
  const reply = await exchange(method, path, options);
  if (!reply) throw new ApiError({ status: UNREACHABLE, detail: "The server cannot be reached. Try again shortly." });
  const { response, content } = reply;
  if (!BUSY.includes(response.status)) connection.dispatchEvent(new Event("reachable"));
  if (response.ok) return content;
  if (response.status === 401 && token && token === currentToken()) connection.dispatchEvent(new Event("refused"));
  const problem = content.type.includes("json") ? JSON.parse(await content.text()) : {};
  throw new ApiError({ detail: `The server answered ${response.status}.`, ...problem, status: response.status });
}

/** Makes one request. @param {string} method @param {string} path @param {Options} options @returns {Promise<any>} */
export async function send(method, path, options = {}) {
  const text = await (await request(method, path, options)).text();
  options.signal?.throwIfAborted();
  return text ? JSON.parse(text) : null;
}

/**
 * Reads, waiting out any time that the server is down or busy, so that every page recovers by itself.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Query} [query]
 * @returns {Promise<any>}
 */
export async function get(path, signal, query) {
  for (;;) {
    try {
      return await send("GET", path, { query, signal });
    } catch (error) {
      if (!(error instanceof ApiError) || ![UNREACHABLE, ...BUSY].includes(error.status)) throw error;
    }
    connection.dispatchEvent(new Event("unreachable"));
    await sleep(RETRY_MS, signal);
  }
}

/** Null for what was deleted, or is not shared. @param {string} path @param {AbortSignal} signal @param {Query} [query] */
export async function getIfThere(path, signal, query) {
  try {
    return await get(path, signal, query);
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

/**
 * Updates a page for as long as it is shown. A refusal ends that, but a fault in the server does not.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} update gives the milliseconds until the next one
 */
export async function poll(signal, update) {
  for (;;) {
    const wait = await update().catch((error) => {
      if (!(error instanceof ApiError && error.status >= 500)) throw error;
      connection.dispatchEvent(new Event("unreachable"));
      return RETRY_MS;
    });
    await pause(wait, signal);
  }
}

/** @param {string} path @param {Query} [query] */
export function fetchFile(path, query) {
  return request("GET", path, { query });
}

/** A plain link would not carry the token. @param {string} path @param {string} filename @param {Query} [query] */
export async function download(path, filename, query) {
  const address = URL.createObjectURL(await fetchFile(path, query));
  h("a", { href: address, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
