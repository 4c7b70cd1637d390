import { promises } from "./fs.js";

export const { readFile, writeFile, appendFile, readdir } = promises;
export default promises;
