// Finds a module's tools, and makes its manifest.
import fs from "./fs.js";
import { commentsIn, docComment, parametersOf, schemaOf } from "./jsdoc.js";

/**
 * @typedef {object} Tool
 * @property {Function} code
 * @property {boolean} hasContext
 * @property {() => {description?: string, schema?: object, effect?: string}} spec
 * @property {(input: any, context: object) => unknown} run
 */

/** @param {string} name */
const isContext = (name) => /^(context|ctx|toolContext|tool_context)$/.test(name);

/**
 * @param {Function} code
 * @returns {Tool}
 */
function ofFunction(code) {
  const parameters = parametersOf(code);
  const own = parameters.filter((parameter, i) => !(isContext(parameter.name) && i === parameters.length - 1));
  const { description, tags } = docComment(commentOn(code));
  // One object holds all the arguments if it is taken apart, or documented field by field.
  const fields = own.length === 1 && (own[0].fields ?? (tags.some((tag) => tag.name.startsWith(own[0].name + ".")) ? [] : undefined));
  return {
    code,
    hasContext: own.length < parameters.length,
    spec() {
      if (/^[^(){=]*\([^(){}[\]"'`/]*\.\.\./.test(String(code))) throw new TypeError(`${code.name} has a rest parameter, which a model cannot give; take an array`);
      return { description, schema: fields ? schemaOf(fields, tags, true) : schemaOf(own, tags, false) };
    },
    run(input, context) {
      const unknown = !fields && Object.keys(input).find((key) => !own.some(({ name }) => name === key));
      if (unknown) throw new TypeError(`there is no parameter ${unknown}; there are: ${own.map(({ name }) => name).join(", ") || "none"}`);
      return code(...(fields ? [input] : own.map(({ name }) => input[name])), context);
    },
  };
}

/** @type {ReturnType<typeof commentsIn> | undefined} */
let comments;

/**
 * Returns the comment before a function, in whichever file has it.
 * @param {Function} code
 */
function commentOn(code) {
  /** @type {(path: string) => string[]} */
  const read = (path) => (/\.m?js$/i.test(path) ? [String(fs.readFileSync(path, "utf8"))] : fs.readdirSync(path).flatMap((name) => read(`${path}/${name}`)));
  comments ??= commentsIn(read("/dev/script"));
  return comments.get(code.name)?.find(({ source, at }) => source.startsWith(String(code), at))?.comment ?? "";
}

/**
 * Exported functions, and objects that have a function and a JSON Schema.
 * @param {Record<string, any>} script
 */
export function toolsOf(script) {
  /** @type {Map<string, Tool>} */
  const tools = new Map();
  const exported = Object.entries(script).flatMap(([name, value]) => (Array.isArray(value) ? value.map((item) => [item?.name, item]) : [[name, value]]));
  for (const [name, value] of exported) {
    const code = value?.callback ?? value?.execute ?? value?.run;
    if (!name || name[0] === "_") continue;
    if (typeof value === "function" && !/^class\b/.test(String(value))) {
      tools.set(name === "default" ? value.name : name, ofFunction(value));
    } else if (typeof code === "function") {
      const { description, inputSchema, parameters, effect } = value;
      const spec = () => ({ description, schema: inputSchema ?? parameters, effect });
      tools.set(value.name ?? name, { code, hasContext: code.length > 1, spec, run: (input, context) => code.call(value, input, context) });
    }
  }
  return tools;
}

/**
 * @param {Record<string, any>} script
 * @param {Map<string, Tool>} tools
 */
export function manifest(script, tools) {
  const hooks = ["observe", "modify"].flatMap((kind) => Object.entries(script[kind] ?? {}).map(([hook, code]) => ({ hook, modify: kind === "modify", code })));
  if (tools.size + hooks.length === 0) throw new Error("the script exports no function and no hook");
  const twice = hooks.find(({ hook, modify }) => !modify && script.modify?.[hook]);
  if (twice) throw new Error(`two functions handle ${twice.hook}; have one call the other`);
  const text = [...hooks, ...[...tools.values()].filter((tool) => tool.hasContext)].map(({ code }) => code).join();
  const services = [.../\bstate\b/.test(text) ? ["state"] : [], .../\.show\(/.test(text) ? ["stdout"] : []];
  return {
    abi: 1,
    tools: [...tools].map(([name, tool]) => {
      // A tool that has state must see what the call before it wrote.
      const { description, schema, effect = tool.hasContext ? "changes" : "" } = tool.spec();
      return { name, description: description || name, schema, effect };
    }),
    hooks: hooks.map(({ hook, modify }) => ({ hook, modify })),
    needs: { services },
  };
}
