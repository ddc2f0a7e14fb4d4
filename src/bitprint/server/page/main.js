// Starts the page, and sends what is dropped or pasted to the view that is open.

import "./gallery.js";
import "./session.js";
import { addReferences, isAdding } from "./additions.js";
import { countPhotos, hasUnsavedCount } from "./count.js";
import { $ } from "./dom.js";
import { itemsOf } from "./files.js";
import { addViews } from "./label.js";
import { takePhotos } from "./recognize.js";
import { state, update } from "./state.js";

const TAKERS = { recognize: takePhotos, count: countPhotos, gallery: addReferences };

async function take(event, transfer) {
  const hasFiles = transfer.types.includes("Files");
  const isLink = /^\s*(https?|file):/.test(transfer.getData("text/uri-list") || transfer.getData("text/plain"));
  if (!hasFiles && event.target.matches?.("input, textarea")) return;
  event.preventDefault();
  if (!hasFiles) {
    const advice = isLink
      ? "That is a link, not a picture. Save the picture, or copy the picture itself."
      : "That is not a picture.";
    return update({ message: advice });
  }
  if (state.access === "locked" || state.access === "unknown") {
    return update({ message: "The gallery is not open yet." });
  }
  if ($("question").open) return;
  const taker = state.opened ? addViews : TAKERS[state.view];
  taker(await itemsOf(transfer));
}

addEventListener("paste", (event) => take(event, event.clipboardData));
addEventListener("drop", (event) => take(event, event.dataTransfer));
addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
addEventListener("dragover", (event) => event.preventDefault());
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, () => document.body.classList.toggle("dragging", kind === "dragover"));
}

// A key that is held down must not press the next button that gets the focus.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

addEventListener("beforeunload", (event) => (isAdding() || hasUnsavedCount()) && event.preventDefault());
