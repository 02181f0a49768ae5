// Calls the HTTP API. The key lasts as long as the tab.

const KEY = "foldin-api-key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const urlOf = (path) => new URL(`v1/${path}`, location.href).href;
export const userPath = (id) => `users/${encodeURIComponent(id)}`;
export const itemPath = (id) => `items/${encodeURIComponent(id)}`;

export async function call(method, path, body) {
  const headers = hasKey() ? { Authorization: `Bearer ${asBytes(sessionStorage[KEY])}` } : {};
  const reply = await fetch(urlOf(path), { method, headers, body: JSON.stringify(body) }).catch(
    () => Promise.reject(new Error("The service does not answer.")),
  );
  if (reply.ok) return reply.status === 204 ? null : reply.json();
  const problem = await reply.json().catch(() => ({})); // a proxy's error is no JSON
  const error = new Error(problem.detail ?? `The service answered with status ${reply.status}.`);
  error.status = reply.status;
  if (reply.status === 401 || reply.status === 403) dispatchEvent(new Event("keyrefused"));
  throw error;
}

export const get = (path, query) =>
  call("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

/** Lists in a batch do not count as served, so looking skews no experiment. */
export async function previewList(request) {
  const [list] = await call("POST", "recommendations", [request]).catch((error) => {
    throw new Error(error.message.replace(/^\[0]\./, ""));
  });
  return list;
}

/** A map from id to item. One that is deleted has only its id. */
export async function readItems(ids) {
  const read = (id) =>
    get(itemPath(id)).catch((error) =>
      error.status === 404 ? { item_id: id } : Promise.reject(error),
    );
  return new Map(await Promise.all([...new Set(ids)].map(async (id) => [id, await read(id)])));
}

// A header holds bytes, and the service reads the key as UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));
