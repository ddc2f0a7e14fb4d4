// Photos and the camera.

import { showAnswer, showMessage } from "./answers.js";
import { call, formWith, pause } from "./api.js";
import { $, showBlob } from "./parts.js";

const CAMERA_SIDE = 1280; // pixels of a frame that are sent
const CAMERA_REST = 120; // milliseconds between frames, which spares the battery
const CAMERA_MISSES = 3; // frames without a match for which the last one stays, so that it does not flicker

let photo = null;
let stream = null;
let turn = 0; // an answer for an earlier turn is dropped

const ask = (file) => call("POST", `api/recognize?all=${$("find-all").checked}`, formWith(file));

function showStage(source) {
  $("invitation").hidden = source !== null;
  $("frame").hidden = source === null;
  for (const id of ["photo", "video"]) $(id).hidden = id !== source;
}

export async function recognizePhoto(file) {
  stopCamera();
  const mine = ++turn;
  photo = file;
  showMessage("Looking…");
  // The server reads formats that a browser may not show; the outline is then drawn on its own.
  const shown = showBlob($("photo"), file).then(() => "photo", () => "outline");
  try {
    const [answer, source] = await Promise.all([ask(file), shown]);
    if (mine !== turn) return;
    showStage(source);
    showAnswer(answer);
  } catch (error) {
    if (mine !== turn) return;
    showStage(null);
    showMessage("That did not work", error.message, "error");
  }
}

export function stopCamera() {
  if (!stream) return;
  turn++;
  for (const track of stream.getTracks()) track.stop();
  stream = $("video").srcObject = null;
  $("camera").textContent = "Use the camera";
  showStage(null);
  $("outlines").replaceChildren();
}

async function startCamera() {
  if (!navigator.mediaDevices) {
    return showMessage("The camera needs HTTPS", "Start the server with --tls-cert, or choose a photo.", "error");
  }
  const mine = ++turn;
  try {
    const video = { facingMode: "environment", width: { ideal: CAMERA_SIDE } };
    const opened = await navigator.mediaDevices.getUserMedia({ video });
    if (mine !== turn || $("recognize-view").hidden) return opened.getTracks().forEach((track) => track.stop());
    stream = $("video").srcObject = opened;
    photo = null;
    $("camera").textContent = "Stop the camera";
    showMessage("Looking…");
    showStage("video");
    await $("video").play();
    await watch(mine);
  } catch (error) {
    if (mine !== turn) return;
    stopCamera();
    showStage(null);
    showMessage("The camera cannot be used", error.message, "error");
  }
}

async function watch(mine) {
  const video = $("video"), canvas = document.createElement("canvas");
  for (let misses = CAMERA_MISSES; mine === turn; await pause(CAMERA_REST)) {
    if (document.hidden || !video.videoWidth) continue;
    const scale = Math.min(1, CAMERA_SIDE / Math.max(video.videoWidth, video.videoHeight));
    [canvas.width, canvas.height] = [video.videoWidth * scale, video.videoHeight * scale];
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    const answer = await ask(await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85)));
    misses = answer.status === "unknown" ? misses + 1 : 0;
    if (mine === turn && (misses === 0 || misses > CAMERA_MISSES)) showAnswer(answer);
  }
}

$("choose-photo").onclick = () => $("photo-file").click();
$("photo-file").onchange = ({ target }) => {
  if (target.files.length) recognizePhoto(target.files[0]);
  target.value = "";
};
$("camera").onclick = () => (stream ? stopCamera() : startCamera());
$("find-all").onchange = () => photo && recognizePhoto(photo);
