// The conversation: messages, the steps of workflows, and the reply that is being streamed.

import { agent } from "./agent.js";
import { artifactLinks, editMarks, offloadMark, plainBlock } from "./blocks.js";
import { toolCall } from "./calls.js";
import { badge, byId, dim, fold, h, notice, reconcile } from "./dom.js";
import { cutOffItem, turnItems } from "./endings.js";
import { answered, isPrompt, leftOpen } from "./turns.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { LiveTurn } from "./live.js" */
/** @import { Block, Child, Item, Message, StepRun } from "./types" */

/** @param {Conversation} conversation */
export function renderChat(conversation) {
  const items = itemsOf(conversation);
  if (items.length === 0 && conversation.stored !== undefined) items.push({ key: "welcome", build: welcome });
  reconcile(byId("messages", HTMLElement), items.map((item) => ({ ...item, key: `${conversation.id}/${item.key}` })));
}

const welcome = () => h("div", { class: "welcome" },
  h("h2", {}, "Talk to the agent"),
  h("p", {}, "The inspector shows what the model was sent, and which plugin changed what."));

/** @param {Conversation} conversation */
function itemsOf(conversation) {
  const { stored, live, ended, turns } = conversation;
  const messages = [...conversation.messages.values()].sort((a, b) => a.id - b.id);
  /** @type {Item[]} */
  const items = (stored?.warnings ?? []).map(warningItem);
  if (stored && stored.total > stored.messages.length) {
    items.push({ key: "earlier", build: () => h("button", { type: "button", onclick: () => conversation.showEarlier() }, "Show earlier messages") });
  }
  // A resumed turn's first steps come before any message of its own.
  const steps = [...turns.flatMap((turn) => turn.steps), ...(live?.steps ?? []).map((step) => ({ ...step, before: step.before ?? live?.firstMessage }))];
  let [stepsShown, turnsShown] = [0, 0];
  /** @param {number} id */
  const addAllBefore = (id) => {
    for (; stepsShown < steps.length && (steps[stepsShown].before ?? Infinity) <= id; stepsShown++) items.push(stepItem(conversation, steps[stepsShown], stepsShown));
    for (; turnsShown < turns.length && turns[turnsShown].next_message <= id; turnsShown++) items.push(...turnItems(conversation, turns[turnsShown]));
  };
  messages.forEach((message, i) => {
    const next = messages.at(i + 1);
    addAllBefore(message.id);
    items.push(...(stored?.inserted ?? []).filter(({ before }) => before === message.id).map(insertedItem));
    items.push(...messageItems(conversation, message, messages[i - 1], next));
    const isLive = message.id >= (live?.firstMessage ?? Infinity);
    if (next ? !isLive && isPrompt(next) && leftOpen(message, turns) : conversation.cutOff) items.push(cutOffItem(conversation, message.id, !next));
  });
  addAllBefore(Infinity);
  items.push(...((live ?? ended)?.warnings ?? []).map(warningItem));
  if (live && conversation.busy) items.push(...liveItems(conversation, live));
  return items;
}

/** @type {(text: string) => Item} */
const warningItem = (text) => ({ key: `warning ${text}`, build: () => notice(text, "warn") });

/**
 * @param {Conversation} conversation
 * @param {string} [given] The name of an agent that has taken over.
 */
function nameOf(conversation, given) {
  const name = given || conversation.stored?.agent || agent?.name;
  return !name || name === "default" ? "agent" : name;
}

/** @type {(name: string, ...marks: Child[]) => Child} */
const speaker = (name, ...marks) => h("header", { class: "speaker" }, h("span", { class: "name" }, name), marks);

/**
 * @param {Conversation} conversation
 * @param {Message} message
 * @param {Message} [previous]
 * @param {Message} [next]
 * @returns {Item[]}
 */
function messageItems(conversation, message, previous, next) {
  const { markdown, questions, busy } = conversation;
  // A result is shown with its call.
  const blocks = message.content.filter(({ type, id }) => type !== "tool_result" || !previous?.content.some((call) => call.id === id));
  if (blocks.length === 0) return [];
  const name = message.role === "assistant" && nameOf(conversation, message.agent);
  const calls = blocks.some(({ type }) => type === "tool_use");
  const pending = questions.length > 0 ? "waiting" : busy ? "running" : "no result";
  const parsed = name && blocks.map(({ text }) => text && markdown.progress(text));
  const version = [name, parsed, message.hidden, message.replaced?.length, calls && (next ? [next.id, next.hidden, next.replaced?.length] : pending)];

  /** @type {(block: Block, index: number) => Child} */
  const show = (block, index) => {
    const [key, text] = [`${conversation.id}/${message.id}/${index}`, block.text ?? ""];
    if (block.type === "reasoning") return fold(key, dim("Reasoning"), () => (text ? markdown.show(text) : dim("The provider has hidden it.")));
    if (block.type === "tool_use") return toolCall(key, block, next, pending);
    if (block.type !== "text") return plainBlock(block);
    return name ? markdown.show(text) : h("p", { class: "said" }, text);
  };
  return [{ key: `message ${message.id}`, version, build: () =>
    h("article", { class: `message ${message.role}${message.hidden ? " trimmed" : ""}`, "aria-label": name || "You" },
      name && speaker(name),
      h("div", { class: "body" }, blocks.map(show), artifactLinks(blocks)),
      h("div", { class: "marks" }, offloadMark(blocks), editMarks(message))) }];
}

/**
 * @param {Conversation} conversation
 * @param {StepRun} step
 * @param {number} index
 * @returns {Item}
 */
function stepItem({ markdown }, step, index) {
  const { name, text, stop_reason } = step;
  const [status, tone] = answered(step) ? /** @type {const} */ (["done", "good"])
    : stop_reason === "error" ? /** @type {const} */ (["failed", "bad"])
    : stop_reason ? /** @type {const} */ ([stop_reason, "warn"]) : /** @type {const} */ (["running", "accent"]);
  return { key: `step ${index}`, version: [name, status, text && markdown.progress(text)], build: () =>
    h("article", { class: "message step", "aria-label": `Step ${name}` }, speaker(name, dim("step"), badge(status, tone)), text && markdown.show(text)) };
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
 * @param {Conversation} conversation
 * @param {LiveTurn} live
 * @returns {Item[]}
 */
function liveItems(conversation, { reply, progress, approvals }) {
  const { markdown } = conversation;
  const { text, reasoning, tools } = reply;
  const doing = progress || (approvals.length > 0 ? "waiting for your answer" : tools.length > 0 ? `calling ${tools.join(", ")}` : "working");
  const build = () => h("article", { class: "message assistant draft" }, speaker(nameOf(conversation, reply.agent)),
    h("div", { class: "body" }, reasoning && fold("reasoning", dim("Reasoning"), () => h("p", { class: "said" }, reasoning)), text && markdown.show(text)));
  return [
    ...(text || reasoning ? [{ key: "reply", version: [reasoning.length, (text && markdown.progress(text, true)) || text], build }] : []),
    { key: "doing", version: doing, build: () => h("p", { class: "working" }, `${doing}…`) },
  ];
}
