/**
 * Words an exception for whoever must mend its cause.
 * @param {any} error
 * @returns {string}
 */
export function explain(error) {
  const text = error instanceof Error || typeof error !== "object" ? String(error) : JSON.stringify(error);
  const places = [...String(error?.stack).matchAll(/(?:\/dev\/script\/(?!run_code\.js)(.+?)|(<evalScript>)):(\d+)/g)].slice(0, 5);
  const lines = [text.replaceAll("/dev/script/", ""), ...places.map(([, file = "<code>", , line]) => `  at ${file}, line ${line}`)];
  if (/could not load module|\b(require|module|exports) is not defined/.test(text)) {
    lines.push(
      "A script is an ES module, and can import fs and the .js files in its own folder. For a package, bundle it: npx esbuild SCRIPT --bundle --format=esm --outfile=bundle.js",
    );
  }
  return lines.join("\n");
}
