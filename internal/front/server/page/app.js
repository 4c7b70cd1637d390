// Starts the page, and keeps its parts in step with the address and the conversation.

import { agent, refreshAgent } from "./agent.js";
import { isReachable, onReachability } from "./api.js";
import { renderApprovals } from "./approvals.js";
import { renderChat } from "./chat.js";
import { renderComposer, startComposer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId, guardDoubleClicks, setText } from "./dom.js";
import { renderInspector, startInspector } from "./inspector.js";
import { onMove, place, showPane } from "./place.js";
import { scrollToEnd } from "./scroll.js";
import { newSession, othersRunning, refreshSessions, renderSessions, startSessions } from "./sessions.js";

const maxKept = 20;

/** @type {Map<string, Conversation>} The last visited comes last. */
const visited = new Map();
/** @type {Conversation} */
let conversation;
let due = false;

/** Draws once for a frame, however many events it brings. */
function render() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    renderChat(conversation);
    renderApprovals(conversation);
    renderComposer(conversation);
    renderInspector(conversation);
    renderSessions();
  });
}

/** The message box cannot wait for a frame: a key that came first would go with another draft. */
function draftChanged() {
  renderComposer(conversation);
  render();
}

/** @param {string} id */
const conversationOf = (id) => visited.get(id) ?? new Conversation(id, { changed: render, draftChanged, listChanged: refreshSessions });

function arrive() {
  const { session } = place();
  if (!session) return newSession();
  if (conversation?.id !== session) {
    conversation?.leave();
    conversation = conversationOf(session);
    visited.delete(session);
    visited.set(session, conversation);
    for (const [id, { busy }] of [...visited].slice(0, -maxKept)) if (!busy) visited.delete(id);
    conversation.enter();
    scrollToEnd();
  }
  draftChanged();
}

/**
 * @param {() => Promise<unknown>} refresh
 * @param {() => number} pauseMs
 */
async function keepUp(refresh, pauseMs) {
  for (let last = -Infinity; ; await new Promise((resolve) => setTimeout(resolve, 500))) {
    if (performance.now() - last < pauseMs()) continue;
    await refresh();
    last = performance.now();
  }
}

// Other tabs and programs may have run turns meanwhile.
const catchUp = () => Promise.all([conversation.follow(), refreshSessions()]);

for (const button of document.querySelectorAll("#panes button")) {
  button.addEventListener("click", () => showPane(button.getAttribute("data-pane") ?? "chat"));
}
byId("skip", HTMLElement).addEventListener("click", () => {
  showPane("chat");
  byId("prompt", HTMLElement).focus();
});
addEventListener("focus", catchUp);
onMove(arrive);
onReachability((reachable) => {
  setText("outage", reachable ? "" : "The server cannot be reached. The page keeps trying.");
  if (reachable) void catchUp();
});

guardDoubleClicks();
startComposer(() => conversation);
startInspector();
startSessions({
  listed({ id, updated, status }) {
    if (id === conversation.id && (updated !== conversation.stored?.updated || status === "running")) void conversation.follow();
  },
  removed(id) {
    conversationOf(id).draft.edit({ text: "", files: [] });
    visited.delete(id);
  },
});
showPane("chat");
arrive();
void keepUp(refreshSessions, () => (othersRunning() ? 1500 : document.hidden ? Infinity : 10_000));
void keepUp(() => refreshAgent().then(render), () => (document.hidden ? Infinity : agent?.compiling || !isReachable() ? 0 : 2500));
