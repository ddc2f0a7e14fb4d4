// Objects on the page: numbered outlines over the photo, and a row for each beside it. The two light up together.

import { $, button, element, polygon, showList } from "./dom.js";
import { openLabel } from "./label.js";
import { needsReview, outcomeOf } from "./photos.js";
import { thumbnail } from "./references.js";
import { reviewNow } from "./review.js";
import { state } from "./state.js";
import { chance, counted, metadataText, someOf } from "./words.js";

// With `live`, they are the camera's, which cannot be corrected.
export function showObjects(objects, size, live = false) {
  const kept = objects.filter(outcomeOf);
  if (size) {
    $("frame").style.setProperty("--aspect", size[0] / size[1]);
    $("outlines").setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
  }
  $("outlines").replaceChildren(...kept.flatMap(outlines));
  $("tags").replaceChildren(...kept.map(tag));
  const signature = (object) => [
    live ? object.number : object.id,
    titleOf(object),
    object.doubted,
    notesOn(object, live),
  ];
  showList($("objects"), kept, signature, (object) => row(object, live));
  light($("objects").querySelector("li:hover, li:focus-within")?.dataset.number);
}

function titleOf(object) {
  const { status, references } = outcomeOf(object);
  const labels = references.map(({ label }) => label);
  if (status === "unlisted") return `Not listed, like ${labels[0]}`;
  return labels.length > 3 ? `One of ${someOf(labels, 3)}` : labels.join(" or ");
}

function notesOn(object, live) {
  const {
    status,
    references: [first],
  } = outcomeOf(object);
  if (status === "ambiguous") return ["The photo cannot tell these apart."];
  if (status === "unlisted") return ["It has that reference's design, but differs from it."];
  const certainty = object.decision ? "Your choice" : !live && `Coincidence: ${chance(first.p_value)}`;
  const lead =
    !object.decision &&
    !live &&
    `${Math.round(100 * first.margin)}% clear of rivals · ${counted(first.inliers, "point")}`;
  return [metadataText(first.metadata), certainty, lead].filter(Boolean);
}

function marked(made, object) {
  made.dataset.number = object.number;
  made.classList.add(outcomeOf(object).status);
  return made;
}

function outlines(object) {
  const [match] = object.tied;
  const differences = needsReview(object) ? match.differences : [];
  return [
    marked(polygon(match.content_corners, "outline"), object),
    ...differences.map((one) => polygon(one, "difference")),
  ];
}

// A tag stays within its object's box, so it cannot be taken for a neighbour's. In a small box only the number shows.
function tag(object) {
  const made = element("div.place", element("span.tag", element("b", object.number), element("span", titleOf(object))));
  for (const side of ["width", "height"]) made.style[side] = `${100 * object.box[side]}%`;
  for (const side of ["left", "top"]) made.style[side] = `min(${100 * object.box[side]}%, 100% - 1.5rem)`;
  return marked(made, object);
}

function row(object, live) {
  const [{ reference_id: id }] = outcomeOf(object).references;
  const doubtful = needsReview(object);
  const actions = element(
    "div.actions",
    button(doubtful ? ".link.urgent" : ".link", () => reviewNow(object), doubtful ? "Review" : "Correct"),
    state.access === "full" && !doubtful && button(".link", () => openLabel(id), "Open label"),
  );
  const notes = notesOn(object, live).map((note) => element("p.muted", note));
  const facts = element("div", element("h3", titleOf(object)), ...notes, !live && actions);
  const made = element(
    "li",
    { tabIndex: -1 },
    element("b.number", object.number),
    thumbnail(id, object.tickets[id]),
    facts,
  );
  return marked(made, object);
}

function light(number) {
  for (const part of $("recognize-view").querySelectorAll("[data-number]")) {
    part.classList.toggle("lit", part.dataset.number === number);
  }
}

const numberAt = ({ target }) => target.closest("[data-number]")?.dataset.number;
const rowAt = (event) => $("objects").querySelector(`[data-number="${numberAt(event)}"]`);

for (const id of ["frame", "objects"]) {
  $(id).onpointerover = (event) => light(numberAt(event));
  $(id).onpointerleave = ({ pointerType }) => pointerType === "mouse" && light(undefined);
}
$("objects").addEventListener("focusin", (event) => light(numberAt(event)));
$("frame").onclick = (event) => rowAt(event)?.focus();
$("frame").addEventListener("pointerover", (event) => {
  const [list, row] = [$("objects"), rowAt(event)];
  if (row) list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
});
