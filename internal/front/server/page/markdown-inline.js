// Markdown's spans. An image becomes a link, so that nothing is ever fetched.

import { h } from "./dom.js";

/** @import { Child } from "./types" */

const maxDepth = 6;

// Every repeat has a bound, which keeps the time for any text in proportion to its length.
const span = new RegExp([
  /\\(?<escaped>[!-/:-@[-`{-~])/,
  /(?<!`)(?<ticks>`{1,8})(?<code>[^`][^]{0,1000}?)(?<!`)\k<ticks>(?!`)/,
  /(?<image>!?)\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,2000})(?: "[^"]{0,200}")?\)/,
  /<(?<bracketed>https?:\/\/[^\s<>]{1,2000})>/,
  /(?<bare>https?:\/\/[!#-'+-;=?-Z_a-z~]{0,2000}[\w/=#&-])/,
  // Stars inside code close nothing, and **a *b*** closes twice.
  /(?<stars>\*{1,3})(?![\s*])(?<starred>(?:`[^`]{0,200}`|[^`]){1,1000}?)(?:(?<![\s*\\])|(?<=[^\s*]\*)(?=\*\*))\k<stars>(?!\*)/,
  /(?<![\p{L}\p{N}_])(?<lines>_{1,3})(?<lined>[^\s_](?:[^]{0,1000}?[^\s_])??)\k<lines>(?![\p{L}\p{N}_])/u,
  /~~(?<struck>[^\s~][^~]{0,1000})~~/,
].map((pattern) => pattern.source).join("|"), "gu");

/**
 * @param {string} text
 * @param {number} [depth]
 * @returns {Child[]}
 */
export function inline(text, depth = 0) {
  /** @type {Child[]} */
  const parts = [];
  let done = 0;
  for (const match of depth < maxDepth ? text.matchAll(span) : []) {
    parts.push(text.slice(done, match.index), spanOf(match.groups ?? {}, depth + 1) ?? match[0]);
    done = match.index + match[0].length;
  }
  return [parts, text.slice(done)];
}

/**
 * @param {Record<string, string | undefined>} found
 * @param {number} depth
 * @returns {Child}
 */
function spanOf({ escaped, code, image, label, target, bracketed, bare, stars, starred, lines, lined, struck }, depth) {
  const address = bracketed ?? bare;
  if (escaped) return escaped;
  if (code) return h("code", {}, code.replace(/^ (.+) $/, "$1"));
  if (address) return link(address, address);
  if (target) return link(target, image ? `Image: ${label || target}` : inline(label || target, depth));
  if (struck) return h("del", {}, inline(struck, depth));
  const inner = inline(starred ?? lined ?? "", depth);
  const strength = (stars ?? lines)?.length;
  return strength === 1 ? h("em", {}, inner) : h("strong", {}, strength === 3 ? h("em", {}, inner) : inner);
}

/**
 * @param {string} target
 * @param {Child} label
 */
function link(target, label) {
  if (!/^(https?:\/\/|mailto:)/i.test(target)) return undefined;
  return h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer nofollow" }, label);
}
