// Puts a request together again from its outline and the log.

import { offloadsIn } from "./offload.js";

/** @import { Message, Outline } from "./types" */

/**
 * A message that was sent, or a run of the log's that was not.
 * @typedef {{id: number, message?: Message, edited: boolean} | {from: number, to: number}} Part
 */

/**
 * @param {Outline} outline
 * @param {Map<number, Message>} log The messages that the page has loaded.
 * @returns {Part[]}
 */
export function partsOf({ ids, edited = [] }, log) {
  const versions = new Map(edited.map((message) => [message.id, message]));
  /** @type {Part[]} */
  const parts = [];
  let expected = 0;
  for (const [first, last] of ids) {
    if (first > expected) parts.push({ from: expected, to: first - 1 });
    for (let id = first; id <= last; id++) parts.push({ id, message: versions.get(id) ?? log.get(id), edited: versions.has(id) });
    expected = Math.max(expected, last + 1);
  }
  return parts;
}

/** @param {Part[]} parts */
export function tally(parts) {
  const total = { sent: 0, trimmed: 0, offloaded: 0 };
  for (const part of parts) {
    if ("from" in part) {
      total.trimmed += part.to - part.from + 1;
    } else {
      total.sent++;
      total.offloaded += offloadsIn(part.message?.content).length;
    }
  }
  return total;
}
