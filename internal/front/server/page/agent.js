// The agent that the server runs: its name in the header, and what it is compiling.

import { get } from "./api.js";
import { byId, setText } from "./dom.js";

/** @import { Agent } from "./types" */

/** @type {Agent | undefined} */
export let agent;

export async function refreshAgent() {
  agent = await get("v1/plugins").catch(() => agent); // an outage has its own notice
  if (!agent) return;
  const { name, model, scripted, compiling = [] } = agent;
  setText("agent", [name, scripted ? "a scripted model: its replies come from a file" : model].filter(Boolean).join(" · "));
  byId("compiling", HTMLElement).hidden = compiling.length === 0;
  setText("compiling-text", `Compiling ${compiling.join(", ")}. That is done once, and a turn may wait for it.`);
}
