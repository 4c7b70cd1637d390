// Imports the script, and answers the host's calls.
import "./globals.js";
import { Call } from "./call.js";
import { receive, send, stringify } from "./channel.js";
import { explain } from "./errors.js";
import { timerFailure } from "./timers.js";
import { manifest, toolsOf } from "./tools.js";

const file = scriptArgs[scriptArgs.length - 1];

/** @param {string} text */
const content = (text) => [{ type: "text", text }];

/** @param {any} result */
function toolReply(result) {
  const failed = result?.status === "error" || result?.isError === true || result instanceof Error;
  const isContent = Array.isArray(result?.content) && result.content.every((/** @type {any} */ part) => typeof part?.text === "string");
  if (isContent && Object.keys(result).every((key) => ["status", "isError", "content"].includes(key))) {
    return { content: result.content.flatMap((/** @type {any} */ part) => content(part.text)), is_error: failed };
  }
  return { content: content(["string", "number"].includes(typeof result) ? String(result) : stringify(result)), is_error: failed };
}

/** @param {any} result */
function hookReply(result) {
  if (!["undefined", "string", "object"].includes(typeof result)) {
    throw new TypeError('a hook returns nothing, a decision, or a reply such as {decision: "deny", reason: "…"}');
  }
  const reply = typeof result === "string" ? { decision: result } : { ...result };
  if (typeof reply.content === "string") reply.content = content(reply.content);
  if (typeof reply.question === "string") reply.question = { text: reply.question };
  return reply;
}

/** @type {Map<string, import("./tools.js").Tool> | undefined} */
let tools;

/** @param {any} fields */
async function answer(fields) {
  const script = await import(`/dev/script/${file}`);
  tools ??= toolsOf(script);
  if (fields.hook === "describe") return manifest(script, tools);
  const call = new Call(fields);
  let reply = { decision: "continue" };
  if (fields.hook === "tool") {
    Object.assign(reply, toolReply(await tools.get(fields.tool.name)?.run(fields.tool.input, call)));
  } else if (script.modify?.[fields.hook]) {
    reply = { ...(fields.hook === "authorize_tool" ? {} : reply), ...hookReply(await script.modify[fields.hook](call)) };
  } else {
    await script.observe[fields.hook](call);
  }
  return call.withWrites(reply);
}

for (let fields = receive(); ; ) {
  const line = await Promise.race([timerFailure(), answer(fields)])
    .then(stringify)
    .catch((error) => {
      const failure = explain(error);
      return stringify(fields.hook === "tool" ? { decision: "continue", content: content(failure), is_error: true } : { failure });
    });
  fields = send("reply", line);
}
