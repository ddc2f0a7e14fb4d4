// The Count view: many photos, and the table of the objects in them.

import { stopCamera } from "./camera.js";
import { $, ask, button, chooseFiles, download, element, setText, showList } from "./dom.js";
import { isTable, usable } from "./files.js";
import {
  failed,
  isReviewed,
  nameOf,
  needsReview,
  newPhoto,
  outcomeOf,
  photosChanged,
  recognize,
  releasePreviews,
} from "./photos.js";
import { call, patiently, pause } from "./server.js";
import { state, update, watch } from "./state.js";
import { go } from "./views.js";
import { counted, number, someOf, valueText } from "./words.js";

const AT_A_TIME = 3;
const TALLY_REST = 0.5; // milliseconds for each object, between tables, while photos are still being answered
const MOST_ROWS = 1000; // that are shown; the download has all

const asked = new Set(); // photos that are with the server
let tallying = false;
let tallied = "[]";
let saved = "[]"; // the objects, as JSON, of the table and of the last download

export function countPhotos(items) {
  const identity = ({ file, path }) => [path, file.size, file.lastModified].join();
  const known = new Set(state.counted.filter(({ status }) => status !== "failed").map(identity));
  const given = usable(items);
  const pictures = given.filter((item) => !isTable(item));
  const again = pictures.filter((item) => known.has(identity(item)));
  const fresh = pictures.filter((item) => !known.has(identity(item)));
  if (given.length && !pictures.length) {
    update({ message: "A table of labels goes in the Gallery, together with its pictures." });
  }
  if (again.length) {
    update({ message: `Already counted, and not counted twice: ${someOf(again.map(({ path }) => path))}.` });
  }
  if (!fresh.length) return;
  const retried = new Set(fresh.map(identity));
  stopCamera();
  update({
    counted: [
      ...state.counted.filter((photo) => !retried.has(identity(photo))),
      ...fresh.map((item) => newPhoto(item)),
    ],
  });
  if (state.view !== "count") go("count");
}

watch(["counted"], () => {
  for (const photo of state.counted) {
    if (asked.size < AT_A_TIME && photo.status === "waiting" && !asked.has(photo)) answer(photo);
  }
});

async function answer(photo) {
  asked.add(photo);
  const pages = await patiently(() => recognize(photo, { all: true, preview: !photo.preview })).catch((failure) => [
    failed(photo, failure),
  ]);
  asked.delete(photo);
  update({ counted: state.counted.flatMap((one) => (one === photo ? pages : one)) });
}

function askAgain(chosen) {
  update({
    counted: state.counted.map((photo) => (chosen(photo) ? { ...photo, status: "waiting", objects: [] } : photo)),
  });
}

const sighting = ({ status, references }) => ({
  status,
  references: references.map(({ label, metadata }) => ({ label, metadata })),
});

// The server makes the table, so that it is the one that `bitprint count` writes.
async function tally() {
  const objects = state.counted
    .flatMap((photo) => photo.objects.map(outcomeOf))
    .filter(Boolean)
    .map(sighting);
  const wanted = JSON.stringify(objects);
  if (tallying || wanted === tallied) return;
  tallying = true;
  $("download").disabled = true;
  const table = await patiently(() => call("POST", "api/count", { json: { objects } })).catch(({ message }) => ({
    error: message,
  }));
  update({ table });
  if (asked.size) await pause(TALLY_REST * objects.length);
  [tallying, tallied] = [false, wanted];
  update({ table });
  tally();
}
watch(["counted"], tally);

const isOutdated = (photo) => photo.status === "done" && photo.revision !== state.revision && !isReviewed(photo);
const canRetry = (photo) => photo.status === "failed" && !photo.lasting;

watch(["counted", "table", "revision"], () => {
  const photos = state.counted;
  const having = (status) => photos.filter((photo) => photo.status === status).length;
  const objects = photos.flatMap((photo) => photo.objects).filter(outcomeOf);
  const doubtful = objects.filter(needsReview).length;
  $("count-invitation").hidden = photos.length;
  for (const id of ["count-results", "download", "start-again"]) $(id).hidden = !photos.length;
  $("download").disabled = tallying || having("waiting") || !state.table?.rows?.length;
  const parts = [
    `${counted(objects.length, "object")} in ${counted(having("done"), "photo")}`,
    having("waiting") && `${number(having("waiting"))} to go`,
    having("failed") && `${number(having("failed"))} failed`,
    doubtful && `${number(doubtful)} to review`,
  ];
  setText("count-summary", parts.filter(Boolean).join(" · "));
  setText("review-count", doubtful ? number(doubtful) : "");
  Object.assign($("count-progress"), {
    hidden: !having("waiting"),
    max: photos.length || 1,
    value: photos.length - having("waiting"),
  });
  $("count-retry").hidden = !photos.some(canRetry) && !state.table?.error;
  $("outdated").hidden = having("waiting") || !photos.some(isOutdated);
  const failuresFirst = photos.toSorted((a, b) => (b.status === "failed") - (a.status === "failed"));
  showList($("photos"), failuresFirst, (photo) => [photo.id, noteOn(photo)], photoRow);
});

function noteOn({ status, error, objects }) {
  if (status !== "done") return status === "failed" ? error : "Waiting…";
  const kept = objects.filter(outcomeOf).length;
  const doubtful = objects.filter(needsReview).length;
  return (kept ? counted(kept, "object") : "No match") + (doubtful ? `, ${doubtful} to review` : "");
}

function photoRow(photo) {
  const current = () => state.counted.find(({ id }) => id === photo.id);
  const facts = element(
    "span",
    element("b", nameOf(photo)),
    element(photo.status === "failed" ? "span.error" : "span.muted", noteOn(photo)),
  );
  const open = () => {
    update({ photo: current() });
    go("recognize");
  };
  const remove = button(".icon", () => update({ counted: state.counted.filter(({ id }) => id !== photo.id) }), "×");
  remove.ariaLabel = remove.title = `Leave out ${nameOf(photo)}`;
  const picture = element("img.thumbnail", { alt: "", loading: "lazy", src: photo.preview ?? "page/icon.svg" });
  return element(
    "li",
    photo.status === "done" ? button(".photo", open, picture, facts) : element("div.photo", facts),
    remove,
  );
}

watch(["table"], () => {
  const { columns = [], rows = [], error = "" } = state.table ?? {};
  const cell = (tag) => (value) => element(tag, value === null ? "" : valueText(value));
  $("table").tHead.replaceChildren(element("tr", ...columns.map(cell("th"))));
  $("table").tBodies[0].replaceChildren(
    ...rows.slice(0, MOST_ROWS).map((row) => element("tr", ...row.map(cell("td")))),
  );
  $("table").hidden = !rows.length;
  const cut = rows.length > MOST_ROWS ? `The download has all ${number(rows.length)} rows.` : "";
  setText("table-note", error || cut || (rows.length ? "" : "Nothing has been found."));
});

export const hasUnsavedCount = () => state.counted.length > 0 && (tallied !== saved || asked.size > 0);

chooseFiles("choose-photos", "count-files", countPhotos);
chooseFiles("choose-photo-folder", "count-folder", countPhotos);
$("count-retry").onclick = () => {
  tallied = "";
  askAgain(canRetry);
};
$("count-again").onclick = () => askAgain(isOutdated);
$("download").onclick = () => {
  download(new Blob([state.table.csv], { type: "text/csv" }), "count.csv");
  saved = tallied;
};
$("start-again").onclick = async () => {
  if (
    hasUnsavedCount() &&
    !(await ask("Start again?", "This count has not been downloaded.", { yes: "Discard it" }, true))
  ) {
    return;
  }
  update({ photo: state.counted.includes(state.photo) ? null : state.photo, counted: [], lastDecision: null });
  photosChanged();
  releasePreviews();
};
