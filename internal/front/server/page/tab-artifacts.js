// The Artifacts tab. Content is shown as text or as a plain picture, whatever type it claims.

import { get, nullIfMissing, request } from "./api.js";
import { imageTypes, picture } from "./blocks.js";
import { append, dim, download, empty, h, notice, preformatted } from "./dom.js";
import { bytes, reason, when } from "./format.js";
import { linkTo, place } from "./place.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Artifact, Item } from "./types" */

/**
 * @param {Conversation} conversation
 * @returns {Item[]}
 */
export function artifactItems(conversation) {
  const { artifact } = place();
  const path = `${conversation.path}/artifacts`;
  // A new artifact comes with a new message.
  const list = { key: "list", version: conversation.messages.size, build: () => later(() => listing(path)) };
  return artifact ? [list, { key: `/${artifact}`, build: () => later(() => viewer(path, artifact)) }] : [list];
}

/** @param {() => Promise<import("./types").Child>} load */
function later(load) {
  const section = h("section");
  const attempt = () => {
    section.replaceChildren();
    load().then((content) => append(section, content), (error) =>
      section.append(notice(reason(error), "bad"), h("button", { type: "button", onclick: attempt }, "Try again")));
  };
  attempt();
  return section;
}

/** @param {string} path */
async function listing(path) {
  /** @type {Artifact[]} */
  const artifacts = (await get(path).catch(nullIfMissing))?.artifacts ?? [];
  if (artifacts.length === 0) return empty("Content that plugins store outside the conversation appears here.");
  return [h("h2", {}, "Artifacts"), h("ul", { class: "rows artifacts" }, artifacts.toReversed().map(({ reference, content_type, size, created }) =>
    h("li", {}, linkTo({ artifact: reference }, reference), dim(`${content_type} · ${bytes(size)} · ${when(created)}`))))];
}

/**
 * @param {string} path
 * @param {string} reference
 */
async function viewer(path, reference) {
  const blob = await (await request(`${path}/${encodeURIComponent(reference)}`, { accept: "*/*" })).blob();
  const head = h("div", { class: "row" }, h("code", { class: "name" }, reference),
    h("button", { type: "button", onclick: () => download(blob, reference) }, "Download"));
  if (imageTypes.includes(blob.type)) return h("div", { id: "viewer" }, head, picture(blob, reference));
  const text = await blob.text();
  const binary = text.startsWith("%PDF-") || text.slice(0, 8000).includes("\0");
  return h("div", { id: "viewer" }, head, binary ? empty("This is not text. Download it to open it.") : preformatted(text));
}
