// Reads the placeholder that stands in for offloaded content, in the form that
// Strands' offloader and ours share.

/** @import { Block } from "./types" */

const opening = /^\[Offloaded: \d+ blocks?, ~[\d,]+ tokens\]/;
const listHead = "\n[Stored references:]\n";

/**
 * @param {Block[]} [blocks]
 * @returns {{references: string[]}[]}
 */
export function offloadsIn(blocks = []) {
  return blocks.flatMap(({ text = "", content }) => {
    if (!opening.test(text)) return offloadsIn(content);
    const listed = text.includes(listHead) ? text.slice(text.lastIndexOf(listHead) + listHead.length).split("\n") : [];
    return [{ references: listed.map((line) => line.trim().split(" (")[0].split(/[\\/]/).at(-1) ?? "").filter(Boolean) }];
  });
}
