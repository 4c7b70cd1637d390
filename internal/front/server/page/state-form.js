// The form that edits state. Each conversation has its own, with what was typed into it.

import { complaint } from "./api.js";
import { h } from "./dom.js";
import { reason } from "./format.js";

/** @import { Conversation } from "./conversation.js" */

/** @type {WeakMap<Conversation, StateForm>} */
const forms = new WeakMap();

/** @param {Conversation} conversation */
export function formOf(conversation) {
  const form = forms.get(conversation) ?? new StateForm(conversation);
  forms.set(conversation, form);
  return form;
}

class StateForm {
  #key = h("input", { id: "state-key", required: true, placeholder: "animal, user:name or app:motto", autocapitalize: "off", spellcheck: "false" });
  #value = h("textarea", { id: "state-value", rows: "2", autocapitalize: "off", spellcheck: "false" });
  // The user says which, as a guess would take mistyped JSON for text.
  #kind = h("select", { id: "state-kind" }, h("option", { value: "json" }, "JSON"), h("option", { value: "text" }, "Text"));
  #problem = h("p", { class: "notice bad", role: "alert" });

  /** @param {Conversation} conversation */
  constructor(conversation) {
    this.conversation = conversation;
    this.element = h("form", { class: "card", onsubmit: async (event) => {
      event.preventDefault();
      if (await this.#save(this.#key.value.trim(), () => this.#json())) this.#key.value = this.#value.value = "";
    } },
    h("label", {}, "Key", this.#key), h("label", {}, "Value", this.#value), this.#problem,
    h("div", { class: "row" }, h("label", { class: "check" }, "Read it as", this.#kind), h("button", { id: "state-save", type: "submit" }, "Set")));
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  edit(key, value) {
    // A text box would turn a carriage return into a line feed.
    const isText = typeof value === "string" && !value.includes("\r");
    [this.#key.value, this.#kind.value, this.#value.value] = isText ? [key, "text", value] : [key, "json", JSON.stringify(value)];
    this.#value.focus();
    this.#value.select();
  }

  /** @param {string} key */
  remove(key) {
    return this.#save(key, () => undefined);
  }

  #json() {
    const text = this.#value.value;
    if (this.#kind.value === "text") return JSON.stringify(text);
    try {
      JSON.parse(text);
    } catch (error) {
      throw new Error(`The value is not JSON: ${reason(error)}. Mend it, or read it as text.`, { cause: error });
    }
    return text;
  }

  /**
   * @param {string} key
   * @param {() => string | undefined} json
   * @returns {Promise<boolean>} Whether it was saved.
   */
  async #save(key, json) {
    this.#problem.textContent = "";
    try {
      if (this.conversation.busy) throw new Error("State can be edited once the turn has ended.");
      if (key.startsWith("temp:")) throw new Error("A temp: key lasts for one turn, so it cannot be set between turns.");
      await this.conversation.changeState(key, json());
    } catch (error) {
      this.#problem.textContent = complaint(error);
      this.#value.focus();
      return false;
    }
    this.#key.focus();
    this.conversation.changed();
    return true;
  }
}
