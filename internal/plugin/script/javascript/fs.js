// As much of Node's fs as most tools use, on the folders that the entry grants.
import * as os from "qjs:os";
import * as std from "qjs:std";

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

/**
 * @param {string} path
 * @param {unknown} [encoding] with any, the file is read as UTF-8
 * @returns {string | Uint8Array}
 */
export function readFileSync(path, encoding) {
  if (encoding) return withFile(path, "r", (file) => file.readAsString());
  const bytes = new Uint8Array(withFile(path, "r", (file) => file.readAsArrayBuffer()));
  return Object.assign(bytes, { toString: () => new TextDecoder().decode(bytes) });
}

/** @type {(mode: string) => (path: string, data: string | Uint8Array) => void} */
const writer = (mode) => (path, data) =>
  withFile(path, mode, (file) => (typeof data === "string" ? file.puts(data) : file.write(data.buffer, data.byteOffset, data.length)));

export const [writeFileSync, appendFileSync] = [writer("w"), writer("a")];

/** @param {string} path */
export function readdirSync(path) {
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
