// The editor of a label's metadata: a row for each key.

import { $, button, element } from "./dom.js";
import { state } from "./state.js";
import { valueText } from "./words.js";

export function showMetadata(metadata) {
  $("metadata").replaceChildren(...Object.entries(metadata).map(metadataRow));
}

function metadataRow([key, value] = ["", ""]) {
  const inputs = [
    element("input", { value: key, ariaLabel: "Name", placeholder: "Name", autocomplete: "off" }),
    element("textarea", { value: valueText(value), ariaLabel: "Value", placeholder: "Value", rows: 1 }),
  ];
  const remove = Object.assign(
    button(".icon", () => row.remove(), "×"),
    { ariaLabel: "Remove this detail", hidden: !state.writable },
  );
  const row = element("li", ...inputs, remove);
  row.original = { key, value, texts: inputs.map((input) => input.value) };
  return row;
}

// What the form changes of the metadata; null removes a key. A value that is not touched is not sent, and so keeps its type.
export function metadataChanges({ metadata }) {
  const entries = [...$("metadata").children].flatMap(({ children: [name, text], original }) => {
    const [sameKey, sameValue] = [name, text].map((input, k) => input.value === original.texts[k]);
    const key = sameKey ? original.key : name.value.trim();
    if (!key && !text.value) return [];
    return {
      key,
      touched: !(sameKey && sameValue),
      value: sameValue ? original.value : typedLike(original.value, text.value),
    };
  });
  const keys = entries.map(({ key }) => key);
  const fault = entries.some(({ key, touched }) => touched && !key)
    ? "Each detail needs a name."
    : new Set(keys).size < keys.length
      ? "Two details have one name."
      : "";
  const removed = Object.keys(metadata)
    .filter((key) => !keys.includes(key))
    .map((key) => [key, null]);
  const changes = [...removed, ...entries.filter(({ touched }) => touched).map(({ key, value }) => [key, value])];
  return { changes: Object.fromEntries(changes), fault };
}

// Text stays text, as "007" must. A number or a list that is edited stays one, if it still reads as one.
function typedLike(original, text) {
  try {
    return typeof original === "string" ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

$("add-detail").onclick = () => $("metadata").appendChild(metadataRow()).firstChild.focus();
