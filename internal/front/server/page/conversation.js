// The open session: what is stored of it, and the turn that is running in it.

import { get, nullIfMissing, readEvents, Refusal, request, sessionPath } from "./api.js";
import { reason } from "./format.js";
import { LiveTurn } from "./live.js";

/** @import { Message, Result, Session, Turn, TurnEvent } from "./types" */

const pageSize = 200;
const eventStream = "text/event-stream";

export class Conversation {
  /** @type {Session | null | undefined} Null if it has yet to be created, and undefined until that is known. */
  stored;
  /** @type {Map<number, Message>} */
  messages = new Map();
  /** @type {LiveTurn | undefined} */
  live;
  problem = "";
  /** @type {Result | undefined} How the last turn that this page saw ended. */
  result;

  #wanted = pageSize;
  #following = false;
  #loads = { asked: 0, shown: 0 };
  /** @type {number | undefined} How many messages there were when no turn was found running. */
  #idleAt;
  #closed = new AbortController();
  /** @type {Map<string, TurnEvent[] | null | undefined>} */
  #traces = new Map();

  /**
   * @param {string} id
   * @param {() => void} changed Called whenever there is something new to show.
   * @param {() => void} listChanged Called when the list of sessions may have changed.
   */
  constructor(id, changed, listChanged) {
    this.id = id;
    this.path = sessionPath(id);
    this.changed = changed;
    this.listChanged = listChanged;
  }

  /** Stops listening. A running turn goes on. */
  close() {
    this.#closed.abort();
  }

  /** The turns that have ended, without mere changes of state. */
  get turns() {
    return this.stored?.turns?.filter((turn) => turn.stop_reason) ?? [];
  }

  /** Whether the last turn will never end, as after a crash. Strands records no turn's end, so a reply counts as one. */
  get cutOff() {
    const last = this.stored?.messages.at(-1);
    const replied = last?.role === "assistant" && !last.content.some(({ type }) => type === "tool_use");
    return !this.live && this.#idleAt === this.stored?.total && this.#endsInMidTurn() && !replied;
  }

  /** Loads the session, and follows its turns until none is running. */
  async follow() {
    if (this.#following) return;
    this.#following = true;
    const { signal } = this.#closed;
    for (let failures = 0; !signal.aborted; ) {
      try {
        await this.#load();
        if (failures > 0) this.problem = "";
        if (this.result) this.live = undefined;
        this.changed();
        const response = this.stored && (await request(`${this.path}/events`, { signal, accept: eventStream }).catch(nullIfMissing));
        if (response?.status !== 200) {
          const total = this.stored?.total;
          if (this.#endsInMidTurn()) await this.#load(); // it may have ended just now
          this.#idleAt = total;
          break;
        }
        failures = 0;
        await this.#listen(response);
      } catch (error) {
        this.problem = reason(error);
        if (error instanceof Refusal && error.status < 500 && error.status !== 409) break;
        this.changed();
        await new Promise((resolve) => setTimeout(resolve, Math.min(++failures, 5) * 1000));
      }
    }
    this.#following = false;
    this.live = undefined;
    this.changed();
  }

  /** Whether Send has to wait. */
  get busy() {
    return this.live !== undefined && !this.result;
  }

  /**
   * Starts a turn, and resolves when the server has taken it or refused it.
   * @param {{prompt: string, attachments: {name: string, data: string}[]}} turn
   */
  async send(turn) {
    while (this.#following && !this.busy) {
      if (this.problem) throw new Error(this.problem);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    if (this.busy) throw new Error("Another turn is running in this session.");
    this.#following = true;
    this.#begin();
    this.problem = "";
    this.changed();
    const resume = () => {
      this.#following = false;
      void this.follow();
    };
    try {
      const body = JSON.stringify(turn);
      const response = await request(`${this.path}/turns`, { method: "POST", body, signal: this.#closed.signal, accept: eventStream });
      void this.#listen(response).then(resume);
    } catch (error) {
      this.live = undefined;
      this.#following = false;
      throw error;
    }
  }

  /**
   * Runs what the user asked for, and shows its failure.
   * @param {() => Promise<unknown>} action
   */
  async attempt(action) {
    this.problem = "";
    await action().catch((error) => (this.problem = reason(error)));
    this.changed();
  }

  stop() {
    return this.attempt(() => request(`${this.path}/cancel`, { method: "POST" }));
  }

  /**
   * @param {string} approval
   * @param {string} answer
   */
  answer(approval, answer) {
    const body = JSON.stringify({ answer });
    return this.attempt(() => request(`${this.path}/approvals/${encodeURIComponent(approval)}`, { method: "POST", body }));
  }

  /**
   * @param {string} key
   * @param {string} [json] The new value. It is sent as it was typed; without it, the key is deleted.
   */
  async changeState(key, json) {
    const change = json === undefined ? '"op":"delete"' : `"op":"set","value":${json}`;
    await request(`${this.path}/state`, { method: "PATCH", body: `{"state":[{"key":${JSON.stringify(key)},${change}}]}` });
    await this.#load();
    this.listChanged();
  }

  showEarlier() {
    this.#wanted += pageSize;
    return this.attempt(() => this.#load());
  }

  /**
   * @param {Turn} turn
   * @returns {TurnEvent[] | null | undefined} Null if it has no trace, and undefined while that is being fetched.
   */
  traceOf({ started }) {
    if (!this.#traces.has(started)) {
      this.#traces.set(started, undefined);
      void get(`${this.path}/trace?turn=${encodeURIComponent(started)}`, this.#closed.signal)
        .catch(nullIfMissing)
        .catch((error) => void (this.problem = reason(error)))
        .then((trace) => {
          this.#traces.set(started, trace?.events ?? null);
          this.changed();
        });
    }
    return this.#traces.get(started);
  }

  async #load() {
    const number = ++this.#loads.asked;
    /** @type {Session | null} */
    const stored = await get(`${this.path}?last=${this.#wanted}`, this.#closed.signal).catch(nullIfMissing);
    if (number < this.#loads.shown) return;
    this.#loads.shown = number;
    const streamed = this.busy ? [...this.messages] : [];
    this.stored = stored;
    this.messages = new Map([...streamed, ...(stored?.messages ?? []).map((message) => /** @type {const} */ ([message.id, message]))]);
  }

  #endsInMidTurn() {
    return (this.stored?.messages.at(-1)?.id ?? -1) >= (this.turns.at(-1)?.next_message ?? 0);
  }

  #begin() {
    this.result = undefined;
    return (this.live = new LiveTurn());
  }

  /** @param {Response} response A turn's events, from its start. */
  async #listen(response) {
    const live = this.#begin();
    await readEvents(response, (name, data) => {
      if (name === "result") this.result = data;
      else if (name === "approval") live.approvals.push(data);
      else if (name === "approval_end") live.approvals = live.approvals.filter(({ id }) => id !== data.id);
      else live.take(data);
      if (name === "message") this.messages.set(data.message.id, this.messages.get(data.message.id) ?? data.message);
      if (name === "result" || (name === "message" && data.message.id === live.firstMessage)) this.listChanged();
      // A new session has state that no event tells of. If this fails, the turn's end brings it.
      if (name === "request" && !this.stored) this.#load().then(this.changed, () => {});
      // One that never started left no record to say why.
      if (name === "result" && !live.started) this.problem = data.error ?? "";
      this.changed();
    }).catch(() => {}); // follow comes back for a stream that broke
  }
}
