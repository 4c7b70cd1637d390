// What the events of a running turn have said so far.

/** @import { Approval, StateWrite, TurnEvent } from "./types" */

export class LiveTurn {
  /** @type {TurnEvent[]} Those that a stored trace would have. */
  trace = [];
  /** @type {Approval[]} */
  approvals = [];
  /** The reply that is not yet a message. */
  draft = { text: "", reasoning: "", tools: /** @type {string[]} */ ([]) };
  /** Why things are taking a moment. */
  progress = "";
  started = false;
  /** @type {number | undefined} */
  firstMessage;

  /** @param {TurnEvent} event */
  take(event) {
    const { type, text = "" } = event;
    if (type === "text") this.draft.text += text;
    else if (type === "reasoning") this.draft.reasoning += text;
    else if (type === "tool_start") this.draft.tools.push(event.tool?.name ?? "");
    else if (type === "message") this.firstMessage ??= event.message?.id;
    else if (type !== "output" && type !== "progress") this.trace.push(event);

    if (type === "message" || type === "retry") this.draft = { text: "", reasoning: "", tools: [] };
    this.progress = type === "progress" ? text : type === "retry" ? `trying again: ${text}` : "";
    this.started ||= type === "turn_start";
  }

  /** @returns {StateWrite[]} */
  get writes() {
    return this.trace
      .filter((event) => event.type === "state")
      .map(({ key = "", value, plugin = "" }) => ({ key, value, author: plugin }));
  }
}
