// The HTTP API. Paths are relative, so the page also works below a proxy's prefix.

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
    throw options.signal?.aborted ? error : new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    if (token === storedToken()) await askForToken();
    return request(path, options);
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error ?? `The server answered ${response.status}.`);
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export async function get(path, signal) {
  return parse(await (await request(path, { signal })).text());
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
