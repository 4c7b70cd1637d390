// Elements are only ever made here, from nodes and plain text: never from markup.

/** @import { Child, Item } from "./types" */

/**
 * Makes an element. An attribute whose name starts with "on" is a listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined | ((event: Event) => unknown)>} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  append(element, children);
  return element;
}

/**
 * @param {Element} parent
 * @param {Child} child
 */
export function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child) parent.append(child);
}

/**
 * Finds an element of index.html.
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Leaves the same text alone, as a screen reader would say it again.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const element = byId(id, HTMLElement);
  if (element.textContent !== text) element.textContent = text;
}

/** Keeps the second click of a double click from whatever the first has put under the pointer. */
export function guardDoubleClicks() {
  /** @type {Element | null} */
  let first = null;
  addEventListener("click", (event) => {
    const control = event.target instanceof Element ? event.target.closest("button, a") : null;
    if (event.detail === 1) first = control;
    if (event.detail < 2 || !control || control === first) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

/** @type {WeakMap<Element, Map<string, {version: string, element: Element}>>} */
const built = new WeakMap();

/**
 * Makes a parent's children the items. What has not changed stays in place, with
 * its selection and its input; the focus follows data-focus into what has.
 * @param {Element} parent
 * @param {Item[]} items
 */
export function reconcile(parent, items) {
  const focused = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-focus");
  const before = built.get(parent);
  /** @type {Map<string, {version: string, element: Element}>} */
  const after = new Map();
  for (const item of items) {
    const version = JSON.stringify(item.version ?? null);
    const old = before?.get(item.key);
    after.set(item.key, old?.version === version ? old : { version, element: item.build() });
  }
  for (const [key, old] of before ?? []) if (after.get(key) !== old) old.element.remove();
  let next = parent.firstElementChild;
  for (const { element } of after.values()) {
    if (element === next) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  built.set(parent, after);
  if (focused && !parent.contains(document.activeElement)) focus(focused);
}

/** @param {string} name An element's data-focus. */
export function focus(name) {
  const element = document.querySelector(`[data-focus="${CSS.escape(name)}"]`);
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
}

/** @type {Set<string>} */
const openFolds = new Set();

/**
 * Makes a fold that stays open when it is made again, and builds its body on opening.
 * @param {string} key
 * @param {Child} summary
 * @param {() => Child} body
 */
export function fold(key, summary, body) {
  const content = h("div", { class: "fold-body" });
  const details = h("details", { class: "fold", open: openFolds.has(key) }, h("summary", { "data-focus": key }, summary), content);
  const follow = () => {
    if (!details.open) openFolds.delete(key);
    else if (openFolds.add(key) && !content.hasChildNodes()) append(content, body());
  };
  details.addEventListener("toggle", follow);
  follow();
  return details;
}

/**
 * @param {string} text
 * @param {"" | "good" | "warn" | "bad" | "accent"} [tone]
 */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {string} text
 * @param {"" | "warn" | "bad"} [tone]
 */
export const notice = (text, tone = "") => h("p", { class: `notice ${tone}` }, text);

/** @param {string} text */
export const dim = (text) => h("span", { class: "dim" }, text);

/** @param {string} text */
export const empty = (text) => h("p", { class: "empty" }, text);

/** @param {HTMLTableElement} table */
export const scrolling = (table) => h("div", { class: "table", tabindex: "0", role: "group", "aria-label": "A table" }, table);

/**
 * @param {Blob} blob
 * @param {string} name
 */
export function download(blob, name) {
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const shownAtOnce = 50_000;

/**
 * Shows text as it is, a piece at a time if it is long.
 * @param {string} text
 */
export function preformatted(text) {
  const pre = h("pre", { tabindex: "0" }, text.slice(0, shownAtOnce));
  let shown = shownAtOnce;
  const more = h("button", { type: "button", class: "quiet", onclick: () => {
    pre.append(text.slice(shown, (shown *= 4)));
    if (shown < text.length) return;
    pre.focus({ preventScroll: true });
    more.remove();
  } }, "Show more");
  return [pre, text.length > shown && more];
}
