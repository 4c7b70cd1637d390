// As much of URL as building a request takes. The host parses the result.

/** @param {string} text */
const encode = (text) => encodeURIComponent(text).replaceAll("%20", "+");
/** @param {string} text */
const decode = (text) => text.replaceAll("+", " ").replace(/(%[\da-f]{2})+/gi, decodeURIComponent);

export class URLSearchParams {
  /** @type {string[][]} */
  #pairs = [];

  /** @param {any} source */
  constructor(source = "") {
    const pairs = typeof source === "string" ? [...source.matchAll(/([^?&=]+)=?([^&]*)/g)].map(([, name, value]) => [decode(name), decode(value)]) : source;
    for (const [name, value] of Symbol.iterator in pairs ? pairs : Object.entries(pairs)) this.append(name, value);
  }

  append = (/** @type {string} */ name, /** @type {unknown} */ value) => void this.#pairs.push([String(name), String(value)]);
  delete = (/** @type {string} */ name) => void (this.#pairs = this.#pairs.filter(([key]) => key !== name));
  set = (/** @type {string} */ name, /** @type {unknown} */ value) => this.delete(name) ?? this.append(name, value);
  getAll = (/** @type {string} */ name) => this.#pairs.filter(([key]) => key === name).map(([, value]) => value);
  get = (/** @type {string} */ name) => this.getAll(name)[0] ?? null;
  has = (/** @type {string} */ name) => this.getAll(name).length > 0;
  entries = () => this.#pairs.values();
  [Symbol.iterator] = this.entries;
  toString = () => this.#pairs.map((pair) => pair.map(encode).join("=")).join("&");
}

export class URL {
  /**
   * @param {unknown} address
   * @param {unknown} [base]
   */
  constructor(address, base) {
    const [, scheme, host, path, query, hash] = /^([a-z][a-z\d+.-]*:)?(?:\/\/([^/?#]*))?([^?#]*)(\?[^#]*)?(#.*)?$/is.exec(String(address).trim()) ?? [];
    const from = scheme || base === undefined ? undefined : new URL(base);
    if (!scheme && !from) throw new TypeError(`Invalid URL: ${address}`);
    const inherited = host === undefined ? from : undefined;
    /** @type {string} */
    this.protocol = scheme?.toLowerCase() ?? from?.protocol;
    /** @type {string} */
    this.host = host?.replace(/.*@/s, "").toLowerCase() ?? from?.host ?? "";
    let whole = inherited && path[0] !== "/" ? (path ? inherited.pathname.replace(/[^/]*$/, () => path) : inherited.pathname) : path || "/";
    for (let before; before !== whole; ) [before, whole] = [whole, whole.replace(/(?:\/\.|(?:^|\/(?!\.\.\/)[^/]*)\/\.\.)(?:\/|$)/, "/")];
    /** @type {string} */
    this.pathname = whole.replace(/[^!-~]+/g, encodeURIComponent);
    /** @type {URLSearchParams} */
    this.searchParams = new URLSearchParams(query ?? (path ? "" : inherited?.searchParams));
    this.hash = hash ?? "";
  }

  get search() {
    return String(this.searchParams).replace(/^./, "?$&");
  }

  set search(query) {
    this.searchParams = new URLSearchParams(String(query));
  }

  get hostname() {
    return this.host.replace(/:\d*$/, "");
  }

  get port() {
    return this.host.slice(this.hostname.length + 1);
  }

  get origin() {
    return `${this.protocol}//${this.host}`;
  }

  get href() {
    return this.origin + this.pathname + this.search + this.hash;
  }

  toString = () => this.href;
  toJSON = this.toString;
}
