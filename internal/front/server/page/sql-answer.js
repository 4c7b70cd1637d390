// An answer of the SQL plugin, as a table: CSV, and then notes in brackets.

import { dim, download, h, scrolling } from "./dom.js";
import { count } from "./format.js";

/** @import { Block } from "./types" */
/** @typedef {string | null} Cell */

const isNumber = (/** @type {Cell} */ cell) => /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(cell ?? "");

/**
 * @param {Block} call
 * @param {Block} result
 */
export function sqlAnswer(call, result) {
  const [{ text = "" } = {}, ...more] = result.content ?? [];
  const answer = /(^|_)query_data$/.test(call.name ?? "") && !result.is_error && more.length === 0 && parse(text);
  if (!answer) return undefined;
  const [header, ...rows] = answer.rows;
  const cut = answer.notes.startsWith("[Cut: ");
  const sides = header.map((_, i) => rows.every((row) => row[i] === null || isNumber(row[i])) && "right");
  const save = () => download(new Blob(["\ufeff", csvOf(answer.rows)]), cut ? "answer-cut.csv" : "answer.csv");
  return h("figure", { class: "sql" },
    scrolling(h("table", {},
      h("thead", {}, h("tr", {}, header.map((name, i) => h("th", { class: sides[i] }, name)))),
      h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, i) => h("td", { class: sides[i] }, cell ?? dim("NULL")))))))),
    answer.notes && h("p", { class: cut ? "notice warn" : "notice" }, answer.notes),
    h("figcaption", { class: "row" }, dim(`${cut ? "the first " : ""}${count(rows.length, "row")}`),
      h("button", { type: "button", class: "quiet", onclick: save }, "Download CSV")));
}

/** @param {string} text */
function parse(text) {
  if (/^(Table \S+, |There are no tables)/.test(text) || text.includes("\nA call that works: ")) return undefined; // a list of tables
  const field = /(?:"((?:[^"]|"")*)"|([^,\n"]+))(,|\n|$)/y;
  /** @type {Cell[][]} */
  const rows = [];
  for (let end = "\n"; field.lastIndex < text.length && !(end === "\n" && text[field.lastIndex] === "["); ) {
    const match = field.exec(text);
    if (!match) return undefined;
    if (end === "\n") rows.push([]);
    rows.at(-1)?.push(match[2] === "NULL" ? null : (match[2] ?? match[1].replaceAll('""', '"')));
    end = match[3];
  }
  return rows.length > 0 && rows.every((row) => row.length === rows[0].length) && { rows, notes: text.slice(field.lastIndex) };
}

/**
 * Text that a spreadsheet would take for a formula gets an apostrophe.
 * @param {Cell[][]} rows
 */
function csvOf(rows) {
  /** @param {Cell} cell */
  const field = (cell) => (cell === null || isNumber(cell) ? (cell ?? "") : `"${cell.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`);
  return rows.map((row) => `${row.map(field).join(",")}\r\n`).join("");
}
