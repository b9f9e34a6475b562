// The frame around every view: who and where one is, whether the server answers, and what came of the last action.
import { focus, focusList, h, mount, redraw } from "./dom.js";
import { onKey } from "./keys.js";
import { link, onArrival, place } from "./place.js";
import { forgetUnread } from "./reading.js";
import { needsSignIn, person, poll, rename, session, signOut, summary } from "./session.js";
import { activityView } from "./views/activity.js";
import { aliasesView } from "./views/aliases.js";
import { cancelConfirmation, confirmation } from "./views/confirming.js";
import { correctionsView } from "./views/corrections.js";
import { dictionaryView } from "./views/dictionary.js";
import { act, button, empty, failureNote, menu } from "./views/parts.js";
import { productsView } from "./views/products.js";
import { releasesView } from "./views/releases.js";
import { searchView } from "./views/search.js";
import { signInView } from "./views/sign-in.js";
import { termsView } from "./views/terms.js";
import { textsView } from "./views/texts.js";
import { trendsView } from "./views/trends.js";
import { failureWording, language, say, some, switchLanguage } from "./words.js";
import { closeWorklist, worklist } from "./worklist.js";
import { settled, undo, undoable, writes } from "./writing.js";

const VIEWS = {
  terms: termsView,
  products: productsView,
  trends: trendsView,
  aliases: aliasesView,
  corrections: correctionsView,
  search: searchView,
  releases: releasesView,
  dictionary: dictionaryView,
  texts: textsView,
  activity: activityView,
};
const CONFLICTS_SHOWN = 6;

const viewName = () => (Object.hasOwn(VIEWS, place.view) ? place.view : "terms");
const isAway = () => Boolean(session.failure) && ![401, 404, 422].includes(session.failure.status);

function account() {
  const { user, can_sign_out: canSignOut } = session.server;
  const leave = () =>
    settled()
      .then(signOut)
      .catch((failure) => {
        writes.trouble = { failure };
        redraw();
      });
  if (user) return h("span.account", h("b", user), canSignOut && button(say("signOut"), leave));
  const onchange = ({ target }) => {
    rename(target.value);
    target.value = person();
  };
  return h(
    "label.account",
    h("span.wide", say("yourName")),
    h("input", { id: "person", value: person(), maxlength: 64, "aria-label": say("yourName"), onchange }),
  );
}

function header() {
  const isIn = session.server && !needsSignIn();
  const channels = isIn && [...new Set([...session.server.channels, place.channel])].map((name) => [name, name]);
  const tab = (view) =>
    h("a", { href: link({ view }), "aria-current": view === viewName() && "page" }, say(`view ${view}`));
  return h(
    "header",
    h("h1", h("img", { src: "page/icon.svg", alt: "" }), h("span", "shengci")),
    isIn &&
      menu(say("channel"), channels, place.channel, (channel) => (location.hash = link({ channel })), {
        id: "channel",
      }),
    isIn && h("nav", { "aria-label": say("views") }, Object.keys(VIEWS).map(tab)),
    h(
      "span.connection",
      { id: "connection", class: isAway() && "away" },
      isAway() ? say("away") : isIn && !session.failure && say("live"),
    ),
    isIn && account(),
    button(say("otherLanguage"), switchLanguage, { id: "language", class: "quiet" }),
  );
}

function content() {
  const isLost = summary() && summary().lineage.lost_version > summary().lineage.accepted_version;
  if (needsSignIn() || isLost) closeWorklist();
  if (needsSignIn()) return signInView();
  if (isLost) return empty(failureNote({ code: "lexicon_lost" }));
  if (summary()) return VIEWS[viewName()]();
  if (!session.failure) return empty(say("loading"));
  return empty(isAway() ? failureWording(session.failure) : say("noChannel", place.channel));
}

function conflictNote(conflicts) {
  const overrule = () => {
    writes.trouble = null;
    for (const [repeat, group] of Map.groupBy(conflicts, (conflict) => conflict.overrule)) repeat(group);
    focusList();
  };
  const line = ({ term, by, action }) => h("li", h("b", term), " ", say("decidedBy", by, say(`action ${action}`)));
  return [
    h("h2", say("conflict", conflicts.length)),
    h(
      "ul",
      conflicts.slice(0, CONFLICTS_SHOWN).map(line),
      conflicts.length > CONFLICTS_SHOWN && h("li", some(conflicts.slice(CONFLICTS_SHOWN).map(({ term }) => term))),
    ),
    h("div.row", button(say("keepTheirs"), dismiss), act(say("overrule"), overrule, { class: "no" })),
  ];
}

function dismiss() {
  writes.trouble = null;
  focusList();
}

function troubleNote({ conflicts, failure, about, dropped, wasSent, retry }) {
  if (conflicts) return conflictNote(conflicts);
  const again = () => {
    dismiss();
    retry();
  };
  const isUnknown = wasSent && failure.isOutage;
  return [
    h("h2", say(isUnknown ? "notConfirmed" : "notSaved")),
    about && h("p", about()),
    failureNote(failure),
    isUnknown && h("p", say("mayBeSaved")),
    dropped > 0 && h("p", say("dropped", dropped)),
    h("div.row", button(say("close"), dismiss), retry && act(say("retry"), again, { class: "primary" })),
  ];
}

function footer() {
  const step = undoable();
  const since = session.heard?.toLocaleTimeString("en-GB");
  const report = writes.pending ? say("saving") : writes.report?.();
  const what = step && say("done", say(`action ${step.action}`), some(step.terms, step.count, 1));
  return h(
    "footer",
    { class: isAway() && "away" },
    h(
      "p",
      { id: "status", role: "status" },
      isAway() ? [failureWording(session.failure), since && say("asOf", since)] : report,
    ),
    h("span.next-undo", what),
    act([say("undo"), worklist() && h("kbd", "U")], undo, {
      id: "undo",
      title: what,
      off: !step && !writes.pending,
    }),
  );
}

function page() {
  // Even setting the same language makes a browser work out every style again.
  if (document.documentElement.lang !== language()) document.documentElement.lang = language();
  document.title = `${say(`view ${viewName()}`)} · ${place.channel || "生词"} · shengci`;
  const parts = [
    header(),
    h(
      "main",
      { key: `${place.channel}/${viewName()}`, id: "main", tabindex: -1, class: isAway() && "stale" },
      content(),
    ),
    h("div", { role: "alert" }, writes.trouble && h("section.trouble", { id: "trouble" }, troubleNote(writes.trouble))),
    summary() && !needsSignIn() && footer(),
    confirmation(),
  ];
  forgetUnread();
  return parts;
}

let { channel } = place;

onArrival(() => {
  cancelConfirmation();
  closeWorklist();
  if (!summary() || channel !== place.channel) {
    Object.assign(writes, { report: null, trouble: null });
    poll();
  }
  ({ channel } = place);
  // Someone who is typing a channel's name in its menu must not be handed the shortcuts.
  if (document.activeElement.id !== "channel") focus("main");
});
addEventListener("keydown", onKey);
addEventListener("focusin", () => redraw());
addEventListener("beforeunload", (event) => writes.pending && event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || poll());

mount(page);
poll().then(() => document.activeElement === document.body && focus("main"));
