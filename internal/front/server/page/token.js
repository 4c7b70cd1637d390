// The dialog that asks for the server's token.

import { byId } from "./dom.js";

const key = "agenthost-token";

export const storedToken = () => sessionStorage.getItem(key) ?? "";

/** @type {Promise<void> | undefined} */
let asking;

/** Resolves once a token has been entered. All the requests that wait share one dialog. */
export function askForToken() {
  return (asking ??= new Promise((resolve) => {
    const dialog = byId("token-dialog", HTMLDialogElement);
    const input = byId("token", HTMLInputElement);
    byId("token-problem", HTMLElement).textContent = storedToken() ? "That token was refused." : "";
    byId("token-form", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(key, input.value.trim());
      input.value = "";
      asking = undefined;
      dialog.close();
      resolve();
    };
    // Nothing works without it, so Escape does not dismiss it.
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    dialog.showModal();
  }));
}
