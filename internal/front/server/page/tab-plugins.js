// The Plugins tab.

import { agent } from "./agent.js";
import { badge, dim, empty, h, preformatted } from "./dom.js";
import { when } from "./format.js";

/** @import { Item, Plugin } from "./types" */

/** @returns {Item[]} */
export function pluginItems() {
  if (!agent) return [];
  const { plugins, loaded, swap_error } = agent;
  return [{ key: "plugins", version: [plugins, loaded, swap_error], build: () => h("section", {},
    swap_error && h("div", { id: "swap-error", class: "notice bad", role: "alert" },
      h("strong", {}, "The last swap failed, so the plugins below still run."), preformatted(swap_error)),
    h("h2", {}, "Plugins", dim(`in the order they run, loaded ${when(loaded)}`)),
    plugins.length === 0 ? empty("This agent has no plugins.") : plugins.map(card)) }];
}

/** @param {Plugin} plugin */
function card({ name, kind, source, sha256, version, description, tools, hooks, grants, config, changed, changed_at }) {
  const granted = Object.entries(grants).map(([grant, what]) =>
    `${grant.replace("_", " ")}: ${(Array.isArray(what) ? what : Object.entries(what).map(([inside, outside]) => `${inside} (${outside})`)).join(", ")}`);
  const facts = {
    Source: [source],
    Version: [[version, sha256 && `sha256 ${sha256.slice(0, 12)}`].filter(Boolean).join(", ")],
    Tools: [tools.join(", ")],
    Hooks: [hooks.join(", ")],
    Grants: granted.length > 0 ? granted : [{ mcp: "runs outside the sandbox", subagent: "those in its own file" }[kind] ?? "none"],
  };
  return h("article", { class: "card plugin" },
    h("h3", {}, name, badge(kind)),
    changed && changed_at && h("p", { class: "changed" }, badge(changed[0] === "added" ? "added" : `${changed.join(" and ")} changed`, "accent"), " ", dim(when(changed_at, "medium"))),
    description && h("p", { class: "dim" }, description),
    h("dl", {}, Object.entries(facts).filter(([, lines]) => lines[0]).map(([term, lines]) =>
      [h("dt", {}, term), h("dd", {}, lines.map((line) => h("div", {}, line)))]),
    config && [h("dt", {}, "Config"), h("dd", {}, preformatted(JSON.stringify(config, null, 2)))]));
}
