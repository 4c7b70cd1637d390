// The Tokens tab: a bar for each cycle, with what offloading kept out of its request.

import { dim, empty, fold, h } from "./dom.js";
import { number } from "./format.js";
import { partsOf, tally } from "./requests.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Item, TurnEvent, Usage } from "./types" */
/** @typedef {{turn: number, cycle: number, input: number, cached: number, output: number, saved: number}} Bar */

const maxTurns = 20;
const maxBars = 100;
const labelRoom = 0.12; // of the chart's width
const series = /** @type {const} */ ([["input", "Input"], ["output", "Output"], ["saved", "Saved by offloading (estimate)"]]);
// It can dwarf the rest.
let withSaving = true;

/**
 * @param {Conversation} conversation
 * @returns {Item[]}
 */
export function tokenItems(conversation) {
  const bars = barsOf(conversation).slice(-maxBars);
  if (bars.length === 0) return [{ key: "none", build: () => empty("The tokens of each model call appear here.") }];
  return [{ key: "chart", version: [bars, withSaving], build: () => h("section", {},
    h("h2", {}, "Tokens per cycle", dim(bars.length === 1 ? "one model call" : `the last ${bars.length} model calls`)),
    totals(bars), chart(withSaving ? bars : bars.map((bar) => ({ ...bar, saved: 0 }))),
    h("label", { class: "check" }, h("input", { type: "checkbox", checked: withSaving, "data-focus": "saving", onchange: () => {
      withSaving = !withSaving;
      conversation.changed();
    } }), "Draw the saving too"),
    fold("token table", "As a table", () => table(bars))) }];
}

/** @param {Conversation} conversation */
function barsOf(conversation) {
  const { turns, live, messages } = conversation;
  /** @type {(turn: number, usages: Usage[], trace: TurnEvent[]) => Bar[]} */
  const barsOfTurn = (turn, usages, trace) => usages.map((usage, i) => {
    const outline = trace.findLast(({ type, cycle }) => type === "request" && cycle === i + 1)?.request;
    const saved = outline && usage.input_tokens > 0 ? tally(partsOf(outline, messages)).saved : 0;
    return { turn, cycle: i + 1, input: usage.input_tokens, cached: usage.cache_read_tokens ?? 0, output: usage.output_tokens, saved };
  });
  const bars = turns.flatMap((turn, i) =>
    i < turns.length - maxTurns ? [] : barsOfTurn(i + 1, (turn.cycles ?? []).map(({ usage }) => usage), conversation.traceOf(turn) ?? []));

  /** @type {Usage[]} */
  const usages = [];
  for (const { type, cycle = 1, usage } of live?.trace ?? []) if (type === "model_end" && usage) usages[cycle - 1] = usage;
  return [...bars, ...barsOfTurn(turns.length + 1, usages, live?.trace ?? []).filter(Boolean)];
}

/** @param {Bar[]} bars */
function totals(bars) {
  return h("dl", { class: "totals" }, series.map(([name, label]) => h("div", {},
    h("dt", {}, h("span", { class: `swatch ${name}` }), label),
    h("dd", { id: `total-${name}` }, number(bars.reduce((sum, bar) => sum + bar[name], 0))))));
}

/** @param {Bar[]} bars */
function chart(bars) {
  const tallest = Math.max(4, ...bars.map(({ input, output, saved }) => input + output + saved));
  const magnitude = 10 ** Math.floor(Math.log10(tallest / 4));
  const step = magnitude * Math.ceil(tallest / 4 / magnitude);
  /** @param {Bar} bar */
  const column = (bar) => h("div", {
    class: "column",
    title: `Turn ${bar.turn}, cycle ${bar.cycle}: ${number(bar.input)} in, ${number(bar.output)} out${bar.saved ? `, ~${number(bar.saved)} saved` : ""}`,
  }, series.map(([name]) => {
    const piece = h("div", { class: name, hidden: bar[name] === 0 });
    piece.style.height = `${(100 * bar[name]) / (4 * step)}%`;
    return piece;
  }));
  let labelled = -Infinity;
  const groups = [...Map.groupBy(bars, ({ turn }) => turn)].map(([turn, own]) => {
    // A label that would run into the one before is left out.
    const middle = (bars.indexOf(own[0]) + own.length / 2) / bars.length;
    const fits = middle - labelled > labelRoom;
    if (fits) labelled = middle;
    const group = h("div", { class: "group" }, own.map(column), fits && h("span", {}, bars.length / own.length < 7 ? `turn ${turn}` : String(turn)));
    group.style.flexGrow = String(own.length);
    return group;
  });
  return h("div", { class: "chart", role: "img", "aria-label": "A bar chart of tokens per cycle. The table below has its figures." },
    h("div", { class: "axis" }, [4, 3, 2, 1, 0].map((n) => h("span", {}, number(n * step)))), h("div", { class: "plot" }, groups));
}

/** @param {Bar[]} bars */
function table(bars) {
  const columns = /** @type {const} */ (["turn", "cycle", "input", "cached", "output", "saved"]);
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { class: "right" }, name)))),
    h("tbody", {}, bars.map((bar) => h("tr", {}, columns.map((name) => h("td", { class: "right" }, number(bar[name])))))));
}
