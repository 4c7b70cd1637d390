// The Tokens tab: what the host recorded of each model call, and what offloading kept out of it.

import { dim, empty, fold, h, notice, scrolling } from "./dom.js";
import { count, number } from "./format.js";
import { offloadsIn } from "./offload.js";
import { wholeTurns } from "./turns.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Cycle, Item, TurnEvent, Usage } from "./types" */
/** @typedef {{turn: number, call: string, plugin?: string, input: number, cached: number, output: number, saved: number}} Bar */

const maxBars = 100;
const labelRoom = 0.12; // of the chart's width
const series = /** @type {const} */ ([["input", "Input"], ["output", "Output"], ["saved", "Saved by offloading"]]);
// It can dwarf the rest.
let withSaving = true;

/**
 * @param {Conversation} conversation
 * @returns {Item[]}
 */
export function tokenItems(conversation) {
  const { stored, messages, fetched, path } = conversation;
  // A session's first page comes with all of its turns.
  const whole = stored && stored.total > stored.messages.length ? fetched.get(`${path}?limit=1`, stored.updated) : { value: stored };
  const { error } = whole;
  if (error) return [{ key: "failed", version: error, build: () => notice(`${error} Trying again…`, "bad") }];
  const bars = whole.value === undefined ? [] : barsOf(conversation, whole.value?.turns);
  if (bars.length === 0) return [{ key: "none", build: () => empty("The tokens of each model call appear here.") }];
  // Strands and older releases record no saving.
  const unrecorded = bars.every(({ saved }) => saved === 0) && [...messages.values()].some(({ content }) => offloadsIn(content).length > 0);
  const drawn = bars.slice(-maxBars);
  return [{ key: "chart", version: [bars.length, drawn, withSaving, unrecorded], build: () => h("section", {},
    h("h2", {}, "Tokens", dim(`of the whole session, in ${count(bars.at(-1)?.turn ?? 0, "turn")}`)),
    totals(bars, unrecorded), pluginTotals(bars),
    chart(withSaving ? drawn : drawn.map((bar) => ({ ...bar, saved: 0 }))),
    h("p", { class: "dim" }, drawn.length < bars.length && `The chart and table have the last ${maxBars} of ${number(bars.length)} entries. `,
      "The saving is the host's estimate, made for each request."),
    h("label", { class: "check" }, h("input", { type: "checkbox", checked: withSaving, "data-focus": "saving", onchange: () => {
      withSaving = !withSaving;
      conversation.changed();
    } }), "Draw the saving too"),
    fold("token table", "As a table", () => table(drawn))) }];
}

/**
 * @param {Conversation} conversation
 * @param {import("./types").Turn[]} [stored]
 * @returns {Bar[]}
 */
function barsOf({ live, resumed }, stored) {
  /** @type {{cycles: Cycle[], plugin_usage?: Record<string, Usage>}[]} */
  const turns = wholeTurns(stored);
  const before = resumed && turns.pop();
  if (live) turns.push({ ...before, cycles: [...(before?.cycles ?? []), ...cyclesIn(live.trace)] });
  /** @param {Usage} usage */
  const figures = (usage) => ({ input: usage.input_tokens, cached: usage.cache_read_tokens ?? 0, output: usage.output_tokens });
  return turns.flatMap(({ cycles, plugin_usage = {} }, i) => [
    ...cycles.map(({ usage, step, saved_tokens = 0 }, j) => ({ turn: i + 1, call: step ?? String(j + 1), ...figures(usage), saved: saved_tokens })),
    ...Object.entries(plugin_usage).map(([plugin, usage]) => ({ turn: i + 1, call: plugin, plugin, ...figures(usage), saved: 0 })),
  ]);
}

/**
 * @param {TurnEvent[]} events
 * @returns {Cycle[]}
 */
function cyclesIn(events) {
  let saved = 0;
  return events.flatMap(({ type, usage, request }) => {
    if (type === "request") saved = request?.saved_tokens ?? 0;
    return type === "model_end" && usage ? [{ usage, saved_tokens: saved }] : [];
  });
}

/** @type {(bars: Bar[], name: "input" | "output" | "saved") => string} */
const sum = (bars, name) => number(bars.reduce((total, bar) => total + bar[name], 0));

/**
 * @param {Bar[]} bars
 * @param {boolean} unrecorded
 */
function totals(bars, unrecorded) {
  return h("dl", { class: "totals" }, series.map(([name, label]) => h("div", {},
    h("dt", {}, h("span", { class: `swatch ${name}` }), label),
    h("dd", { id: `total-${name}` }, name === "saved" && unrecorded ? "none recorded" : sum(bars, name)))));
}

/** @param {Bar[]} bars */
const pluginTotals = (bars) => [...Map.groupBy(bars, ({ plugin }) => plugin)].map(([plugin, own]) =>
  plugin && h("p", { class: "by-plugin" }, "Of that, ", h("code", { class: "name" }, plugin), ` spent ${sum(own, "input")} in and ${sum(own, "output")} out on calls of its own.`));

/** @param {Bar[]} bars */
function chart(bars) {
  const tallest = Math.max(4, ...bars.map(({ input, output, saved }) => input + output + saved));
  const magnitude = 10 ** Math.floor(Math.log10(tallest / 4));
  const step = magnitude * Math.ceil(tallest / 4 / magnitude);
  /** @param {Bar} bar */
  const column = (bar) => h("div", {
    class: "column",
    title: `Turn ${bar.turn}, call ${bar.call}: ${number(bar.input)} in, ${number(bar.output)} out${bar.saved ? `, ~${number(bar.saved)} saved` : ""}`,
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
  const plot = h("div", { class: "plot" }, groups);
  plot.style.gap = `min(${25 / groups.length}%, 0.9rem)`;
  return h("div", { class: "chart", role: "img", "aria-label": "A bar chart of tokens per model call. The table below has its figures." },
    h("div", { class: "axis" }, [4, 3, 2, 1, 0].map((n) => h("span", {}, number(n * step)))), plot);
}

/** @param {Bar[]} bars */
function table(bars) {
  const columns = /** @type {const} */ (["turn", "call", "input", "cached", "output", "saved"]);
  return scrolling(h("table", {},
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { class: "right" }, name)))),
    h("tbody", {}, bars.map((bar) => h("tr", {}, columns.map((name) => h("td", { class: "right" }, name === "call" ? bar.call : number(bar[name]))))))));
}
