// The list of sessions, with search, and the drafts that no session has yet.

import { complaint, get, nullIfMissing, request, sessionPath } from "./api.js";
import { badge, byId, dim, empty, focus, h, notice, reconcile } from "./dom.js";
import { keptDrafts } from "./draft.js";
import { count, excerpt, when } from "./format.js";
import { go, place, showPane } from "./place.js";

/** @import { Item, SessionInfo } from "./types" */
/** @typedef {{id: string, title: string, facts: string, status?: string, stored: boolean}} Row */

const pageSize = 30;
const search = byId("search", HTMLInputElement);
const tones = /** @type {Record<string, "accent" | "warn" | "bad">} */ ({ running: "accent", waiting: "warn", failed: "bad" });

/** @type {{sessions: SessionInfo[], total: number, search?: string}} */
let listing = { sessions: [], total: 0 };
let limit = pageSize;
const problems = { listing: "", acting: "" };
const requests = { asked: 0, shown: 0 };
let renaming = "";
/** @type {{listed: (info: SessionInfo) => void, removed: (id: string) => void}} */
let page;

/** @param {typeof page} listeners */
export function startSessions(listeners) {
  page = listeners;
  byId("new-session", HTMLElement).addEventListener("click", newSession);
  let typing = 0;
  search.addEventListener("input", () => {
    limit = pageSize;
    clearTimeout(typing);
    typing = setTimeout(refreshSessions, 150);
  });
}

export function newSession() {
  const id = [...crypto.getRandomValues(new Uint8Array(6))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  go({ session: id });
  showPane("chat");
  byId("prompt", HTMLElement).focus();
}

/** The open one tells of its end by itself. */
export const othersRunning = () => listing.sessions.some(({ id, status }) => status === "running" && id !== place().session);

export async function refreshSessions() {
  const [number, words] = [++requests.asked, search.value.trim()];
  try {
    const answer = await get(`v1/sessions?${new URLSearchParams({ limit: String(limit), search: words })}`);
    if (number < requests.shown) return;
    [requests.shown, listing, problems.listing] = [number, { ...answer, search: words }, ""];
    listing.sessions.forEach(page.listed);
  } catch (error) {
    problems.listing = complaint(error);
  }
  renderSessions();
}

export function renderSessions() {
  const open = place().session;
  const rows = rowsOf();
  /** @type {Item[]} */
  const items = rows.map((each) => (each.id === renaming
    ? { key: `renaming ${each.id}`, build: () => renameForm(each) }
    : { key: `/${each.id}`, version: [each, each.id === open], build: () => row(each, each.id === open) }));
  const problem = problems.acting || problems.listing;
  if (problem) items.unshift({ key: "problem", version: problem, build: () => h("li", { role: "alert" }, notice(problem, "bad")) });
  if (listing.search && rows.length === 0) items.push({ key: "none", build: () => h("li", { role: "status" }, empty("No title has those words.")) });
  if (listing.total > listing.sessions.length) {
    items.push({ key: "more", build: () => h("li", {}, h("button", { type: "button", class: "quiet", onclick: () => {
      limit += pageSize;
      return refreshSessions();
    } }, "Show more")) });
  }
  reconcile(byId("session-list", HTMLElement), items);

  // These two are seen where the list is not.
  const waiting = rows.filter(({ status }) => status === "waiting");
  document.body.classList.toggle("others-wait", waiting.some(({ id }) => id !== open));
  const title = [waiting.length > 0 && `(${waiting.length} waiting)`, rows.find(({ id, stored }) => id === open && stored)?.title, "agenthost"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
}

/** @returns {Row[]} */
function rowsOf() {
  const drafts = keptDrafts();
  const stored = listing.sessions.map(({ id, title, updated, message_count, user, problem, status }) => ({
    id, title: title || id, stored: true, status: status ?? (drafts.has(id) && id !== place().session ? "draft" : undefined),
    facts: problem ?? [when(updated), count(message_count, "message"), user !== "default" && user].filter(Boolean).join(" · "),
  }));
  const unsent = [...drafts].filter(([id]) => listing.search === "" && !stored.some((each) => each.id === id));
  return [...unsent.map(([id, { text, names }]) => ({ id, title: excerpt(text, 80) || names.join(", "), facts: "not sent", status: "draft", stored: false })), ...stored];
}

/**
 * @param {Row} row
 * @param {boolean} open
 */
function row({ id, title, facts, status, stored }, open) {
  return h("li", { class: "session" },
    h("a", { href: `#${new URLSearchParams({ session: id })}`, title, "aria-current": open && "page", "data-focus": `session ${id}`, onclick: (event) => visit(event, id) },
      h("span", { class: "title" }, title), h("span", { class: "facts" }, status && badge(status, tones[status]), dim(facts))),
    h("span", { class: "actions" },
      stored && h("button", { type: "button", class: "quiet", "aria-label": `Rename ${title}`, title: "Rename", "data-focus": `rename ${id}`, onclick: () => setRenaming(id, "title") }, "✎"),
      h("button", { type: "button", class: "quiet", "aria-label": `Delete ${title}`, title: "Delete", "data-focus": `delete ${id}`, onclick: () => remove(id, title, stored) }, "×")));
}

/**
 * @param {Event} click
 * @param {string} session
 */
function visit(click, session) {
  if (click instanceof MouseEvent && (click.ctrlKey || click.metaKey || click.shiftKey)) return; // for a new tab
  click.preventDefault();
  go({ session });
  showPane("chat");
}

/**
 * @param {string} id
 * @param {string} focusOn
 */
function setRenaming(id, focusOn) {
  [renaming, problems.acting] = [id, ""];
  renderSessions();
  focus(focusOn);
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
}

/** @param {Row} row */
function renameForm({ id, title }) {
  const input = h("input", { value: title, maxlength: "200", "aria-label": "Title", "data-focus": "title" });
  const close = () => setRenaming("", `session ${id}`);
  return h("li", {}, h("form", { class: "rename", onkeydown: (event) => event instanceof KeyboardEvent && event.key === "Escape" && !event.isComposing && close(), onsubmit: async (event) => {
    event.preventDefault();
    if (await attempt(() => request(sessionPath(id), { method: "PATCH", body: JSON.stringify({ title: input.value }) }))) close();
  } }, input, h("button", { type: "submit" }, "Save"), h("button", { type: "button", class: "quiet", onclick: close }, "Cancel")));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {boolean} stored
 */
async function remove(id, title, stored) {
  if (!confirm(stored ? `Delete “${title}” with its artifacts?` : `Discard the draft “${title}”?`)) return;
  if (stored && !(await attempt(() => request(sessionPath(id), { method: "DELETE" }).catch(nullIfMissing)))) return;
  page.removed(id);
  if (id === place().session) newSession();
  else byId("new-session", HTMLElement).focus();
}

/**
 * @param {() => Promise<unknown>} action
 * @returns {Promise<boolean>} Whether it succeeded.
 */
async function attempt(action) {
  problems.acting = "";
  const succeeded = await action().then(() => true, (error) => {
    problems.acting = complaint(error);
    return false;
  });
  await refreshSessions();
  return succeeded;
}
