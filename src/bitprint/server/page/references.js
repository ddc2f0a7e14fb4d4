// How a reference is shown, wherever it is: its picture and its rating.

import { element } from "./dom.js";
import { call } from "./server.js";
import { state, watch } from "./state.js";
import { sentence } from "./words.js";

const GOOD = 70;
const FAIR = 40; // the least quality that is called so
const KEPT = 300; // pictures

const addresses = new Map(); // by id, the least recently used first. An id's picture never changes

// The recognise-only key needs the `ticket` that came with a match. A picture that cannot be had leaves a blank.
export function thumbnail(id, ticket = null) {
  const image = element("img.thumbnail", { alt: "" });
  if (state.access !== "full" && !ticket) return image;
  const address =
    addresses.get(id) ?? call("GET", `api/references/${id}/thumbnail`, { query: { ticket } }).then(URL.createObjectURL);
  addresses.delete(id);
  addresses.set(id, address);
  if (addresses.size > KEPT) forget(addresses.keys().next().value);
  address.then(
    (src) => (image.src = src),
    () => {
      addresses.delete(id);
      Object.assign(image.dataset, { missing: id, ticket: ticket ?? "" });
    },
  );
  return image;
}

function forget(id) {
  addresses.get(id).then(URL.revokeObjectURL, () => {});
  addresses.delete(id);
}

export function rating({ quality, twins }) {
  const word = twins.length ? "Twin" : quality >= GOOD ? "Good" : quality >= FAIR ? "Fair" : "Poor";
  return element(
    `span.pill.${word.toLowerCase()}`,
    { title: "How well it should be recognised" },
    `${word} · ${quality}/100`,
  );
}

// What lowered its rating, which names any twins.
export const weaknesses = ({ reasons }) =>
  reasons.map((reason) => element("p.muted", sentence(reason.replace(/ \(id \d+\)$/, ""))));

// A server that returns may have another gallery, and another key may see other pictures.
watch(["online", "access"], () => {
  for (const id of addresses.keys()) forget(id);
  if (!state.online || state.access === "locked") return;
  for (const image of document.querySelectorAll("img[data-missing]")) {
    image.replaceWith(thumbnail(Number(image.dataset.missing), image.dataset.ticket || null));
  }
});
