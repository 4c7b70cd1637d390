// Markdown's blocks, as elements. HTML in the text stays text, and so does
// whatever is not recognized. A block that is still being streamed may lack its end.

import { h, preformatted } from "./dom.js";
import { inline } from "./markdown-inline.js";

/** @import { Child } from "./types" */
/** @typedef {(lines: string[], at: number, depth: number) => [Child, next: number] | undefined} Rule */

// Past these, text is shown plainly, so that none can freeze the page.
const maxLength = 200_000;
const maxDepth = 12;
const maxColumns = 50;

const fence = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})/;
const heading = /^ {0,3}(#{1,6}) +(\S.*)/;
const bullet = /^( *)([-*+]|\d{1,9}[.)])( +|$)/;
const quote = /^ {0,3}> ?/;

/** @param {string} text */
export function markdown(text) {
  const lines = text.split(/\r?\n/).map((line) => line.replace(/^\t+/, (tabs) => "    ".repeat(tabs.length)));
  return h("div", { class: "markdown" }, text.length > maxLength ? preformatted(text) : blocks(lines, 0));
}

/**
 * @param {string[]} lines
 * @param {number} depth
 * @returns {Child[]}
 */
function blocks(lines, depth) {
  /** @type {Child[]} */
  const found = [];
  /** @type {string[]} */
  let paragraph = [];
  const endParagraph = () => {
    if (paragraph.length > 0) found.push(h("p", {}, inline(paragraph.join("\n"))));
    paragraph = [];
  };
  for (let at = 0; at < lines.length; ) {
    let block;
    for (const rule of depth < maxDepth ? rules : []) block ??= rule(lines, at, depth);
    if (block || lines[at].trim() === "") endParagraph();
    else paragraph.push(lines[at].trim());
    if (block) found.push(block[0]);
    at = block ? block[1] : at + 1;
  }
  endParagraph();
  return found;
}

/**
 * Returns the first line from `at` on that does not belong.
 * @param {string[]} lines
 * @param {number} at
 * @param {(line: string) => boolean} belongs
 */
function endOf(lines, at, belongs) {
  while (at < lines.length && belongs(lines[at])) at++;
  return at;
}

/** @param {string} line */
const indentOf = (line) => line.length - line.trimStart().length;

/** @type {Rule} */
function code(lines, at) {
  const [, indent, marks] = fence.exec(lines[at]) ?? [];
  if (!marks) return;
  const end = endOf(lines, at + 1, (line) => !line.trim().startsWith(marks) || /[^`~]/.test(line.trim()));
  const text = lines.slice(at + 1, end).map((line) => line.slice(Math.min(indent.length, indentOf(line))));
  return [h("pre", { tabindex: "0" }, h("code", {}, text.join("\n"))), end + 1];
}

/** @type {Rule} */
function title(lines, at) {
  const [, marks, text] = heading.exec(lines[at]) ?? [];
  if (!marks) return;
  // The page's own headings come first.
  const tags = /** @type {const} */ (["h3", "h4", "h5"]);
  return [h(tags[marks.length - 1] ?? "h6", {}, inline(text.trim())), at + 1];
}

/** @type {Rule} */
function divider(lines, at) {
  return /^(-{3,}|\*{3,}|_{3,})$/.test(lines[at].replaceAll(" ", "")) ? [h("hr"), at + 1] : undefined;
}

/** @type {Rule} */
function quotation(lines, at, depth) {
  const end = endOf(lines, at, (line) => quote.test(line));
  if (end === at) return;
  return [h("blockquote", {}, blocks(lines.slice(at, end).map((line) => line.replace(quote, "")), depth + 1)), end];
}

/** @type {Rule} */
function list(lines, at, depth) {
  const [, , first] = bullet.exec(lines[at]) ?? [];
  if (!first) return;
  const ordered = first.length > 1;
  const items = [];
  for (let match; (match = bullet.exec(lines[at] ?? "")) && match[2].length > 1 === ordered; ) {
    const [marker, indent] = match;
    const end = endOf(lines, at + 1, (line) => line.trim() === "" || indentOf(line) >= indent.length + 2);
    const rest = lines.slice(at + 1, end).map((line) => line.slice(Math.min(marker.length, indentOf(line))));
    const opening = lines[at].slice(marker.length).replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ ");
    items.push(h("li", {}, blocks([opening, ...rest], depth + 1)));
    at = end;
  }
  return [ordered ? h("ol", { start: first.slice(0, -1) }, items) : h("ul", {}, items), at];
}

/** @param {string} line */
const cellsOf = (line) => line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));

/** @type {Rule} */
function table(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return;
  const columns = cellsOf(lines[at + 1]);
  if (columns.length > maxColumns || !columns.every((column) => /^:?-+:?$/.test(column))) return;
  /** @type {(tag: "th" | "td", line: string) => Child} */
  const row = (tag, line) => h("tr", {}, cellsOf(line).map((cell, i) => {
    const alignment = columns[i]?.endsWith(":") && (columns[i].startsWith(":") ? "center" : "right");
    return h(tag, { class: alignment }, inline(cell));
  }));
  const end = endOf(lines, at + 2, (line) => line.includes("|"));
  const body = h("tbody", {}, lines.slice(at + 2, end).map((line) => row("td", line)));
  return [h("div", { class: "table", tabindex: "0" }, h("table", {}, h("thead", {}, row("th", lines[at])), body)), end];
}

const rules = [code, title, divider, quotation, list, table];
