// Every request to the server, and what its failure means to a person.
// The key goes in a header, so it never appears in an address.

import { state, until, update } from "./state.js";

const RETRIES = 4; // of a request that the server was too busy for
const SECONDS = 20; // that a request without a file may take
const UPLOAD_SECONDS = 600;
const CHECK_SECONDS = 10;
const LARGEST_FILE = 100e6; // bytes, as the server has it

const NO_ANSWER = "The server does not answer.";
const WORDS = {
  400: "The file did not arrive whole. Try again.",
  401: "The key is no longer right.",
  403: "This key may not do that.",
  404: "It is no longer in the gallery.",
  408: "The upload stalled. Try again.",
  500: "Something went wrong in the server. Try again.",
  502: NO_ANSWER,
  504: NO_ANSWER,
};

// Its message is fit to show. `status` is 0 if there was no answer, and null if nothing was sent.
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// The answer's JSON, or its bytes as a Blob. `query` may hold arrays, and null for what is left out.
// `file` is sent in a form, with `fields`; or else `json` is the body.
export async function call(method, path, { query = {}, json, file, fields = {}, seconds, retries = RETRIES } = {}) {
  const body = file ? await formWith(file, fields) : json && JSON.stringify(json);
  const address = `${path}?${new URLSearchParams(pairs(query))}`;
  try {
    return await send(method, address, body, seconds ?? (file ? UPLOAD_SECONDS : SECONDS), retries);
  } catch (failure) {
    if (failure.message === NO_ANSWER || failure.status === 401) checkServer();
    throw failure;
  }
}

// A change to the gallery, after which the page looks at the gallery again.
export async function change(method, path, options) {
  try {
    return await call(method, path, options);
  } finally {
    checkServer();
  }
}

// Long work waits while the server is away or the key is wrong, and then goes on.
export async function patiently(work) {
  const ready = () => state.online && state.access !== "locked";
  for (;;) {
    await until(["online", "access"], ready);
    try {
      return await work();
    } catch (failure) {
      await checkServer();
      if (ready()) throw failure;
    }
  }
}

let checks = 0;
let newest = 0; // how many have been started, and the latest of them to have ended

// Find out whether the server is there, what the key may do, and whether the gallery has changed.
export async function checkServer() {
  const mine = ++checks;
  const news = await send("GET", "api/access", null, CHECK_SECONDS, 1).then(
    ({ full, writable, references, revision, suffixes }) => ({
      online: true,
      access: full ? "full" : "recognize",
      writable,
      references,
      revision,
      suffixes,
    }),
    ({ status, message }) => (status === 401 ? { online: true, access: "locked" } : { online: false, outage: message }),
  );
  if (mine < newest) return;
  newest = mine;
  update(news);
}

async function send(method, address, body, seconds, retries) {
  const headers = state.key ? { Authorization: `Bearer ${state.key}` } : {};
  for (let attempt = 0; ; attempt++) {
    let response;
    let content;
    try {
      response = await fetch(address, { method, body, headers, signal: AbortSignal.timeout(1000 * seconds) });
      content = await (response.headers.get("Content-Type") === "application/json" ? response.json() : response.blob());
    } catch {
      throw new Failure(0, NO_ANSWER);
    }
    if (response.ok) return content;
    if (response.status !== 503 || attempt === retries) {
      throw new Failure(response.status, WORDS[response.status] ?? content.error ?? WORDS[500]);
    }
    await pause(1000 * (Number(response.headers.get("Retry-After")) || 1));
  }
}

// The file is read first, so that one that has gone is not mistaken for a server that has.
async function formWith(file, fields) {
  if (file.size > LARGEST_FILE) throw new Failure(null, `The file is over the limit of ${LARGEST_FILE / 1e6} MB.`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Failure(null, "The file cannot be read. It may have been moved, changed or deleted.");
  });
  const form = new FormData();
  form.append("file", new Blob([bytes]), file.name);
  for (const [name, value] of pairs(fields)) form.append(name, value);
  return form;
}

const pairs = (options) =>
  Object.entries(options).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
