// Signals that abort a fetch, or whatever listens to them.
export class AbortSignal {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {number | undefined} The milliseconds that the host gives a request. */
  limit;
  /** @type {Set<Function>} */
  listeners = new Set();

  /** @param {number} limit */
  static timeout = (limit) => Object.assign(new AbortSignal(), { limit });

  addEventListener = (/** @type {string} */ _, /** @type {Function} */ listener) => void this.listeners.add(listener);
  removeEventListener = (/** @type {string} */ _, /** @type {Function} */ listener) => void this.listeners.delete(listener);

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} reason */
  abort(reason = Object.assign(new Error("This operation was aborted"), { name: "AbortError" })) {
    if (this.signal.aborted) return;
    Object.assign(this.signal, { aborted: true, reason });
    for (const listener of this.signal.listeners) listener({ type: "abort", target: this.signal });
  }
}
