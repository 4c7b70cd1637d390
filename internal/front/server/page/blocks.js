// A message's blocks as they are, with no Markdown, and the marks of what plugins did to it.

import { badge, dim, h, preformatted } from "./dom.js";
import { bytes } from "./format.js";
import { offloadsIn } from "./offload.js";
import { linkTo } from "./place.js";

/** @import { Block, Child, Message } from "./types" */

// Not SVG, which can hold scripts.
export const imageTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/**
 * @param {Blob} blob
 * @param {string} description
 */
export function picture(blob, description) {
  const src = URL.createObjectURL(blob);
  const free = () => URL.revokeObjectURL(src);
  return h("img", { class: "picture", src, alt: description, onload: free, onerror: free });
}

/**
 * @param {Block} block
 * @returns {Child}
 */
export function plainBlock(block) {
  const { type, name = "", format = "", data, text = "", json } = block;
  const size = bytes(block.size ?? Math.floor(((data ?? "").replace(/=+$/, "").length * 3) / 4));
  switch (type) {
    case "image":
      if (!data || !imageTypes.includes(`image/${format}`)) return h("p", { class: "file" }, `${format} image `, dim(size));
      return picture(new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], { type: `image/${format}` }), "An image in the message");
    case "document":
      return h("p", { class: "file" }, `${name} `, dim(size));
    case "tool_use":
      return preformatted(`${name}(${json === undefined ? text : JSON.stringify(json)})`);
    case "tool_result":
      return block.content?.map(plainBlock);
    default:
      return preformatted(json === undefined ? text : JSON.stringify(json, null, 2));
  }
}

/** @param {Block[]} [blocks] */
export const artifactLinks = (blocks) => offloadsIn(blocks)
  .flatMap(({ references }) => references)
  .map((artifact) => h("p", {}, linkTo({ tab: "artifacts", artifact }, `Open ${artifact}`)));

/** @param {Block[]} [blocks] */
export const offloadMark = (blocks) => offloadsIn(blocks).length > 0 && badge("offloaded", "accent");

/** @param {Message} message */
export function editMarks({ hidden, hidden_by, replaced = [] }) {
  // The host hides a prompt that got no reply, so that it cannot fail the next turn too.
  const trimmed = hidden_by === "host" ? "left out of later requests" : `trimmed by ${hidden_by || "a plugin"}`;
  return [hidden && badge(trimmed, "warn"), [...new Set(replaced.map(({ author }) => author))].map((author) => badge(`changed by ${author}`, "warn"))];
}

/**
 * @param {Block[]} [blocks]
 * @returns {string}
 */
export const gistOf = (blocks = []) =>
  blocks.map((block) => block.text?.slice(0, 400) ?? (block.content ? gistOf(block.content) : (block.name ?? block.type))).join(" ");
