// The key, the server's absence, and messages for the whole page.

import { $, ask, setText } from "./dom.js";
import { checkServer, pause } from "./server.js";
import { state, update, watch } from "./state.js";
import { sentence } from "./words.js";

const CHECK_REST = 3000; // milliseconds between looks at the server, while the page can be seen

watch(["access", "key"], () => {
  const locked = state.access === "locked";
  $("login").hidden = !locked;
  $("sign-out").hidden = locked || !state.key;
  $("sign-out").textContent = state.access === "recognize" ? "Change key" : "Sign out";
  if (!locked) return;
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  $("key").focus();
});

watch(["access"], () =>
  setText("login-error", state.access === "locked" && state.key ? "The key is no longer right." : ""),
);

watch(["online", "outage"], () =>
  setText("offline", state.online ? "" : `${sentence(state.outage)} The page keeps trying, and will go on by itself.`),
);

watch(["message"], () => {
  $("message").hidden = !state.message;
  setText("message-text", state.message);
});

$("login").onsubmit = async (event) => {
  event.preventDefault();
  const key = $("key").value.trim();
  $("key").value = "";
  if (/^[!-~]+$/.test(key)) {
    sessionStorage.setItem("bitprint-key", key);
    update({ key });
    await checkServer();
  }
  if (state.access === "locked" && state.online) setText("login-error", "That key is wrong.");
};

$("sign-out").onclick = async () => {
  const working = state.counted.length || state.additions.some((addition) => addition.status === "waiting");
  if (
    working &&
    !(await ask("Sign out?", "The count and any unfinished additions will be lost.", { yes: "Sign out" }, true))
  ) {
    return;
  }
  sessionStorage.removeItem("bitprint-key");
  update({ counted: [], additions: [] });
  location.reload(); // leaves nothing of the gallery for the next person
};

$("message-close").onclick = () => update({ message: "" });

document.addEventListener("visibilitychange", () => document.hidden || checkServer());

(async () => {
  for (await checkServer(); ;) {
    await pause(CHECK_REST);
    if (!document.hidden || !state.online) await checkServer();
  }
})();
