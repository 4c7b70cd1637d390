// A function's JSON Schema, from its parameters and its JSDoc.

/**
 * @typedef {{name: string, preset?: string, fields?: Parameter[]}} Parameter
 * @typedef {Parameter & {type: string, optional: boolean, description: string}} Tag
 */

/**
 * Splits at a separator outside brackets and strings, up to a bracket that closes none.
 * @param {string} text
 * @param {string} separator
 * @param {boolean} [isCode] < and > compare, and are no brackets.
 */
function split(text, separator, isCode) {
  const [openers, closers] = isCode ? ["([{", ")]}"] : ["([{<", ")]}>"];
  const parts = [""];
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:\\.|[^"])*"|'(?:\\.|[^'])*'|`[^`]*`|\/\*.*?\*\/|\/\/[^\n]*|=>|./gs)) {
    depth += openers.includes(token) ? 1 : closers.includes(token) ? -1 : 0;
    if (depth < 0) break;
    if (token === separator && depth === 0) parts.push("");
    else if (!/^\/[*/]/.test(token)) parts[parts.length - 1] += token;
  }
  return parts;
}

/**
 * @param {string} list
 * @returns {Parameter[]}
 */
function parameters(list) {
  return split(list, ",", true).flatMap(/** @returns {Parameter[]} */ (item) => {
    const [target, preset] = split(item, "=", true).map((part) => part.trim());
    if (target[0] === "{") return [{ name: "", fields: parameters(target.slice(1)) }];
    return target === "" || target.startsWith("...") ? [] : [{ name: target.split(":")[0].trim(), preset }];
  });
}

/** @param {Function} code */
export function parametersOf(code) {
  const text = String(code);
  return parameters(/^(?:async\s+)?([\p{L}\p{N}_$]+)\s*=>/u.exec(text)?.[1] ?? text.slice(text.indexOf("(") + 1));
}

/**
 * Finds the comments that stand before a declaration, by the name that its function would have.
 * @param {string[]} sources
 */
export function commentsIn(sources) {
  /** @type {Map<string, {comment: string, source: string, at: number}[]>} */
  const found = new Map();
  const declaration = /\*\/(?:\s*\/\/.*)*\s*(?:export\s+)?(?:(default)\s+|(?:const|let|var)\s+([^\s=]+)\s*=\s*)?(?=(?:async\s+)?function[\s*]+([^\s(]+)|)/g;
  for (const source of sources) {
    for (const { 0: whole, 1: unnamed, 2: variable, 3: own, index: end } of source.matchAll(declaration)) {
      const name = own ?? variable ?? unnamed;
      if (!name) continue;
      if (!found.has(name)) found.set(name, []);
      found.get(name)?.push({ comment: source.slice(source.lastIndexOf("/*", end - 1) + 2, end), source, at: end + whole.length });
    }
  }
  return found;
}

/** @param {string} comment */
export function docComment(comment) {
  const [description, ...blocks] = comment.replace(/^[ \t]*\* ?/gm, "").split(/(?:^|\s)@(?=(?:param|arg|argument|returns?|throws|example|description)\b)|^[ \t]*@(?=[a-z]+(?:\s|$))/m);
  /** @type {Tag[]} */
  const tags = blocks.flatMap((block) => {
    const text = /^(?:param|arg|argument)\s+(.*)/s.exec(block)?.[1] ?? "";
    const type = text[0] === "{" ? split(text.slice(1), "")[0] : "";
    const named = /^\s*(?:\[([^=\]]+)(?:=(.*?))?\](?![\],])|([\p{L}\p{N}_$.]+))\s*[-:：]?(.*)/su.exec(text.slice(type ? type.length + 2 : 0));
    if (!named) return [];
    const optional = Boolean(named[1]) || type.endsWith("=");
    return [{ name: named[1] ?? named[3], preset: named[2], type: type.replace(/=$/, ""), optional, description: named[4].trim() }];
  });
  return { description: (blocks.find((block) => block.startsWith("description"))?.slice("description".length) ?? description).trim(), tags };
}

/** @param {string | undefined} text */
function literal(text) {
  try {
    return JSON.parse(String(text).replace(/^'(.*)'$/, (_, inside) => JSON.stringify(inside)));
  } catch {
    return undefined;
  }
}

/**
 * @param {string} type
 * @returns {object}
 */
function typeSchema(type) {
  const choices = split(type, "|").map((choice) => choice.trim()).filter((choice) => choice !== "undefined");
  const values = choices.map(literal);
  if (values.every((value) => value !== undefined) && choices[0] !== "null") {
    return { ...(values.every((value) => typeof value === "string") ? { type: "string" } : {}), enum: values };
  }
  if (choices.length > 1) return { anyOf: choices.map(typeSchema) };
  const [only] = choices;
  const item = /^(?:(.*)\[\]|Array\.?<(.*)>|array)$/is.exec(only);
  if (item) return { type: "array", items: typeSchema(item[1] ?? item[2] ?? "") };
  if (only[0] === "(") return typeSchema(only.slice(1, -1));
  if (/^(\{|Record<|Object\.?<)/.test(only)) return { type: "object" };
  const name = only.toLowerCase().replace(/^(big)?int$/, "integer");
  return ["string", "number", "integer", "boolean", "object", "null"].includes(name) ? { type: name } : {};
}

/**
 * @param {Parameter[]} declared
 * @param {Tag[]} tags
 * @param {boolean} inOneObject
 */
export function schemaOf(declared, tags, inOneObject) {
  const dotted = inOneObject && tags.some(({ name }) => name.includes("."));
  const documented = dotted ? tags.filter(({ name }) => name.includes(".")).map((tag) => ({ ...tag, name: tag.name.replace(/^.*?\./, "") })) : tags;
  const inline = inOneObject && !dotted && tags[0]?.type[0] === "{" ? split(tags[0].type.slice(1).replaceAll(";", ","), ",") : [];
  for (const [key, type = ""] of inline.map((field) => split(field, ":"))) {
    documented.push({ name: key.replace("?", "").trim(), type, optional: key.includes("?"), description: "" });
  }
  /** @type {{type: string, properties: Record<string, object>, required: string[]}} */
  const schema = { type: "object", properties: {}, required: [] };
  for (const name of new Set([...declared, ...(dotted ? documented : [])].map((parameter) => parameter.name))) {
    if (name === "") throw new TypeError("a tool takes plain parameters, or one object");
    if (name.includes(".")) continue;
    const tag = documented.find((candidate) => candidate.name === name);
    const preset = declared.find((candidate) => candidate.name === name)?.preset;
    const value = literal(preset ?? tag?.preset);
    const type = tag?.type || (value === null || value === undefined ? "" : Array.isArray(value) ? "array" : typeof value);
    schema.properties[name] = { ...typeSchema(type), default: value, description: tag?.description || undefined };
    if (preset === undefined && !tag?.optional) schema.required.push(name);
  }
  return schema;
}
