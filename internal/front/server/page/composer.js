// The message box, which shows the open conversation's draft, with Send and Stop.

import { byId, dim, h, reconcile, setText } from "./dom.js";
import { bytes } from "./format.js";
import { go } from "./place.js";
import { scrollToEnd } from "./scroll.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Draft } from "./draft.js" */

const form = byId("composer", HTMLFormElement);
const prompt = byId("prompt", HTMLTextAreaElement);
const picker = byId("files", HTMLInputElement);
// Each has a place of its own, so that a second click on one cannot land on the other.
const stop = byId("stop", HTMLButtonElement);
const send = byId("send", HTMLButtonElement);
// A keyboard on the screen has no Shift+Enter.
const touch = matchMedia("(pointer: coarse)");

/** Moves the focus from a control that is about to go, unless that would raise a keyboard. */
export function returnToPrompt() {
  if (!touch.matches) prompt.focus();
}

/** @param {() => Conversation} current */
export function startComposer(current) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (current().busy) return;
    void current().send();
    go({ turn: "" });
    scrollToEnd();
  });
  prompt.addEventListener("keydown", (event) => {
    const addsLine = event.shiftKey || (touch.matches && !event.ctrlKey && !event.metaKey);
    // An input method ends a word with Enter too.
    if (event.key !== "Enter" || addsLine || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit(); // it may have been pressed on a button that is gone
  });
  prompt.addEventListener("input", () => {
    current().draft.edit({ text: prompt.value });
    fit();
  });
  stop.addEventListener("click", () => current().stop());

  /** @param {Iterable<File>} files */
  const attach = (files) => current().draft.edit({ files: [...current().draft.files, ...files] });
  byId("attach", HTMLElement).addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    attach(picker.files ?? []);
    picker.value = "";
  });
  /** @type {(event: Event, data: DataTransfer | null) => void} */
  const take = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    attach(data.files);
  };
  // Cells from a spreadsheet come as text and as a picture, and the text is meant.
  prompt.addEventListener("paste", (event) => event.clipboardData?.types.includes("text/plain") || take(event, event.clipboardData));
  addEventListener("drop", (event) => take(event, event.dataTransfer));
  addEventListener("dragover", (event) => event.preventDefault());
}

/** @param {Conversation} conversation */
export function renderComposer({ id, busy, draft, problem, questions, ended }) {
  if (prompt.value !== draft.text) {
    prompt.value = draft.text;
    fit();
  }
  reconcile(byId("attachments", HTMLElement), draft.files.map((file, i) =>
    ({ key: `${id}/${i}`, version: [file.name, file.size, file.lastModified], build: () => attachment(draft, i) })));
  if (document.activeElement === (busy ? send : stop)) returnToPrompt();
  stop.hidden = !busy;
  send.disabled = busy;
  prompt.placeholder = !busy && questions.length > 0 ? "A message drops the question" : "Message the agent";
  setText("problem", problem);
  setText("announcer", ended?.result ? `The turn has ended: ${ended.result.stop_reason}` : "");
}

/**
 * @param {Draft} draft
 * @param {number} index
 */
function attachment(draft, index) {
  const { name, size } = draft.files[index];
  return h("li", { class: "file" }, `${name} `, dim(bytes(size)),
    h("button", { type: "button", class: "quiet", "aria-label": `Remove ${name}`, onclick: () => {
      draft.edit({ files: draft.files.toSpliced(index, 1) });
      returnToPrompt();
    } }, "×"));
}

function fit() {
  prompt.style.height = "auto";
  if (prompt.value && prompt.scrollHeight) prompt.style.height = `${prompt.scrollHeight}px`;
}
