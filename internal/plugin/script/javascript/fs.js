// As much of Node's fs as most tools use, on the folders that the entry grants.
import * as os from "qjs:os";
import * as std from "qjs:std";
import { binary, bytesOf } from "./fetch.js";

/**
 * @param {string} path
 * @param {number} errno
 */
function check(path, errno) {
  if (errno) throw new Error(`${path}: ${std.strerror(Math.abs(errno))}; only granted folders can be reached`);
}

/**
 * @param {string} path
 * @param {string} mode
 * @param {(file: std.File) => any} work
 */
function withFile(path, mode, work) {
  const outcome = { errno: 0 };
  const file = std.open(String(path), mode, outcome);
  check(path, outcome.errno);
  try {
    return work(file);
  } finally {
    check(path, file.close());
  }
}

/** @type {Record<string, {text: (bytes: Uint8Array) => string, bytes: (text: string) => Uint8Array}>} */
const encodings = {
  latin1: { text: binary, bytes: bytesOf },
  base64: { text: (bytes) => btoa(binary(bytes)), bytes: (text) => bytesOf(atob(text)) },
  hex: {
    text: (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    bytes: (text) => Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16)),
  },
};

/**
 * Returns nothing for UTF-8, which QuickJS reads and writes itself.
 * @param {string} [name]
 */
function encodingOf(name) {
  if (!name || /^(utf-?8|ascii)$/i.test(name)) return undefined;
  const encoding = encodings[name.toLowerCase().replace("binary", "latin1")];
  if (!encoding) throw new RangeError(`there is no encoding ${name} here, only utf8, ${Object.keys(encodings).join(", ")}`);
  return encoding;
}

/** @typedef {string | {encoding?: string, flag?: string}} Options */

/** @param {Options} [options] */
const optionsOf = (options) => (typeof options === "string" ? { encoding: options } : (options ?? {}));

/**
 * @param {string} path
 * @param {Options} [options]
 * @returns {string | Uint8Array}
 */
export function readFileSync(path, options) {
  const { encoding } = optionsOf(options);
  if (encoding && !encodingOf(encoding)) return withFile(path, "r", (file) => file.readAsString());
  const bytes = new Uint8Array(withFile(path, "r", (file) => file.readAsArrayBuffer()));
  const toString = (/** @type {string | undefined} */ name) => encodingOf(name)?.text(bytes) ?? new TextDecoder().decode(bytes);
  return encoding ? toString(encoding) : Object.assign(bytes, { toString });
}

/** @type {(usual: string) => (path: string, data: string | ArrayBufferView, options?: Options) => void} */
const writer = (usual) => (path, data, options) => {
  const { encoding, flag = usual } = optionsOf(options);
  if (!/^([wa]x?\+?|r\+)$/.test(flag)) throw new RangeError(`there is no flag ${flag} for writing here, only w, wx, a, ax and r+`);
  if (typeof data !== "string" && !ArrayBuffer.isView(data)) throw new TypeError("the data must be a string or a typed array");
  if (flag.includes("x") && existsSync(path)) throw Object.assign(new Error(`${path}: it exists already`), { code: "EEXIST" });
  const encoded = typeof data === "string" ? (encodingOf(encoding)?.bytes(data) ?? data) : data;
  withFile(path, flag.replace("x", ""), (file) => (typeof encoded === "string" ? file.puts(encoded) : file.write(encoded.buffer, encoded.byteOffset, encoded.byteLength)));
};

export const [writeFileSync, appendFileSync] = [writer("w"), writer("a")];

/**
 * @param {string} path
 * @param {{recursive?: boolean, withFileTypes?: boolean}} [options]
 */
export function readdirSync(path, options) {
  if (options?.recursive || options?.withFileTypes) throw new RangeError("readdir gives only the names in one folder here");
  const [names, errno] = os.readdir(path);
  check(path, errno);
  return names.filter((name) => name !== "." && name !== "..").sort();
}

/** @param {string} path */
export const existsSync = (path) => os.stat(path)[1] === 0;

/** @type {(work: Function) => (...args: unknown[]) => Promise<unknown>} */
const promised = (work) => async (...args) => work(...args);

export const promises = {
  readFile: promised(readFileSync),
  writeFile: promised(writeFileSync),
  appendFile: promised(appendFileSync),
  readdir: promised(readdirSync),
};

export default { readFileSync, writeFileSync, appendFileSync, readdirSync, existsSync, promises };
