// A tool in AssemblyScript: it counts the words of a text. Build it with
// `npm ci && npm run build`.

import { Host, Memory } from "@extism/as-pdk";
import { error_set } from "@extism/as-pdk/lib/env";
import { JSON as Json } from "assemblyscript-json/assembly";

const manifest: string = `{
  "abi": 1,
  "description": "Counts words.",
  "tools": [{
    "name": "count_words",
    "description": "Count the words of a text.",
    "schema": {
      "type": "object",
      "properties": {"text": {"type": "string"}},
      "required": ["text"]
    }
  }]
}`;

export function agenthost_describe(): i32 {
  return answer(manifest);
}

export function agenthost_call(): i32 {
  // The host has checked the arguments against the schema.
  const call = Json.parse(Host.input()) as Json.Obj;
  const tool = call.get("tool") as Json.Obj;
  const input = tool.get("input") as Json.Obj;
  const text = input.get("text") as Json.Str;
  const words = countWords(text.valueOf());
  return answer(
    `{"decision": "continue", "content": [{"type": "text", "text": "${words} words"}]}`,
  );
}

function countWords(text: string): i32 {
  let words = 0;
  let inWord = false;
  for (let i = 0; i < text.length; i++) {
    const isSpace = text.charAt(i).trim() === "";
    if (!isSpace && !inWord) words++;
    inWord = !isSpace;
  }
  return words;
}

// Host.outputString would cut text that is not ASCII.
function answer(json: string): i32 {
  Host.outputMemory(Memory.allocateString(json));
  return 0;
}

// biome-ignore lint/correctness/noUnusedVariables: the build names it as the abort handler, since the default one is an import from JavaScript.
function fail(
  message: string | null,
  file: string | null,
  line: u32,
  column: u32,
): void {
  const where = `${file ? file : "?"}:${line}:${column}`;
  error_set(
    Memory.allocateString(`${where}: ${message ? message : "abort"}`).offset,
  );
  unreachable();
}
