// The message box, with its attachments, Send and Stop.

import { scrollToEnd } from "./chat.js";
import { byId, dim, h } from "./dom.js";
import { bytes } from "./format.js";
import { go } from "./place.js";

/** @import { Conversation } from "./conversation.js" */

const form = byId("composer", HTMLFormElement);
const prompt = byId("prompt", HTMLTextAreaElement);
const picker = byId("files", HTMLInputElement);
const stop = byId("stop", HTMLButtonElement);
const send = byId("send", HTMLButtonElement);

/** @type {File[]} */
let files = [];

/** @param {() => Conversation} current */
export function startComposer(current) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const conversation = current();
    if (!conversation.busy && (prompt.value.trim() || files.length > 0)) void conversation.attempt(() => submit(conversation));
  });
  prompt.addEventListener("keydown", (event) => {
    // An input method ends a word with Enter too.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  });
  prompt.addEventListener("input", fit);
  stop.addEventListener("click", () => current().stop());

  byId("attach", HTMLElement).addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    setFiles([...files, ...(picker.files ?? [])]);
    picker.value = "";
  });
  /** @type {(event: Event, data: DataTransfer | null) => void} */
  const take = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    setFiles([...files, ...data.files]);
  };
  // Cells from a spreadsheet come as text and as a picture, and the text is meant.
  prompt.addEventListener("paste", (event) => event.clipboardData?.types.includes("text/plain") || take(event, event.clipboardData));
  addEventListener("drop", (event) => take(event, event.dataTransfer));
  addEventListener("dragover", (event) => event.preventDefault());
}

/** @param {Conversation} conversation */
export function renderComposer({ busy, problem, result }) {
  if (document.activeElement === (busy ? send : stop)) prompt.focus();
  stop.hidden = !busy;
  send.hidden = busy;
  for (const [id, text] of [["problem", problem], ["announcer", result ? `The turn has ended: ${result.stop_reason}` : ""]]) {
    const element = byId(id, HTMLElement);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** @param {Conversation} conversation */
async function submit(conversation) {
  const [text, attached] = [prompt.value, files];
  setPrompt("");
  setFiles([]);
  go({ turn: "" });
  scrollToEnd();
  try {
    const attachments = await Promise.all(attached.map(async (file) => ({ name: file.name, data: await base64Of(file) })));
    await conversation.send({ prompt: text, attachments });
  } catch (error) {
    setPrompt(text + prompt.value);
    setFiles([...attached, ...files]);
    throw error;
  }
}

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

/** @param {string} text */
function setPrompt(text) {
  prompt.value = text;
  fit();
}

function fit() {
  prompt.style.height = "auto";
  prompt.style.height = `${prompt.scrollHeight}px`;
}

/** @param {File[]} chosen */
function setFiles(chosen) {
  files = chosen;
  byId("attachments", HTMLElement).replaceChildren(...files.map((file) => h("li", { class: "file" }, `${file.name} `, dim(bytes(file.size)),
    h("button", { type: "button", class: "quiet", "aria-label": `Remove ${file.name}`, onclick: () => {
      setFiles(files.filter((other) => other !== file));
      prompt.focus();
    } }, "×"))));
}
