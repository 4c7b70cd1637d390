// What the stored log says of turns: which belong together, and which never ended.

/** @import { Message, Turn, WholeTurn } from "./types" */

/** @param {{stop_reason?: string}} turn */
export const answered = ({ stop_reason = "" }) => ["end_turn", "stop_sequence"].includes(stop_reason);

/** @param {Message} message */
export const isPrompt = ({ role, content }) => role === "user" && !content.some(({ type }) => type === "tool_result");

/** @param {Message} message */
const isReply = ({ role, content }) => role === "assistant" && !content.some(({ type }) => type === "tool_use");

/**
 * Joins each turn with its resumptions, and leaves out mere changes of state.
 * @param {Turn[]} [stored]
 */
export function wholeTurns(stored = []) {
  /** @type {WholeTurn[]} */
  const turns = [];
  for (const part of stored.filter(({ stop_reason }) => stop_reason)) {
    const before = part.resumed && turns.at(-1)?.next_message === part.first_message ? turns.pop() : undefined;
    turns.push({
      ...part,
      started: before?.started ?? part.started,
      first_message: before?.first_message ?? part.first_message,
      parts: [...(before?.parts ?? []), part.started],
      cycles: [...(before?.cycles ?? []), ...(part.cycles ?? [])],
      steps: [...(before?.steps ?? []), ...(part.steps ?? [])],
      state: [...(before?.state ?? []), ...(part.state ?? [])],
    });
  }
  return turns;
}

/**
 * Whether a message's turn has come to no end. Strands records none, so a reply counts as one.
 * @param {Message} message
 * @param {Turn[]} turns
 */
export const leftOpen = (message, turns) => !isReply(message) && !turns.some(({ first_message, next_message, stop_reason }) =>
  // The results that close a question which was given up come after its turn.
  first_message <= message.id && message.id < next_message + (stop_reason === "paused" && !isPrompt(message) ? 1 : 0));
