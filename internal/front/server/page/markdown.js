// Markdown, which the server parses into trees. Until a text's tree has come, the
// tree of its start is shown, as in a stream, or else the text as it is.

import { Refusal, request } from "./api.js";
import { h, preformatted, scrolling } from "./dom.js";

/** @import { Child, Tree } from "./types" */

// The server's limits, for text of three bytes a character.
const maxLength = 200_000;
const maxTexts = 500;
const maxBatch = 300_000;
const restMs = 50;
const retryMs = 2000;
const patienceMs = 1000;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const tags = /** @type {const} */ ([
  "p", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li", "hr", "pre", "code", "em", "strong", "del", "a",
  "table", "thead", "tbody", "tr", "th", "td",
]);

/** The trees of one conversation. */
export class Markdown {
  /** @type {Map<string, Tree | null>} Null for a text that is past a limit. */
  #trees = new Map();
  /** @type {Set<string>} */
  #wanted = new Set();
  /** The reply that is being streamed, and the last part of it that was parsed. */
  #stream = { newest: "", parsed: "" };
  #working = false;

  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
  }

  /**
   * Asks for a text's tree, and returns how much of the text can be shown as Markdown now.
   * @param {string} text
   * @param {boolean} [growing] Whether a longer text is about to replace it.
   */
  progress(text, growing = false) {
    if (text.length > maxLength) return 0;
    if (growing && text !== this.#stream.newest) {
      this.#wanted.delete(this.#stream.newest);
      this.#stream.newest = text;
    } else if (!growing && text === this.#stream.parsed) this.#stream = { newest: "", parsed: "" }; // so its tree is kept
    if (!this.#trees.has(text) && this.#wanted.add(text)) void this.#work();
    return this.#shownOf(text).length;
  }

  /** @param {string} text */
  show(text) {
    const tree = this.#trees.get(this.#shownOf(text));
    return h("div", { class: "markdown" }, tree ? tree.map(build) : text.length > maxLength ? preformatted(text) : h("p", {}, text));
  }

  /**
   * Parses texts ahead of showing them, so that nothing jumps. What fails or is slow follows later.
   * @param {string[]} texts
   */
  async prepare(texts) {
    const lacking = new Set(texts.filter((text) => text.length <= maxLength && !this.#trees.has(text)));
    const late = sleep(patienceMs).then(() => false);
    while (lacking.size > 0 && (await Promise.race([this.#parse(takeBatch(lacking)), late])));
  }

  /** @param {string} text */
  #shownOf(text) {
    if (this.#trees.has(text)) return text;
    return text.length <= maxLength && text.startsWith(this.#stream.parsed) ? this.#stream.parsed : "";
  }

  async #work() {
    if (this.#working) return;
    this.#working = true;
    await Promise.resolve(); // the rest of this frame's texts go along
    while (this.#wanted.size > 0) {
      const [batch, stream, { newest }] = [takeBatch(this.#wanted), this.#stream, this.#stream];
      const parsed = await this.#parse(batch);
      if (batch.includes(newest) || !parsed) {
        this.#trees.delete(stream.parsed);
        stream.parsed = parsed ? newest : "";
      }
      this.changed();
      await sleep(parsed ? restMs : retryMs);
      for (const text of this.#wanted) if (this.#trees.has(text)) this.#wanted.delete(text);
    }
    this.#working = false;
  }

  /** @param {string[]} texts */
  async #parse(texts) {
    try {
      const { trees } = await (await request("v1/markdown", { method: "POST", body: JSON.stringify({ texts }) })).json();
      texts.forEach((text, i) => this.#trees.set(text, trees[i]));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 413)) return false;
      for (const text of texts) this.#trees.set(text, null);
    }
    return true;
  }
}

/** @param {Set<string>} texts */
function takeBatch(texts) {
  const batch = [];
  let length = 0;
  for (const text of texts) {
    if (batch.length === maxTexts || (length += text.length) > maxBatch) break;
    batch.push(text);
    texts.delete(text);
  }
  return batch;
}

/**
 * @param {Tree[number]} node
 * @returns {Child}
 */
function build(node) {
  if (typeof node === "string") return node;
  const { href = "", title, align, start, children = [] } = node;
  const [tag, content] = [tags.find((known) => known === node.tag), children.map(build)];
  if (tag === "a" && /^(https?|mailto):/i.test(href)) {
    return h("a", { href, title: title ? `${title}\n${href}` : href, target: "_blank", rel: "noopener noreferrer nofollow" }, content);
  }
  if (tag === "table") return scrolling(h(tag, {}, content));
  return tag && tag !== "a" ? h(tag, { class: align, start, tabindex: tag === "pre" && "0" }, content) : content;
}
