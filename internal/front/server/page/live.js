// What the events of a running turn have said so far.

import { isPrompt } from "./turns.js";

/** @import { Approval, Result, StateWrite, StepRun, TurnEvent } from "./types" */

export class LiveTurn {
  /** @type {TurnEvent[]} Those that a stored trace would have. */
  trace = [];
  /** @type {Approval[]} The questions of a turn that another client began without `pause`. */
  approvals = [];
  /** @type {StepRun[]} */
  steps = [];
  /** @type {string[]} */
  warnings = [];
  /** The reply that is not yet a message. */
  reply = { agent: "", text: "", reasoning: "", tools: /** @type {string[]} */ ([]) };
  /** Why things are taking a moment. */
  progress = "";
  started = false;
  /** Whether it has a prompt of its own, and so is no resumption. */
  prompted = false;
  /** @type {number | undefined} */
  firstMessage;
  /** @type {number | undefined} */
  #nextMessage;
  /** @type {Result | undefined} */
  result;

  /**
   * @param {string} name
   * @param {any} data
   */
  take(name, data) {
    if (name === "result") this.result = data;
    else if (name === "approval") this.approvals.push(data);
    else if (name === "approval_end") this.approvals = this.approvals.filter(({ id }) => id !== data.id);
    else this.#takeEvent(data);
  }

  /** @param {TurnEvent} event */
  #takeEvent(event) {
    const { type, text = "", agent = "", message } = event;
    if (type === "text" || type === "reasoning") this.reply = { ...this.reply, agent, [type]: this.reply[type] + text };
    else if (type === "tool_start") this.reply.tools.push(event.tool?.name ?? "");
    else if (message) {
      this.prompted ||= this.firstMessage === undefined && isPrompt(message);
      this.firstMessage ??= message.id;
      this.#nextMessage = message.id + 1;
    } else if (type !== "output" && type !== "progress") this.trace.push(event);

    if (type === "step") this.#takeStep(event);
    // The turn's end, or the call that it is about, says these again.
    const repeated = event.stop_reason || text.startsWith("the last turn stopped ");
    if ((type === "warning" && !repeated) || type === "fallback") this.warnings.push(text);
    if (type === "retry" && this.reply.text) this.warnings.push(`A reply was begun and dropped: ${text}`);
    if (message || type === "retry") this.reply = { agent: "", text: "", reasoning: "", tools: [] };
    this.progress = type === "progress" ? text : type === "retry" ? `trying again: ${text}` : "";
    this.started ||= type === "turn_start";
  }

  /** @param {TurnEvent} event */
  #takeStep({ key: name = "", text = "", stop_reason }) {
    const running = this.steps.find((step) => step.name === name && !step.stop_reason);
    if (running) Object.assign(running, { text, stop_reason });
    else this.steps.push({ name, text, stop_reason, before: this.#nextMessage });
  }

  /** @returns {StateWrite[]} */
  get writes() {
    return this.trace
      .filter((event) => event.type === "state")
      .map(({ key = "", value, plugin = "" }) => ({ key, value, author: plugin }));
  }
}
