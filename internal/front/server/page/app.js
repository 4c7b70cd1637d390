// Starts the page, and keeps its parts in step with the address and the conversation.

import { renderApprovals } from "./approvals.js";
import { renderChat } from "./chat.js";
import { renderComposer, startComposer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId } from "./dom.js";
import { renderInspector, startInspector } from "./inspector.js";
import { place, showPane } from "./place.js";
import { newSession, refreshSessions, renderSessions } from "./sessions.js";
import { refreshAgent } from "./tab-plugins.js";

const swapWatchMs = 3000;

/** @type {Conversation} */
let conversation;
let due = false;

/** Draws once for a frame, however many events it brings. */
function render() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    renderChat(conversation, () => {
      renderApprovals(conversation);
      renderComposer(conversation);
    });
    renderInspector(conversation);
  });
}

function arrive() {
  if (!place().session) newSession();
  const { session = "" } = place();
  if (conversation?.id !== session) {
    conversation?.close();
    conversation = new Conversation(session, render, refreshSessions);
    void conversation.follow();
  }
  renderSessions();
  render();
}

async function watchAgent() {
  if (!document.hidden) await refreshAgent().then(render);
  setTimeout(watchAgent, swapWatchMs);
}

for (const button of document.querySelectorAll("#panes button")) {
  button.addEventListener("click", () => showPane(button.getAttribute("data-pane") ?? "chat"));
}
byId("new-session", HTMLElement).addEventListener("click", newSession);
byId("skip", HTMLElement).addEventListener("click", () => {
  showPane("chat");
  byId("prompt", HTMLElement).focus();
});
addEventListener("hashchange", arrive);
// Other tabs and programs may have run turns meanwhile.
addEventListener("focus", () => Promise.all([conversation.follow(), refreshSessions()]));

startComposer(() => conversation);
startInspector();
showPane("chat");
arrive();
void refreshSessions();
void watchAgent();
