// What has been typed and attached in a conversation. The browser keeps it until
// the server has it: the text in localStorage, which is written at once, and the files in IndexedDB.

/** @typedef {{text: string, files: File[]}} Content */

const prefix = `agenthost-draft ${location.pathname} `;

/** @returns {Map<string, {text: string, names: string[]}>} By session. */
export const keptDrafts = () => new Map(Object.entries(localStorage)
  .filter(([key]) => key.startsWith(prefix))
  .map(([key, kept]) => [key.slice(prefix.length), JSON.parse(kept)]));

export class Draft {
  text = "";
  /** @type {File[]} */
  files = [];
  /** Why a refresh would lose it, or has lost a part. */
  problem = "";
  /** @type {Content | undefined} */
  #outgoing;

  /**
   * @param {string} id The session's.
   * @param {() => void} changed
   */
  constructor(id, changed) {
    this.key = prefix + id;
    this.changed = changed;
    const { text = "", names = [] } = keptDrafts().get(id) ?? {};
    this.text = text;
    /** Resolves once the files are back. */
    this.restored = names.length > 0 ? this.#restoreFiles(names) : undefined;
  }

  get empty() {
    return this.text.trim() === "" && this.files.length === 0;
  }

  /** @param {Partial<Content>} change */
  edit(change) {
    Object.assign(this, change);
    this.problem = "";
    this.#keep("files" in change);
  }

  /** Empties the box. What was in it is still kept, until `sent`. */
  take() {
    const content = (this.#outgoing = { text: this.text, files: this.files });
    this.edit({ text: "", files: [] });
    return content;
  }

  sent() {
    this.#outgoing = undefined;
    this.#keep(true);
  }

  /** @param {Content} content What could not be sent. */
  putBack(content) {
    this.#outgoing = undefined;
    this.edit(joined(content, this));
  }

  /** @param {string[]} names */
  async #restoreFiles(names) {
    const files = await withFiles((store) => store.get(this.key)).catch(() => undefined);
    if (files) this.files = [...files, ...this.files];
    else this.problem = `Attach ${names.join(", ")} again: the browser has not kept it.`;
    this.changed();
  }

  /** @param {boolean} filesToo */
  #keep(filesToo) {
    const { text, files } = joined(this.#outgoing ?? { text: "", files: [] }, this);
    const failed = () => {
      this.problem = "The browser has no room for this draft, so a refresh would lose it.";
      this.changed();
    };
    try {
      if (text.trim() === "" && files.length === 0) localStorage.removeItem(this.key);
      else localStorage.setItem(this.key, JSON.stringify({ text, names: files.map(({ name }) => name) }));
    } catch {
      failed();
    }
    if (filesToo && files.length > 0) withFiles((store) => store.put(files, this.key)).catch(failed);
    else if (filesToo) withFiles((store) => store.delete(this.key)).catch(() => {}); // no draft names them any more
    this.changed();
  }
}

/** @type {(first: Content, second: Content) => Content} */
const joined = (first, second) => ({ text: [first.text, second.text].filter(Boolean).join("\n"), files: [...first.files, ...second.files] });

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @param {(store: IDBObjectStore) => IDBRequest} act */
async function withFiles(act) {
  database ??= new Promise((resolve, reject) => {
    const opening = indexedDB.open("agenthost");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = reject;
  });
  const transaction = (await database).transaction("files", "readwrite");
  const request = act(transaction.objectStore("files"));
  await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
  return request.result;
}
