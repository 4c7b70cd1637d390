// Where the user is. It lives in the address, so a refresh or a link leads back to it.

import { h } from "./dom.js";

/** @import { Child } from "./types" */
/** @typedef {{session?: string, tab?: string, turn?: string, artifact?: string}} Place */

/** @returns {Place} */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Place} change An empty value takes that part away. */
function addressOf(change) {
  const now = place();
  const kept = change.session === undefined || change.session === now.session ? now : {};
  const parts = Object.entries({ ...kept, ...change }).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `#${new URLSearchParams(parts)}`;
}

let last = place();
let arrive = () => {};

/** The inspector's tab is the user's choice, so it stays when the session changes, by Back too. */
function moved() {
  if (place().session !== last.session) history.replaceState(null, "", addressOf({ tab: last.tab ?? place().tab }));
  last = place();
  arrive();
}

/** @param {() => void} listener */
export function onMove(listener) {
  arrive = listener;
  addEventListener("hashchange", moved);
}

/**
 * Only another session is a step for the Back button.
 * @param {Place} change
 */
export function go(change) {
  const isStep = change.session && change.session !== place().session && place().session;
  history[isStep ? "pushState" : "replaceState"](null, "", addressOf(change));
  moved();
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
