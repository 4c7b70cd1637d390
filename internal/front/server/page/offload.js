// Reads the placeholder that stands in for offloaded content, in the form that
// Strands' offloader and ours share.

/** @import { Block } from "./types" */

const opening = /^\[Offloaded: \d+ blocks?, ~([\d,]+) tokens\]/;
const listHead = "\n[Stored references:]\n";

/**
 * @param {Block[]} [blocks]
 * @returns {{saved: number, references: string[]}[]} `saved` estimates the tokens that each keeps out of a request.
 */
export function offloadsIn(blocks = []) {
  return blocks.flatMap(({ text = "", content }) => {
    const [, original] = opening.exec(text) ?? [];
    if (!original) return offloadsIn(content);
    const listed = text.includes(listHead) ? text.slice(text.lastIndexOf(listHead) + listHead.length).split("\n") : [];
    return [{
      saved: Math.max(Number(original.replaceAll(",", "")) - Math.ceil(text.length / 4), 0),
      references: listed.map((line) => line.trim().split(" (")[0].split(/[\\/]/).at(-1) ?? "").filter(Boolean),
    }];
  });
}
