// The Trace tab: for each cycle, the request as it was sent, and each plugin's decision and time.

import { gistOf, offloadMark, plainBlock } from "./blocks.js";
import { stagesOf } from "./cycles.js";
import { badge, dim, empty, fold, h, notice, preformatted } from "./dom.js";
import { count, duration, excerpt, number, when } from "./format.js";
import { go, place } from "./place.js";
import { partsOf, tally } from "./requests.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Step } from "./cycles.js" */
/** @import { Part } from "./requests.js" */
/** @import { Child, Edit, Item, Message, Turn, TurnEvent } from "./types" */

/**
 * @param {Conversation} conversation
 * @returns {Item[]}
 */
export function traceItems(conversation) {
  const { turns, live, resumed, messages } = conversation;
  const named = turns.find(({ started }) => started === place().turn) ?? (live ? resumed : turns.at(-1));
  if (!named && !live) return [{ key: "none", build: () => empty("Each turn's requests and plugin decisions appear here.") }];
  const isLive = named === resumed && live;
  const parts = (named?.parts ?? []).map((started) => conversation.fetched.get(`${conversation.path}/trace?turn=${encodeURIComponent(started)}`));
  const events = [...parts.flatMap(({ value }) => value?.events ?? []), ...(isLive ? live.trace : [])];
  const first = named?.first_message ?? live?.firstMessage;
  const { error } = parts.find((part) => part.error) ?? {};

  /** @type {Item[]} */
  const items = [{ key: "picker", version: [turns.length, named?.started, !live, !resumed], build: () => picker(conversation, isLive ? undefined : named) }];
  if (error) items.push({ key: "failed", version: error, build: () => notice(`The trace did not load: ${error} Trying again…`, "bad") });
  if (parts.some(({ value }) => value === null)) {
    const subject = events.length > 0 ? "A part of this turn" : "This turn";
    items.push({ key: "missing", version: subject, build: () => empty(`${subject} has no trace: only turns that the server runs keep one.`) });
  }
  stagesOf(events).forEach(({ title, steps, shared }, i) => items.push({
    key: `stage ${i}`,
    version: [first, named?.started, title, steps.length, steps.at(-1)?.event.type, conversation.stored?.messages.length],
    build: () => h("section", { class: "stage" }, h("h2", {}, title),
      h("ol", { class: "rows" }, steps.map((step, j) => stepRow(step, `${conversation.id}/${first}/${i}/${j}`, messages, shared)))),
  }));
  return items;
}

/**
 * @param {Conversation} conversation
 * @param {Turn} [chosen]
 */
function picker({ turns, live, resumed, messages }, chosen) {
  /** @param {Turn} turn */
  const label = (turn) => {
    const prompt = turn.next_message > turn.first_message ? gistOf(messages.get(turn.first_message)?.content) : turn.error;
    return `${when(turn.started)} · ${excerpt(prompt ?? "", 50)}`;
  };
  /** @type {HTMLSelectElement} */
  const select = h("select", { "data-focus": "turn", onchange: () => go({ turn: select.value }) },
    live && h("option", { value: "" }, "Running now"),
    turns.filter((turn) => turn !== resumed).toReversed().map((turn) => h("option", { value: turn.started, selected: turn === chosen }, label(turn))));
  return h("label", {}, "Turn", select);
}

/**
 * @param {Step} step
 * @param {string} key
 * @param {Map<number, Message>} log
 * @param {boolean} [shared] Whether several agents have rows in its stage.
 */
function stepRow(step, key, log, shared) {
  const { event, effects } = step;
  const { type, plugin, hook, tool, text = "", is_error, usage } = event;
  const took = h("span", { class: "took" }, duration(event.duration_ns));
  /** @type {(name: string | undefined, ...rest: Child[]) => HTMLElement} */
  const row = (name, ...rest) => h("li", { class: type }, shared && type !== "step" && event.agent !== "default" && badge(event.agent ?? ""), h("strong", {}, name), rest);
  switch (type) {
    case "request":
      return event.request ? h("li", { class: "outline" }, requestFold(step, key, log)) : row("request", dim(`~${count(event.tokens ?? 0, "token")}`));
    case "question":
      return row(plugin, dim(tool ? `about ${tool.name}` : (hook ?? "")), badge("asked the user", "warn"), h("p", { class: "effect" }, text.split("\n")[0]));
    case "answer":
      return is_error ? row("nobody", dim(`answered ${plugin}`)) : row("the user", dim(`answered ${plugin}`), h("p", { class: "effect" }, text));
    case "step":
      return row(event.key, dim(event.stop_reason ? "step ended" : "step began"), event.stop_reason && [badge(event.stop_reason), took]);
    case "hook":
      return row(plugin, dim(hook === "tool" ? `runs ${tool?.name}` : [hook, tool?.name].join(" ")), decisionOf(event), took,
        (is_error || event.decision !== "continue") && text && h("p", { class: "effect" }, text),
        effects.map((effect) => h("p", { class: "effect" }, effectOf(effect))));
    case "model_end":
      return row("model", dim(usage ? `${number(usage.input_tokens)} in, ${number(usage.output_tokens)} out` : ""),
        badge(event.stop_reason ?? "", is_error ? "bad" : ""), took, text && h("p", { class: "effect" }, text));
    case "tool_result":
      return row("result", dim(`of ${tool?.name}, ~${count(event.tokens ?? 0, "token")}`), step.denied ? badge("denied", "warn") : is_error && badge("failed", "bad"));
    case "retry":
    case "warning":
    case "fallback":
      return h("li", {}, notice(type === "retry" ? `Tried again: ${text}` : text, "warn"));
    default:
      return row(plugin, h("span", {}, effectOf(event)));
  }
}

/** @param {TurnEvent} event */
function decisionOf({ is_error, decision = "", text, hook }) {
  if (is_error) return badge("failed", "bad");
  if (hook === "tool") return false;
  if (decision === "continue") return text ? badge(`changed ${text}`, "accent") : badge(decision);
  return badge(decision, decision === "allow" ? "good" : "warn");
}

/** @param {TurnEvent} event */
function effectOf({ type, key, value, text, edits = [] }) {
  if (type === "edit") return edits.map(describeEdit).join("; ");
  if (type !== "state") return text;
  if (value !== undefined) return `set ${key} to ${excerpt(JSON.stringify(value), 80)}`;
  return text ? `changed ${key} (${text})` : `deleted ${key}`;
}

/** @param {Edit} edit */
function describeEdit({ op, from = 0, to = 0, id = 0, lasting }) {
  const what = op === "hide" ? `trimmed ${span(from, to)}` : op === "replace" ? `replaced part of message ${id}` : "inserted a message";
  return lasting ? what : `${what}, for this request`;
}

/**
 * @param {number} from
 * @param {number} to
 */
const span = (from, to) => (from === to ? `message ${from}` : `messages ${from} to ${to}`);

/**
 * @param {Step} step
 * @param {string} key
 * @param {Map<number, Message>} log
 */
function requestFold({ event, tools }, key, log) {
  const parts = partsOf(event.request ?? { ids: [] }, log);
  const { sent, trimmed, offloaded } = tally(parts);
  const summary = [
    h("strong", {}, "request"), h("span", { class: "gist" }, `${count(sent, "message")}, ~${count(event.tokens ?? 0, "token")}`),
    h("span", { class: "row" }, trimmed > 0 && badge(`${trimmed} trimmed`, "warn"), offloaded > 0 && badge(`${offloaded} offloaded`, "accent")),
  ];
  const { text = "" } = event;
  return fold(key, summary, () => [
    text && fold(`${key}/instruction`, [h("strong", {}, "instruction"), h("span", { class: "gist" }, excerpt(text, 80))], () => preformatted(text)),
    tools.length > 0 && fold(`${key}/tools`, [h("strong", {}, "tools"), h("span", { class: "gist" }, tools.map(({ name }) => name).join(", "))],
      () => preformatted(JSON.stringify(tools, null, 2))),
    parts.map((part) => partRow(part, key, log)),
  ]);
}

/**
 * @param {Part} part
 * @param {string} key
 * @param {Map<number, Message>} log
 */
function partRow(part, key, log) {
  if ("from" in part) {
    const author = log.get(part.to)?.hidden_by;
    return h("p", { class: "gap" }, badge(author ? `trimmed by ${author}` : "trimmed", "warn"), ` ${span(part.from, part.to)}`);
  }
  const { id, message, edited } = part;
  if (!message) return h("p", { class: "gap" }, `Message ${id}: choose “Show earlier messages” in the chat to see it.`);
  const summary = [
    h("strong", {}, id < 0 ? message.role : `${id} ${message.role}`), h("span", { class: "gist" }, excerpt(gistOf(message.content), 80)),
    offloadMark(message.content), edited && badge(id < 0 ? "inserted" : "changed", "warn"),
  ];
  return fold(`${key}/${id}`, summary, () => message.content.map(plainBlock));
}
