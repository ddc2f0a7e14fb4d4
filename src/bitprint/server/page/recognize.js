// The Recognise view: one photo, or the camera.

import { startCamera, stopCamera } from "./camera.js";
import { countPhotos } from "./count.js";
import { $, chooseFiles, setText } from "./dom.js";
import { inFolder, isTable, usable } from "./files.js";
import { failed, isReviewed, nameOf, needsReview, newPhoto, outcomeOf, recognize, releasePreviews } from "./photos.js";
import { showObjects } from "./stage.js";
import { state, update, watch } from "./state.js";
import { counted } from "./words.js";

// Several photos are counted.
export function takePhotos(items) {
  if (items.length !== 1 || inFolder(items[0]) || isTable(items[0])) return countPhotos(items);
  look(newPhoto(usable(items)[0] ?? items[0]));
}

// Show the photo, and then the answer; unless another photo has taken its place by then.
async function look(photo) {
  stopCamera();
  update({ photo });
  const all = $("find-all").checked;
  const pages = await recognize(photo, { all, preview: !photo.preview }).catch((failure) => [failed(photo, failure)]);
  if (state.photo !== photo || isReviewed(photo) || (photo.status === "done" && pages[0].status === "failed")) return;
  if (pages.length > 1) {
    update({ photo: null });
    return countPhotos([photo]);
  }
  const [answered] = pages;
  update({ photo: answered });
  releasePreviews();
  if (all || answered.status === "failed") return;
  const [whole] = await recognize(answered, { all: true, preview: false }).catch(() => []);
  if (state.photo === answered && whole?.objects.length > answered.objects.length) {
    update({ photo: Object.assign(answered, { whole }) });
  }
}

const lookAgain = () => look({ ...state.photo, status: "waiting", objects: [], whole: null });

// An answer is asked for again when the server returns or the gallery changes, unless a person is working on it.
watch(["revision", "online", "access", "view"], () => {
  const { photo } = state;
  if (
    !photo ||
    state.view !== "recognize" ||
    !state.online ||
    state.access === "locked" ||
    state.counted.includes(photo)
  ) {
    return;
  }
  if (isReviewed(photo) || $("review").matches(":focus-within")) return;
  if (photo.status === "failed" && !photo.lasting) lookAgain();
  else if (photo.status === "done" && photo.revision !== state.revision) look({ ...photo, whole: null });
});

// The heading, the advice below it, and whether it tells of a failure.
function verdict({ photo, camera, references }) {
  const objects = (camera ?? photo)?.objects.filter(outcomeOf) ?? [];
  const doubtful = objects.filter(needsReview).length;
  if (!camera && !photo) return ["No photo yet", "The matching reference will appear here."];
  if (camera?.trouble) return ["Looking…", camera.trouble];
  if (photo?.status === "failed") return [`${nameOf(photo)} could not be used`, photo.error, true];
  if (references === 0) return ["The gallery is empty", "There is nothing to match yet."];
  if (photo?.status === "waiting") return ["Looking…", nameOf(photo)];
  if (camera && !objects.length) return ["Looking…", "Point the camera at something in the gallery."];
  if (!objects.length) return ["No match", "None of the references was found in this photo."];
  const one = { match: "Match", ambiguous: "Ambiguous", unlisted: "Not listed" }[outcomeOf(objects[0]).status];
  return [
    objects.length > 1 ? counted(objects.length, "object") : one,
    photo ? nameOf(photo) + (doubtful ? ` · ${doubtful} to review` : "") : "",
  ];
}

watch(["photo", "camera", "references"], () => {
  const { photo, camera } = state;
  const [heading, advice, isFailure] = verdict(state);
  const shown = camera ? "video" : photo?.preview ? "photo" : null;
  const waiting = !shown && photo?.status === "waiting";
  setText("verdict", heading);
  setText("advice", advice);
  $("verdict").classList.toggle("error", Boolean(isFailure));
  $("invitation").hidden = shown || waiting;
  $("waiting").hidden = !waiting;
  $("frame").hidden = !shown;
  for (const id of ["photo", "video"]) $(id).hidden = id !== shown;
  if (shown === "photo" && $("photo").src !== photo.preview) $("photo").src = photo.preview;
  const more = photo?.whole ? photo.whole.objects.length - photo.objects.length : 0;
  $("more").hidden = !more;
  setText("more-text", `There ${more === 1 ? "is" : "are"} ${counted(more, "more object")} in this photo.`);
  $("look-again").hidden = photo?.status !== "failed" || photo.lasting;
  $("back-to-count").hidden = !state.counted.includes(photo);
  $("camera").textContent = camera ? "Stop the camera" : "Use the camera";
  showObjects((camera ?? photo)?.objects ?? [], (camera ?? photo)?.size, Boolean(camera));
});

chooseFiles("choose-photo", "photo-files", takePhotos);
$("camera").onclick = () => (state.camera ? stopCamera() : startCamera());
$("find-all").onchange = () => state.photo && lookAgain();
$("look-again").onclick = lookAgain;
$("show-more").onclick = () => {
  $("find-all").checked = true;
  update({ photo: state.photo.whole });
};
