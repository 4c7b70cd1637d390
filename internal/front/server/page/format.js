// Numbers, sizes and times in words.

/** @param {number} value */
export const number = (value) => Math.round(value).toLocaleString("en");

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} size */
export function bytes(size) {
  if (size < 1e3) return count(size, "byte");
  return size < 1e6 ? `${(size / 1e3).toFixed(1)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

/** @param {number} [nanoseconds] */
export function duration(nanoseconds = 0) {
  const ms = nanoseconds / 1e6;
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 2 : 0)} ms`;
}

/**
 * @param {string} time
 * @param {"short" | "medium"} [timeStyle]
 */
export function when(time, timeStyle = "short") {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle } : { dateStyle: "medium", timeStyle });
}

/**
 * @param {string} text
 * @param {number} length
 */
export function excerpt(text, length) {
  const line = text.slice(0, 4 * length).replace(/\s+/g, " ").trim();
  return line.length > length ? `${[...line].slice(0, length).join("")}…` : line;
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
