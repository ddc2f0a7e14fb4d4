// What is dropped, pasted or chosen, as items: { file, path }. A path starts with the folder that was given, if any.

import { state, update } from "./state.js";
import { counted, someOf } from "./words.js";

const HIDDEN = /\/(\.|__MACOSX\/|@eaDir\/|Thumbs\.db$|desktop\.ini$)/;
const OWN_OUTPUT = /\.(found|crop)\.jpg$/; // bitprint's drawings and crops
const TABLE = /\.(csv|tsv)$/i;

export const isTable = ({ path }) => TABLE.test(path);

export const inFolder = ({ path }) => path.includes("/");

// The files of a drop or a paste, with all that is below its folders. Call it before the event's handler returns.
export async function itemsOf(transfer) {
  const given = [...transfer.items].filter((item) => item.kind === "file");
  const found = given.map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? below(entry) : file ? [{ file, path: file.name }] : [];
  });
  return (await Promise.all(found)).flat();
}

// Files given by themselves are all tried. Of a folder, only pictures and tables are, and a message names the rest.
export function usable(items) {
  const visible = items.filter(({ path }) => !HIDDEN.test(path));
  const isPicture = ({ path }) => state.suffixes.some((suffix) => path.toLowerCase().endsWith(suffix));
  const hasOriginals = visible.some((item) => isPicture(item) && !OWN_OUTPUT.test(item.path));
  const wanted = (item) =>
    !inFolder(item) || isTable(item) || (isPicture(item) && !(hasOriginals && OWN_OUTPUT.test(item.path)));
  const kept = visible.filter(wanted);
  const others = visible.filter((item) => !wanted(item)).map(({ path }) => path);
  if (!kept.length) update({ message: "There are no pictures in that folder." });
  else {
    update({ message: others.length ? `Passed over ${counted(others.length, "other file")}: ${someOf(others)}.` : "" });
  }
  return kept.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
}

// A file or a folder that cannot be opened becomes a file that cannot be read, and so is reported with the rest.
async function below(entry) {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ file: await new Promise((...settle) => entry.file(...settle)), path }];
    const reader = entry.createReader();
    const entries = [];
    for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
      entries.push(...some);
    }
    return (await Promise.all(entries.map(below))).flat();
  } catch (error) {
    return [{ file: { name: entry.name, size: 0, arrayBuffer: () => Promise.reject(error) }, path }];
  }
}
