// Keeps the conversation at its end as it grows, for whatever reason, until the user scrolls up.

import { byId } from "./dom.js";

const scroller = byId("scroller", HTMLElement);
const nearEnd = 60;
let following = true;
let lastTop = 0;

const distance = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

export function scrollToEnd() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

scroller.addEventListener("scroll", () => {
  if (scroller.scrollTop < lastTop) following &&= distance() < 2;
  else following ||= distance() < nearEnd;
  lastTop = scroller.scrollTop;
});

// A fold that the user opens stays where it is.
scroller.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element && target.closest("summary"))) return;
  following = false;
  setTimeout(() => (following ||= distance() < 2), 100);
});

const observer = new ResizeObserver(() => following && scrollToEnd());
observer.observe(scroller);
observer.observe(byId("messages", HTMLElement));
