// How turns ended, in the conversation.

import { returnToPrompt } from "./composer.js";
import { h, notice } from "./dom.js";
import { count, number } from "./format.js";
import { linkTo } from "./place.js";
import { answered, isPrompt } from "./turns.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Item, WholeTurn } from "./types" */

const earlyEnds = new Map([
  ["max_tokens", "The reply was cut off at its limit on tokens; [model] max_tokens sets it."],
  ["content_filtered", "The reply was cut off by the provider's content filter."],
  ["max_cycles", "The turn stopped at its limit of model calls; [agent] max_cycles sets it."],
  ["max_turn_tokens", "The turn stopped at its limit of tokens; [agent] max_turn_tokens sets it."],
  ["timeout", "The turn stopped at its timeout; [agent] timeout sets it."],
  ["paused", "The question was dropped."],
]);

/**
 * @param {Conversation} conversation
 * @param {WholeTurn} turn
 * @returns {Item[]}
 */
export function turnItems(conversation, turn) {
  const { started, stop_reason = "", error, cycles, plugin_usage = {}, first_message, next_message } = turn;
  const isLast = turn === conversation.turns.at(-1) && !conversation.live?.prompted
    && ![...conversation.messages.values()].some((message) => message.id >= next_message && isPrompt(message));
  if (turn === conversation.resumed || (isLast && stop_reason === "paused")) return [];
  // A prompt that was never stored is back in the message box.
  const retries = isLast && stop_reason === "error" && next_message > first_message && !conversation.cutOff;
  const tokens = [...cycles.map(({ usage }) => usage), ...Object.values(plugin_usage)].reduce((sum, usage) => sum + usage.input_tokens + usage.output_tokens, 0);
  return [{ key: `turn ${started}`, version: [turn.parts, retries], build: () => h("footer", { class: "turn" },
    stop_reason === "interrupted" ? notice("Stopped.")
      : error ? notice(error, "bad")
      : !answered(turn) && notice(earlyEnds.get(stop_reason) ?? `The turn stopped early: ${stop_reason}.`, "warn"),
    retries && retryButton(conversation),
    h("p", { class: "dim" }, `${count(cycles.length, "cycle")} · ${number(tokens)} tokens · `, linkTo({ tab: "trace", turn: started }, "Trace"))) }];
}

/**
 * @param {Conversation} conversation
 * @param {number} after The id of the turn's last message.
 * @param {boolean} isLast
 * @returns {Item}
 */
export const cutOffItem = (conversation, after, isLast) => ({ key: `cut off ${after}`, version: isLast, build: () => h("div", { class: "cut-off" },
  notice("This turn was cut off before its end. A reply that was under way has not been kept.", "warn"), isLast && retryButton(conversation)) });

/** @param {Conversation} conversation */
const retryButton = (conversation) => h("button", { type: "button", onclick: () => {
  returnToPrompt();
  return conversation.retry();
} }, "Retry");
