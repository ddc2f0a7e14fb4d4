// An answer on the page: outlines over the photo, and the references beside it.

import { $, counted, element, metadataLines, thumbnail } from "./parts.js";

const FAINTEST_CHANCE = 1e-9; // smaller p-values all read the same

export function showMessage(verdict, advice = "", className = "") {
  say(verdict, advice, className);
  for (const id of ["outlines", "tags", "matches"]) $(id).replaceChildren();
}

export function showAnswer({ matches, ambiguous, size }) {
  const objects = [...matches.map((match) => [match]), ...ambiguous];
  $("frame").style.setProperty("--aspect", size[0] / size[1]);
  if (!objects.length) {
    return showMessage("No match", "None of the references is in this photo, as far as can be told.");
  }
  const verdict = objects.length > 1 ? counted(objects.length, "object") : matches.length ? "Match" : "Ambiguous";
  say(verdict, ambiguous.length ? "The photo cannot tell some references apart. A closer one may." : "");
  $("outlines").setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
  $("outlines").replaceChildren(...objects.map(outline));
  $("tags").replaceChildren(...objects.map((rivals) => tag(rivals, size)));
  // The camera answers many times a second: pictures that are on the page already stay.
  const shown = [...$("matches").querySelectorAll("img")];
  const pictureFor = (id) => {
    const place = shown.findIndex((image) => image.dataset.reference === String(id));
    return place < 0 ? thumbnail(id) : shown.splice(place, 1)[0];
  };
  $("matches").replaceChildren(
    ...objects.flatMap((rivals) => rivals.map((match) => row(match, rivals.length, pictureFor(match.reference_id)))),
  );
}

function say(verdict, advice, className = "") {
  if ($("verdict").textContent !== verdict) $("verdict").textContent = verdict; // a screen reader reads each change
  $("verdict").className = className;
  $("advice").textContent = advice;
  $("advice").hidden = !advice;
}

function outline(rivals) {
  const polygon = document.createElementNS($("outlines").namespaceURI, "polygon");
  polygon.setAttribute("points", rivals[0].corners.join(" "));
  polygon.classList.toggle("undecided", rivals.length > 1);
  return polygon;
}

function tag(rivals, [width, height]) {
  const text = rivals.map((match) => match.label).join(" or ");
  const made = element("span", rivals.length > 1 ? "tag undecided" : "tag", text);
  const [x, y] = rivals[0].corners.reduce((a, b) => (a[0] + a[1] <= b[0] + b[1] ? a : b));
  made.style.left = `clamp(0%, ${(100 * x) / width}%, 85%)`;
  made.style.maxWidth = `min(45%, 100% - ${made.style.left})`;
  made.style.top = `clamp(0%, ${(100 * y) / height}% - 1.7rem, 100% - 1.7rem)`;
  return made;
}

function row(match, tied, picture) {
  const odds = Math.round(1 / Number(match.p_value.toPrecision(1))).toLocaleString("en", { maximumSignificantDigits: 1 });
  const chance = match.p_value < FAINTEST_CHANCE ? "under 1 in a billion" : `1 in ${odds}`;
  const lead = tied > 1 ? `Tied with ${counted(tied - 1, "other")}` : `${Math.round(100 * match.margin)}% clear of rivals`;
  const facts = element(
    "div",
    "",
    element("h3", "", match.label),
    element("span", tied > 1 ? "rating fair" : "rating good", lead),
    element("p", "muted", `Chance of a coincidence: ${chance}`),
    element("p", "muted", counted(match.inliers, "matching point")),
    ...metadataLines(match.metadata),
  );
  return element("li", "", picture, facts);
}
