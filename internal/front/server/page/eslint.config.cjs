const js = require("@eslint/js");
const globals = require("globals");

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc"];

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-eval": "error", "no-new-func": "error" } },
  {
    files: ["**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Text must stay text: use h()." }))] },
  },
  { files: ["**/*.cjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
