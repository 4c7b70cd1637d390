// The list of sessions.

import { get, request, sessionPath } from "./api.js";
import { byId, dim, h, notice, reconcile } from "./dom.js";
import { count, reason, when } from "./format.js";
import { addressOf, go, place, showPane } from "./place.js";

/** @import { Item, SessionInfo } from "./types" */

/** @type {{sessions: SessionInfo[], total: number}} */
let listing = { sessions: [], total: 0 };
let limit = 50;
let problem = "";
let newestRequest = 0;

export function newSession() {
  const id = [...crypto.getRandomValues(new Uint8Array(6))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  go({ session: id });
  showPane("chat");
  byId("prompt", HTMLElement).focus();
}

export async function refreshSessions() {
  const number = ++newestRequest;
  try {
    const answer = await get(`v1/sessions?limit=${limit}`);
    if (number === newestRequest) [listing, problem] = [answer, ""];
  } catch (error) {
    problem = reason(error);
  }
  renderSessions();
}

export function renderSessions() {
  const open = place().session;
  /** @type {Item[]} */
  const items = listing.sessions.map((info) => ({ key: `/${info.id}`, version: [info, info.id === open], build: () => row(info, info.id === open) }));
  if (problem) items.unshift({ key: "problem", version: problem, build: () => h("li", { role: "alert" }, notice(problem, "bad")) });
  if (listing.total > listing.sessions.length) {
    items.push({ key: "more", build: () => h("li", {}, h("button", { type: "button", class: "quiet", onclick: () => {
      limit *= 2;
      return refreshSessions();
    } }, "Show more")) });
  }
  reconcile(byId("session-list", HTMLElement), items);
}

/**
 * @param {SessionInfo} info
 * @param {boolean} open
 */
function row(info, open) {
  const title = info.title || info.id;
  const facts = [when(info.updated), count(info.message_count, "message"), info.user !== "default" && info.user].filter(Boolean).join(" · ");
  return h("li", { class: "session" },
    h("a", { href: addressOf({ session: info.id }), title: info.id, "aria-current": open && "page", "data-focus": `session ${info.id}`, onclick: () => showPane("chat") },
      h("span", { class: "title" }, title), dim(info.problem ?? facts)),
    h("button", { type: "button", class: "quiet", "aria-label": `Delete ${title}`, title: "Delete", onclick: () => remove(info.id, title) }, "×"));
}

/**
 * @param {string} id
 * @param {string} title
 */
async function remove(id, title) {
  if (!confirm(`Delete “${title}” with its artifacts?`)) return;
  try {
    await request(sessionPath(id), { method: "DELETE" });
  } catch (error) {
    problem = reason(error);
    return renderSessions();
  }
  if (id === place().session) newSession();
  else byId("new-session", HTMLElement).focus();
  await refreshSessions();
}
