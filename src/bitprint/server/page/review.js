// The queue of doubtful and unlisted objects: each one's crop beside its candidates, and a person's decision.

import { crop, framed } from "./comparison.js";
import { $, ask, button, element, setText, showList } from "./dom.js";
import { nameOf, needsReview, photosChanged } from "./photos.js";
import { thumbnail } from "./references.js";
import { call, change } from "./server.js";
import { state, update, watch } from "./state.js";
import { metadataText, sentence } from "./words.js";

const MOST_CANDIDATES = 12;
const SUGGESTIONS = 8;
const QUESTIONS = {
  match: "Which is it?",
  ambiguous: "Which of these is it?",
  unlisted: "This differs from the nearest reference",
};

let suggested = []; // labels of the gallery that fit what has been typed

const photosInView = () =>
  state.view === "count" ? state.counted : state.view === "recognize" && state.photo ? [state.photo] : [];
const queue = () => photosInView().flatMap((photo) => photo.objects.filter(needsReview));
const photoOf = (object) => photosInView().find((photo) => photo.objects.includes(object));

// Put an object in the queue, even one that was accepted or decided, and show it.
export async function reviewNow(object) {
  if (object.decision && !(await undo(object))) return;
  object.doubted = true;
  show(object);
  photosChanged();
  queueMicrotask(() => $("review").focus());
}

watch(["photo", "counted", "view", "writable", "access", "lastDecision"], () => {
  const waiting = queue();
  const last = photoOf(state.lastDecision) && state.lastDecision.decision;
  if (!waiting.includes(state.underReview)) show(waiting[0] ?? null);
  const object = state.underReview;
  if (state.view !== "gallery" && $("review").parentNode !== $(`${state.view}-review`)) {
    $(`${state.view}-review`).append($("review"));
  }
  $("review").hidden = !object && !last;
  $("review-card").hidden = !object;
  $("decided").hidden = !last;
  if (last) setText("decided-text", newsOf(last));
  if (!object) return;
  setText("review-title", QUESTIONS[object.kind]);
  setText("review-place", `${waiting.indexOf(object) + 1} of ${waiting.length}`);
  setText("review-source", `Object ${object.number} in ${nameOf(photoOf(object))}`);
  $("review-steps").hidden = waiting.length < 2;
  $("other-label").hidden = state.access !== "full";
  $("learn-choice").hidden = !state.writable;
  $("review-choices").disabled = Boolean(object.busy);
  const candidates = [...object.tied, ...object.others].slice(0, MOST_CANDIDATES);
  showList(
    $("candidates"),
    candidates,
    ({ label, metadata }) => [object.id, label, metadata],
    (match) => candidate(object, match),
  );
});

function newsOf({ ignored, learnt, label }) {
  return ignored ? "Left out." : `${learnt ? "Added to the gallery" : "Counted"} as ${label}.`;
}

function show(object) {
  update({ underReview: object });
  setText("review-error", "");
  if (!object) return;
  const photo = photoOf(object);
  $("crop").replaceChildren(crop(photo, object.tied[0]));
  $("new-label").value =
    object.kind === "unlisted" ? `${nameOf(photo).replace(/^.*\/|\.\w+$/g, "")} no. ${object.number}` : "";
  suggested = [];
  nameTheAction();
}

function candidate(object, match) {
  const picture = framed(match, thumbnail(match.reference_id, object.tickets[match.reference_id]));
  const facts = [
    element("b", match.label),
    element("span.muted", metadataText(match.metadata)),
    element("span.choose", "This one"),
  ];
  const isAccepted = object.kind === "match" && match === object.tied[0]; // confirming it teaches nothing
  return element(
    "li",
    button(".candidate", () => decide(object, match, !isAccepted && $("learn").checked), picture, ...facts),
  );
}

// `choice` is a reference, a new label, or { ignored }. With `learn`, the crop becomes a view of its label.
async function decide(object, { label, metadata, reference_id, ignored }, learn) {
  const decision = { label, metadata, reference_id, ignored };
  const { file, page } = photoOf(object);
  const waiting = queue();
  const fields = { label, page, corners: JSON.stringify(object.tied[0].corners) };
  const succeeded = await attempt(object, async () => {
    if (!learn || !state.writable) return;
    const view = await change("POST", "api/references", { file, fields });
    Object.assign(decision, {
      metadata: view.metadata,
      reference_id: reference_id ?? view.id,
      learnt: view.added && view.id,
    });
  });
  if (!succeeded) return;
  object.decision = decision;
  if (state.underReview === object) {
    show(queue().find((next) => waiting.indexOf(next) > waiting.indexOf(object)) ?? queue()[0] ?? null);
  }
  update({ lastDecision: object });
  photosChanged();
  queueMicrotask(() => $("review").focus({ preventScroll: true }));
}

// Take back a decision, and the view that it added.
function undo(object) {
  return attempt(object, async () => {
    const { learnt } = object.decision;
    const unlessGone = (failure) => failure.status === 404 || Promise.reject(failure);
    if (learnt) await change("DELETE", `api/references/${learnt}`).catch(unlessGone);
    object.decision = null;
  });
}

// Whether the work succeeded. Meanwhile the object takes no other decision.
async function attempt(object, work) {
  if (object.busy) return false;
  object.busy = true;
  photosChanged();
  try {
    await work();
    return true;
  } catch ({ message }) {
    if (state.underReview === object) setText("review-error", sentence(message, photoOf(object)?.file.name));
    else update({ message: sentence(message) });
    return false;
  } finally {
    object.busy = false;
    photosChanged();
  }
}

function nameTheAction() {
  const known = suggested.includes($("new-label").value.trim());
  $("use-label").textContent = known || !state.writable ? "Use this label" : "Add as new";
}

$("new-label").oninput = async ({ target }) => {
  const search = target.value.trim();
  nameTheAction();
  const { references } = await call("GET", "api/references", { query: { search, limit: SUGGESTIONS } }).catch(() => ({
    references: [],
  }));
  if (search !== target.value.trim()) return;
  suggested = [...new Set(references.map(({ label }) => label))];
  $("labels").replaceChildren(...suggested.map((value) => element("option", { value })));
  nameTheAction();
};

$("other-label").onsubmit = async (event) => {
  event.preventDefault();
  const object = state.underReview;
  const label = $("new-label").value.trim();
  const meantAsKnown = suggested.includes(label) || !state.writable;
  let known;
  if (!label) return setText("review-error", "Type a label first.");
  const find = async () => ([known] = (await call("GET", "api/references", { query: { label, limit: 1 } })).references);
  if (!(await attempt(object, find)) || !photoOf(object)) return;
  if (!known) {
    return state.writable ? decide(object, { label }, true) : setText("review-error", "No reference has that label.");
  }
  const question = [
    `“${label}” is in the gallery already`,
    "Is this object the same thing?",
    { yes: "It is the same" },
  ];
  if (meantAsKnown || (await ask(...question))) {
    decide(object, { ...known, reference_id: known.id }, $("learn").checked);
  }
};

function step(by) {
  const waiting = queue();
  show(waiting.at((waiting.indexOf(state.underReview) + by) % waiting.length));
  photosChanged();
}

$("review-previous").onclick = () => step(-1);
$("review-next").onclick = () => step(1);
$("ignore").onclick = ({ detail }) => detail < 2 && decide(state.underReview, { ignored: true }, false);
$("undo").onclick = () => reviewNow(state.lastDecision);
