// Answers that the inspector asks for while it draws. A failure is not kept.

import { get, nullIfMissing } from "./api.js";
import { reason } from "./format.js";

const retryMs = 2000;

export class Fetched {
  /** @type {Map<string, {version?: string, value?: any, error?: string}>} */
  #slots = new Map();

  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
  }

  /**
   * @param {string} path
   * @param {string} [version] Another one has it fetched again, and the old value shown meanwhile.
   * @returns {{value?: any, error?: string}} The value is null for a 404, and absent until it has come.
   */
  get(path, version = "") {
    const slot = this.#slots.get(path) ?? {};
    if (slot.version === version) return slot;
    this.#slots.set(path, Object.assign(slot, { version }));
    get(path).catch(nullIfMissing).then((value) => {
      if (slot.version === version) Object.assign(slot, { value, error: undefined });
    }, (error) => {
      slot.error = reason(error);
      setTimeout(() => {
        slot.version = undefined;
        this.changed();
      }, retryMs);
    }).finally(this.changed);
    return slot;
  }
}
