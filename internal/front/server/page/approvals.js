// The questions that plugins are waiting on. None takes the focus: a key that
// was meant for the message box must not approve a call.

import { byId, h, reconcile } from "./dom.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Approval } from "./types" */

const labels = new Map([["yes", "Approve"], ["no", "Deny"], ["always", "Always approve"]]);

/** @param {Conversation} conversation */
export function renderApprovals(conversation) {
  const open = conversation.live?.approvals ?? [];
  reconcile(byId("approvals", HTMLElement), open.map((approval) => ({ key: approval.id, build: () => card(conversation, approval) })));
}

/**
 * @param {Conversation} conversation
 * @param {Approval} approval
 */
function card(conversation, { id, plugin, text, choices }) {
  /** @param {string} answer */
  const send = (answer) => {
    byId("prompt", HTMLElement).focus();
    return conversation.answer(id, answer);
  };
  const input = h("input", { "aria-label": "Your answer" });
  const controls = choices?.map((choice) =>
    h("button", { type: "button", class: choice === "yes" && "primary", onclick: () => send(choice) }, labels.get(choice) ?? choice));
  return h("form", { class: "approval", "aria-label": `A question from ${plugin}`, onsubmit: (event) => {
    event.preventDefault();
    return send(input.value);
  } },
  h("h2", {}, "The plugin ", h("code", {}, plugin), " asks"),
  h("pre", { tabindex: "0" }, text),
  h("div", { class: "row" }, controls ?? [input, h("button", { type: "submit", class: "primary" }, "Answer")]));
}
