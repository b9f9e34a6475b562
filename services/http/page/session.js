// Who is at the page, whether the server answers, and which revision of the lexicon it holds.
import { address, answeredAt, hasSession, keepSession, request, route } from "./api.js";
import { redraw } from "./dom.js";
import { amend, place } from "./place.js";

const POLL_MILLISECONDS = 1000;
const PATIENCE = { seconds: 4 };
const POLLS_FOR_EACH_LISTING = 5;
const EARLIER_NAMES_KEPT = 2;

export const session = {
  /** The reply of /api/channels. */
  server: null,
  /** Why the last poll failed. */
  failure: null,
  /** When a poll last succeeded. */
  heard: null,
  /** Counts the polls that succeeded, and the outages that ended, so that readers know when to ask again. */
  beats: 0,
  recoveries: 0,
};

const summaries = new Map();
let polls = 0;
let timer;
/** It holds until the server lets the person in again, so an outage cannot bring back what they saw before. */
let wasTurnedAway = false;

export const summary = () => summaries.get(place.channel);

/** Tabs share the session, so signing out in one takes it from them all. */
export const needsSignIn = () => wasTurnedAway || Boolean(session.server?.can_sign_out && !hasSession());

// Each tab keeps its own name. People who give none must not share one undo stack.
sessionStorage.person ??= localStorage.person ||= `guest-${Math.random().toString(36).slice(2, 6)}`;

export const person = () => session.server?.user || sessionStorage.person;

/** With the names that this tab had before, whose actions Undo still reaches. */
export const ownNames = () => [
  person(),
  ...(session.server?.user ? [] : JSON.parse(sessionStorage.earlierNames ?? "[]")),
];

export function rename(typed) {
  const name = typed.trim();
  if (!name) return;
  const earlier = ownNames().filter((each) => each !== name);
  sessionStorage.earlierNames = JSON.stringify(earlier.slice(0, EARLIER_NAMES_KEPT));
  sessionStorage.person = localStorage.person = name;
}

export async function poll() {
  clearTimeout(timer);
  const [number, askedAt] = [++polls, performance.now()];
  try {
    if (!session.server || session.failure || number % POLLS_FOR_EACH_LISTING === 0) {
      const server = await request(address("api/channels"), PATIENCE);
      if (number !== polls) return;
      [session.server, wasTurnedAway] = [server, false];
    }
    const { channels, default: usual } = session.server;
    if (!place.channel) amend({ channel: channels.includes(usual) ? usual : (channels[0] ?? usual) });
    const { channel } = place;
    const latest = await request(route(""), PATIENCE);
    if (number !== polls) return;
    summaries.set(channel, latest);
    if (session.failure) session.recoveries++;
    Object.assign(session, { failure: null, heard: new Date(), beats: session.beats + 1 });
  } catch (failure) {
    if (number !== polls) return;
    if (failure.status === 401) {
      wasTurnedAway = true;
      summaries.clear();
    }
    // A server that answers other requests meanwhile is slow, not away.
    if (failure.status || answeredAt < askedAt) session.failure = failure;
  }
  redraw();
  timer = setTimeout(() => document.hidden || poll(), POLL_MILLISECONDS);
}

addEventListener("storage", () => redraw());

export async function signIn(name, token) {
  const reply = await request(address("api/session"), { body: { name: name.trim(), token: token.trim() } });
  keepSession(reply.session);
  // The next poll asks who is signed in.
  [session.server, wasTurnedAway] = [null, true];
  await poll();
}

export async function signOut() {
  await request(address("api/session"), { method: "DELETE" });
  keepSession(null);
  location.reload();
}
