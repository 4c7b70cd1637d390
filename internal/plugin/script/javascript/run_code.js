// The tool of builtin:code.
import * as os from "qjs:os";
import * as std from "qjs:std";
import { explain } from "../library/errors.js";
import fs from "../library/fs.js";
import { consoleTo } from "../library/globals.js";
import { allTimers, clearAllTimers, timerFailure } from "../library/timers.js";

/** @param {string} name */
function require(name) {
  const module = { fs, "fs/promises": fs.promises }[name.replace(/^node:/, "")];
  if (!module) throw new Error(`there is no module ${name}, only fs`);
  return module;
}

/** @param {string} code */
export async function run_js(code) {
  let [text, status] = ["", "success"];
  consoleTo((more) => (text += more));
  Object.assign(globalThis, { require, fs });
  os.chdir("/artifacts");
  // Only a script has a last value, and only a module has import.
  const script = code.replace(/^import\s+(?:\* as )?(.+?)\s+from\s+(["'].+?["'])/gm, (_, names, module) => `const ${names.replaceAll(" as ", ": ")} = require(${module})`);
  const run = async () => {
    const value = await (await std.evalScript(script, { async: true })).value;
    await allTimers();
    return value;
  };
  try {
    const value = await Promise.race([timerFailure(), run()]);
    if (value !== undefined && text === "") console.log(value);
  } catch (error) {
    [text, status] = [text + explain(error), "error"];
    clearAllTimers();
  }
  return { status, content: [{ text: text || "(It printed nothing.)" }] };
}
