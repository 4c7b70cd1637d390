// A session: what is stored of it, its draft, and the turn that is running in it.

import { complaint, get, nullIfMissing, readEvents, Refusal, request, sessionPath } from "./api.js";
import { attachmentsFrom, sentAgain } from "./attachments.js";
import { Draft } from "./draft.js";
import { Fetched } from "./fetched.js";
import { LiveTurn } from "./live.js";
import { Markdown } from "./markdown.js";
import { answered, leftOpen, wholeTurns } from "./turns.js";

/** @import { Approval, Message, Session, WholeTurn } from "./types" */

const pageSize = 200;
const eventStream = "text/event-stream";

export class Conversation {
  /** @type {Session | null | undefined} Null if it has yet to be created, and undefined until that is known. */
  stored;
  /** @type {Map<number, Message>} */
  messages = new Map();
  /** @type {WholeTurn[]} Those that have ended, or paused. */
  turns = [];
  /** @type {LiveTurn | undefined} */
  live;
  /** @type {LiveTurn | undefined} The last that this page saw to its end. */
  ended;

  #problems = { acting: "", following: "" };
  #wanted = pageSize;
  #loads = { asked: 0, shown: 0 };
  /** @type {number | undefined} How many messages there were when no turn was found running. */
  #idleAt;
  #inView = false;
  /** @type {AbortController | undefined} */
  #following;
  /** @type {AbortController | undefined} The request of a turn that this page began. */
  #driving;

  /**
   * @param {string} id
   * @param {{changed: () => void, draftChanged: () => void, listChanged: () => void}} page
   */
  constructor(id, { changed, draftChanged, listChanged }) {
    this.id = id;
    this.path = sessionPath(id);
    this.changed = changed;
    this.listChanged = listChanged;
    this.draft = new Draft(id, draftChanged);
    this.fetched = new Fetched(changed);
    this.markdown = new Markdown(changed);
  }

  enter() {
    this.#inView = true;
    void this.follow();
  }

  /** Stops listening, as a browser has few connections to spare. An upload and a turn go on. */
  leave() {
    this.#inView = false;
    this.#unfollow();
    if (this.#driving) this.#letGo();
    else this.live = undefined;
  }

  get problem() {
    return this.#problems.acting || this.#problems.following || this.draft.problem;
  }

  /** Whether Send has to wait. */
  get busy() {
    return this.live !== undefined && !this.live.result;
  }

  /** @returns {Approval[]} */
  get questions() {
    if (this.busy) return this.live?.approvals ?? [];
    return ((this.live?.result ?? this.stored)?.pending ?? []).map(({ question, ...rest }) => ({ ...rest, text: question }));
  }

  /** The stored turn that the live one goes on with, if it does. */
  get resumed() {
    const last = this.turns.at(-1);
    return this.live && !this.live.prompted && last && !answered(last) ? last : undefined;
  }

  /** Whether the last turn will never end by itself, as after a crash. */
  get cutOff() {
    return !this.live && this.#idleAt === this.stored?.total && this.#endsInMidTurn();
  }

  /** Loads the session, and follows its turns until none is running. */
  async follow() {
    if (!this.#inView || this.#following || this.#driving) return;
    const { signal } = (this.#following = new AbortController());
    for (let failures = 0; !signal.aborted; ) {
      try {
        if (!(await this.#followOne(signal))) break;
        failures = 0;
      } catch (error) {
        if (signal.aborted) break;
        this.#problems.following = complaint(error);
        if (error instanceof Refusal && error.status < 500 && error.status !== 409) break;
        this.changed();
        await new Promise((resolve) => setTimeout(resolve, Math.min(++failures, 3) * 1000));
      }
    }
    if (signal.aborted) return;
    this.#following = this.live = undefined;
    this.changed();
  }

  /** Sends the draft. That gives up a question only if the user sees one. */
  async send() {
    if (this.draft.restored) await this.draft.restored;
    if (this.busy || this.draft.empty) return;
    const [content, cancel_pending] = [this.draft.take(), this.questions.length > 0];
    const body = async () => ({ prompt: content.text, attachments: await attachmentsFrom(content.files), cancel_pending });
    const { firstMessage, result } = await this.#drive("turns", body, () => this.draft.sent());
    if (firstMessage === undefined && result?.stop_reason !== "paused") this.draft.putBack(content);
  }

  /** Goes on with the last turn. A prompt that the host has left out of the conversation is sent again. */
  async retry() {
    const prompt = this.cutOff ? undefined : this.messages.get(this.turns.at(-1)?.first_message ?? NaN);
    if (this.busy) return;
    await (prompt?.hidden_by === "host" ? this.#drive("turns", () => sentAgain(prompt)) : this.#drive("resume", () => ({})));
  }

  /**
   * @param {string} question Its id.
   * @param {string} answer
   */
  async answer(question, answer) {
    if (!this.questions.some(({ id }) => id === question)) return;
    if (!this.busy) await this.#drive("resume", () => ({ answers: { [question]: answer } }));
    else await this.#attempt(() => request(`${this.path}/approvals/${encodeURIComponent(question)}`, { method: "POST", body: JSON.stringify({ answer }) }));
  }

  stop() {
    if (!this.live?.started) this.#driving?.abort();
    return this.#attempt(() => request(`${this.path}/cancel`, { method: "POST" }).catch((error) => {
      if (!(error instanceof Refusal) || (this.busy && this.live?.started)) throw error; // otherwise it has stopped already
    }));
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
    return this.#attempt(() => this.#load());
  }

  /**
   * Runs what the user asked for, and shows its failure.
   * @param {() => Promise<unknown>} action
   */
  async #attempt(action) {
    this.#problems.acting = "";
    await action().catch((error) => (this.#problems.acting = complaint(error)));
    this.changed();
  }

  /**
   * Starts or resumes a turn, and listens to it. Its questions pause it, so none is lost with the page.
   * @param {"turns" | "resume"} route
   * @param {() => object | Promise<object>} content
   * @param {() => void} [taken] Called once the turn has started.
   */
  async #drive(route, content, taken) {
    this.#unfollow();
    const { signal } = (this.#driving = new AbortController());
    const [behind, live] = [this.live !== undefined, (this.live = new LiveTurn())];
    Object.assign(live, { prompted: route === "turns", progress: "sending", warnings: route === "resume" ? [...(this.ended?.warnings ?? [])] : [] });
    this.ended = undefined;
    this.changed();
    await this.#attempt(async () => {
      if (behind) await this.#load();
      const body = JSON.stringify({ ...(await content()), pause: true });
      await this.#listen(await request(`${this.path}/${route}`, { method: "POST", body, signal, accept: eventStream }), live, taken);
    });
    if (this.#driving?.signal !== signal) return live;
    if (!live.started || !this.#inView) this.live = undefined;
    this.#driving = undefined;
    void this.follow();
    return live;
  }

  /** Stops listening to a turn that is out of view, once it has all that the user gave it. */
  #letGo() {
    if (!this.#inView && this.live?.started && (this.live.firstMessage !== undefined || !this.live.prompted)) this.#driving?.abort();
  }

  #unfollow() {
    this.#following?.abort();
    this.#following = undefined;
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} Whether a turn was running.
   */
  async #followOne(signal) {
    await this.#load();
    signal.throwIfAborted();
    if (this.live?.result) this.live = undefined;
    this.changed();
    const response = this.stored && (await request(`${this.path}/events`, { signal, accept: eventStream }).catch(nullIfMissing));
    signal.throwIfAborted();
    this.#problems.following = "";
    if (response?.status === 200) {
      this.ended = undefined;
      await this.#listen(response, (this.live = new LiveTurn()));
      return true;
    }
    const total = this.stored?.total;
    if (this.#endsInMidTurn()) await this.#load(); // it may have ended just now
    this.#idleAt = total;
    return false;
  }

  async #load() {
    const number = ++this.#loads.asked;
    /** @type {Session | null} */
    const stored = await get(`${this.path}?last=${this.#wanted}`).catch(nullIfMissing);
    const turns = wholeTurns(stored?.turns);
    const replies = stored?.messages.filter(({ role }) => role === "assistant").flatMap(({ content }) => content) ?? [];
    await this.markdown.prepare([...replies, ...turns.flatMap(({ steps }) => steps)].flatMap(({ text }) => text || []));
    if (number < this.#loads.shown) return;
    this.#loads.shown = number;
    const streamed = this.busy ? this.messages : new Map();
    [this.stored, this.turns, this.messages] = [stored, turns, streamed];
    // Who wrote a message is stored only later.
    for (const message of stored?.messages ?? []) this.messages.set(message.id, { agent: streamed.get(message.id)?.agent, ...message });
  }

  #endsInMidTurn() {
    const last = this.stored?.messages.at(-1);
    return last !== undefined && !this.stored?.pending && leftOpen(last, this.turns.filter(({ stop_reason }) => stop_reason !== "paused"));
  }

  /**
   * @param {Response} response A turn's events, from its start.
   * @param {LiveTurn} live
   * @param {() => void} [taken]
   */
  async #listen(response, live, taken) {
    await readEvents(response, (name, data) => {
      live.take(name, data);
      const isFirst = name === "message" && data.message.id === live.firstMessage;
      if (name === "turn_start") taken?.();
      if (name === "message") this.messages.set(data.message.id, { ...data.message, ...this.messages.get(data.message.id), agent: data.agent });
      if ((live.prompted ? isFirst : name === "turn_start") || ["approval", "approval_end", "result"].includes(name)) this.listChanged();
      // A new session has state that no event tells of. If this fails, the turn's end brings it.
      if (isFirst && !this.stored) this.#load().then(this.changed, () => {});
      if (name === "result") this.ended = live;
      // One that never started left no record to say why.
      if (name === "result" && !live.started) this.#problems.acting = data.error ?? "";
      this.#letGo();
      this.changed();
    }).catch(() => {}); // follow comes back for a stream that broke
  }
}
