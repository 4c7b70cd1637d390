// fetch, through the host, and the types that go with it.
import { send, stringify } from "./channel.js";
import { afterDueTimers } from "./timers.js";
import { URLSearchParams } from "./url.js";

/** @param {Uint8Array} bytes */
export function binary(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += 8192) text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return text;
}

/** @param {string} text */
export const bytesOf = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));

export class TextEncoder {
  encode = (text = "") => bytesOf(unescape(encodeURIComponent(text.toWellFormed())));
}

export class TextDecoder {
  constructor(label = "utf-8") {
    if (!/^utf-?8$/i.test(label)) throw new RangeError("only UTF-8 can be decoded");
  }

  /** @param {ArrayBuffer | Uint8Array} data */
  decode(data) {
    const text = binary(new Uint8Array(data));
    try {
      return decodeURIComponent(escape(text)).replace(/^\uFEFF/, "");
    } catch {
      throw new TypeError("the bytes are not UTF-8");
    }
  }
}

/** @extends {Map<string, any>} */
export class Headers extends Map {
  /** @param {any} fields */
  constructor(fields = {}) {
    super();
    for (const [name, value] of Symbol.iterator in fields ? fields : Object.entries(fields)) this.append(name, value);
  }

  get = (/** @type {string} */ name) => super.get(name.toLowerCase()) ?? null;
  has = (/** @type {string} */ name) => super.has(name.toLowerCase());
  delete = (/** @type {string} */ name) => super.delete(name.toLowerCase());
  set = (/** @type {string} */ name, /** @type {unknown} */ value) => super.set(name.toLowerCase(), String(value));
  append = (/** @type {string} */ name, /** @type {unknown} */ value) => this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
}

/**
 * @param {unknown} url
 * @param {{method?: string, headers?: object, body?: unknown, signal?: import("./abort.js").AbortSignal, redirect?: string}} options
 */
export async function fetch(url, { method, headers, body, signal, redirect = "follow" } = {}) {
  signal?.throwIfAborted();
  const sent = new Headers(headers);
  if (body instanceof URLSearchParams && !sent.has("content-type")) sent.set("content-type", "application/x-www-form-urlencoded");
  const payload = body instanceof Uint8Array || body instanceof ArrayBuffer ? { data: btoa(binary(new Uint8Array(body))) } : { text: String(body ?? "") };
  const answer = send("http", stringify({ url: String(url), method, headers: sent, timeout: (signal?.limit ?? 0) / 1000, manual: redirect !== "follow", ...payload }));
  if (signal) {
    await afterDueTimers(); // none could run during the request
    signal.throwIfAborted();
  }
  if (answer.error) throw Object.assign(new TypeError(answer.error), answer.timeout && { name: "TimeoutError" });
  if (redirect === "error" && answer.headers.location && answer.status >= 300) throw new TypeError("the server answered with a redirect");
  const bytes = async () => (answer.data ? bytesOf(atob(answer.data)) : new TextEncoder().encode(answer.text));
  const text = async () => (answer.data ? new TextDecoder().decode(await bytes()) : answer.text.replace(/^\uFEFF/, ""));
  return {
    url: answer.url,
    status: answer.status,
    statusText: "",
    ok: answer.status >= 200 && answer.status < 300,
    headers: new Headers(answer.headers),
    bytes,
    text,
    arrayBuffer: async () => (await bytes()).buffer,
    json: async () => JSON.parse(await text()),
  };
}
