// All that the page knows. Modules change it with `update`, and draw it in functions given to `watch`.

export const state = {
  // The server and the key.
  online: true,
  outage: "", // why not
  key: sessionStorage.getItem("bitprint-key"),
  access: "unknown", // then "locked", "recognize" or "full"
  writable: false,
  references: null, // how many, if the key may know
  revision: null, // differs after any change to the gallery, made here or elsewhere
  suffixes: [], // of picture files

  // What is shown. The first three are kept in the address.
  view: "recognize", // or "count" or "gallery"
  search: "",
  page: 1,
  message: "", // about something that has no place of its own on the page
  opened: null, // the label in the dialog, as { id, views }

  // The work. photos.js describes a photo, and additions.js an addition.
  photo: null,
  camera: null, // while it is on: { stream, objects, size, trouble }
  counted: [], // photos
  table: null, // of their objects, as { columns, rows, csv } or { error }
  underReview: null, // the object that the queue shows
  lastDecision: null, // the object that Undo returns to the queue
  listing: null, // one page of references, as { total, references } or { error }
  additions: [],
};

const watchers = [];
const due = new Set();

// Call `act` now, and after each update of one of the names. Updates made together call it once.
export function watch(names, act) {
  watchers.push({ names, act });
  schedule(act);
}

// Naming an object or an array counts as a change, since it may have been changed in place.
export function update(changes) {
  const changed = Object.keys(changes).filter(
    (name) => changes[name] !== state[name] || changes[name] instanceof Object,
  );
  Object.assign(state, changes);
  for (const { names, act } of watchers) if (names.some((name) => changed.includes(name))) schedule(act);
}

// Resolves once the condition holds.
export async function until(names, condition) {
  while (!condition()) {
    let watcher;
    await new Promise((act) => watchers.push((watcher = { names, act })));
    watchers.splice(watchers.indexOf(watcher), 1);
  }
}

function schedule(act) {
  if (due.has(act)) return;
  due.add(act);
  queueMicrotask(() => {
    due.delete(act);
    act();
  });
}
