// What a hook gets, and a tool as its context.
import { parse, service, stringify } from "./channel.js";

export class Call {
  /** @type {Map<string, unknown>} */
  #values = new Map();
  /** @type {Map<string, string | undefined>} */
  #stored = new Map();
  #shown = "";
  #fields;

  /** @param {any} fields */
  constructor(fields) {
    Object.assign(this, (this.#fields = fields));
  }

  service = service;

  /** State as an object. Changes in place count. */
  state = new Proxy(
    {},
    {
      get: (_, key) => (typeof key === "string" ? this.#read(key) : undefined),
      has: (_, key) => this.#read(String(key)) !== undefined,
      set: (_, key, value) => Boolean(this.#values.set(String(key), value)),
      deleteProperty: (_, key) => Boolean(this.#values.set(String(key), undefined)),
      ownKeys: () => [...new Set([...Object.keys(service("state.all").value), ...this.#values.keys()])],
      getOwnPropertyDescriptor: (_, key) => ({ enumerable: this.#read(String(key)) !== undefined, configurable: true, writable: true }),
    },
  );

  /** @param {string} key */
  #read(key) {
    if (!this.#values.has(key)) {
      const { value } = service("state.get", { key });
      this.#values.set(key, value);
      this.#stored.set(key, value === undefined ? value : stringify(value));
    }
    return this.#values.get(key);
  }

  /** The text of its result, message or event. */
  get text() {
    const { result, message, event } = this.#fields;
    /** @type {{type: string, handle: number}[]} */
    const blocks = (result ?? message)?.content ?? [];
    const texts = blocks.filter(({ type }) => type === "text" || type === "json").map(({ handle }) => service("body.read", { handle }).body.text);
    return texts.join("\n") + (event?.text ?? "");
  }

  /**
   * Writes to the user's terminal, with no line break added.
   * @param {unknown} text
   */
  show(text) {
    this.#shown += text;
  }

  /** @param {any} reply */
  withWrites(reply) {
    const changes = [...this.#values].flatMap(([key, value]) => {
      const [wasRead, stored] = [this.#stored.has(key), this.#stored.get(key)];
      if (wasRead && stored === (value === undefined ? value : stringify(value))) return [];
      const contested = wasRead && /^(user|app):/.test(key); // other sessions write these
      const op = value === undefined ? "delete" : contested ? "cas" : "set";
      return [{ op, key, value, expected: op === "cas" && stored ? parse(stored) : undefined }];
    });
    return { ...reply, state: [...changes, ...(reply.state ?? [])], stdout: this.#shown + (reply.stdout ?? "") };
  }
}
