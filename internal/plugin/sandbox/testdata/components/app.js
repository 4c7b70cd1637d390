// The guest that jco builds. world.wit says what it does.

let given = "";

/** @param {unknown} v */
function echo(v) {
  given = JSON.stringify([v], (_, part) => (typeof part === "bigint" ? `${part}n` : part));
  return v;
}

class Counter {
  /** @param {number} start */
  constructor(start) {
    this.total = start;
  }

  /** @param {number} n */
  add(n) {
    return (this.total += n);
  }
}

const types = "Bool S8 U8 S16 U16 S32 U32 S64 U64 F32 F64 Char String Bytes Lists Tuple Enum Few Many Record Variant Option Options Results Nested";

export const values = {
  ...Object.fromEntries(types.split(" ").map((type) => [`echo${type}`, echo])),
  Counter,
  /** @param {unknown[]} all */
  echoSpilled: (...all) => echo(all),
  /** @param {number} a @param {number} b */
  divide(a, b) {
    if (b === 0) throw "division by zero";
    return a / b;
  },
  /** @param {Counter} lent */
  peek: (lent) => lent.total,
  /** @param {Counter} given */
  spend: (given) => given.total,
  last: () => given,
};

/** @param {string} url @param {string} body */
export async function post(url, body) {
  await new Promise((resolve) => setTimeout(resolve, 1));
  const response = await fetch(url, body ? { method: "POST", body } : {});
  return `${response.status} ${await response.text()}`;
}
