// The HTTP API. Paths are relative, so the dashboard also works under a proxy's prefix.
import { h } from "./dom.js";
import { queryString } from "./route.js";
import { sleep } from "./time.js";

/** @import { Query } from "./route.js" */
/** @typedef {{query?: Query, body?: object, headers?: Record<string, string>, signal?: AbortSignal}} Options */

const TOKEN_KEY = "fieldwork.token";
const RETRY_MS = 1000;
const UNREACHABLE = 0;
const GATEWAY_FAILURES = [502, 504];

export class ApiError extends Error {
  /** @param {{status: number, detail: string, pointer?: string, character?: number}} problem */
  constructor({ status, detail, pointer, character }) {
    super(detail);
    this.status = status;
    this.pointer = pointer;
    this.character = character;
  }
}

/** Fires "reachable" or "unreachable" after each request, and "refused" when the token is not accepted. */
export const connection = new EventTarget();

export function savedToken() {
  return sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);
}

/** @param {string} token @param {boolean} lasting whether it outlives this tab */
export function saveToken(token, lasting) {
  (lasting ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
}

export function forgetToken() {
  sessionStorage.removeItem(TOKEN_KEY);
  localStorage.removeItem(TOKEN_KEY);
}

/** @param {string} method @param {string} path @param {Options} options */
async function exchange(method, path, { query, body, headers, signal }) {
  try {
    const response = await fetch(path + queryString(query), {
      method,
      headers: { Authorization: `Bearer ${savedToken()}`, ...headers },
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
  const reply = await exchange(method, path, options);
  connection.dispatchEvent(new Event(reply ? "reachable" : "unreachable"));
  if (!reply) throw new ApiError({ status: UNREACHABLE, detail: "The server cannot be reached. Try again shortly." });
  const { response, content } = reply;
  if (response.ok) return content;
  if (response.status === 401) connection.dispatchEvent(new Event("refused"));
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
 * Reads, waiting out any time that the server is down, so that every page recovers by itself.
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
      if (!(error instanceof ApiError) || error.status !== UNREACHABLE) throw error;
    }
    await sleep(RETRY_MS, signal);
  }
}

/** A plain link would not carry the token. @param {string} path @param {string} filename @param {Query} [query] */
export async function download(path, filename, query) {
  const address = URL.createObjectURL(await request("GET", path, { query }));
  h("a", { href: address, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
