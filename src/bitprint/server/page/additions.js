// Adding references, with any table of labels and metadata that comes with them.
//
// An addition: { id, file, path, page, label, changes, status, error, reference }, where the status is "waiting", then
// "added", "known" (it was there already), "updated" (by a row of a table) or "failed".

import { $, ask, chooseFiles, element, setText, showList } from "./dom.js";
import { isTable, usable } from "./files.js";
import { nameOf } from "./photos.js";
import { rating, thumbnail, weaknesses } from "./references.js";
import { call, checkServer, patiently } from "./server.js";
import { state, update, watch } from "./state.js";
import { counted, number, sentence, someOf } from "./words.js";

const AT_A_TIME = 3;
const LISTED = 60; // of those that did not fail; every failure is listed
const UNFINISHED = "bitprint-unfinished"; // in the session's storage: the files that a reload left out

const sent = new Set();
let made = 0;

const having = (status) => state.additions.filter((addition) => addition.status === status);
const withinFolder = (path) => path.slice(path.indexOf("/") + 1);

export const isAdding = () => having("waiting").length > 0;

export async function addReferences(items) {
  if (!state.writable) return update({ message: "This gallery is read-only, so nothing can be added." });
  const given = usable(items);
  const pictures = given.filter((item) => !isTable(item));
  const tables = given.filter(isTable);
  const fresh = pictures.map((item) => ({ ...item, id: ++made, status: "waiting" }));
  try {
    for (const table of tables) fresh.push(...(await applyTable(table, fresh.slice(0, pictures.length))));
  } catch ({ message }) {
    const next = pictures.length ? " Mend the table or leave it out, and try again." : "";
    return update({ message: `Nothing was added. ${message}${next}` });
  }
  // Earlier failures stay listed until they are dismissed or given again.
  const paths = new Set(fresh.map(({ path }) => path));
  const kept = (isAdding() ? state.additions : having("failed")).filter(
    ({ status, path }) => status !== "failed" || !paths.has(path),
  );
  update({ additions: [...kept, ...fresh] });
}

// Give the pictures what the table says of them, and return an addition for each row that names none of them.
async function applyTable({ file, path }, pictures) {
  const fields = { pictures: JSON.stringify(pictures.map((picture) => picture.path)) };
  const { rows } = await call("POST", "api/tables/labels", { file, fields });
  if (!rows.length && !pictures.length) update({ message: `${path} changes nothing.` });
  return rows.flatMap(({ picture, label, changes, error }) => {
    const row = { id: ++made, path, file, label, changes };
    if (error) return { ...row, status: "failed", error: sentence(error), isStray: true };
    if (picture === null) return { ...row, status: "waiting", isEdit: true };
    const addition = pictures[picture];
    Object.assign(addition, { label: label ?? addition.label, changes: { ...addition.changes, ...changes } });
    return [];
  });
}

// The outcome for each page of the file. It never throws.
export async function add(addition) {
  const { file, path, page, label, changes } = addition;
  const failure = (base, { message }) => ({ ...base, status: "failed", error: sentence(message, file.name) });
  const fields = { label, page, path: withinFolder(path), changes: changes && JSON.stringify(changes) };
  try {
    if (addition.isEdit) {
      const { references } = await patiently(() =>
        call("PATCH", "api/references", { query: { label }, json: { changes } }),
      );
      return [{ ...addition, status: "updated", reference: references[0] }];
    }
    const { pictures } = await patiently(() => call("POST", "api/references/batch", { file, fields }));
    return pictures.map(({ page, error, reference }) => {
      const base = { ...addition, id: ++made, page };
      return error
        ? failure(base, { message: error })
        : { ...base, status: reference.added ? "added" : "known", reference };
    });
  } catch (error) {
    return [failure(addition, error)];
  }
}

watch(["additions"], () => {
  for (const addition of having("waiting")) if (sent.size < AT_A_TIME && !sent.has(addition)) send(addition);
});

async function send(addition) {
  sent.add(addition);
  const outcomes = await add(addition);
  sent.delete(addition);
  update({ additions: state.additions.flatMap((one) => (one === addition ? outcomes : one)) });
  if (!sent.size) checkServer();
}

watch(["additions"], () => {
  const [waiting, added, known, updated, failures] = ["waiting", "added", "known", "updated", "failed"].map(having);
  const parts = [
    added.length && `Added ${counted(added.length, "reference")}`,
    known.length && `${number(known.length)} already in the gallery`,
    updated.length && `${counted(updated.length, "label")} updated`,
    failures.length && `${number(failures.length)} failed`,
    waiting.length && `${number(waiting.length)} to go`,
  ];
  const all = state.additions.length;
  const needsLook = ({ reference }) => reference.reasons.length > 0;
  const others = [...added, ...known, ...updated].sort((a, b) => needsLook(b) - needsLook(a));
  $("additions").hidden = !all;
  setText("progress", parts.filter(Boolean).join(" · "));
  Object.assign($("add-progress"), { hidden: !waiting.length, max: all || 1, value: all - waiting.length });
  $("add-retry").hidden = !failures.some(({ isStray }) => !isStray);
  $("dismiss").textContent = waiting.length ? "Stop" : "Dismiss";
  showList($("added"), [...failures, ...others.slice(0, LISTED)], ({ id, status }) => [id, status], row);
  setText(
    "added-note",
    others.length > LISTED ? `${number(others.length - LISTED)} more succeeded, and are in the gallery.` : "",
  );
});

function row(addition) {
  const { status, reference, error } = addition;
  if (status === "failed") {
    return element("li.failed", element("div", element("h3", nameOf(addition)), element("p.error", error)));
  }
  const news = { known: `${nameOf(addition)} is already in the gallery.`, updated: "Its details were updated." }[
    status
  ];
  const facts = news ? [element("p.muted", news)] : [rating(reference), ...weaknesses(reference)];
  return element("li", thumbnail(reference.id), element("div", element("h3", reference.label), ...facts));
}

const restate = (chosen, changes) =>
  update({ additions: state.additions.map((addition) => (chosen(addition) ? { ...addition, ...changes } : addition)) });

chooseFiles("choose-references", "reference-files", addReferences);
chooseFiles("choose-reference-folder", "reference-folder", addReferences);
$("add-retry").onclick = () => restate(({ status, isStray }) => status === "failed" && !isStray, { status: "waiting" });
$("dismiss").onclick = async ({ detail }) => {
  if (detail > 1) return;
  if (!isAdding()) {
    update({ additions: [] });
    return $("choose-references").focus();
  }
  if (
    await ask(
      "Stop adding?",
      "What has been added stays. The rest will be listed, to try again.",
      { yes: "Stop" },
      true,
    )
  ) {
    restate((addition) => addition.status === "waiting" && !sent.has(addition), {
      status: "failed",
      error: "Stopped before it was sent.",
    });
  }
};

// A page cannot keep files over a reload, but it can say which they were.
addEventListener("pagehide", () => {
  const names = [...having("waiting"), ...having("failed")].map(nameOf);
  if (names.length) {
    sessionStorage.setItem(
      UNFINISHED,
      `${counted(names.length, "file")} may not have been added: ${someOf(names, 1000)}.`,
    );
  }
});
if (sessionStorage.getItem(UNFINISHED)) {
  update({
    message: `The page was left while adding. Give the files again; none is added twice. ${sessionStorage.getItem(UNFINISHED)}`,
  });
  sessionStorage.removeItem(UNFINISHED);
}
