// The dialog of a label: all its views, its name and its metadata.

import { add } from "./additions.js";
import { $, ask, button, chooseFiles, element, setText, showList } from "./dom.js";
import { usable } from "./files.js";
import { metadataChanges, showMetadata } from "./metadata.js";
import { nameOf } from "./photos.js";
import { rating, thumbnail, weaknesses } from "./references.js";
import { call, change, checkServer } from "./server.js";
import { state, update, watch } from "./state.js";
import { counted, sentence } from "./words.js";

const MOST_VIEWS = 1000;
const IS_TOUCHED = matchMedia("(pointer: coarse)"); // a field with the focus would then bring up the keyboard

const viewsOf = (label) => call("GET", "api/references", { query: { label, limit: MOST_VIEWS } });
const chosenView = ({ id, views }) => views.find((view) => view.id === id);

// `state.opened` is a new object for each opening. A reply for an earlier one changes nothing on the page.
export async function openLabel(id) {
  const opened = { id, views: [], shown: null, busy: false };
  update({ opened });
  showForm(null);
  if (!$("details").open) $("details").showModal();
  await attempt(opened, () => load(opened));
  if (state.opened === opened && opened.shown && !IS_TOUCHED.matches) $("label").focus();
}

// Fetch the chosen view, with its twins, and its label's other views. What a person has typed is kept.
async function load(opened) {
  const chosen = await call("GET", `api/references/${opened.id}`);
  const { references } = await viewsOf(chosen.label);
  if (state.opened !== opened || opened.id !== chosen.id) return;
  opened.views = references.map((view) => (view.id === chosen.id ? chosen : view));
  const formOf = ({ label, metadata }) => JSON.stringify([label, metadata]);
  if (!opened.shown || (formOf(opened.shown) !== formOf(chosen) && !isEdited(opened))) {
    showForm((opened.shown = chosen));
  }
  update({ opened });
}

watch(["revision"], () => state.opened?.shown && !state.opened.busy && reload(state.opened));

// A failure goes in the dialog if that is still open, and otherwise at the top of the page.
function tell(opened, message) {
  if (state.opened === opened) setText("details-error", sentence(message));
  else update({ message: `${opened.shown?.label ?? "The label"}: ${message}` });
}

function reload(opened) {
  load(opened).catch(({ message }) => tell(opened, message));
}

async function attempt(opened, work) {
  if (opened.busy) return;
  opened.busy = true;
  setText("details-error", "");
  setText("details-note", "");
  update({ opened });
  await work().catch(({ message }) => tell(opened, message));
  opened.busy = false;
  if (state.opened === opened) update({ opened });
}

watch(["opened", "writable"], () => {
  const { opened } = state;
  const view = opened && chosenView(opened);
  if (!opened) return;
  $("details-form").hidden = !view;
  $("details").ariaBusy = opened.busy;
  $("details-fields").disabled = !state.writable;
  setText("details-title", view?.label ?? (opened.busy ? "Opening…" : "Not found"));
  if (!view) return;
  showList(
    $("details-picture"),
    [view],
    ({ id }) => id,
    ({ id }) => thumbnail(id),
  );
  const facts = `${counted(opened.views.length, "view")} · this one is ${view.size.join(" × ")} pixels`;
  $("facts").replaceChildren(rating(view), ...weaknesses(view), element("p.muted", facts));
  showList($("views"), opened.views, ({ id }) => [id, opened.views.length], viewButton);
  for (const choice of $("views").querySelectorAll("button")) choice.ariaPressed = Number(choice.value) === view.id;
});

function viewButton({ id }, place) {
  const choose = () => {
    state.opened.id = id;
    update({ opened: state.opened });
    reload(state.opened);
  };
  return element(
    "li",
    Object.assign(button(".view", choose, thumbnail(id)), { value: id, ariaLabel: `View ${place + 1}` }),
  );
}

function showForm(reference) {
  $("label").value = reference?.label ?? "";
  showMetadata(reference?.metadata ?? {});
}

const changesAny = ({ changes }) => Object.keys(changes).length > 0;
const typedLabel = ({ label }) => ($("label").value === label.replace(/[\r\n]/g, "") ? label : $("label").value.trim());
const isEdited = ({ shown }) => typedLabel(shown) !== shown.label || changesAny(metadataChanges(shown));

// The label as it is now, and whether a change is for "all" its views or "one"; "" if the person cancels.
async function scopeOf(opened, verb, consequence, danger) {
  const { label } = await call("GET", `api/references/${opened.id}`);
  const { total } = await viewsOf(label);
  if (state.opened !== opened) return { scope: "" };
  if (total === 1 && !danger) return { label, scope: "one" };
  const choices = total > 1 ? { one: `${verb} this view`, all: `${verb} all ${total}` } : { one: verb };
  const text = total > 1 ? `It has ${total} views. ${consequence}` : "This cannot be undone.";
  return { label, scope: await ask(`${verb} “${label}”?`, text, choices, danger) };
}

async function save(opened) {
  const { id, shown } = opened;
  const label = typedLabel(shown);
  const { changes, fault } = metadataChanges(shown);
  if (!label.trim()) throw new Error("A label needs more than spaces.");
  if (fault) throw new Error(fault);
  let target = { label: chosenView(opened).label, scope: "all" };
  if (label !== shown.label) {
    const { total } = await viewsOf(label);
    const merge = `It has ${counted(total, "view")}. Merging makes them all one thing.`;
    if (state.opened !== opened || (total && !(await ask(`“${label}” is in use`, merge, { yes: "Merge" })))) return;
    target = await scopeOf(opened, "Rename", "Renaming only this view makes it another thing.", false);
  } else if (!changesAny({ changes })) return close(opened);
  if (!target.scope) return;
  await send("PATCH", id, target, { changes, ...(label !== shown.label && { label }) });
  close(opened);
}

async function remove(opened) {
  const { id } = opened;
  const target = await scopeOf(opened, "Remove", "This cannot be undone.", true);
  if (!target.scope) return;
  await send("DELETE", id, target);
  const next = target.scope === "one" && opened.views.find((view) => view.id !== id);
  if (!next) return close(opened);
  opened.id = next.id;
  await load(opened);
}

const send = (method, id, { label, scope }, json) =>
  scope === "all"
    ? change(method, "api/references", { query: { label }, json })
    : change(method, `api/references/${id}`, { json });

export function addViews(items) {
  const { opened } = state;
  if (!state.writable || !opened?.shown) return;
  attempt(opened, async () => {
    const outcomes = [];
    const { label } = chosenView(opened);
    for (const item of usable(items)) outcomes.push(...(await add({ ...item, label })));
    const lines = (status, words) =>
      outcomes
        .filter((one) => one.status === status)
        .map((one) => nameOf(one) + words(one))
        .join(" ");
    const pages = outcomes.some((one) => one.page) ? " Each page of a file became a label of its own." : "";
    checkServer();
    await load(opened);
    if (state.opened === opened) setText("details-note", lines("known", () => " is already in the gallery.") + pages);
    const failures = lines("failed", ({ error }) => `: ${error}`);
    if (failures) tell(opened, `Not added: ${failures}`);
  });
}

function close(opened) {
  if (state.opened === opened) $("details").close();
}

// Typing is not lost to a stray Escape.
async function leave(event) {
  const { opened } = state;
  if (!opened?.shown || opened.busy || !isEdited(opened)) return close(opened);
  event.preventDefault();
  if (event.cancelable && (await ask("Discard your changes?", "", { yes: "Discard" }, true))) close(opened);
}

chooseFiles("add-view", "view-files", addViews);
$("details").onclose = () => $("details").open || update({ opened: null });
$("details").oncancel = $("close").onclick = leave;
$("details-form").onsubmit = (event) => {
  event.preventDefault();
  const { opened } = state;
  if (state.writable) attempt(opened, () => save(opened));
};
$("remove").onclick = () => attempt(state.opened, () => remove(state.opened));
