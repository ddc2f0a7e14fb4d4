// The key, the two views, and files that are dropped or pasted.

import { showMessage } from "./answers.js";
import { call, keyStore } from "./api.js";
import { addReferences, showInfo, showPage } from "./gallery.js";
import { $ } from "./parts.js";
import { recognizePhoto, stopCamera } from "./recognize.js";

function showView() {
  const view = location.hash === "#gallery" && !$("to-gallery").hidden ? "gallery" : "recognize";
  for (const name of ["recognize", "gallery"]) {
    $(`${name}-view`).hidden = name !== view;
    $(`to-${name}`).ariaCurrent = name === view ? "page" : null;
  }
  if (view === "gallery") {
    stopCamera();
    showPage();
  }
}

async function start() {
  try {
    showInfo(await call("GET", "api/gallery"));
  } catch (error) {
    if (error.status === 401) {
      $("login-error").textContent = keyStore.get() ? "That key is wrong." : "";
      return $("login").showModal();
    }
    $("to-gallery").hidden = true;
    if (error.status !== 403) showMessage("That did not work", error.message, "error"); // 403: a key that only recognises
  }
  $("login").close();
  showView();
}

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  if (document.querySelector("dialog[open]")) return;
  if ($("gallery-view").hidden) recognizePhoto(files[0]);
  else addReferences([...files]);
}

$("login-form").onsubmit = (event) => {
  event.preventDefault();
  keyStore.set($("key").value);
  $("key").value = "";
  start();
};
$("login").oncancel = (event) => event.preventDefault();
addEventListener("hashchange", showView);
addEventListener("paste", (event) => take(event, event.clipboardData.files));
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  take(event, event.dataTransfer.files);
});
start();
