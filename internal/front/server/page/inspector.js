// The inspector's tabs.

import { agent } from "./agent.js";
import { artifactItems } from "./tab-artifacts.js";
import { pluginItems } from "./tab-plugins.js";
import { stateItems } from "./tab-state.js";
import { tokenItems } from "./tab-tokens.js";
import { traceItems } from "./tab-trace.js";
import { byId, h, reconcile } from "./dom.js";
import { go, place } from "./place.js";

/** @import { Conversation } from "./conversation.js" */

const tabs = [
  { name: "trace", label: "Trace", items: traceItems },
  { name: "state", label: "State", items: stateItems },
  { name: "tokens", label: "Tokens", items: tokenItems },
  { name: "artifacts", label: "Artifacts", items: artifactItems },
  { name: "plugins", label: "Plugins", items: pluginItems },
];
const buttons = tabs.map(({ name, label }) =>
  h("button", { type: "button", role: "tab", id: `tab-${name}`, "aria-controls": "panel", onclick: () => go({ tab: name }) }, label));
const chosen = () => Math.max(tabs.findIndex(({ name }) => name === place().tab), 0);

export function startInspector() {
  const bar = byId("tabs", HTMLElement);
  bar.append(...buttons);
  bar.addEventListener("keydown", (event) => {
    const to = { ArrowLeft: chosen() - 1, ArrowRight: (chosen() + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    buttons.at(to)?.focus();
    buttons.at(to)?.click();
  });
}

/** @param {Conversation} conversation */
export function renderInspector(conversation) {
  const at = chosen();
  buttons.forEach((button, i) => {
    button.setAttribute("aria-selected", String(i === at));
    button.tabIndex = i === at ? 0 : -1;
  });
  byId("tab-plugins", HTMLElement).classList.toggle("troubled", Boolean(agent?.swap_error));
  const panel = byId("panel", HTMLElement);
  if (panel.getAttribute("aria-labelledby") !== buttons[at].id) panel.scrollTop = 0;
  panel.setAttribute("aria-labelledby", buttons[at].id);
  reconcile(panel, tabs[at].items(conversation).map((item) => ({ ...item, key: `${conversation.id}/${tabs[at].name}/${item.key}` })));
}
