import { byId } from "./dom.js";

export const channel = () => byId("channel").value;

// From the origin and path alone: fetch refuses an address that holds a name and password.
export const address = (path) => new URL(path, location.origin + location.pathname);

export function channelAddress(path, query = {}) {
  const url = address(`api/channels/${channel()}${path}`);
  url.search = new URLSearchParams(query);
  return url;
}

export async function request(url, options) {
  const response = await fetch(url, options);
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
  return reply;
}

export const get = (path, query) => request(channelAddress(path, query));

export const send = (method, path, body, query = {}) =>
  request(channelAddress(path, { by: byId("person").value.trim() || "page", ...query }), {
    method,
    body: body instanceof Blob ? body : JSON.stringify(body),
  });

/** Shows what `load` returns, unless a later call has overtaken it. */
export function latestOnly(load, show) {
  let calls = 0;
  return async (...details) => {
    const call = ++calls;
    const loaded = await load(...details);
    if (call === calls) show(loaded);
  };
}
