// Where the user is. It lives in the address, so a refresh or a link leads back to it.

import { h } from "./dom.js";

/** @import { Child } from "./types" */
/** @typedef {{session?: string, tab?: string, turn?: string, artifact?: string}} Place */

/** @returns {Place} */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Place} change An empty value takes that part away. */
export function addressOf(change) {
  const now = place();
  const kept = change.session === undefined || change.session === now.session ? now : { tab: now.tab };
  const parts = Object.entries({ ...kept, ...change }).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `#${new URLSearchParams(parts)}`;
}

/**
 * Only another session is a step for the Back button.
 * @param {Place} change
 */
export function go(change) {
  if (change.session && change.session !== place().session && place().session) location.hash = addressOf(change);
  else location.replace(addressOf(change));
}

/**
 * Chooses what a narrow screen shows.
 * @param {string} pane
 */
export function showPane(pane) {
  document.body.dataset.pane = pane;
  for (const button of document.querySelectorAll("#panes button")) {
    button.setAttribute("aria-pressed", String(button.getAttribute("data-pane") === pane));
  }
}

/**
 * Makes a link into the inspector.
 * @param {Place} change
 * @param {Child} label
 */
export function linkTo(change, label) {
  return h("a", { href: addressOf(change), onclick: (event) => {
    event.preventDefault();
    go(change);
    showPane("inspector");
    document.getElementById("panel")?.focus();
  } }, label);
}
