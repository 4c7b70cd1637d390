// A turn's attachments, in the form that the server takes.

/** @import { Message } from "./types" */

/** @param {File[]} files */
export const attachmentsFrom = (files) => Promise.all(files.map(async (file) => ({ name: file.name, data: await base64Of(file) })));

/**
 * Returns the body of a turn that says the same as a stored prompt.
 * @param {Message} prompt
 */
export const sentAgain = ({ content }) => ({
  prompt: content.filter(({ type }) => type === "text").map(({ text }) => text).join("\n\n"),
  attachments: content.filter(({ data }) => data).map(({ name, format, data }) => ({ name: name ?? `image.${format}`, data })),
});

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. If it has changed, attach it again.`));
    reader.readAsDataURL(file);
  });
}
