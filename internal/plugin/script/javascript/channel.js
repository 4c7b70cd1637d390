// Lines of JSON to and from the host.
import * as std from "qjs:std";

const path = "/dev/agenthost/channel";
const [reader, writer] = [std.open(path, "r"), std.open(path, "w")];

/**
 * An integer that a number cannot hold becomes a BigInt.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const exact = (_, value, { source = "" } = {}) => (/^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value);
  return JSON.parse(text, /\d{16}/.test(text) ? exact : undefined);
}

/**
 * Keeps what JSON.stringify would refuse, or leave empty.
 * @param {unknown} whole
 * @returns {string}
 */
export function stringify(whole) {
  const mark = "\uFDD0"; // a noncharacter
  const text = JSON.stringify(whole, (_, value) => {
    if (typeof value === "bigint") return mark + value;
    if (value instanceof Error) return String(value);
    if (value instanceof Map) return Object.fromEntries(value);
    return typeof value === "object" && !Array.isArray(value) && value?.[Symbol.iterator] ? [...value] : value;
  });
  return text?.includes(mark) ? text.replace(/"\uFDD0(-?\d+)"/g, "$1") : (text ?? "null");
}

export const receive = () => parse(reader.getline());

/**
 * Returns the host's answer, which after a reply is the next call.
 * @param {string} name
 * @param {string} line
 */
export function send(name, line) {
  writer.puts(`${name} ${line}\n`);
  writer.flush();
  return receive();
}

/**
 * @param {string} method
 * @param {object} [fields]
 */
export function service(method, fields) {
  const response = send("service", stringify({ method, ...fields }));
  if (response.error) throw new Error(response.error);
  return response;
}
