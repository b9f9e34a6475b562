import { place } from "./place.js";

const PATIENCE_SECONDS = 15;
/** Browsers let a request outlive its tab only if the body is under 64 KiB. */
const MAX_LASTING_CHARACTERS = 20_000;
const PASSING_CODES = ["redis_away", "redis_full", "not_loaded"];

/** For what reads a file, an index or a whole lexicon. */
export const SLOW = { seconds: 600 };

/** `status` is 0 if no answer came. `detail` is for an operator, in English; the page words `code` and `values` itself. */
export class Failure extends Error {
  constructor(status, { detail = "", code = null, values = [] } = {}) {
    super(detail);
    Object.assign(this, { status, code, values });
  }

  get isOutage() {
    return this.code ? PASSING_CODES.includes(this.code) : this.status === 0 || this.status >= 502;
  }
}

// From the origin and path alone: fetch refuses an address that holds a name and password.
export function address(path, query = {}) {
  const url = new URL(path, location.origin + location.pathname);
  for (const [name, values] of Object.entries(query))
    for (const value of [values].flat()) if (value || value === 0) url.searchParams.append(name, value);
  return url;
}

export const route = (path, query, channel = place.channel) =>
  address(`api/channels/${encodeURIComponent(channel)}${path}`, query);

/** When the server last answered anything. */
export let answeredAt = 0;

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

// Not a cookie, which browsers would also send to the host's other ports.
const SESSION_KEY = `session ${location.pathname}`;

export const hasSession = () => SESSION_KEY in localStorage;

export const keepSession = (value) => (value ? (localStorage[SESSION_KEY] = value) : delete localStorage[SESSION_KEY]);

const fileOf = async (response) =>
  new File([await response.blob()], response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1], {
    type: response.headers.get("Content-Type"),
  });

/** A browser will not read a chosen file again once it has changed on disk, and then fails as if no server answered. */
const isReadable = (file) => file.slice(0, 1).arrayBuffer().then(Boolean, () => false);

export async function request(url, options = {}) {
  const { body, method = body ? "POST" : "GET", seconds = PATIENCE_SECONDS, asFile, outlivesTab } = options;
  const sent = body instanceof Blob ? body : JSON.stringify(body, wellFormed);
  let response, reply;
  try {
    response = await fetch(url, {
      method,
      body: sent,
      keepalive: outlivesTab && (sent ?? "").length < MAX_LASTING_CHARACTERS,
      // Even without a session, the server then leaves signing in to the page, and not to the browser's own box.
      headers: { "X-Shengci-Session": localStorage[SESSION_KEY] ?? "none" },
      signal: AbortSignal.timeout(seconds * 1000),
    });
    reply = await (asFile && response.ok ? fileOf(response) : response.json());
    answeredAt = performance.now();
  } catch {
    if (body instanceof File && !(await isReadable(body)))
      throw new Failure(0, { code: "file_changed", values: [body.name] });
    throw new Failure(response?.ok ? 0 : (response?.status ?? 0));
  }
  if (!response.ok) throw new Failure(response.status, reply);
  return reply;
}
