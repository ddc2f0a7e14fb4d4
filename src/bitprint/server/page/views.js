// The three views. The address holds the view, the search and the page, so that Back and a reload keep them.

import { $, setText } from "./dom.js";
import { state, update, watch } from "./state.js";
import { number } from "./words.js";

const VIEWS = ["recognize", "count", "gallery"];

export function go(view, { search = state.search, page = state.page, replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressOf(view, search, page));
  follow();
}

function addressOf(view, search, page) {
  const options = view === "gallery" && new URLSearchParams({ ...(search && { search }), ...(page > 1 && { page }) });
  return `#${view}${options?.size ? `?${options}` : ""}`;
}

function follow() {
  const [name, query] = location.hash.slice(1).split("?");
  const options = new URLSearchParams(query);
  const allowed = VIEWS.includes(name) && !(name === "gallery" && state.access === "recognize");
  update({ view: allowed ? name : "recognize" });
  if (name === "gallery") {
    update({ search: options.get("search") ?? "", page: Math.max(1, parseInt(options.get("page")) || 1) });
  }
}

watch(["access"], follow);

watch(["view", "access", "references", "search", "page"], () => {
  const open = state.access === "full" || state.access === "recognize";
  for (const view of VIEWS) {
    $(`${view}-view`).hidden = !open || view !== state.view;
    $(`to-${view}`).ariaCurrent = view === state.view ? "page" : null;
    $(`to-${view}`).hidden = view === "gallery" ? state.access !== "full" : !open;
    $(`to-${view}`).href = addressOf(view, state.search, state.page);
  }
  setText("reference-count", state.references === null ? "" : number(state.references));
  for (const note of document.querySelectorAll(".if-empty")) note.hidden = state.references !== 0;
});

addEventListener("hashchange", follow);
follow();
