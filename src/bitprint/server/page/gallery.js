// The Gallery view: searching and paging. Only one page of references is ever in the browser.

import { $, button, download, element, setText, showList } from "./dom.js";
import { openLabel } from "./label.js";
import { rating, thumbnail } from "./references.js";
import { call } from "./server.js";
import { state, update, watch } from "./state.js";
import { go } from "./views.js";
import { number, sentence } from "./words.js";

const PAGE = 42; // references: whole rows at 2, 3, 6 and 7 columns
const TYPING_REST = 150; // milliseconds without a key before a search is sent
const BACKUP_SECONDS = 3600;

let loads = 0;
let typing = 0;

async function load() {
  const mine = ++loads;
  const { search, page } = state;
  if (state.view !== "gallery" || state.access !== "full") return;
  const query = { search, offset: (page - 1) * PAGE, limit: PAGE };
  const listing = await call("GET", "api/references", { query }).catch(({ message }) => ({ error: sentence(message) }));
  if (mine !== loads) return;
  if (page > 1 && listing.references?.length === 0) {
    return go("gallery", { page: Math.ceil(listing.total / PAGE), replace: true });
  }
  update({ listing });
  // A search for twins costs as much as a photo, so it follows the page, one reference at a time.
  for (const { id } of listing.references ?? []) {
    if (mine !== loads || state.additions.some(({ status }) => status === "waiting")) return;
    const checked = await call("GET", `api/references/${id}`).catch(() => null);
    if (checked && mine === loads) document.querySelector(`.tile[data-id="${id}"] .pill`)?.replaceWith(rating(checked));
  }
}
watch(["view", "search", "page", "revision", "online", "access"], load);

watch(["listing"], () => {
  const { total = 0, references = [], error } = state.listing ?? {};
  const first = (state.page - 1) * PAGE;
  showList($("references"), references, ({ id, label }) => [id, label], tile);
  const nothing = state.search ? "Nothing in the gallery has those words." : "No references yet.";
  setText("listing-note", error ? `The references cannot be shown. ${error}` : total || !state.listing ? "" : nothing);
  for (const pager of document.querySelectorAll(".pager")) {
    const [previous, range, next] = pager.children;
    pager.hidden = !total || (total <= PAGE && pager.id !== "top-pager");
    range.textContent = `${number(first + 1)}–${number(first + references.length)} of ${number(total)}`;
    previous.hidden = next.hidden = total <= PAGE;
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = first + PAGE >= total;
  }
});

watch(["search"], () => $("search").value.trim() !== state.search && ($("search").value = state.search));

watch(["writable"], () => {
  for (const part of document.querySelectorAll(".if-writable")) part.hidden = !state.writable;
  $("read-only").hidden = state.writable;
});

function tile(reference) {
  const made = button(
    ".tile",
    () => openLabel(reference.id),
    thumbnail(reference.id),
    element("span.name", reference.label),
    rating(reference),
  );
  made.title = reference.label;
  made.dataset.id = reference.id;
  return element("li", made);
}

for (const pager of document.querySelectorAll(".pager")) {
  for (const [control, by] of [
    [pager.firstElementChild, -1],
    [pager.lastElementChild, 1],
  ]) {
    control.onclick = () => {
      if (control.ariaDisabled === "true") return;
      go("gallery", { page: state.page + by });
      scrollTo(0, 0);
    };
  }
}

$("search").oninput = () => {
  clearTimeout(typing);
  const apply = () =>
    state.view === "gallery" && go("gallery", { search: $("search").value.trim(), page: 1, replace: true });
  typing = setTimeout(apply, TYPING_REST);
};

$("retry-listing").onclick = load;
watch(["listing"], () => ($("retry-listing").hidden = !state.listing?.error));

$("backup").onclick = async () => {
  $("backup").disabled = true;
  try {
    download(await call("GET", "api/backup", { seconds: BACKUP_SECONDS }), "backup.zip");
  } catch ({ message }) {
    update({ message: `There is no backup. ${sentence(message)}` });
  }
  $("backup").disabled = false;
};
