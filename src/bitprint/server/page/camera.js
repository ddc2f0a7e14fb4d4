// The camera. A request that fails or hangs clears the last answer, and the next frame is tried.

import { $ } from "./dom.js";
import { objectsOf } from "./photos.js";
import { call, pause } from "./server.js";
import { state, update, watch } from "./state.js";

const SIDE = 1280; // pixels of a frame that are sent
const REST = 120; // milliseconds between frames, which spares the battery
const REST_AFTER_FAILURE = 700;
const MISSES = 3; // frames without a match for which the last one stays, so that it does not flicker
const STALE = 2000; // milliseconds without an answer after which the last one is cleared
const SECONDS = 5; // that a frame's request may take
const REFUSALS = {
  NotAllowedError: "The browser was not allowed to use the camera. Allow it in the settings for this site.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera is in use by another program.",
};

let starts = 0;

export async function startCamera() {
  if (!navigator.mediaDevices) {
    return update({ message: "Browsers open the camera only on an https:// page. Choose a photo instead." });
  }
  const mine = ++starts;
  try {
    const stream = await navigator.mediaDevices.getUserMedia({
      video: { facingMode: "environment", width: { ideal: SIDE } },
    });
    if (mine !== starts) return release(stream);
    $("video").srcObject = stream;
    stream.getVideoTracks()[0].onended = () => {
      stopCamera();
      update({ message: "The camera was disconnected." });
    };
    update({ camera: { stream, objects: [] }, photo: null, message: "" });
    follow(state.camera);
  } catch (error) {
    if (mine === starts) update({ message: REFUSALS[error.name] ?? "The camera could not be started." });
  }
}

export function stopCamera() {
  starts++;
  if (state.camera) release(state.camera.stream);
  $("video").srcObject = null;
  update({ camera: null });
}

const release = (stream) => stream.getTracks().forEach((track) => track.stop());

async function follow(camera) {
  const show = (changes) => state.camera === camera && update({ camera: Object.assign(camera, changes) });
  const video = $("video");
  const canvas = document.createElement("canvas");
  for (let misses = 0; state.camera === camera; await pause(camera.trouble ? REST_AFTER_FAILURE : REST)) {
    if (document.hidden || !video.videoWidth) continue;
    const scale = Math.min(1, SIDE / Math.max(video.videoWidth, video.videoHeight));
    [canvas.width, canvas.height] = [video.videoWidth * scale, video.videoHeight * scale];
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    show({ size: [canvas.width, canvas.height] });
    const stale = setTimeout(() => show({ objects: [], trouble: "Waiting for the server." }), STALE);
    try {
      const file = new File([await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85))], "camera.jpg");
      const query = { all: $("find-all").checked };
      const objects = objectsOf(await call("POST", "api/recognize", { query, file, seconds: SECONDS, retries: 0 }));
      misses = objects.length ? 0 : misses + 1;
      show({ trouble: "", ...((misses === 0 || misses > MISSES) && { objects }) });
    } catch {
      show({ objects: [], trouble: "The server did not answer for the last frame. Trying again." });
    }
    clearTimeout(stale);
  }
}

watch(["view", "access"], () => (state.view !== "recognize" || state.access === "locked") && stopCamera());
