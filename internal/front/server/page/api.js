// The HTTP API. Paths are relative, so the page also works below a proxy's prefix.

import { reason } from "./format.js";
import { askForToken, storedToken } from "./token.js";

/** A request that the server answered with an error. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

class Unreachable extends Error {}

let reachable = true;
/** @type {(reachable: boolean) => void} */
let announce = () => {};

/** Whether the last request got through. */
export const isReachable = () => reachable;

/** @param {typeof announce} listener */
export const onReachability = (listener) => void (announce = listener);

/** @param {boolean} now */
function setReachable(now) {
  if (reachable !== now) announce((reachable = now));
}

function outage() {
  setReachable(false);
  return new Unreachable("The server cannot be reached.");
}

/**
 * Words an error for a notice that stays. An outage has its own, which goes when it is over.
 * @param {unknown} error
 */
export const complaint = (error) => (error instanceof Unreachable || (error instanceof DOMException && error.name === "AbortError") ? "" : reason(error));

/**
 * @param {unknown} error
 * @returns {null} for a 404; any other error is thrown again.
 */
export function nullIfMissing(error) {
  if (error instanceof Refusal && error.status === 404) return null;
  throw error;
}

/** @param {string} id */
export const sessionPath = (id) => `v1/sessions/${encodeURIComponent(id)}`;

/**
 * @param {string} path
 * @param {{method?: string, body?: string, signal?: AbortSignal, accept?: string}} [options]
 * @returns {Promise<Response>}
 */
export async function request(path, options = {}) {
  const token = storedToken();
  const headers = new Headers({ Accept: options.accept ?? "application/json" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (options.body) headers.set("Content-Type", "application/json");
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : outage();
  });
  const refusal = response.ok ? undefined : (await response.json().catch(() => undefined))?.error;
  // All our errors are JSON, so this is a proxy that has lost the server.
  if (!refusal && [404, 502, 503, 504].includes(response.status)) throw outage();
  setReachable(true);
  if (response.status === 401) {
    if (token === storedToken()) await askForToken();
    return request(path, options);
  }
  if (response.ok) return response;
  throw new Refusal(response.status, refusal ?? `The server answered ${response.status}.`);
}

/** @param {string} path */
export async function get(path) {
  const response = await request(path);
  return parse(await response.text().catch(() => Promise.reject(outage())));
}

/**
 * Keeps the digits of integers that a JavaScript number would round, where the browser can.
 * @param {string} text
 * @returns {any}
 */
function parse(text) {
  const { rawJSON } = /** @type {{rawJSON?: (text: string) => unknown}} */ (/** @type {unknown} */ (JSON));
  if (!rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const revive = (_, value, context) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value) ? rawJSON(context.source) : value;
  return JSON.parse(text, revive);
}

/**
 * Reads the server's event stream. EventSource can neither POST nor send a token.
 * @param {Response} response
 * @param {(name: string, data: any) => void} handle
 */
export async function readEvents(response, handle) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let name = "";
  let partial = "";
  for (let chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("event: ")) name = line.slice("event: ".length);
      else if (line.startsWith("data: ")) handle(name, parse(line.slice("data: ".length)));
    }
  }
}
