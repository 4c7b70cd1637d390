// What scripts expect of a browser or of Node, and QuickJS lacks.
import * as std from "qjs:std";
import * as abort from "./abort.js";
import { stringify } from "./channel.js";
import { fetch, Headers, TextDecoder, TextEncoder } from "./fetch.js";
import * as url from "./url.js";

/**
 * A line of the console.
 * @param {unknown[]} values
 */
const line = (values) => values.map((value) => (typeof value !== "object" || value instanceof Error ? String(value) : stringify(value))).join(" ") + "\n";

/** @param {(text: string) => void} write */
export function consoleTo(write) {
  const log = (/** @type {unknown[]} */ ...values) => write(line(values));
  const process = { env: std.getenviron(), stdout: { write } };
  Object.assign(globalThis, { print: log, process, console: { log, info: log, warn: log, error: log, debug: log, table: log } });
}

consoleTo((text) => {
  std.err.puts(text);
  std.err.flush();
});

Object.assign(globalThis, { fetch, Headers, TextDecoder, TextEncoder }, abort, url);

// QuickJS has no Intl, and would ignore a locale or a time zone in silence.
for (const [owner, name, at, plain = owner[name]] of /** @type {[any, string, number, Function?][]} */ ([
  [Number.prototype, "toLocaleString", 0, grouped],
  [BigInt.prototype, "toLocaleString", 0, grouped],
  [Array.prototype, "toLocaleString", 0],
  [Date.prototype, "toLocaleString", 0],
  [Date.prototype, "toLocaleDateString", 0],
  [Date.prototype, "toLocaleTimeString", 0],
  [String.prototype, "localeCompare", 1, compare],
])) {
  /** @this {unknown} */
  const value = function (/** @type {any[]} */ ...args) {
    if (Object.keys(args[at + 1] ?? {}).length > 0 || !/^(en|en-US|default)$/i.test(args[at] ?? "en")) {
      throw new RangeError(`${name} takes no options here, and no locale but en-US, as there is no Intl`);
    }
    return plain.apply(this, args);
  };
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

/** @this {number | bigint} */
function grouped() {
  const text = String(typeof this === "number" ? Number(this.toFixed(3)) : this);
  return text.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/**
 * Letters count before their accents and their case.
 * @this {string}
 * @param {unknown} other
 */
function compare(other) {
  const [a, b] = [this, other].map((value) => String(value).normalize("NFD"));
  const letters = (/** @type {string} */ text) => text.replace(/\p{M}/gu, "").toLowerCase();
  const order = (/** @type {string} */ x, /** @type {string} */ y) => Number(x > y) - Number(x < y);
  return order(letters(a), letters(b)) || order(a.toLowerCase(), b.toLowerCase()) || order(b, a);
}
