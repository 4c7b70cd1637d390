// The State tab: the keys by scope, who changed them, and a form to edit them.

import { agent } from "./agent.js";
import { badge, dim, empty, h, notice } from "./dom.js";
import { excerpt } from "./format.js";
import { formOf } from "./state-form.js";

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
  const { stored, live, resumed } = conversation;
  const begun = stored?.agents.length;
  const initial = stored === undefined || begun ? {} : conversation.fetched.get("v1/state", agent?.loaded);
  /** @type {Record<string, unknown> | undefined} */
  const state = begun ? stored.state : initial.value?.state;
  const values = new Map(Object.entries(state ?? {}));
  for (const { key, value } of live?.writes ?? []) {
    if (value === undefined) values.delete(key);
    else values.set(key, value);
  }
  const last = live ? [...(resumed?.state ?? []), ...live.writes] : conversation.turns.at(-1)?.state ?? [];
  const history = [...(stored?.turns ?? []).flatMap((turn) => turn.state ?? []), ...(live?.writes ?? [])];
  const entries = [...values].sort(([a], [b]) => a.localeCompare(b)).map(([key, value]) => {
    const write = history.findLast((each) => each.key === key);
    // Another session may have written a shared key since.
    const author = JSON.stringify(write?.value) === JSON.stringify(value) ? write?.author : undefined;
    return { key, value, author, changed: last.some((each) => each.key === key) };
  });

  const note = initial.error ?? (initial.value && !live && "This is what the session will begin with.");
  return [
    ...(note ? [{ key: "note", version: note, build: () => notice(note, initial.error ? "bad" : "") }] : []),
    ...scopes.flatMap((scope) => {
      const own = entries.filter(({ key }) => scopeOf(key) === scope);
      if (scope.prefix === "temp:" && own.length === 0) return [];
      return { key: scope.title, version: [own, !state], build: () => h("section", {},
        h("h2", {}, scope.title, dim(scope.meaning)),
        own.length === 0 ? empty(state ? "No keys." : "Loading…") : h("ul", { class: "rows" }, own.map((entry) => keyRow(conversation, entry)))) };
    }),
    { key: "form", build: () => formOf(conversation).element },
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
      h("button", { type: "button", class: "quiet", "aria-label": `Edit ${key}`, onclick: () => formOf(conversation).edit(key, value) }, "Edit"),
      h("button", { type: "button", class: "quiet", "aria-label": `Delete ${key}`, onclick: () => confirm(`Delete ${key}?`) && formOf(conversation).remove(key) }, "Delete")),
    h("code", { class: "value" }, json.length > 2000 ? `${json.slice(0, 2000)}…` : json));
}

/** @param {StateWrite} write */
function writeRow({ key, value, author }) {
  return h("li", {}, badge(author, "accent"),
    h("span", {}, value === undefined ? "deleted " : "set ", h("code", { class: "name" }, key),
      value !== undefined && [" to ", h("code", {}, excerpt(JSON.stringify(value), 80))]));
}
