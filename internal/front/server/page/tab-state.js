// The State tab: the keys by scope, who changed them, and a form to edit them.

import { badge, dim, empty, h } from "./dom.js";
import { excerpt, reason } from "./format.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Item, StateWrite } from "./types" */

const scopes = [
  { prefix: "", title: "Session", meaning: "this conversation" },
  { prefix: "user:", title: "User", meaning: "all of this user's sessions" },
  { prefix: "app:", title: "App", meaning: "every session" },
  { prefix: "temp:", title: "Temporary", meaning: "this turn" },
];

/** @param {string} key */
const scopeOf = (key) => scopes.findLast(({ prefix }) => key.startsWith(prefix));

/**
 * @param {Conversation} conversation
 * @returns {Item[]}
 */
export function stateItems(conversation) {
  const { stored, live } = conversation;
  const values = new Map(Object.entries(stored?.state ?? {}));
  for (const { key, value } of live?.writes ?? []) {
    if (value === undefined) values.delete(key);
    else values.set(key, value);
  }
  const last = live?.writes ?? conversation.turns.at(-1)?.state ?? [];
  const history = [...(stored?.turns ?? []).flatMap((turn) => turn.state ?? []), ...(live?.writes ?? [])];
  const entries = [...values].sort(([a], [b]) => a.localeCompare(b)).map(([key, value]) => {
    const write = history.findLast((each) => each.key === key);
    // Another session may have written a shared key since.
    const author = JSON.stringify(write?.value) === JSON.stringify(value) ? write?.author : undefined;
    return { key, value, author, changed: last.some((each) => each.key === key) };
  });

  return [
    ...scopes.flatMap((scope) => {
      const own = entries.filter(({ key }) => scopeOf(key) === scope);
      if (scope.prefix === "temp:" && own.length === 0) return [];
      return { key: scope.title, version: [own, !stored], build: () => h("section", {},
        h("h2", {}, scope.title, dim(scope.meaning)),
        own.length === 0 ? empty(stored ? "No keys." : "Shown once the session has begun.") : h("ul", { class: "rows" }, own.map((entry) => keyRow(conversation, entry)))) };
    }),
    { key: "form", build: () => form(conversation) },
    { key: "changes", version: [last, !live], build: () => h("section", { id: "state-changes" },
      h("h2", {}, live ? "Changed in this turn" : "Changed in the last turn"),
      last.length === 0 ? empty("Nothing.") : h("ul", { class: "rows" }, last.map(writeRow))) },
  ];
}

/**
 * @param {Conversation} conversation
 * @param {{key: string, value: unknown, author?: string, changed: boolean}} entry
 */
function keyRow(conversation, { key, value, author, changed }) {
  const json = JSON.stringify(value);
  return h("li", { class: changed ? "key changed" : "key" },
    h("code", { class: "name" }, key),
    author && badge(`by ${author}`, changed ? "accent" : ""),
    h("span", { class: "actions" },
      h("button", { type: "button", class: "quiet", "aria-label": `Edit ${key}`, onclick: () => edit(key, json) }, "Edit"),
      h("button", { type: "button", class: "quiet", "aria-label": `Delete ${key}`, onclick: () => confirm(`Delete ${key}?`) && save(conversation, key) }, "Delete")),
    h("code", { class: "value" }, json.length > 2000 ? `${json.slice(0, 2000)}…` : json));
}

/** @param {StateWrite} write */
function writeRow({ key, value, author }) {
  return h("li", {}, badge(author, "accent"),
    h("span", {}, value === undefined ? "deleted " : "set ", h("code", { class: "name" }, key),
      value !== undefined && [" to ", h("code", {}, excerpt(JSON.stringify(value), 80))]));
}

const keyInput = h("input", { id: "state-key", required: true, placeholder: "animal, user:name or app:motto", autocapitalize: "off", spellcheck: "false" });
const valueInput = h("textarea", { id: "state-value", rows: "2", placeholder: "JSON; anything else is a string", spellcheck: "false" });
const problem = h("p", { class: "notice bad", role: "alert" });

/** @param {Conversation} conversation */
function form(conversation) {
  problem.textContent = "";
  return h("form", { class: "card", onsubmit: async (event) => {
    event.preventDefault();
    if (await save(conversation, keyInput.value.trim(), asJSON(valueInput.value))) keyInput.value = valueInput.value = "";
  } },
  h("label", {}, "Key", keyInput), h("label", {}, "Value", valueInput), problem,
  h("button", { id: "state-save", type: "submit" }, "Set"));
}

/**
 * @param {string} key
 * @param {string} json
 */
function edit(key, json) {
  keyInput.value = key;
  valueInput.value = json;
  valueInput.focus();
  valueInput.select();
}

/** @param {string} text */
function asJSON(text) {
  try {
    JSON.parse(text);
    return text;
  } catch {
    return JSON.stringify(text);
  }
}

/**
 * @param {Conversation} conversation
 * @param {string} key
 * @param {string} [json]
 */
async function save(conversation, key, json) {
  problem.textContent = "";
  try {
    if (conversation.busy) throw new Error("State can be edited once the turn has ended.");
    if (key.startsWith("temp:")) throw new Error("A temp: key lasts for one turn, so it cannot be set between turns.");
    await conversation.changeState(key, json);
  } catch (error) {
    problem.textContent = reason(error);
  }
  keyInput.focus();
  conversation.changed();
  return problem.textContent === "";
}
