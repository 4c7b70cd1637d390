// A tool call in the conversation, with how it went.

import { artifactLinks, editMarks, offloadMark, plainBlock } from "./blocks.js";
import { badge, fold, h } from "./dom.js";
import { excerpt } from "./format.js";
import { sqlAnswer } from "./sql-answer.js";

/** @import { Block, Message } from "./types" */

/**
 * @param {string} key
 * @param {Block} call
 * @param {Message | undefined} next The message that has its result.
 * @param {string} pending What to say while there is none.
 */
export function toolCall(key, call, next, pending) {
  const input = call.json === undefined ? (call.text ?? "") : JSON.stringify(call.json);
  const result = next?.content.find(({ type, id }) => type === "tool_result" && id === call.id);
  const refusal = result && refusalIn(result);
  const outcome = refusal ? badge(refusal.verdict, "warn") : result?.is_error ? badge("failed", "bad") : badge("done", "good");
  const status = next && result ? [offloadMark([result]), editMarks({ ...next, hidden: false }), outcome] : badge(next ? "no result" : pending);
  return [
    fold(key, [h("code", { class: "name" }, call.name), h("span", { class: "gist" }, excerpt(input, 120)), status], () => [
      h("h4", {}, "Arguments"), plainBlock({ ...call, type: "json" }),
      result && [h("h4", {}, "Result"), plainBlock(result), artifactLinks([result])],
    ]),
    refusal && h("p", { class: "effect" }, refusal.why),
    result && sqlAnswer(call, result),
  ];
}

/**
 * Reads the host's words for a call that did not run, or not to its end. The log, which is Strands' too, has no other mark of it.
 * @param {Block} result
 */
function refusalIn({ is_error, content }) {
  const why = (is_error && content?.[0]?.text) || "";
  const match = /^The call was (denied|cancelled) by |^The tool was (not run)|^Tool call interrupted: (outcome unknown)/.exec(why);
  return match && { verdict: match[1] ?? match[2] ?? match[3], why };
}
