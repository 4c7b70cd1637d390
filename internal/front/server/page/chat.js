// The conversation: messages, tool calls, the reply that is being streamed, and how turns ended.

import { artifactLinks, editMarks, offloadMark, plainBlock } from "./blocks.js";
import { badge, byId, dim, fold, h, notice, reconcile } from "./dom.js";
import { count, excerpt, number } from "./format.js";
import { markdown } from "./markdown.js";
import { linkTo } from "./place.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { LiveTurn } from "./live.js" */
/** @import { Block, Item, Message, Turn } from "./types" */
/** @typedef {{block: Block, message: Message}} Answer A tool's result, and the message that holds it. */

const scroller = byId("scroller", HTMLElement);
const list = byId("messages", HTMLElement);
let shown = "";

export function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

/**
 * @param {Conversation} conversation
 * @param {() => void} renderDock Draws what lies below, and can take room from the messages.
 */
export function renderChat(conversation, renderDock) {
  const atEnd = shown !== conversation.id || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  shown = conversation.id;
  const items = itemsOf(conversation);
  if (items.length === 0 && conversation.stored !== undefined) items.push({ key: "welcome", build: welcome });
  reconcile(list, items.map((item) => ({ ...item, key: `${conversation.id}/${item.key}` })));
  renderDock();
  if (atEnd) scrollToEnd();
}

const welcome = () => h("div", { class: "welcome" },
  h("h2", {}, "Talk to the agent"),
  h("p", {}, "The inspector shows what the model was sent, and which plugin changed what."));

/** @param {Conversation} conversation */
function itemsOf(conversation) {
  const { stored, live } = conversation;
  const messages = [...conversation.messages.values()].sort((a, b) => a.id - b.id);
  /** @type {Item[]} */
  const items = (stored?.warnings ?? []).map((text) => ({ key: text, build: () => notice(text, "warn") }));
  if (stored && stored.total > stored.messages.length) {
    items.push({ key: "earlier", build: () => h("button", { type: "button", onclick: () => conversation.showEarlier() }, "Show earlier messages") });
  }
  const turns = conversation.turns;
  messages.forEach((message, i) => {
    while (turns.length > 0 && turns[0].next_message <= message.id) items.push(...turns.splice(0, 1).map(turnItem));
    items.push(...(stored?.inserted ?? []).filter(({ before }) => before === message.id).map(insertedItem));
    const item = messageItem(conversation, message, messages[i - 1], messages[i + 1]);
    if (item) items.push(item);
  });
  items.push(...turns.map(turnItem));
  if (conversation.cutOff) items.push({ key: "cut off", build: () => notice("This turn was cut off before its end. Send a message to go on.", "warn") });
  if (live && conversation.busy) items.push(...liveItems(live));
  return items;
}

/**
 * @param {Conversation} conversation
 * @param {Message} message
 * @param {Message} [previous]
 * @param {Message} [next]
 * @returns {Item | undefined}
 */
function messageItem(conversation, message, previous, next) {
  // A result is shown with its call.
  const blocks = message.content.filter(({ type, id }) => type !== "tool_result" || !previous?.content.some((call) => call.id === id));
  if (blocks.length === 0) return undefined;
  const calls = blocks.some(({ type }) => type === "tool_use");
  const pending = conversation.live?.approvals.length ? "waiting" : conversation.busy ? "running" : "no result";
  const version = [message.hidden, message.replaced?.length, calls && (next ? [next.hidden, next.replaced?.length] : pending)];

  /** @type {(block: Block, index: number) => import("./types").Child} */
  const show = (block, index) => {
    const key = `${conversation.id}/${message.id}/${index}`;
    if (block.type === "reasoning") return reasoning(key, block.text || "(hidden by the provider)");
    if (block.type === "tool_use") {
      const result = next?.content.find(({ type, id }) => type === "tool_result" && id === block.id);
      return toolCall(key, block, next && result && { block: result, message: next }, next ? "no result" : pending);
    }
    if (block.type !== "text") return plainBlock(block);
    return message.role === "assistant" ? markdown(block.text ?? "") : h("p", { class: "said" }, block.text);
  };
  return { key: `message ${message.id}`, version, build: () =>
    h("article", { class: `message ${message.role}${message.hidden ? " trimmed" : ""}`, "aria-label": message.role === "user" ? "You" : "The agent" },
      h("div", { class: "body" }, blocks.map(show), artifactLinks(blocks)),
      h("div", { class: "marks" }, offloadMark(blocks), editMarks(message))) };
}

/**
 * @param {string} key
 * @param {string} text
 */
const reasoning = (key, text) => fold(key, dim("Reasoning"), () => markdown(text));

/**
 * @param {string} key
 * @param {Block} call
 * @param {Answer | undefined} answer
 * @param {string} pending What to say while there is no answer.
 */
function toolCall(key, call, answer, pending) {
  const input = call.json === undefined ? (call.text ?? "") : JSON.stringify(call.json);
  const status = answer
    ? [offloadMark([answer.block]), editMarks({ ...answer.message, hidden: false }), answer.block.is_error ? badge("failed", "bad") : badge("done", "good")]
    : badge(pending);
  return fold(key, [h("code", { class: "name" }, call.name), h("span", { class: "gist" }, excerpt(input, 120)), status], () => [
    h("h4", {}, "Arguments"), plainBlock({ ...call, type: "json" }),
    answer && [h("h4", {}, "Result"), plainBlock(answer.block), artifactLinks([answer.block])],
  ]);
}

/**
 * @param {Message} message
 * @returns {Item}
 */
function insertedItem(message) {
  const summary = [h("span", { class: "gist" }, `Inserted by ${message.inserted_by}`), editMarks(message)];
  return { key: `message ${message.id}`, version: message.hidden, build: () => fold(`inserted ${message.id}`, summary, () => message.content.map(plainBlock)) };
}

/**
 * @param {Turn} turn
 * @returns {Item}
 */
function turnItem({ started, stop_reason = "", error, cycles = [] }) {
  const tokens = cycles.reduce((sum, { usage }) => sum + usage.input_tokens + usage.output_tokens, 0);
  const ending = stop_reason === "interrupted" ? notice("Stopped.")
    : error ? notice(error, "bad")
    : !["end_turn", "stop_sequence"].includes(stop_reason) && notice(`The turn stopped early: ${stop_reason}.`, "warn");
  return { key: `turn ${started}`, build: () => h("footer", { class: "turn" }, ending,
    h("p", { class: "dim" }, `${count(cycles.length, "cycle")} · ${number(tokens)} tokens · `, linkTo({ tab: "trace", turn: started }, "Trace"))) };
}

/**
 * @param {LiveTurn} live
 * @returns {Item[]}
 */
function liveItems({ draft, progress, trace, approvals }) {
  const doing = progress || (approvals.length > 0 ? "waiting for your answer" : draft.tools.length > 0 ? `calling ${draft.tools.join(", ")}` : "working");
  return [
    ...trace.filter(({ type }) => ["warning", "fallback"].includes(type)).map(({ text = "" }) => ({ key: `warning ${text}`, build: () => notice(text, "warn") })),
    ...(draft.text || draft.reasoning ? [{ key: "draft", version: draft, build: () => h("article", { class: "message assistant draft" },
      h("div", { class: "body" }, draft.reasoning && reasoning("draft", draft.reasoning), markdown(draft.text))) }] : []),
    { key: "doing", version: doing, build: () => h("p", { class: "working" }, `${doing}…`) },
  ];
}
