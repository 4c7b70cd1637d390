// What scripts expect of a browser or of Node, and QuickJS lacks.
import * as os from "qjs:os";
import * as std from "qjs:std";
import { stringify } from "./channel.js";
import * as web from "./fetch.js";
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

Object.assign(globalThis, web, url, {
  setTimeout: (/** @type {Function} */ work, delay = 0, /** @type {unknown[]} */ ...args) => os.setTimeout(() => work(...args), delay),
  clearTimeout: os.clearTimeout,
});
