// Numbers, values and the server's messages, as a person reads them.

const FAINTEST_CHANCE = 1e-9; // smaller p-values all read the same

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const valueText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const metadataText = (metadata) =>
  Object.entries(metadata)
    .map(([key, value]) => `${key}: ${valueText(value)}`)
    .join(" · ");

export function chance(pValue) {
  if (pValue < FAINTEST_CHANCE) return "under 1 in a billion";
  const style = pValue < 1e-6 && { notation: "compact", compactDisplay: "long" };
  return `1 in ${Math.round(1 / pValue).toLocaleString("en", { maximumSignificantDigits: 1, ...style })}`;
}

// A message as a sentence. The server starts one about a file with the file's name, which the page shows beside it.
export function sentence(message, fileName = "") {
  const text =
    fileName && message.startsWith(fileName) ? message.slice(fileName.length).replace(/^(#page=\d+)?: /, "") : message;
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

// The first few names, and how many more there are.
export function someOf(names, most = 5) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");
}
