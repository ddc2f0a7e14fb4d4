// Pieces of the page. Text only ever enters as text nodes, so a label cannot become markup.

import { pictureOf } from "./api.js";

const GOOD = 70, FAIR = 40; // the least quality that is called so

export const $ = (id) => document.getElementById(id);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export async function showBlob(image, blob) {
  const address = (image.src = URL.createObjectURL(blob));
  try {
    await image.decode();
  } finally {
    URL.revokeObjectURL(address);
  }
}

// A reference's picture. It is left out if the reference has gone, or the key may not see it.
export function thumbnail(id, image = new Image()) {
  image.alt = "";
  image.dataset.reference = id;
  pictureOf(id)
    .then((blob) => image.dataset.reference === String(id) && showBlob(image, blob))
    .catch((error) => (image.hidden = error.status === 403));
  return image;
}

export function rating({ quality, twins }) {
  const word = quality >= GOOD ? "Good" : quality >= FAIR ? "Fair" : "Poor";
  return element("span", `rating ${word.toLowerCase()}`, `${twins.length ? "Twin" : word} · ${quality}/100`);
}

// Its rating and what lowered that, which names any twins.
export function assessment(reference) {
  const reasons = reference.reasons.map((reason) => element("p", "muted", reason[0].toUpperCase() + reason.slice(1)));
  return [rating(reference), ...(reference.twins.length ? reasons : [...reasons, element("p", "muted", "No twins")])];
}

export const metadataLines = (metadata) =>
  Object.entries(metadata).map(([key, value]) =>
    element("p", "muted", `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`),
  );
