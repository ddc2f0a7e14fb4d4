// The references: adding, searching, renaming and removing. Only one page of them is ever in the browser.

import { call, formWith } from "./api.js";
import { $, assessment, counted, element, metadataLines, rating, thumbnail } from "./parts.js";

const PAGE = 42; // references: whole rows at 2, 3, 6 and 7 columns
const TYPING_REST = 150; // milliseconds without a key before a search is sent
const UPLOADS = 3; // at a time
const LISTED = 100; // additions of each kind, flawless or not, that get a row

let offset = 0, total = 0, turn = 0, typing = 0;
let writable = false;
let opened = null;
let batch = null;

export function showInfo(info) {
  writable = !info.read_only;
  $("count").textContent = info.references.toLocaleString("en");
  $("no-references").hidden = info.references > 0;
  for (const id of ["choose-references", "rename", "remove"]) $(id).hidden = !writable;
  $("label").readOnly = !writable;
  $("gallery-hint").textContent = writable
    ? "Drop or paste pictures here. Each takes its file's name as its label."
    : "This gallery is read-only.";
}

export async function showPage(from = offset) {
  const mine = ++turn, search = $("search").value;
  try {
    const page = await call("GET", `api/references?${new URLSearchParams({ search, offset: from, limit: PAGE })}`);
    if (mine !== turn) return;
    if (from && !page.references.length) return showPage(Math.max(0, from - PAGE));
    [offset, total] = [from, page.total];
    $("references").replaceChildren(...page.references.map(tile));
    const [first, last, all] = [offset + 1, offset + page.references.length, total].map((n) => n.toLocaleString("en"));
    $("range").textContent = total ? `${first}–${last} of ${all}` : search ? "No label contains that." : "No references yet.";
    $("previous").hidden = $("next").hidden = total <= PAGE;
    $("previous").ariaDisabled = offset === 0;
    $("next").ariaDisabled = offset + PAGE >= total;
    markTwins(mine);
  } catch (error) {
    if (mine === turn) $("range").textContent = error.message;
  }
}

// A search for twins costs as much as a photo, so it follows the page, one reference at a time.
async function markTwins(mine) {
  for (const button of document.querySelectorAll(".tile")) {
    if (mine !== turn || $("gallery-view").hidden) return;
    const checked = await call("GET", `api/references/${button.dataset.id}`).catch(() => null);
    if (checked?.twins.length) button.lastChild.replaceWith(rating(checked));
  }
}

const refresh = () => Promise.all([showPage(), call("GET", "api/gallery").then(showInfo, () => {})]);

function tile(reference) {
  const name = element("span", "name", reference.label);
  const button = element("button", "tile", thumbnail(reference.id), name, rating(reference));
  button.title = reference.label;
  button.dataset.id = reference.id;
  button.onclick = () => showDetails(reference);
  return element("li", "", button);
}

async function showDetails(reference) {
  opened = reference;
  $("details-picture").removeAttribute("src");
  thumbnail(reference.id, $("details-picture"));
  $("label").value = reference.label;
  $("details-error").textContent = "";
  $("remove").textContent = "Remove";
  const facts = [element("p", "muted", `Id ${reference.id} · ${reference.size.join(" × ")} pixels`), ...metadataLines(reference.metadata)];
  $("facts").replaceChildren(rating(reference), ...facts);
  $("details").showModal();
  try {
    const checked = await call("GET", `api/references/${reference.id}`);
    if (opened === reference) $("facts").replaceChildren(...assessment(checked), ...facts);
  } catch (error) {
    $("details-error").textContent = error.message;
  }
}

async function change(method, body) {
  const { id } = opened;
  try {
    await call(method, `api/references/${id}`, body);
  } catch (error) {
    $("details-error").textContent = error.message;
    return;
  }
  $("details").close();
  await refresh();
  (document.querySelector(`.tile[data-id="${id}"]`) ?? $("search")).focus();
}

export async function addReferences(files) {
  if (!writable || !files.length) return;
  if (batch) return void batch.waiting.push(...files);
  batch = { waiting: [...files], added: 0, failed: 0, rows: [0, 0] };
  $("added").replaceChildren();
  $("additions").hidden = false;
  $("progress").textContent = "Adding…";
  await Promise.all(Array.from({ length: UPLOADS }, upload));
  batch = null;
  $("search").value = "";
  offset = 0;
  await refresh();
}

async function upload() {
  for (let file; (file = batch.waiting.shift()); ) {
    try {
      const reference = await call("POST", "api/references", formWith(file));
      const facts = element("div", "", element("h3", "", reference.label), ...assessment(reference));
      batch.added++;
      list(reference.reasons.length > 0, () => [thumbnail(reference.id), facts]);
    } catch (error) {
      batch.failed++;
      list(true, () => [element("div", "", element("h3", "", file.name), element("p", "error", error.message))]);
    }
    const failed = batch.failed ? `, ${batch.failed} failed` : "";
    const left = batch.waiting.length ? `, ${batch.waiting.length} to go` : "";
    $("progress").textContent = `Added ${counted(batch.added, "reference")}${failed}${left}`;
  }
}

// Those that need a look come first.
function list(flawed, content) {
  if (batch.rows[Number(flawed)]++ < LISTED) $("added")[flawed ? "prepend" : "append"](element("li", "", ...content()));
}

async function turnPage(from) {
  if (from < 0 || from >= total) return;
  await showPage(from);
  scrollTo(0, 0);
}

$("choose-references").onclick = () => $("reference-files").click();
$("reference-files").onchange = ({ target }) => {
  addReferences([...target.files]);
  target.value = "";
};
$("dismiss").onclick = () => {
  $("additions").hidden = true;
  $("search").focus();
};
$("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => showPage(0), TYPING_REST);
};
$("previous").onclick = () => turnPage(offset - PAGE);
$("next").onclick = () => turnPage(offset + PAGE);
$("close").onclick = () => $("details").close();
$("details-form").onsubmit = (event) => {
  event.preventDefault();
  if (writable) change("PATCH", JSON.stringify({ label: $("label").value }));
};
$("remove").onclick = ({ target, detail }) => {
  if (target.textContent === "Remove") target.textContent = "Really remove?";
  else if (detail < 2) change("DELETE"); // a double click is no confirmation
};
