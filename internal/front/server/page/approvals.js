// The questions that plugins are waiting on, one at a time. None takes the focus:
// a key that was meant for the message box must not approve a call.

import { returnToPrompt } from "./composer.js";
import { byId, dim, h, reconcile, setText } from "./dom.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Approval } from "./types" */

const labels = new Map([["yes", "Approve"], ["no", "Deny"], ["always", "Always approve"]]);
// A click that comes sooner was aimed at what stood there before.
const readingMs = 600;

/** @param {Conversation} conversation */
export function renderApprovals(conversation) {
  const [first, ...rest] = conversation.questions;
  reconcile(byId("approvals", HTMLElement), first ? [{ key: `${conversation.id}/${first.id}`, build: () => card(conversation, first) }] : []);
  if (first) setText("more-questions", rest.length > 0 ? `${rest.length} more to come` : "");
}

/**
 * @param {Conversation} conversation
 * @param {Approval} approval
 */
function card(conversation, { id, plugin, text, choices }) {
  const input = choices
    ? h("input", { "aria-label": "Reason for a denial", placeholder: "Reason, if you deny", hidden: !choices.includes("no"), maxlength: "10000" })
    : h("input", { "aria-label": "Your answer" });
  let ready = false;
  /** @param {string} answer */
  const send = (answer) => {
    if (!ready) return;
    returnToPrompt();
    return conversation.answer(id, answer === "no" && choices && input.value.trim() ? `no: ${input.value.trim()}` : answer);
  };
  const buttons = (choices ?? ["Answer"]).map((choice) => h("button", {
    type: "button", class: (choice === "yes" || !choices) && "primary", "aria-disabled": "true", onclick: () => send(choices ? choice : input.value),
  }, labels.get(choice) ?? choice));
  setTimeout(() => {
    ready = true;
    for (const button of buttons) button.removeAttribute("aria-disabled");
  }, readingMs);

  return h("form", { class: "approval", "aria-label": `A question from ${plugin}`, onsubmit: (event) => {
    event.preventDefault();
    if (input.value.trim()) void send(choices ? "no" : input.value);
  } },
  h("h2", {}, "The plugin ", h("code", {}, plugin), " asks", Object.assign(dim(""), { id: "more-questions" })),
  h("pre", { tabindex: "0" }, withDiff(text)),
  h("div", { class: "row" }, choices ? [buttons, input] : [input, buttons]));
}

/**
 * Marks the lines of the diff that the question about an edit ends with.
 * @param {string} text
 */
function withDiff(text) {
  const start = text.search(/^ {2}--- old\w*\n {2}\+\+\+ new\w*$/m);
  if (start < 0) return text;
  return [text.slice(0, start), h("span", { class: "diff" }, text.slice(start).split("\n").map((line, i) =>
    h(i < 2 ? "span" : line[2] === "-" ? "del" : line[2] === "+" ? "ins" : "span", { class: i < 2 && "dim" }, `${line.slice(2)}\n`)))];
}
