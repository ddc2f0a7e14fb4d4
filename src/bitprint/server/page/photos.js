// Photos, and the objects in them.
//
// A photo: { id, file, path, page, status: "waiting" | "done" | "failed", error, size, preview, objects, revision }.
//   One that was asked for its plainest object only may have `whole`: the same photo with every object.
// An object: { id, number, kind: "match" | "ambiguous" | "unlisted", box, tied, others, tickets, doubted, decision }.
//   `tied` holds the server's answer: the match, the rivals, or the reference that it resembles.
//   `others` are further candidates. A `decision` is a person's: { label, metadata, reference_id }, or { ignored }.

import { boxOf } from "./geometry.js";
import { call, Failure } from "./server.js";
import { state, update, watch } from "./state.js";
import { sentence } from "./words.js";

const CANDIDATES = 4; // offered for each object
const PLAUSIBLE = 0.02; // the p-value above which a further candidate is mere chance, and is not offered
const IDS_AT_ONCE = 500;

let made = 0;

export const newPhoto = ({ file, path }, page = null) => ({
  id: ++made,
  file,
  path,
  page,
  status: "waiting",
  objects: [],
});

export const nameOf = ({ path, page }) => path + (page ? `, page ${page}` : "");

export const photosChanged = () => update({ photo: state.photo, counted: state.counted });

// Whether a person has begun to correct its objects, which a new answer would undo.
export const isReviewed = (photo) => photo.objects.some((object) => object.decision || object.doubted || object.busy);

export const needsReview = (object) => !object.decision && (object.kind !== "match" || object.doubted);

// What an object counts as, a person's decision included: { status, references }, or null if it is ignored.
export function outcomeOf({ kind, tied, decision }) {
  if (decision) return decision.ignored ? null : { status: "match", references: [decision] };
  return { status: kind, references: tied };
}

// The photo as the server answers it; several, for a file with pages. The one passed in is not changed.
export async function recognize(photo, { all, preview = true }) {
  const { revision } = state;
  const top = state.access === "full" ? CANDIDATES : null;
  const query = { all, unlisted: all, preview, top, page: photo.page };
  const { photos } = await call("POST", "api/recognize/batch", { query, file: photo.file });
  return photos.map(({ page, error, answer }) => {
    const base = { ...photo, id: photos.length > 1 ? ++made : photo.id, page, revision };
    if (error) return failed(base, new Failure(422, error));
    const shown = answer.preview ? { preview: addressOf(answer.preview) } : {};
    return { ...base, status: "done", size: answer.size, objects: objectsOf(answer), ...shown };
  });
}

// `lasting` says that the same file would fail again.
export function failed(photo, failure) {
  const error = sentence(failure.message, photo.file.name);
  return { ...photo, status: "failed", objects: [], error, lasting: failure.status === 422 };
}

export function objectsOf({ matches, ambiguous, unlisted, candidates, numbers, size, tickets = {} }) {
  const found = [
    ...matches.map((match) => ["match", [match]]),
    ...ambiguous.map((rivals) => ["ambiguous", rivals]),
    ...unlisted.map((match) => ["unlisted", [match]]),
  ].map(([kind, tied], place) => {
    const others = (candidates[place] ?? []).filter(
      ({ label, p_value }) => p_value <= PLAUSIBLE && !tied.some((match) => match.label === label),
    );
    return {
      id: ++made,
      number: numbers[place],
      kind,
      tied,
      others,
      tickets,
      box: boxOf(tied[0].content_corners, size),
    };
  });
  return found.sort((a, b) => a.number - b.number);
}

const previews = new Set();

function addressOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  const address = URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" }));
  previews.add(address);
  return address;
}

// Previews that no photo on the page has any more are released. Call it when no answer is on its way to the state.
export function releasePreviews() {
  const used = new Set([state.photo, ...state.counted].map((photo) => photo?.preview));
  for (const address of previews) {
    if (used.has(address)) continue;
    URL.revokeObjectURL(address);
    previews.delete(address);
  }
}

// Labels and metadata follow edits to the gallery, wherever they were made.
watch(["revision"], async () => {
  const objects = [state.photo, ...state.counted].flatMap((photo) => photo?.objects ?? []);
  const named = objects.flatMap(({ tied, others, decision }) => [
    ...tied,
    ...others,
    ...(decision?.reference_id ? [decision] : []),
  ]);
  const ids = [...new Set(named.map((match) => match.reference_id))];
  const now = new Map();
  const { revision } = state;
  if (state.access !== "full" || !ids.length) return;
  for (let from = 0; from < ids.length; from += IDS_AT_ONCE) {
    const query = { ids: ids.slice(from, from + IDS_AT_ONCE), limit: IDS_AT_ONCE };
    const { references } = await call("GET", "api/references", { query }).catch(() => ({ references: [] }));
    for (const { id, label, metadata } of references) now.set(id, { label, metadata });
  }
  if (revision !== state.revision) return;
  for (const match of named) Object.assign(match, now.get(match.reference_id));
  photosChanged();
});
