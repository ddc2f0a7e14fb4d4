// Calls to the server. The key goes in a header, so it never appears in an address.

const RETRIES = 5;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const keyStore = {
  get: () => sessionStorage.getItem("bitprint-key"),
  set: (key) => sessionStorage.setItem("bitprint-key", key),
};

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function send(method, path, body) {
  const headers = keyStore.get() ? { Authorization: `Bearer ${keyStore.get()}` } : {};
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(path, { method, body, headers }).catch(() => {
      throw new Refusal(0, "The server does not answer.");
    });
    if (response.ok) return response;
    if (response.status !== 503 || attempt === RETRIES) {
      const reply = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
      throw new Refusal(response.status, reply.error);
    }
    await pause(1000 * (response.headers.get("Retry-After") ?? 1));
  }
}

export const call = async (method, path, body) => (await send(method, path, body)).json();

export const pictureOf = async (id) => (await send("GET", `api/references/${id}/picture`)).blob();

export function formWith(file) {
  const form = new FormData();
  form.append("file", file);
  return form;
}
