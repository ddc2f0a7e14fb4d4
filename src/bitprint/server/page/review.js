// The queue of doubtful and unlisted objects: each one's crop beside its candidates, and a person's decision.

import { $, ask, button, element, polygon, setText, showList } from "./dom.js";
import { project, toReference } from "./geometry.js";
import { nameOf, needsReview, photosChanged } from "./photos.js";
import { thumbnail } from "./references.js";
import { call, change } from "./server.js";
import { state, update, watch } from "./state.js";
import { metadataText, sentence } from "./words.js";

const MOST_CANDIDATES = 12;
const SUGGESTIONS = 8;
const CROP_SIDE = 1000; // CSS pixels at which a crop is laid out, before it is scaled to its box
const QUESTIONS = {
  match: "Which is it?",
  ambiguous: "Which of these is it?",
  unlisted: "This differs from the nearest reference",
};

let current = null; // the object that is shown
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
  const waiting = queue(),
    last = photoOf(state.lastDecision) && state.lastDecision.decision;
  if (!waiting.includes(current)) show(waiting[0] ?? null);
  if (state.view !== "gallery" && $("review").parentNode !== $(`${state.view}-review`))
    $(`${state.view}-review`).append($("review"));
  $("review").hidden = !current && !last;
  $("review-card").hidden = !current;
  $("decided").hidden = !last;
  if (last)
    setText(
      "decided-text",
      last.ignored ? "Left out." : `${last.learnt ? "Added to the gallery" : "Counted"} as ${last.label}.`,
    );
  if (!current) return;
  setText("review-title", QUESTIONS[current.kind]);
  setText("review-place", `${waiting.indexOf(current) + 1} of ${waiting.length}`);
  setText("review-source", `Object ${current.number} in ${nameOf(photoOf(current))}`);
  $("review-steps").hidden = waiting.length < 2;
  $("other-label").hidden = state.access !== "full";
  $("learn-choice").hidden = !state.writable;
  $("review-choices").disabled = Boolean(current.busy);
  const candidates = [...current.tied, ...current.others].slice(0, MOST_CANDIDATES),
    object = current;
  showList(
    $("candidates"),
    candidates,
    ({ label, metadata }) => [object.id, label, metadata],
    (match) => candidate(object, match),
  );
});

function show(object) {
  current = object;
  setText("review-error", "");
  if (!object) return;
  const photo = photoOf(object);
  $("crop").replaceChildren(crop(photo, object.tied[0]));
  $("new-label").value =
    object.kind === "unlisted" ? `${nameOf(photo).replace(/^.*\/|\.\w+$/g, "")} no. ${object.number}` : "";
  suggested = [];
  nameTheAction();
}

// A box in the reference's proportions, with the places where the photo differs from the reference marked on it.
function framed(match, picture) {
  const { matrix, aspect } = toReference(match),
    marks = $("marks").content.firstElementChild.cloneNode();
  marks.append(
    ...match.differences.map((outline) =>
      polygon(
        outline.map((point) => project(matrix, point)),
        "difference",
      ),
    ),
  );
  const box = element("div.framed", picture, marks);
  box.style.setProperty("--aspect", aspect);
  return element("div.well", box);
}

// The browser straightens the photo's preview, so a crop needs no request.
function crop({ preview, size }, match) {
  const [x, y, w] = toReference(match).matrix,
    sheet = element("div.sheet");
  const image = element("img", { src: preview, alt: "The object, straightened", width: size[0], height: size[1] });
  const column = (k) => [CROP_SIDE * x[k], CROP_SIDE * y[k], 0, w[k]];
  image.style.transform = `matrix3d(${[...column(0), ...column(1), 0, 0, 1, 0, ...column(2)]})`;
  sheet.append(image);
  const made = framed(match, sheet);
  new ResizeObserver(
    ([{ contentRect: box }]) => (sheet.style.scale = `${box.width / CROP_SIDE} ${box.height / CROP_SIDE}`),
  ).observe(made.firstChild);
  return made;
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
  const decision = { label, metadata, reference_id, ignored },
    { file, page } = photoOf(object),
    waiting = queue();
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
  if (current === object)
    show(queue().find((next) => waiting.indexOf(next) > waiting.indexOf(object)) ?? queue()[0] ?? null);
  update({ lastDecision: object });
  photosChanged();
  queueMicrotask(() => $("review").focus({ preventScroll: true }));
}

// Take back a decision, and the view that it added.
function undo(object) {
  return attempt(object, async () => {
    const { learnt } = object.decision,
      unlessGone = (failure) => failure.status === 404 || Promise.reject(failure);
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
    if (current === object) setText("review-error", sentence(message, photoOf(object)?.file.name));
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
  const object = current,
    label = $("new-label").value.trim(),
    meantAsKnown = suggested.includes(label) || !state.writable;
  let known;
  if (!label) return setText("review-error", "Type a label first.");
  const find = async () => ([known] = (await call("GET", "api/references", { query: { label, limit: 1 } })).references);
  if (!(await attempt(object, find)) || !photoOf(object)) return;
  if (!known)
    return state.writable ? decide(object, { label }, true) : setText("review-error", "No reference has that label.");
  if (
    meantAsKnown ||
    (await ask(`“${label}” is in the gallery already`, "Is this object the same thing?", { yes: "It is the same" }))
  ) {
    decide(object, { ...known, reference_id: known.id }, $("learn").checked);
  }
};

function step(by) {
  const waiting = queue();
  show(waiting.at((waiting.indexOf(current) + by) % waiting.length));
  photosChanged();
}

$("review-previous").onclick = () => step(-1);
$("review-next").onclick = () => step(1);
$("ignore").onclick = ({ detail }) => detail < 2 && decide(current, { ignored: true }, false);
$("undo").onclick = () => reviewNow(state.lastDecision);
